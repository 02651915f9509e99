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


@pytest.mark.parametrize(
    ("dtype", "shape"),
    [(torch.float32, (1_500_007,)), (torch.float16, (3, 100_001)), (torch.int8, (2, 30_720))],
)
def test_sort_of_long_lines(dtype, shape):
    x = (30 * sample(*shape)).to(dtype)
    if dtype.is_floating_point:
        x[..., 5000 : 5000 + len(SPECIAL)] = torch.tensor(SPECIAL, dtype=dtype)
    for descending in (False, True):
        check(lambda x, it=descending: x.sort(stable=True, descending=it), x, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.int64, torch.uint8])
def test_sort_integers_along_the_first_dimension(dtype):
    check(lambda x: x.sort(dim=0, stable=True), sample(50, 3, dtype=dtype))


@pytest.mark.parametrize("k", [0, 1, 5, 50, 999])
def test_topk(k):
    x = torch.randperm(3 * 1001).view(3, 1001).float()
    check(lambda x: (x.topk(k), x.topk(k, largest=False)), x)


@pytest.mark.parametrize("k", [1, 2, 7, 64])
def test_a_few_of_many_are_the_first_of_a_stable_sort(k):
    rising = torch.arange(5003.0)
    ties = torch.randint(4, (5003,)).float()
    with_nan = torch.randn(5003).index_fill(0, torch.tensor([0, 2600, 5002]), torch.nan)
    lines = torch.stack([rising, -rising, ties, with_nan])
    for x in (lines, *lines, lines[:3].long(), ties[: 16 * k + 1]):
        for largest in (True, False):
            expected = [it[..., :k] for it in x.sort(stable=True, descending=largest)]
            found = [it.cpu() for it in x.to("ocl").topk(k, largest=largest)]
            torch.testing.assert_close(found, expected, rtol=0, atol=0, equal_nan=True)


def test_isin():
    x, candidates = sample(4, 9, dtype=torch.int64), torch.tensor([[1, 2], [3, -4]])
    check(
        lambda x, c: (torch.isin(x, c), torch.isin(x, 2, invert=True), torch.isin(x, c[:0])),
        x,
        candidates,
    )


def test_isin_sorts_many_candidates():
    x, candidates = (900 * sample(2, 1000)).round()
    check(torch.isin, x, candidates)


def with_ties_and_nan():
    x = (2 * sample(3, 300)).round()
    x[1, 40] = x[1, 200] = x[2] = torch.nan
    return x


def test_running_extremes_name_the_last_of_equals():
    check(lambda x: x.cummax(1), with_ties_and_nan())


def test_medians_and_nan():
    x = with_ties_and_nan()
    check(lambda x: (x.median(1), x.nanmedian(1).values), x)


@pytest.mark.parametrize("right", [False, True])
def test_searchsorted(right):
    lines = (2 * sample(3, 40)).round().sort().values
    values = torch.tensor(SPECIAL).repeat(3, 1)
    check(lambda s, x: torch.searchsorted(s, x, right=right), lines, values)


def test_unique_rows():
    rows = torch.randint(2, (200, 5))
    check(lambda x: x.unique(dim=0, return_inverse=True, return_counts=True), rows)


def test_histc_counts_integers():
    x = sample(999, dtype=torch.int32)
    assert torch.equal(x.ocl().histc(8, 0, 7).cpu(), x.float().histc(8, 0, 7).int())


def test_histc_holds_its_upper_bound_and_drops_the_rest():
    check(lambda x: x.histc(8, -1, 3), torch.cat([torch.tensor(SPECIAL), sample(999)]))


def test_a_long_cumsum_keeps_its_small_terms():
    check(lambda x: x.cumsum(0), torch.ones(20_000_000))
    after_a_large_one = torch.ones(3, 5000).index_fill(1, torch.tensor(0), 2.0**25)
    check(lambda x: (x.cumsum(1), x.T.contiguous().cumsum(0)), after_a_large_one)
