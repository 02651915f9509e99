import pytest
import torch
import torch.nn.functional as F
from checks import check, sample


@pytest.mark.parametrize(
    "pool",
    [
        lambda x: F.max_pool2d(x, 2, return_indices=True),
        lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True, return_indices=True),
        lambda x: F.max_pool2d(x, (2, 3), (3, 1), 1, dilation=2, return_indices=True),
        lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
        lambda x: F.avg_pool2d(x, (3, 2), 1, 1, count_include_pad=False),
        lambda x: F.avg_pool2d(x, 2, 3, divisor_override=3),
        lambda x: F.avg_pool3d(x, 2, 1),
        lambda x: F.adaptive_avg_pool2d(x, (4, 13)),
        lambda x: F.adaptive_max_pool2d(x, (4, 3), return_indices=True),
    ],
)
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_pooling_and_its_gradient(pool, layout):
    check(pool, sample(2, 3, 9, 10).contiguous(memory_format=layout), grad=True)


def test_max_pool_on_nan_and_minus_infinity():
    x = sample(2, 3, 9, 10)
    x[0, 0], x[1, 1, 4, 4] = -torch.inf, torch.nan
    check(lambda x: F.max_pool2d(x, 3, 2, 1, return_indices=True), x)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("window", [(3, 2, 1, 1), ((2, 3), (3, 1), 1, 2), (2, 2, 0, 1)])
def test_max_pool_over_whole_vectors_with_ties_and_special_values(window, layout):
    x = sample(2, 19, 6, 37).round()
    x[0, 0], x[1, 1, 4, 4:9] = -torch.inf, torch.nan
    x = x.contiguous(memory_format=layout)
    check(lambda x: F.max_pool2d(x, *window, ceil_mode=True, return_indices=True), x, grad=True)


def test_max_pool_in_three_dimensions():
    check(lambda x: F.max_pool3d(x, 3, 2, 1, return_indices=True), sample(2, 5, 9, 10), grad=True)


def test_fractional_pooling_and_unpooling():
    def pool(x, samples):
        pooled, indices = F.fractional_max_pool2d(
            x, 2, (4, 3), return_indices=True, _random_samples=samples
        )
        return pooled, torch._C._nn.max_unpool2d(pooled, indices, (9, 10))

    check(pool, sample(2, 3, 9, 10), torch.rand(2, 3, 2))


def test_unfolding_and_folding():
    window = {"kernel_size": (3, 2), "dilation": (1, 2), "padding": (1, 2), "stride": (2, 1)}
    check(lambda x: F.unfold(x, **window), sample(2, 3, 9, 10), grad=True)
    check(lambda x: x.unfold(0, 3, 2) * 2, sample(10, 4), grad=True)


def test_fractional_windows_are_placed_in_the_inputs_type():
    def pool(x, phases):
        options = {"output_size": 8, "return_indices": True, "_random_samples": phases}
        return F.fractional_max_pool2d(x, 1, **options)

    check(pool, sample(9, 9, 16, 16, dtype=torch.bfloat16), torch.rand(9, 9, 2).bfloat16())
