"""Where Inductor's own shortcuts give other numbers than eager mode does."""

import pytest
import torch
import torch.nn.functional as F
from checks import infinite_last, needs_fp64, sample
from compiling import check_compiled

EXACT = {"rtol": 0, "atol": 0}
NARROW = [torch.float16, torch.bfloat16]


def check_with_numbers(function, tensors, numbers):
    compiled = torch.compile(function, fullgraph=True, dynamic=True)
    on_device = [it.to("ocl") for it in tensors]
    for number in numbers:
        actual = [it.cpu() for it in compiled(*on_device, number)]
        torch.testing.assert_close(actual, list(function(*tensors, number)), **EXACT)


def test_an_infinity_anywhere_makes_the_variance_nan():
    variances = torch.compile(lambda x: (x.var(0), x.var(1)), fullgraph=True)
    x = sample(1025, 1025).fill_diagonal_(torch.inf).to("ocl")
    assert all(it.isnan().all() for it in variances(x))
    assert torch.compile(lambda x: x.var((0, 1)))(infinite_last(torch.float32)).isnan().all()


def test_dynamic_integers_keep_their_signs_and_sizes():
    def uses(x, whole, n):
        steps = torch.arange(len(x), device=x.device)
        return (
            *(x * n, x + (1 - len(x)), x.bfloat16() * (n % 7 - 5), x.clamp(min=n)),
            *(whole + n, whole // n, whole % n, whole.fmod(n), whole < n, whole.int() * (n % -5)),
            *(steps * n // 4, (steps - n) % 7, (steps + n).int().long(), (steps * n).bool().long()),
            *(torch.full_like(x, n // 3), torch.full_like(whole, n).short().long()),
        )

    numbers = [2, -3, -70_000, 2**31, -(2**40) - 1, 2**62 + 1, -(2**62)]
    check_with_numbers(uses, [sample(9), sample(9, dtype=torch.int64)], numbers)


def test_dynamic_floats_keep_their_signs():
    def uses(x, t):
        return x * t, x + -t, x / t, x > t, x * (t / len(x))

    check_with_numbers(uses, [sample(9)], [0.3, -2.5, -1e30])


@pytest.mark.parametrize(
    ("dtype", "numbers"), [(torch.bfloat16, [259, 257]), (torch.half, [0.3, 0.1])]
)
def test_a_dynamic_number_is_rounded_before_it_is_compared(dtype, numbers):
    x = torch.tensor([*numbers, 2, 3]).to(dtype)
    check_with_numbers(lambda x, n: (x == n, x != n, x < n, x >= n), [x], numbers)


@pytest.mark.parametrize("dynamic", [False, True])
def test_remainders_and_quotients_of_an_arange(dynamic):
    def divisions(x):
        steps = torch.arange(len(x), device=x.device)
        signed = steps - 50
        return (
            *(signed.fmod(7), steps.fmod(-7), signed % 7, (-1 - steps) % -7, signed.fmod(7).abs()),
            *(signed // 7, steps // 2 // -3, signed.div(7, rounding_mode="trunc")),
            (steps * 6364136223846793005 + 1) % 5,
            x[signed.fmod(7)],
        )

    check_compiled(divisions, sample(100), options={"dynamic": dynamic}, **EXACT)


@pytest.mark.parametrize("dynamic", [False, True])
def test_casts_of_an_arange_round_and_wrap(dynamic):
    def casts(x):
        steps = torch.arange(len(x), device=x.device)
        large = steps * 1_000_003
        narrow = (torch.float16, torch.bfloat16, torch.int8, torch.uint8, torch.bool)
        return (
            *(steps.to(dtype).float() + x for dtype in narrow),
            *(large.float().long(), large.int().long(), (large.int() * 3) // 2),
            *((steps.byte() + 200).clamp(min=100), (steps.char() * 2).abs()),
            torch.arange(len(x), dtype=torch.bfloat16, device=x.device).long(),
            1 / -steps.float(),
        )

    check_compiled(casts, torch.zeros(3000), options={"dynamic": dynamic})


def test_a_quotient_by_a_constant_is_rounded_once():
    def whole_parts(x):
        return (x / 41).long(), x.div(41, rounding_mode="trunc"), x / 4

    check_compiled(whole_parts, torch.arange(0.0, 4100, 41), **EXACT)


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact", "bilinear"])
def test_a_side_that_keeps_or_doubles_its_length_is_resized_as_in_eager_mode(mode):
    def resized(x):
        return [F.interpolate(x, scale_factor=it, mode=mode) for it in [(1.09, 3), (1.5, 2.09)]]

    x = sample(1, 2, 10, 11)
    actual = torch.compile(resized, fullgraph=True)(x.to("ocl"))
    torch.testing.assert_close(actual, resized(x.to("ocl")), rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("dtype", NARROW)
def test_moves_keep_every_bit_pattern(dtype):
    def moves(x, bits, order):
        moved = (
            bits.view(dtype).flip(0),
            (bits ^ 1).view(dtype).T.contiguous(),
            x[order],
            F.pad(x, (3, 2), value=1),
            torch.cat([x, x.roll(1, 1)], 1),
            torch.where(bits % 3 == 0, x, x.T),
            x.index_copy(0, order, x),
        )
        return moved, moved[-2].view(torch.int16) + 1

    def as_bits(function, device):
        moved, computed = function(*(it.to(device) for it in (bits.view(dtype), bits, order)))
        return [it.cpu().view(torch.int16) for it in (*moved, computed)]

    bits, order = torch.arange(-(2**15), 2**15).short().view(256, 256), torch.randperm(256)
    torch.testing.assert_close(as_bits(torch.compile(moves), "ocl"), as_bits(moves, "cpu"))


@pytest.mark.parametrize("dtype", [*NARROW, torch.float32])
def test_draws_stay_in_range_and_keep_their_odds(dtype):
    @torch.compile
    def draw(x):
        near = torch.empty_like(x).uniform_(1000, 1008)
        centred = torch.empty_like(x).uniform_(-1, 1)
        return torch.rand_like(x), near, centred, F.dropout(x, 0.99)

    x = torch.ones(1_000_000, dtype=dtype, device="ocl")
    unit, near, centred, dropped = (it.cpu() for it in draw(x))
    assert {it.dtype for it in (unit, near, centred, dropped)} == {dtype}
    assert 0 <= unit.min() < 0.99 < unit.max() < 1
    assert 1000 == near.min() < near.max() < 1008
    assert len(centred[centred.abs() < 1e-3].unique()) > 100
    assert dropped.count_nonzero() == pytest.approx(10_000, abs=400)


@needs_fp64
def test_float64_draws_are_finer_than_float32():
    @torch.compile
    def draw(x):
        return torch.rand_like(x), torch.randn_like(x)

    unit, normal = (it.cpu() for it in draw(torch.ones(50_000, dtype=torch.float64, device="ocl")))
    assert all((it == it.float()).sum() < 10 for it in (unit, normal))
    assert torch.var_mean(unit) == pytest.approx((1 / 12, 0.5), abs=0.01)
    assert torch.std_mean(normal) == pytest.approx((1, 0), abs=0.02)
