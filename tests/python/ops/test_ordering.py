import pytest
import torch
from checks import SPECIAL, check, check_against_float64, sample


@pytest.mark.parametrize(
    ("shape", "dim"), [((), 0), ((5, 37), 1), ((300, 4), 0), ((2, 100_001), 1)]
)
def test_cumsum(shape, dim):
    check_against_float64(lambda x: x.cumsum(dim), torch.rand(shape))
    check(lambda x: x.cumsum(dim), sample(*shape, dtype=torch.bool))


def test_scans_in_place():
    check(lambda x, y: (x.cumsum_(0), y.cumprod_(1)), sample(5000, dtype=torch.int64), sample(3, 9))


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("length", [1, 16, 37, 5000])
def test_sort_is_stable(length, descending):
    x = (3 * sample(3, length)).round()
    check(lambda x: x.sort(dim=1, descending=descending, stable=True), x)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16, torch.float64])
def test_sort_orders_special_values(dtype):
    x = torch.tensor([*SPECIAL, -torch.nan, *SPECIAL], dtype=dtype)
    check(lambda x: x.sort(stable=True), x)


@pytest.mark.parametrize("dtype", [torch.int64, torch.uint8])
def test_sort_integers_along_the_first_dimension(dtype):
    check(lambda x: x.sort(dim=0, stable=True), sample(50, 3, dtype=dtype))


@pytest.mark.parametrize("k", [0, 1, 5, 50, 999])
def test_topk(k):
    x = torch.randperm(3 * 1001).view(3, 1001).float()
    check(lambda x: (x.topk(k), x.topk(k, largest=False)), x)


def test_isin():
    x, candidates = sample(4, 9, dtype=torch.int64), torch.tensor([[1, 2], [3, -4]])
    check(
        lambda x, c: (torch.isin(x, c), torch.isin(x, 2, invert=True), torch.isin(x, c[:0])),
        x,
        candidates,
    )
