"""What must hold around the kernels: transfers, files, random streams, optimizers and errors."""

import io

import pytest
import torch
import torch.nn.functional as F
from checks import FLOATS, same_layout
from hypothesis import given
from properties.calls import assert_as_on_the_cpu, call, whole_storage
from properties.drawing import ORDINARY, RANDOMS, Drawing
from properties.effort import EXAMPLES, examples


def assert_identical(actual, expected):
    torch.testing.assert_close(actual.cpu(), expected, rtol=0, atol=0, equal_nan=True)


@examples(quick=4, families=2)
@given(RANDOMS)
def test_a_transfer_fills_only_its_view_and_outlives_its_source(random):
    draw = Drawing(random)
    target = draw.tensor(draw.shape(), draw.dtype(), repeats=False)
    source = draw.broadcastable(target.shape, target.dtype)
    there, back = draw.pick(("ocl", "cpu"), ("cpu", "ocl"))
    moved, given = same_layout(target, there), same_layout(source, back)
    moved.copy_(given, non_blocking=True)
    whole_storage(given).fill_(1)
    torch.ocl.synchronize()
    assert_identical(whole_storage(moved), whole_storage(target.copy_(source)))


@examples(quick=3)
@given(RANDOMS)
def test_bytes_at_odd_offsets_become_any_type(random):
    draw = Drawing(random)
    x = draw.tensor(draw.shape(1, 2), draw.dtype()).contiguous()
    padding = torch.zeros(draw.pick(1, 3, 5, 7), dtype=torch.uint8)
    packed = torch.cat(
        [padding, x.flatten().clone(memory_format=torch.contiguous_format).view(torch.uint8)]
    ).to("ocl")
    assert_identical(packed[len(padding) :].clone().view(x.dtype).view(x.shape), x)


@examples(quick=4)
@given(RANDOMS)
def test_a_file_keeps_values_and_layout(random):
    draw = Drawing(random)
    x, file = draw.tensor(draw.shape(), draw.dtype()), io.BytesIO()
    torch.save(same_layout(x, "ocl"), file)
    file.seek(0)
    loaded = torch.load(file)
    layout = loaded.device.type, loaded.stride(), loaded.storage_offset()
    assert layout == ("ocl", x.stride(), x.storage_offset())
    assert_identical(whole_storage(loaded), whole_storage(x))


@examples(quick=3)
@given(RANDOMS)
def test_printing_shows_the_cpus_digits(random):
    draw = Drawing(random)
    x = draw.tensor(draw.shape(), draw.dtype())

    def digits(tensor):
        return "".join(repr(tensor).split()).replace(",device='ocl:0'", "")

    assert digits(same_layout(x, "ocl")) == digits(x)


# Each fill, and what all its values satisfy. A draw of exactly 0 or 1 would break the bounds.
FILLS = {
    "uniform": (lambda x: x.uniform_(2, 3), lambda x: (x >= 2) & (x < 3)),
    "normal": (lambda x: x.normal_(), lambda x: x.abs() < 9),
    "exponential": (lambda x: x.exponential_(), lambda x: (x > 0) & (x < 50)),
    "bernoulli": (lambda x: x.bernoulli_(0.5), lambda x: (x == 0) | (x == 1)),
    "random": (lambda x: x.random_(3, 90), lambda x: (x >= 3) & (x < 90) & (x == x.round())),
}


@examples(quick=3, families=len(FILLS))
@given(RANDOMS)
def test_a_random_fill_covers_only_its_view_and_never_repeats(random):
    fill, is_possible = random.choice(list(FILLS.values()))
    draw = Drawing(random)
    x = draw.tensor(
        [*draw.shape(0, 1, 2, most=8), 2, draw.pick(64, 65, 70_000)],
        draw.dtype(FLOATS),
        repeats=False,
    ).fill_(-77)
    on_device = same_layout(x, "ocl")
    torch.manual_seed(draw.integer(0, 2**63 - 1))
    state = torch.ocl.get_rng_state()
    first, second = fill(on_device).cpu(), fill(on_device).cpu()
    assert is_possible(first).all()
    assert not torch.equal(first, second)
    assert not torch.equal(first[..., 0, :], first[..., 1, :])
    assert_identical(whole_storage(on_device), whole_storage(x.copy_(second)))
    torch.ocl.set_rng_state(state)
    assert_identical(fill(on_device), first)


@examples(quick=1, families=3)
@given(RANDOMS)
def test_optimizers_take_any_layout(random):
    draw = Drawing(random, palettes=[ORDINARY])
    kind = draw.pick(torch.optim.AdamW, torch.optim.SGD, torch.optim.Adagrad)
    way = draw.pick({"fused": True}, {"foreach": True}, {"foreach": False})
    parameters = [draw.tensor(draw.shape(2, 4), torch.float32, repeats=False) for _ in range(2)]
    grads = [draw.tensor(p.shape, p.dtype, repeats=False) for p in parameters]

    def train(parameters, grads):
        # The CPU's fused steps take every tensor for dense.
        optimizer = kind(parameters, lr=0.1, weight_decay=0.1, **({} if grads[0].is_cpu else way))
        for parameter, grad in zip(parameters, grads, strict=True):
            parameter.grad = grad
        optimizer.step()
        optimizer.step()
        return parameters

    assert_as_on_the_cpu(call(train, parameters, grads))


INDEXED = {
    "index_select": lambda x, i: x.index_select(0, i),
    "embedding": lambda x, i: F.embedding(i, x),
    "gather": lambda x, i: x.gather(0, i[:, None]),
    "take": lambda x, i: x[:, 0].take(i),
    "index": lambda x, i: x[i],
    "index_put": lambda x, i: x.index_put_((i,), x.new_ones(()), accumulate=True),
    "scatter": lambda x, i: x.scatter_(0, i[:, None], 1),
    "index_add": lambda x, i: x.index_add_(0, i, x.new_ones(len(i), x.shape[1])),
    "embedding_bag": lambda x, i: F.embedding_bag(i[None], x),
    "nll_loss": lambda x, i: F.nll_loss(x.T[:1].expand(len(i), -1), i),
}


@examples(quick=5, families=len(INDEXED))
@given(RANDOMS)
def test_a_bad_index_raises_and_spares_the_memory_around(random):
    use = random.choice(list(INDEXED.values()))
    draw = Drawing(random, palettes=[ORDINARY])
    x = draw.tensor(draw.shape(2), draw.dtype(FLOATS), repeats=False)
    index = draw.indices([draw.size()], len(x))
    # The large ones are valid once cut to 32 bits.
    index[draw.integer(0, len(index) - 1)] = draw.pick(len(x), -len(x) - 1, 2**32, -(2**40))
    on_device = same_layout(x, "ocl")
    with pytest.raises(RuntimeError, match="out of bounds"):
        use(on_device, same_layout(index, "ocl")).cpu()
    assert_identical(whole_storage(on_device), whole_storage(x.copy_(on_device)))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_a_draw_of_exactly_zero_does_no_harm(dtype):
    # A uniform float32 is 0 once in 2²⁴ draws.
    x = torch.empty(2**26 if EXAMPLES else 2**24, dtype=dtype, device="ocl")
    least, most = x.exponential_().aminmax()
    assert 0 < least.item() < most.item() < 50


@pytest.mark.skipif(
    not EXAMPLES or torch.ocl.get_device_properties().max_allocation < 2**31 + 2**20,
    reason="it takes a buffer of 2 GB, and only the longer run",
)
@examples(quick=1, families=0)
@given(RANDOMS)
def test_more_than_2_to_the_31_elements(random):
    count = 2**31 + random.randint(9, 2**19)
    place = random.randint(2**31, count - 1)
    x = torch.ones(count, dtype=torch.int8, device="ocl")
    x[place] = 5
    x.mul_(-1).add_(2)
    assert (x.argmin().item(), x.sum().item()) == (place, count - 4)
    assert x[torch.tensor([place, place - 1], device="ocl")].tolist() == [-3, 1]
