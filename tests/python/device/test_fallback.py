import pytest
import torch
import torch.nn.functional as F
from checks import HAS_FP64, check, counted_fallbacks, run_python, sample


def float8_sample(*shape):
    """No kernel computes in this type."""
    return torch.randn(shape).to(torch.float8_e5m2)


def test_functional_in_place_and_out_forms_on_views():
    with counted_fallbacks() as counts:
        check(torch.abs, float8_sample(4, 5).t())
        check(lambda x: x[1:, ::2].abs_(), float8_sample(4, 5))
        check(lambda x, out: torch.abs(x, out=out), float8_sample(4, 5), float8_sample(0))
        check(lambda x, out: torch.abs(x, out=out[:, 1]), float8_sample(4), float8_sample(4, 5))
    assert counts == {"aten::abs": 3, "aten::abs_": 1}


def test_several_results_lists_and_gradients():
    with counted_fallbacks() as counts:
        attend = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
        check(lambda x: attend(x, x, x), sample(1, 1, 3, 4), grad=True)
        check(lambda x, y: torch.cat([x, y]), *torch.rand(2, 3).to(torch.float8_e8m0fnu))
    name = "aten::_scaled_dot_product_flash_attention_for_cpu"
    assert counts.keys() == {name, f"{name}_backward", "aten::cat"}


def test_overlap_is_still_seen():
    x = float8_sample(6).to("ocl")
    with counted_fallbacks(), pytest.raises(RuntimeError, match="single memory location"):
        torch.abs(x[1:], out=x[:-1])


def test_random_operators_follow_the_devices_generator():
    code = """
        def draw(seed):
            generator = torch.Generator("ocl").manual_seed(seed)
            x = torch.empty(9, dtype=torch.float64, device="ocl")
            return x.cauchy_(generator=generator).cpu()
        print(draw(1).equal(draw(1)), draw(1).equal(draw(2)), torch.ocl.fallback_counts())
    """
    printed = run_python(code, TORCH_OCL_FALLBACK="quiet", TORCH_OCL_DISABLE="fp64")
    assert printed == "True False {'aten::cauchy_': 4}"


def test_float64_is_never_narrowed():
    def step(x, weight):
        mean, variance = torch.zeros(3).to(x), torch.ones(3).to(x)
        y = F.batch_norm(F.conv2d(x, weight), mean, variance, training=True)
        return y.exp(), mean, variance, y.float()

    with counted_fallbacks() as counts:
        check(step, sample(2, 3, 5, 5).double(), sample(3, 3, 2, 2).double(), grad=True)
    assert bool(counts) != HAS_FP64


def test_error_mode_names_the_operator():
    with pytest.raises(NotImplementedError, match="aten::abs would run on the CPU"):
        float8_sample(3).to("ocl").abs()


def test_the_default_warns_once_for_each_operator():
    code = """
        import warnings
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for _ in range(3):
                torch.ones(3).to(torch.float8_e5m2).to("ocl").abs()
        print(len(caught), "aten::abs" in str(caught[0].message), torch.ocl.fallback_counts())
    """
    assert run_python(code, TORCH_OCL_FALLBACK="") == "1 True {'aten::abs': 3}"


def test_a_malformed_mode_lists_the_valid_ones():
    with counted_fallbacks("loud"), pytest.raises(RuntimeError, match="warn, error, quiet"):
        float8_sample(3).to("ocl").abs()
