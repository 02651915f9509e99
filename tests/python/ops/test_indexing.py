import pytest
import torch
import torch.nn.functional as F
from checks import check, deterministic, sample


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


@pytest.mark.parametrize("reduction", ["amax", "prod", "mean"])
@pytest.mark.parametrize("include_self", [True, False])
def test_reducing_scatters(reduction, include_self):
    def reduce(x, index, source):
        return x.scatter_reduce(0, index, source, reduction, include_self=include_self)

    source = sample(40)
    source[3] = torch.nan
    check(reduce, sample(30), torch.randint(30, (40,)), source)


def test_deterministic_scatters_keep_the_order():
    # Runs of every length up to one that spans three levels of merging.
    index = (torch.rand(150_000) ** 12 * 500).long()
    whole_numbers = sample(150_000, 2, dtype=torch.int8).float()
    with deterministic():
        check(lambda x, i, s: x.index_add(0, i, s), sample(501, 2).round(), index, whole_numbers)
        check(lambda x, i, s: x.index_copy(0, i, s), sample(501, 2), index, sample(150_000, 2))
        check(lambda x, i, s: x.index_put((i,), s), sample(5), torch.randint(5, (40,)), sample(40))
        x, i, s = torch.zeros(501, 2, device="ocl"), index.to("ocl"), sample(150_000, 2).to("ocl")
        assert torch.equal(x.index_add(0, i, s), x.index_add(0, i, s))
        with pytest.raises(RuntimeError, match="index 501 is out of bounds"):
            x.index_add_(0, torch.tensor([501, 501], device="ocl"), s[:2]).cpu()
    assert not x.cpu().any()


def test_flat_positions():
    def use(x, index):
        return x.t().take(index), x.t().put_(index, x[0, :3].clone(), accumulate=True)

    check(use, sample(4, 6), torch.tensor([-1, 7, 7]))


def test_segments():
    lengths = torch.tensor([2, 0, 5, 1, 0])
    check(lambda n: (n.repeat_interleave(n), torch.repeat_interleave(n, output_size=8)), lengths)
    check(lambda x, n: torch.segment_reduce(x, "max", lengths=n), sample(8), lengths)
    for indices in torch.tril_indices, torch.triu_indices:
        for arguments in (5, 3, -1), (3, 6, 2), (4, 4, 9), (4, 4, -9):
            assert torch.equal(indices(*arguments, device="ocl").cpu(), indices(*arguments))
    with pytest.raises(RuntimeError, match="repeat_interleave"):
        torch.repeat_interleave(lengths.to("ocl"), output_size=9).cpu()


@pytest.mark.parametrize("mode", ["mean", "max"])
def test_embedding_bags(mode):
    def bags(table, indices, offsets):
        return F.embedding_bag(indices, table, offsets, mode=mode, padding_idx=2)

    indices = torch.tensor([1, 2, 4, 4, 2, 0, 3])
    check(bags, sample(5, 19), indices, torch.tensor([0, 4, 4, 5]), grad=True)
    with pytest.raises(RuntimeError, match="embedding_bag"):
        bags(sample(5, 19).to("ocl"), indices.to("ocl"), torch.tensor([0, 9]).to("ocl")).cpu()


def test_a_popular_embedding_gets_every_gradient():
    index = torch.where(torch.rand(700) < 0.9, 3, torch.randint(9, (700,)))
    check(lambda x, i, s: x.index_add(0, i, s), torch.zeros(9, 40), index, sample(700, 40).round())


@pytest.mark.parametrize("shape", [(4096,), (3, 1, 4099), (7, 1201, 1001)])
@pytest.mark.parametrize("share", [0, 0.001, 0.5, 1])
def test_nonzero_of_many_chunks(shape, share):
    x = torch.rand(shape) < share
    check(lambda x: (x.nonzero(), x.mT.nonzero() if x.dim() > 1 else x), x, rtol=0, atol=0)
    check(lambda x: x.nonzero_static(size=4100), x)


def test_masks():
    x = sample(5, 300) > 1
    check(lambda x: (x.nonzero(), x[:0].nonzero(), x[0, 0].nonzero(), x.masked_select(x[0])), x)
    check(lambda x: (x.nonzero_static(size=7), x.nonzero_static(size=900, fill_value=-3)), x)
    check(lambda y, x, source: y.masked_scatter(x, source), sample(5, 300), x, sample(900))


@pytest.mark.parametrize(
    ("name", "use"),
    [
        ("index", lambda x, i: x[i]),
        ("index_select", lambda x, i: x.index_select(0, i)),
        ("gather", lambda x, i: x.gather(0, i)),
        ("scatter", lambda x, i: x.scatter_(0, i, 1.0)),
        ("index_add", lambda x, i: x.index_add_(0, i, x[:1] + 1)),
        ("index_fill", lambda x, i: x.index_fill_(0, i, 1.0)),
        ("take", lambda x, i: x.take(i)),
    ],
)
def test_a_bad_index_raises_and_touches_nothing(name, use):
    whole = torch.zeros(12, device="ocl")
    with pytest.raises(RuntimeError, match=f"{name}: index 4 is out of bounds .* size 4"):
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


def test_negative_int32_indices_count_from_the_end():
    """They are widened and compared with a literal, which rusticl 22 gets wrong by itself."""
    check(lambda x, i: x[i], sample(9, 3), torch.tensor([-3, 0, 5, -9], dtype=torch.int32))


@pytest.mark.parametrize(
    "write",
    [
        lambda x, index: x.masked_fill_(torch.stack([index == 0, index == 5, index == 2]), 7),
        lambda x, index: x.index_fill_(1, index[::2], 7),
        lambda x, index: x.index_put_((index[:1], index[1:]), torch.tensor(7.0)),
    ],
)
def test_a_write_to_an_expanded_tensor_warns(write):
    def run(x, index):
        with pytest.warns(UserWarning, match="on expanded tensors is deprecated"):
            write(x.expand(3, 3), index)

    check(run, sample(3), torch.arange(3))
