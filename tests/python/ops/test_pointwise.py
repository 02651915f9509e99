import pytest
import torch
import torch.nn.functional as F
from checks import FLOATS, INTEGERS, SPECIAL, check, sample
from hypothesis import given, settings
from hypothesis import strategies as st

UNARY = """abs neg sign reciprocal floor ceil trunc round frac sqrt rsqrt exp exp2 expm1 log
log2 log10 log1p erf erfc sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh sigmoid
relu isnan signbit isposinf isneginf logical_not"""
BINARY = """add sub rsub mul div floor_divide remainder fmod pow atan2 hypot copysign logaddexp
xlogy maximum minimum fmax fmin eq ne lt le gt ge logical_and logical_or logical_xor"""


def special_pairs():
    values = torch.cat([torch.tensor(SPECIAL), torch.randn(9)])
    return values.repeat_interleave(len(values)), values.repeat(len(values))


@pytest.mark.parametrize("name", UNARY.split())
def test_unary_on_special_values(name):
    check(getattr(torch, name), torch.cat([torch.tensor(SPECIAL), torch.randn(25)]))


@pytest.mark.parametrize("name", BINARY.split())
def test_binary_on_special_values(name):
    check(getattr(torch, name), *special_pairs())


@pytest.mark.parametrize(
    "function",
    [
        F.relu,
        F.gelu,
        F.silu,
        F.leaky_relu,
        F.relu6,
        F.hardsigmoid,
        F.softplus,
        torch.sigmoid,
        torch.tanh,
        lambda x: F.gelu(x, approximate="tanh"),
        lambda x: F.threshold(x, 0.5, 2.0),
    ],
)
def test_activations_and_their_gradients(function):
    check(function, 4 * sample(101), grad=True)


def test_softshrink():
    check(F.softshrink, torch.tensor(SPECIAL))


def test_gelu_is_accurate_to_float32():
    x = torch.linspace(-12, 12, 100_001)
    error = F.gelu(x.to("ocl")).cpu() - F.gelu(x.double())
    assert (error / x.abs().clamp(min=1e-30)).abs().max() < 4 * torch.finfo(torch.float32).eps


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 0.5, -0.5, -1, -2, 1.7])
def test_scalar_exponents(exponent):
    check(lambda x: x**exponent, sample(37))


def test_three_inputs():
    x, y, z = sample(3, 37)
    check(lambda *v: (torch.addcmul(*v, value=0.3), torch.addcdiv(*v, value=-2)), x, y, z)
    check(lambda a, b, w: (a.lerp(b, w), a.lerp(b, 0.9)), x, y, z)


def test_clamp_passes_nan_on():
    x, bound = special_pairs()
    check(lambda x: (x.clamp(-1, 1), x.clamp(min=0), x.clamp_max(0)), x)
    check(lambda x, b: (x.clamp(b, b + 1), x.clamp_min(b)), x, bound)


@pytest.mark.parametrize("dtype", [torch.int64, torch.int8, torch.uint8])
def test_integer_arithmetic(dtype):
    limits = torch.iinfo(dtype)
    a = torch.cat(
        [sample(35, dtype=dtype), torch.tensor([limits.min + 1, limits.max], dtype=dtype)]
    )
    b = sample(37, dtype=dtype)
    b[b == 0] = 3
    check(lambda a, b: (a * b, a // b, a % b, a.div(b, rounding_mode="trunc"), a ^ b), a, b)
    check(lambda a, b: (a.bitwise_left_shift(b), a.bitwise_right_shift(b), a**b), a, b)


def test_large_integers_do_not_pass_through_float32():
    x = torch.tensor([2**53 + 1, -(2**62) + 3, 16777217])
    check(lambda x: (x + 1, x.clamp(min=16777217), x == 2**53, x.abs(), x.max(), x.sum()), x)


def test_bool_arithmetic():
    a, b = sample(2, 37, dtype=torch.bool)
    check(lambda a, b: (a + b, a * b, ~a, a < b, a.maximum(b)), a, b)


def test_integer_division_by_zero_is_an_error():
    x = torch.tensor([1, 2], device="ocl")
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        (x // (x - 1)).cpu()


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS, torch.bool])
def test_every_type_converts_and_selects(dtype):
    x, mask = sample(37, dtype=dtype), sample(37, dtype=torch.bool)
    check(lambda x, m: (x.float(), x.masked_fill(m, 1), (x + x).long()), x, mask)
    check(lambda x: x.to(dtype), 50 * torch.rand(37))


@pytest.mark.parametrize("dtype", [torch.uint16, torch.uint32, torch.uint64])
def test_wide_unsigned_types(dtype):
    x = torch.tensor([0, 7, torch.iinfo(dtype).max], dtype=dtype)
    check(lambda x: (x.float(), x == 7, x.new_full((3,), 9)), x)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_narrow_floats_round_as_the_cpu_does(dtype):
    every = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype)
    normal = every[every.float().abs() > 1e-30]  # a driver may flush float32's denormals
    halfway = normal.float() * (1 + torch.finfo(dtype).eps / 2)
    check(lambda x, y: (x.float(), y.to(dtype)), normal, halfway, rtol=0, atol=0)


def test_promotion_and_scalars():
    integers, halves = sample(37, dtype=torch.int32), sample(37, dtype=torch.float16)
    check(
        lambda i, h: (i * 2.5, i / 2, i + h, h.float() * h, 2 ** i.abs(), 1 - h), integers, halves
    )
    check(lambda h: h * torch.tensor([0, 3.0], dtype=torch.float64)[1], halves)
    check(lambda h: h == 0.1, torch.tensor([0.1, 0.2]).half())
    check(lambda h: h * 1e6, torch.tensor([1e-3, 2e-3]).half())
    check(lambda m, h: torch.where(m, h, 0.5), sample(37, dtype=torch.bool), halves)


def test_float16_rotary_table():
    def table(device):
        return 1 / 10000 ** (torch.arange(0, 64, 2, dtype=torch.float16, device=device) / 64)

    exact = 1 / 10000 ** (torch.arange(0, 64, 2, dtype=torch.float64) / 64)
    assert torch.equal(table("ocl").cpu(), table("cpu"))
    torch.testing.assert_close(table("ocl").cpu().double(), exact, rtol=2**-10, atol=0)


def test_out_and_in_place_forms():
    x, y = sample(4, 5), sample(5)
    check(lambda x, y, out: torch.add(x, y, out=out), x, y, torch.empty(0))
    check(lambda x, y, out: torch.mul(x, y, out=out[:, ::2]), x, y, sample(4, 10))
    check(lambda x: x.t()[1:].sigmoid_(), x)
    with pytest.raises(RuntimeError, match="single memory location"):
        y.to("ocl").expand(3, 5).add_(1)
    with pytest.raises(RuntimeError, match="same device"):
        x.to("ocl") + y


def test_result_keeps_the_memory_format():
    x = sample(2, 3, 4, 5).to("ocl", memory_format=torch.channels_last)
    assert (x * 2).is_contiguous(memory_format=torch.channels_last)


@st.composite
def strided(draw, shape):
    """A tensor that broadcasts to `shape`, with any order, gaps and offset."""
    sizes = [draw(st.sampled_from([size, size, 1])) for size in shape]
    order = draw(st.permutations(range(len(shape))))
    gap, offset = draw(st.integers(1, 2)), draw(st.integers(0, 3))
    whole = sample(*(sizes[dim] * gap + offset for dim in order))
    whole = whole[(slice(offset, None, gap),) * len(shape)]
    return whole.permute([order.index(dim) for dim in range(len(shape))])


@settings(max_examples=25)
@given(st.data(), st.lists(st.sampled_from([0, 1, 3, 4, 8, 21]), max_size=4))
def test_any_layout(data, shape):
    check(torch.sub, data.draw(strided(shape)), data.draw(strided(shape)))


@pytest.mark.parametrize("run", [2, 3])
def test_short_runs_between_merged_dimensions(run):
    check(torch.sub, sample(5, 7, 1, 19, run), sample(5, 1, 1, 1, run))
    check(torch.sub, sample(5, 7, 19, run), sample(7, 19, 1))


def test_more_than_65535_groups_and_rows():
    check(torch.sub, sample(70_000, 3), sample(70_000, 1))
    check(torch.neg, sample(20_000_001, dtype=torch.int8)[1:], rtol=0, atol=0)


def test_small_angles_beside_huge_ones():
    x = torch.tensor([1e-30, -1e-3, 0.015, 1e8]).repeat(8)
    check(lambda x: (x.sin(), x.cos(), x.tan()), x, rtol=1e-6, atol=0)


@pytest.mark.parametrize(("name", "reach"), [("exp", 87), ("tanh", 12), ("erf", 5)])
def test_exponentials_are_accurate_to_float32(name, reach):
    function = getattr(torch, name)
    x = torch.cat([torch.linspace(-reach, reach, 400_001), torch.logspace(-30, 0, 100_001)])
    ulps = {"exp": 3, "tanh": 5, "erf": 16}[name]  # what OpenCL allows a driver
    if torch.ocl.get_device_properties().platform == "Portable Computing Language":
        ulps = 2
    exact = function(x.double())
    spacing = (exact.frexp().exponent - 24).double().exp2()
    assert ((function(x.to("ocl")).cpu() - exact).abs() / spacing).max() <= ulps


def test_exponentials_reach_their_limits():
    large = torch.tensor([10, 88.8, 89.5, 104.5, 175, 177, 1e4, 3e38, torch.inf]).repeat(3)
    for function in (torch.tanh, torch.erf):
        check(function, torch.cat([large, -large]), rtol=0, atol=0)
        assert function(torch.full((19,), -0.0, device="ocl")).signbit().all()
    check(torch.exp, torch.cat([large[large > 88], -large[large > 104]]), rtol=0, atol=0)
    check(torch.exp, torch.linspace(88, 88.72, 19))


def test_quotients_and_roots_are_correctly_rounded():
    x, y = torch.randint(0x20000000, 0x5F000000, (2, 300_000), dtype=torch.int32).view(
        torch.float32
    )
    whole = torch.arange(1.0, 4097)
    x, y = torch.cat([x, whole * 41, whole**2]), torch.cat([-y, whole, whole])
    assert torch.equal((x.ocl() / y.ocl()).cpu(), (x.double() / y.double()).float())
    assert torch.equal(x.ocl().sqrt().cpu(), x.double().sqrt().float())
    special = torch.tensor([*SPECIAL, 3e38, -1e-30])
    check(lambda a, b: (a / b, a.sqrt()), special[:, None], special, rtol=1e-6, atol=2e-38)


def test_zero_over_each_divisor():
    divisors = torch.tensor([*SPECIAL, 1e-38, 2e-38, -3.0, 3e38])
    divisors = divisors[(divisors == 0) | ~(divisors.abs() < torch.finfo().tiny)]
    zeros = torch.tensor([[0.0], [-0.0]])
    actual, expected = (zeros.to("ocl") / divisors.to("ocl")).cpu(), zeros / divisors
    assert torch.equal(actual.isnan(), expected.isnan())
    assert torch.equal(
        actual.nan_to_num().view(torch.int32), expected.nan_to_num().view(torch.int32)
    )
