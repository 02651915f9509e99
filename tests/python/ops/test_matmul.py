import pytest
import torch
from checks import FLOATS, check, check_against_float64, sample


@pytest.mark.parametrize(
    ("rows", "depth", "columns"),
    [(37, 29, 53), (200, 264, 132), (1, 300, 77), (77, 300, 1), (3, 5, 4), (9, 0, 9), (0, 9, 9)],
)
def test_matmul_and_its_gradients(rows, depth, columns):
    check_against_float64(torch.mm, sample(rows, depth), sample(depth, columns), grad=True)


def test_deep_products_are_whole():
    depth = 150_000  # beyond the 65,535 iterations after which some drivers end a loop
    ones = torch.ones(8, depth, device="ocl")
    assert (ones @ ones.t()).cpu().tolist() == [[depth] * 8] * 8
    assert (ones @ ones[0]).cpu().tolist() == [depth] * 8


@pytest.mark.parametrize("dtype", [*FLOATS[1:], torch.int64, torch.int8])
def test_types(dtype):
    a, b = sample(37, 29, dtype=dtype), sample(29, 53, dtype=dtype)
    (check_against_float64 if dtype.is_floating_point else check)(torch.mm, a, b)


def test_gaps_offsets_and_broadcasts():
    check_against_float64(torch.mm, sample(40, 61)[3:, 1::2], sample(1, 24).expand(30, 24))
    check_against_float64(torch.matmul, sample(2, 1, 9, 12), sample(3, 12, 20))
    check_against_float64(lambda a, b, out: torch.mm(a, b, out=out.t()), *sample(3, 20, 20))


def test_addends():
    a, b = sample(3, 20, 12), sample(3, 12, 24)
    check_against_float64(lambda c, a, b: c.addmm(a, b, beta=0.5, alpha=-2), sample(24), a[0], b[0])
    check_against_float64(lambda c, a, b: c.addmm_(a, b), sample(20, 24), a[0], b[0])
    check_against_float64(torch.baddbmm, sample(3, 20, 1), a, b)
    check_against_float64(torch.addmv, sample(20), a[0], sample(12))
    check_against_float64(torch.dot, torch.rand(1000), torch.rand(1000))


def test_a_beta_of_zero_ignores_nan():
    nan = torch.full((9, 9), torch.nan)
    check(lambda c, a, b: c.addmm(a, b, beta=0), nan, sample(9, 9), sample(9, 9))


def test_mismatches_are_errors():
    x = torch.ones(4, 4, device="ocl")
    with pytest.raises(RuntimeError, match="same dtype"):
        x @ x.half()
    with pytest.raises(RuntimeError, match="cannot be multiplied"):
        x @ x[:3]
    with pytest.raises(RuntimeError, match="same device"):
        x @ x.cpu()


@pytest.mark.parametrize("use_gelu", [False, True])
@pytest.mark.parametrize(("rows", "depth"), [(1, 40), (37, 40), (9, 5000)])
def test_fused_activation(rows, depth, use_gelu):
    def activate(bias, a, b):
        return torch._addmm_activation(bias, a, b, alpha=0.5, use_gelu=use_gelu)

    check_against_float64(activate, sample(21), sample(rows, depth), sample(depth, 21))


def test_tf32_is_used_only_on_request():
    # Eleven bits cannot hold these.
    a, identity = 1 + sample(64, 64).abs(), torch.eye(64)
    assert torch.equal((a.ocl() @ identity.ocl()).cpu(), a)
    torch.set_float32_matmul_precision("high")
    try:
        rounded = (a.ocl() @ identity.ocl()).cpu()
    finally:
        torch.set_float32_matmul_precision("highest")
    torch.testing.assert_close(rounded, a, rtol=2**-11, atol=0)


@pytest.fixture
def matmul_settings():
    yield torch.backends.cuda.matmul
    torch.backends.cuda.matmul.allow_fp16_accumulation = False


@pytest.mark.parametrize("compiled", [False, True])
def test_sums_are_float16_only_where_that_is_allowed(compiled, matmul_settings):
    """In float16, 2,048 + 1 is 2,048."""
    a = torch.ones(40, 64, dtype=torch.float16)
    a[:, 0], a[:, -2] = 2048, -2048
    b = torch.ones(64, 48, dtype=torch.float16)
    multiply = torch.compile(lambda a, b: a @ b + 1) if compiled else lambda a, b: a @ b + 1
    assert multiply(a.ocl(), b.ocl()).unique().item() == 63

    matmul_settings.allow_fp16_accumulation = True
    a, b = (torch.randint(-3, 4, size).half() for size in ((67, 139), (139, 45)))
    assert torch.equal(multiply(a.ocl(), b.ocl()).cpu(), a @ b + 1)
