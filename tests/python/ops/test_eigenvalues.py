import pytest
import torch
from checks import HAS_FP64, check, counted_fallbacks
from scipy.optimize import linear_sum_assignment

TYPES = [torch.float32, torch.complex64] + [torch.float64] * HAS_FP64


def decompose(a):
    """Checks what holds of any answer, and returns the eigenvalues."""
    values, vectors = (it.cpu() for it in torch.linalg.eig(a.ocl()))
    assert torch.equal(torch.linalg.eigvals(a.ocl()).cpu(), values)
    steps = 4 * (a.size(-1) + 4) * torch.finfo(a.dtype).eps
    exact, basis = a.to(torch.complex128), vectors.to(torch.complex128)
    residual = exact @ basis - basis * values.unsqueeze(-2)
    assert residual.abs().max() <= steps * torch.linalg.matrix_norm(exact, 2).max()
    assert (basis.norm(dim=-2) - 1).abs().max() <= steps
    if not a.is_complex():
        firsts, seconds = values.imag > 0, values.imag < 0
        assert torch.equal(firsts[..., :-1], seconds[..., 1:])
        assert torch.equal(values[firsts], values[seconds].conj())
        assert torch.equal(vectors.mT[firsts], vectors.mT[seconds].conj())
        assert not vectors.mT[values.imag == 0].imag.any()
    return values


def distance(values, expected):
    gaps = (values[:, None] - expected).abs().numpy()
    return gaps[linear_sum_assignment(gaps)].max()


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize("size", [1, 2, 3, 7, 70])
def test_random_matrices(size, dtype):
    a = torch.randn(3, size, size, dtype=dtype)
    exact = torch.linalg.eigvals(a.to(torch.complex128))
    for values, expected in zip(decompose(a), exact, strict=True):
        assert distance(values, expected) <= 100 * size * torch.finfo(dtype).eps


@pytest.mark.parametrize("size", [3, 4, 9])
def test_a_cycle_needs_other_shifts(size):
    roots = torch.exp(2j * torch.pi * torch.arange(size) / size)
    assert distance(decompose(torch.eye(size).roll(1, 0)), roots) < 1e-5


def test_a_shuffled_triangle_gives_its_diagonal_exactly():
    order = torch.randperm(12)
    a = (torch.randn(12, 12).tril(-1) + torch.arange(12).div(4).floor().diag())[order][:, order]
    assert distance(decompose(a), a.diagonal()) == 0


@pytest.mark.parametrize("scale", [0.0, 1e-30, 1e30])
def test_extreme_scales(scale):
    a = torch.randn(6, 6)
    assert distance(decompose(a * scale).cdouble(), torch.linalg.eigvals(a).cdouble() * scale) <= (
        1e-4 * scale
    )


def test_rows_of_very_different_sizes():
    a, sizes = torch.randn(8, 8), 8.0 ** torch.arange(8)
    assert distance(decompose(a * sizes / sizes[:, None]), torch.linalg.eigvals(a)) < 1e-4


def test_repeated_eigenvalues():
    assert distance(decompose(torch.ones(20, 20)), 20 * torch.eye(20)[0]) < 1e-4


def test_gradients():
    def square(a):
        values, vectors = torch.linalg.eig(a)
        return ((vectors * values**2) @ vectors.inverse()).real

    check(square, torch.randn(5, 5), grad=True, rtol=1e-3, atol=1e-3)


def test_a_matrix_that_is_not_finite_raises():
    with pytest.raises(RuntimeError, match="should not contain infs or NaNs"):
        torch.linalg.eig(torch.full((3, 3), torch.nan).ocl())


def test_a_large_matrix_goes_to_the_host_and_is_counted():
    with counted_fallbacks() as counts:
        values = torch.linalg.eigvals(torch.eye(513).ocl())
    assert counts == {"aten::_linalg_eigvals": 1}
    assert values.eq(1).all()
