"""Factorizations are judged by their residuals, in float64 on the CPU."""

import pytest
import torch
from checks import check, needs_fp64, sample
from torch import linalg
from torch.utils._pytree import tree_map_only

# Three blocks, the last of them ragged. Few shapes, because layouts are what compiles kernels.
BATCH, SIZE = 3, 71


def on_device(function, *arguments, **options):
    results = function(*(t.to("ocl") for t in arguments), **options)
    return tree_map_only(
        torch.Tensor, lambda t: t.cpu().double() if t.is_floating_point() else t.cpu(), results
    )


def assert_near(actual, expected, scale=None):
    """Within the rounding that a stable method has at this size, for each matrix of the batch."""
    assert actual.shape == expected.shape
    scale = linalg.matrix_norm(expected.double(), 2) if scale is None else scale
    error = (actual - expected).abs().amax((-2, -1))
    assert (error <= 4 * SIZE**0.5 * torch.finfo(torch.float32).eps * scale).all()


def assert_solves(a, x, b):
    assert_near(a.double() @ x, b, linalg.matrix_norm(a.double(), 2) * x.abs().amax((-2, -1)))


def assert_orthonormal(q):
    assert_near(q.mT @ q, torch.eye(q.shape[-1]).expand(len(q), -1, -1), scale=2)


def square():
    return sample(BATCH, SIZE, SIZE)


def positive_definite():
    a = square()
    return a @ a.mT + torch.eye(SIZE)


def hard_matrices(kind, rows=SIZE, columns=SIZE):
    a = sample(BATCH, rows, columns)
    if kind == "badly scaled":
        a *= torch.stack([torch.tensor(s).expand(columns) for s in (1e33, 1e-33, 1.0)])[:, None]
        a[2] *= torch.logspace(-12, 0, columns)
    if kind == "singular":
        a[0], a[1], a[2] = 0, a[1, :, :2] @ a[1, :2], a[2].triu(1)
    return a


KINDS = pytest.mark.parametrize("kind", ["random", "badly scaled", "singular"])


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("unit", [False, True])
def test_solve_triangular_reads_only_its_triangle(upper, unit):
    keep = torch.ones(SIZE, SIZE).tril(-unit).bool()
    keep = keep.mT if upper else keep
    a, b = square() / 8 + 2 * torch.eye(SIZE), square()
    stored, meant = a.where(keep, torch.nan), a * keep + unit * torch.eye(SIZE)
    options = {"upper": upper, "unitriangular": unit}
    assert_solves(meant, on_device(linalg.solve_triangular, stored, b, **options), b)
    x = on_device(linalg.solve_triangular, stored, b, left=False, **options)
    assert_solves(meant.mT, x.mT, b.mT)


def test_cholesky():
    a, b = positive_definite(), square()
    lower = on_device(linalg.cholesky, a.tril())
    assert torch.equal(lower, lower.tril())
    assert_near(lower @ lower.mT, a)
    assert_solves(a, on_device(torch.cholesky_solve, b, lower.float()), b)


def test_cholesky_names_the_first_minor_that_is_not_positive():
    a = positive_definite()
    a[1, 40, 40] = a[1, 70, 70] = -1
    a[2, 65, 3] = torch.nan
    assert on_device(linalg.cholesky_ex, a)[1].tolist() == [0, 41, 66]
    with pytest.raises(linalg.LinAlgError, match=r"Batch element 1.*order 41"):
        on_device(linalg.cholesky, a)


@KINDS
def test_lu(kind):
    a = hard_matrices(kind)
    factors, pivots, _ = on_device(linalg.lu_factor_ex, a)
    p, lower, upper = torch.lu_unpack(factors, pivots)
    assert lower.abs().max() <= 1
    assert_near(p @ lower @ upper, a)


@pytest.mark.parametrize("shape", [(2, 300, 70), (2, 70, 300), (1, 1100, 90), (1, 2100, 40)])
def test_lu_of_long_panels(shape):
    a = torch.randn(shape)
    order, lower, upper = (it.cpu() for it in torch.linalg.lu(a.to("ocl")))
    assert lower.abs().max() <= 1
    torch.testing.assert_close(order @ lower @ upper, a, rtol=0, atol=2e-4)


def test_cholesky_of_long_panels_reads_only_the_lower_triangle():
    root = torch.randn(2, 333, 333)
    a = root @ root.mT / 333 + torch.eye(333)
    halved = a + torch.full_like(a, torch.nan).triu(1)
    torch.testing.assert_close(
        torch.linalg.cholesky(halved.to("ocl")).cpu(), torch.linalg.cholesky(a)
    )


def test_lu_names_the_first_zero_pivot():
    a = square()
    a[1, :, 40] = a[1, :, 69] = 0
    assert on_device(linalg.lu_factor_ex, a)[2].tolist() == [0, 41, 0]
    with pytest.raises(linalg.LinAlgError, match=r"Batch element 1.*singular"):
        on_device(linalg.solve, a, square())


def test_solve():
    a, b = square(), square()
    assert_solves(a, on_device(linalg.solve, a, b), b)
    factors, pivots = linalg.lu_factor(a)
    assert_solves(a.mT, on_device(linalg.lu_solve, factors, pivots, b, adjoint=True), b)


@pytest.mark.parametrize("pivot", [0, SIZE + 1])
def test_a_bad_pivot_is_reported(pivot):
    factors, pivots = linalg.lu_factor(square())
    pivots[1, 5] = pivot
    with pytest.raises(RuntimeError, match="lu_solve"):
        on_device(linalg.lu_solve, factors, pivots, square())


def test_ldl_has_lapacks_pivots():
    a, b = square(), square()
    a = (a + a.mT) * (1 - torch.eye(SIZE))  # so that pivots of 2 x 2 are common
    factors, pivots = on_device(linalg.ldl_factor, a.tril())
    assert torch.equal(pivots, linalg.ldl_factor(a.double())[1])
    assert_solves(a, linalg.ldl_solve(factors, pivots, b.double()), b)
    assert_solves(a, on_device(linalg.ldl_solve, factors.float(), pivots, b), b)


@KINDS
def test_qr(kind):
    a = hard_matrices(kind)
    q, r = on_device(linalg.qr, a)
    assert torch.equal(r, r.triu())
    assert_orthonormal(q)
    assert_near(q @ r, a)


def clustered_spectra():
    """Wilkinson's matrices, weakly joined; two eigenvalues in all; and nearly the identity."""
    i = torch.arange(SIZE)
    joined = (i % 11 - 5.0).abs().diag() + torch.where(i[1:] % 11 == 0, 1e-4, 2).diag(-1)
    q = linalg.qr(sample(SIZE, SIZE)).Q
    return torch.stack([joined, q * (i % 2) @ q.mT, torch.eye(SIZE) + 1e-6 * sample(SIZE, SIZE)])


@pytest.mark.parametrize("kind", ["random", "badly scaled", "singular", "clustered"])
def test_eigh(kind):
    a = clustered_spectra() if kind == "clustered" else hard_matrices(kind)
    a = a + a.mT
    values, vectors = on_device(linalg.eigh, a.tril())
    assert torch.equal(values, values.sort().values)
    assert_orthonormal(vectors)
    assert_near(vectors * values[:, None] @ vectors.mT, a)


@KINDS
@pytest.mark.parametrize("rows", [SIZE, SIZE + 30])
def test_svd(kind, rows):
    a = hard_matrices(kind, rows)
    u, values, vh = on_device(linalg.svd, a)
    assert torch.equal(values, values.abs().sort(descending=True).values)
    assert_orthonormal(u)
    assert_orthonormal(vh)
    assert_near(u[..., :SIZE] * values[:, None] @ vh, a)


def test_svd_of_graded_and_repeated_values():
    # The left vectors are derived from the right ones, which is hardest where values are tiny.
    size = 200
    i = torch.arange(size)
    exact = torch.stack([0.8**i, 1e-3 ** (i // 50), (i < 3).float()])
    left, right = linalg.qr(sample(2, BATCH, size, size)).Q
    a = left * exact[:, None] @ right
    u, values, vh = on_device(linalg.svd, a)
    assert_orthonormal(u)
    assert_orthonormal(vh)
    assert_near(u * values[:, None] @ vh, a)
    assert_near(values.diag_embed(), exact.diag_embed())


@needs_fp64
def test_svd_converges_when_the_rounding_errors_are_parallel():
    values = on_device(linalg.svdvals, torch.ones(300, 300, dtype=torch.float64))
    exact = 300 * torch.eye(300, dtype=torch.float64)[0]
    torch.testing.assert_close(values, exact, rtol=0, atol=300 * 300 * 2.0**-52)


def test_small_singular_values_have_their_own_digits():
    exact = torch.logspace(-20, 0, SIZE)
    values = on_device(linalg.svdvals, linalg.qr(square()).Q * exact)
    torch.testing.assert_close(values, exact.flip(0).double().expand(BATCH, -1), rtol=1e-5, atol=0)


def test_nan_stays_in_its_own_matrix():
    a = positive_definite()
    a[1, 50, 2] = torch.nan
    for function in (linalg.eigvalsh, linalg.matrix_exp):
        result = on_device(function, a / 500).flatten(1)
        assert result[1].isnan().all()
        assert result[::2].isfinite().all()
    with pytest.raises(linalg.LinAlgError, match=r"Batch element 1.*non-finite"):
        on_device(linalg.svdvals, a)


def test_matrix_exp_scales_each_matrix_for_itself():
    a = square() * torch.tensor([1e-3, 0.1, 1])[:, None, None]
    assert_near(on_device(linalg.matrix_exp, a), linalg.matrix_exp(a.double()))


@pytest.mark.parametrize("shape", [(0, 3, 3), (2, 0, 0)])
def test_empty(shape):
    for function in (linalg.cholesky_ex, linalg.lu_factor_ex, linalg.qr, linalg.eigh, linalg.svd):
        check(function, sample(*shape))


def test_out_is_checked_and_resized():
    a = positive_definite().to("ocl")
    out = torch.empty(0, device="ocl")
    assert torch.equal(linalg.cholesky(a, out=out).cpu(), linalg.cholesky(a).cpu())
    with pytest.raises(RuntimeError, match="dtype"):
        linalg.cholesky(a, out=torch.empty(0, dtype=torch.int32, device="ocl"))
