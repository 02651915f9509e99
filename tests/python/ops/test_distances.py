import pytest
import torch
import torch.nn.functional as F
from checks import check, check_against_float64, sample


@pytest.mark.parametrize("p", [0.5, 2, 3, torch.inf])
def test_cdist_where_points_and_coordinates_coincide(p):
    a, b = sample(9, 21), sample(7, 21)
    a[0], a[1, 0] = b[0], b[1, 0]
    check_against_float64(lambda a, b: torch.cdist(a, b, p), a, b, grad=True)


def test_pdist():
    check_against_float64(lambda a: F.pdist(a, 3), sample(9, 21), grad=True)


@pytest.mark.parametrize("shape", [(0, 3), (1, 3), (3, 0)])
def test_pdist_of_nothing(shape):
    check(F.pdist, sample(*shape))
