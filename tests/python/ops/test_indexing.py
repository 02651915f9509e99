import pytest
import torch
import torch.nn.functional as F
from checks import check, sample


@pytest.mark.parametrize(
    "pick",
    [
        lambda x, i: x[i],
        lambda x, i: x[:, i, i - 3],
        lambda x, i: x[i[:, None], :, i],
        lambda x, i: x[x > 0],
        lambda x, i: x[:, x[0, :, 0] > 0],
        lambda x, i: x.index_select(1, i.int()),
        lambda x, i: x.gather(2, i.expand(2, 3, 4)),
        lambda x, i: F.embedding(i.view(2, 2), x[0], padding_idx=2, scale_grad_by_freq=True),
    ],
)
def test_reads_and_their_gradients(pick):
    check(pick, sample(4, 5, 19), torch.tensor([3, 0, 2, 3]), grad=True)


def test_writes():
    def write(x, index, source):
        x.t()[index] = source[:3, :4]
        x[x > 1] = 7
        x.scatter_(1, index.expand(4, 3), source).scatter_(1, index[None], -1.5)
        return x.index_copy(1, index, source[:4, :3]), x.index_add(
            1, index, source[:4, :3], alpha=2
        )

    check(write, sample(4, 6), torch.tensor([5, 0, 2]), sample(5, 5))


@pytest.mark.parametrize(
    "dtype", [torch.float32, torch.float16, torch.int64, torch.int8, torch.bool]
)
def test_contended_additions_are_all_counted(dtype):
    source = sample(600, dtype=torch.int8).to(dtype)
    if dtype == torch.int64:
        source *= 2**31 + 1  # carries between the halves
    index = torch.randint(3, (600,))
    check(
        lambda x, i, s: x.scatter_add(0, i, s),
        torch.zeros(3, dtype=dtype),
        index,
        source,
        rtol=0,
        atol=0,
    )


def test_masks():
    x = sample(5, 300) > 1
    check(lambda x: (x.nonzero(), x[:0].nonzero(), x[0, 0].nonzero(), x.masked_select(x[0])), x)


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("index", lambda x, i: x[i]),
        ("index_select", lambda x, i: x.index_select(0, i)),
        ("gather", lambda x, i: x.gather(0, i)),
        ("scatter", lambda x, i: x.scatter_(0, i, 1.0)),
        ("index_add", lambda x, i: x.index_add_(0, i, x[:1] + 1)),
    ],
)
def test_a_bad_index_raises_and_touches_nothing(name, use):
    whole = torch.zeros(12, device="ocl")
    with pytest.raises(IndexError, match=f"{name}: index 4 is out of bounds .* size 4"):
        use(whole[4:8], torch.tensor([4], device="ocl")).cpu()
    assert whole.cpu().tolist() == [0] * 12


def test_rearranging():
    def rearrange(x, y):
        joined = torch.cat([x, y.t(), x[:, :0]], 1)
        return (
            joined,
            x.flip(0, 1),
            x.roll(2, 1),
            x.tril(-1),
            x.t().triu(1),
            F.pad(x, (1, 2), value=3),
        )

    check(rearrange, sample(4, 19), sample(3, 4, dtype=torch.float16))


def test_ranges():
    for arguments in [(37,), (5, -40, -3), (0, 1, 0.03), (2.0**24, 2.0**24 + 9), (0,)]:
        torch.testing.assert_close(
            torch.arange(*arguments, device="ocl").cpu(), torch.arange(*arguments)
        )
