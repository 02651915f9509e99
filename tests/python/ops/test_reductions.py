import pytest
import torch
import torch.nn.functional as F
from checks import FLOATS, check, check_against_float64, infinite_last, sample


@pytest.mark.parametrize(
    ("shape", "dims"),
    [
        ((), None),
        ((7, 37), 1),
        ((37, 64), 0),
        ((5, 6, 7), (0, 2)),
        ((3, 50, 7), 1),
        ((70_000, 3), 1),
        ((3, 300_001), 1),
        ((100_000, 16), 0),
        ((4, 0), 1),
        ((0, 4), 1),
    ],
)
def test_sum(shape, dims):
    check_against_float64(lambda x: x.sum(dims), sample(*shape))


def test_long_sums_are_whole_and_accurate():
    count = 5_000_001  # far beyond the 65,535 iterations after which some drivers end a loop
    assert torch.ones(count, device="ocl").sum().item() == count
    assert torch.full((count,), 0.1, device="ocl").mean().item() == pytest.approx(0.1, rel=1e-5)


@pytest.mark.parametrize("dtype", [*FLOATS, torch.int8, torch.bool])
def test_types(dtype):
    check(lambda x: (x.sum(1), x.amax(1)), sample(5, 37, dtype=dtype))


def test_float16_is_summed_in_float32():
    check(lambda x: x.mean(), torch.full((5000,), 60_000.0, dtype=torch.float16))


def test_extremes_find_nan_and_the_first_of_equals():
    x = sample(6, 37).round()
    x[1, 5] = x[1, 20] = torch.nan
    x[2] = -torch.inf
    check(
        lambda x: (x.max(1), x.min(0), x.argmax(), x.argmin(1, keepdim=True), x.aminmax(dim=1)), x
    )
    check(lambda x: x.t().argmax(), sample(300, 1000).round())


def test_any_all_and_equal():
    x = sample(5, 4, dtype=torch.uint8)
    check(
        lambda x: (x.any(), x.all(1), (x > 8).any(0), torch.equal(x, x), torch.equal(x, x + 1)), x
    )


def test_products_and_norms():
    check(lambda x: (x.prod(), x.prod(1)), sample(5, 7))
    orders = (0, 1, 2, 3.5, torch.inf, -torch.inf)
    check(lambda x: [torch.linalg.vector_norm(x, order, 1) for order in orders], sample(5, 37))


def test_variance_survives_a_large_mean():
    x = sample(4, 3000) + 1000
    expected = x.double().var(1).float()
    torch.testing.assert_close(x.to("ocl").var(1).cpu(), expected, rtol=1e-4, atol=0)
    check(lambda x: (torch.std_mean(x, 0, correction=0), x.var()), sample(9, 5))


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64], ids=str)
@pytest.mark.parametrize("size", [5, 25, 64])
def test_an_infinity_anywhere_makes_the_variance_nan(dtype, size):
    x = sample(size, size).to(dtype).fill_diagonal_(torch.inf).to("ocl")
    assert x.var(0).isnan().all()
    assert x.std(1).isnan().all()
    assert infinite_last(dtype).var((0, 1)).isnan().all()
    if not dtype.is_complex:
        assert torch.native_layer_norm(x, [size], None, None, 1e-5)[2].isnan().all()


@pytest.mark.parametrize("function", [F.softmax, F.log_softmax])
@pytest.mark.parametrize(("shape", "dim"), [((5, 37), -1), ((3, 9, 16), 1), ((1, 200_000), 1)])
def test_softmax(function, shape, dim):
    check_against_float64(lambda x: function(x, dim), 3 * sample(*shape), grad=True)


@pytest.mark.parametrize("function", [torch.softmax, torch.log_softmax, torch._safe_softmax])
def test_a_nan_spreads_over_its_row_of_a_softmax(function):
    x = sample(6, 300)
    x[2:4] = -torch.inf
    x[1, 77] = x[3, 299] = torch.nan
    x[4, 5] = torch.inf
    check(lambda x: function(x, 1), x)


def test_no_hidden_float64():
    check(lambda x: F.log_softmax(x / 1.0, -1), sample(4, 10))
    check(lambda x: x.pow(2).mean(-1).rsqrt(), sample(4, 10))


def test_a_fully_masked_attention_row_is_zero():
    mask = torch.ones(5, 5, dtype=torch.bool).tril()
    mask[2] = False
    check(
        lambda q, m: F.scaled_dot_product_attention(q, q, q, m), sample(2, 3, 5, 8), mask, grad=True
    )


@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
def test_losses(reduction):
    target, weight = torch.tensor([1, 0, -100, 6, 6]), torch.rand(7)

    def cross_entropy(x, target):
        return F.cross_entropy(x, target, weight.to(x.device), reduction=reduction)

    check(cross_entropy, sample(5, 7), target, grad=True)
    check(cross_entropy, sample(7), torch.tensor(3), grad=True)
    check(lambda x, y: F.mse_loss(x, y, reduction=reduction), sample(5, 7), sample(5, 7), grad=True)


def test_a_class_out_of_range_is_an_error():
    with pytest.raises(RuntimeError, match="nll_loss: index 7 is out of bounds"):
        F.nll_loss(sample(2, 7).to("ocl"), torch.tensor([1, 7], device="ocl")).item()


@pytest.mark.parametrize("columns", [1100, 513])
def test_a_large_matrix_with_odd_columns(columns):
    x, weights = sample(1031, columns).round(), sample(1031).round()
    check(lambda x: (x.sum(0), x.max(0), x[1:, 3:].sum(0)), x, rtol=0, atol=0)
    check(lambda x, w: x[0].clone().addmv_(x.T, w), x, weights, rtol=0, atol=0)
