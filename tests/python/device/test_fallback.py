import pytest
import torch
import torch.nn.functional as F
from checks import HAS_FP64, check, counted_fallbacks, run_python, sample


def test_functional_in_place_and_out_forms_on_views():
    with counted_fallbacks() as counts:
        check(torch.digamma, sample(4, 5).t())
        check(lambda x: x[1:, ::2].digamma_(), sample(4, 5))
        check(lambda x, out: torch.digamma(x, out=out), sample(4, 5), torch.empty(0))
        check(lambda x, out: torch.digamma(x, out=out[:, 1]), sample(4), sample(4, 5))
    assert counts == {"aten::digamma": 4}


def test_several_results_lists_and_gradients():
    with counted_fallbacks() as counts:
        check(lambda x: x.kthvalue(2), sample(4, 5), grad=True)
        check(lambda x, i: x[i], torch.randn(4, 5, dtype=torch.complex64), torch.tensor([3, 0]))
    assert counts.keys() == {"aten::kthvalue", "aten::index"}


def test_overlap_is_still_seen():
    x = sample(6).to("ocl")
    with counted_fallbacks(), pytest.raises(RuntimeError, match="single memory location"):
        torch.digamma(x[1:], out=x[:-1])


def test_random_operators_follow_the_devices_generator():
    def draw(seed):
        return torch.empty(9, device="ocl").cauchy_(
            generator=torch.Generator("ocl").manual_seed(seed)
        )

    with counted_fallbacks():
        assert torch.equal(draw(1), draw(1))
        assert not torch.equal(draw(1), draw(2))


def test_float64_is_never_narrowed():
    def step(x, weight):
        mean, variance = torch.zeros(3).to(x), torch.ones(3).to(x)
        y = F.batch_norm(F.conv2d(x, weight), mean, variance, training=True)
        return y, mean, variance, y.float()

    with counted_fallbacks() as counts:
        check(step, sample(2, 3, 5, 5).double(), sample(3, 3, 2, 2).double(), grad=True)
    assert bool(counts) != HAS_FP64


def test_error_mode_names_the_operator():
    with pytest.raises(NotImplementedError, match="aten::digamma would run on the CPU"):
        torch.ones(3, device="ocl").digamma()


def test_the_default_warns_once_for_each_operator():
    code = """
        import warnings
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            for _ in range(3):
                torch.ones(3).to("ocl").digamma()
        print(len(caught), "aten::digamma" in str(caught[0].message), torch.ocl.fallback_counts())
    """
    assert run_python(code, TORCH_OCL_FALLBACK="") == "1 True {'aten::digamma': 3}"


def test_a_malformed_mode_lists_the_valid_ones():
    with counted_fallbacks("loud"), pytest.raises(RuntimeError, match="warn, error, quiet"):
        torch.ones(3, device="ocl").digamma()
