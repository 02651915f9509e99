"""Results stay right when the driver refuses kernels.

REFUSE_EVERY_KERNEL=1 adds the eight models, eager and compiled, with each of their kernels refused
in turn. That takes a quarter of an hour; `-k` picks a part.
"""

import os
from pathlib import Path

import pytest
import torch
from faults import run
from zoo import MODELS

TRAIN = """
    import copy, torch_ocl, zoo
    torch.manual_seed(0)
    model, batch = getattr(zoo, os.environ["MODEL"])()
    start = copy.deepcopy(zoo.without_dropout(model).state_dict())
    on_device = copy.deepcopy(model).to("ocl")
    step = torch.compile(on_device, disable=os.environ["MODE"] == "eager")
    expected = zoo.backward(model, batch)

    def check_step():
        on_device.load_state_dict(start)
        on_device.zero_grad()
        assert zoo.backward(step, zoo.to_ocl(batch)) == pytest.approx(expected, rel=1e-5)
        zoo.assert_near(zoo.gradients(on_device), zoo.gradients(model), 1e-4)
        buffers = {name: buffer.cpu() for name, buffer in on_device.named_buffers()}
        torch.testing.assert_close(buffers, dict(model.named_buffers()))

    check_step()
"""
IN_TURN = """
    calls()  # some kernels run only while a model is compiled
    torch_ocl._C.forget_kernels(0)
    check_step()
    names = {call[3].removesuffix("_kernel") for call in calls("clCreateKernel")}
    assert len(names) > 5
    wrong = {}
    for name in sorted(names):
        os.environ["LAYER_REFUSED_KERNELS"] = name
        torch_ocl._C.forget_kernels(0)
        try:
            check_step()
        except (AssertionError, RuntimeError) as error:
            wrong[name] = str(error)[:200]
    assert not wrong, wrong
    print(len(names))
"""

ATTEND = """
    torch.manual_seed(0)
    tensors = [torch.randn(2, heads, length, 16) for heads, length in [(4, 9), (2, 11), (2, 11)]]
    mask = (torch.rand(9, 11) < 0.7).index_fill(0, torch.tensor(3), False).ocl()

    def variants(*tensors):
        attend = torch.nn.functional.scaled_dot_product_attention
        return attend(*tensors, mask, 0.25, enable_gqa=True) + attend(
            *tensors, is_causal=True, enable_gqa=True
        )

    results = []
    for function in [variants, torch.compile(variants, fullgraph=True)]:
        leaves = [it.ocl().requires_grad_() for it in tensors]
        out = function(*leaves)
        results += [out, *torch.autograd.grad(out, leaves, tensors[0].ocl())]
    torch.save([it.cpu() for it in results], os.environ["RESULTS"])
    print(*torch.ocl.fallback_counts())
"""

FUSE = """
    import torch.nn.functional as F
    torch.manual_seed(0)

    @torch.compile(fullgraph=True)
    def operations(x, weight, image, taps, rows, total, narrow):
        total.add_(x.amax(0))
        variance, mean = torch.var_mean(x.T, 1)
        return (
            *(F.gelu(x @ weight + 1), F.conv2d(image, taps, stride=2).relu(), variance + mean),
            *(F.pad(x, (2, 1), value=3).flip(1).softmax(1), x.argmax(1), x.prod(0), total),
            *(x[rows].sin() * (rows[:, None] // 2), x.index_add(0, rows, x[:3])),
            *(x + torch.rand_like(x), torch.randn_like(x), torch.randint_like(rows, -9, 900)),
            torch.cat([narrow, narrow * 2]),
        )

    x, weight, total, narrow = map(torch.randn, [(12, 40), (40, 20), (40,), (7,)])
    image = torch.randn(2, 3, 9, 8).contiguous(memory_format=torch.channels_last)
    rows = torch.tensor([5, 0, 5])
    tensors = x, weight, image, torch.randn(4, 3, 3, 3), rows, total, narrow.half()
    tensors = [it.ocl() for it in tensors]
    torch.save([it.cpu() for it in operations(*tensors)], os.environ["RESULTS"])
    print(*torch.ocl.fallback_counts())
    with pytest.raises(Exception, match="index 12 is out of bounds"):
        torch.compile(lambda x, rows: x[rows] + 1)(tensors[0], tensors[4] + 7).cpu()
"""


def refusing(kernels, code, **environment):
    quiet = {"TORCH_OCL_FALLBACK": "quiet", "TORCH_OCL_PROBE": 0}
    outcome = run(code, LAYER_REFUSED_KERNELS=kernels, **quiet | environment)
    assert not kernels or "could not build the kernel" in outcome.err
    return outcome


@pytest.mark.parametrize(
    ("code", "cases"),
    [
        (ATTEND, {"attention": "", "attention_.*": "ocl::attention_dropout"}),
        (
            FUSE,
            {"fused_.*": "", "fused_.*|draw|sin": "aten::rand aten::randint aten::randn aten::sin"},
        ),
    ],
    ids=["attention", "fused"],
)
def test_other_operators_give_what_a_refused_kernel_does(code, cases, tmp_path):
    def results(kernels, fallbacks):
        assert refusing(kernels, code, RESULTS=tmp_path / "results").out == fallbacks
        return torch.load(tmp_path / "results")

    expected = results("", "")
    for kernels, fallbacks in cases.items():
        torch.testing.assert_close(results(kernels, fallbacks), expected, rtol=1e-4, atol=1e-4)


def test_the_gradient_of_an_rms_norm_needs_no_kernel_of_its_own():
    code = """
        from checks import check, sample
        norm = torch.nn.functional.rms_norm
        check(lambda x, w: norm(x, (4, 5), w), sample(3, 4, 5), sample(4, 5), grad=True)
    """
    refusing("rms_norm_backward.*", code, TORCH_OCL_FALLBACK="error")


@pytest.mark.parametrize("kernels", ["embedding_bag", "searchsorted", "index_select|index_add"])
def test_embedding_bags_have_gradients(kernels):
    code = """
        import itertools
        from checks import check, sample
        indices = torch.tensor([3, 1, 1, 4, 0, 2, 3])
        for mode, has_last in itertools.product(["sum", "mean", "max"], [False, True]):
            def bags(weight, indices, offsets, *scales):
                return torch.nn.functional.embedding_bag(
                    indices, weight, offsets, mode=mode, include_last_offset=has_last,
                    per_sample_weights=scales[0] if scales else None,
                )
            arguments = sample(5, 8), indices, torch.tensor([0, 2, 2, 5, 7])
            check(bags, *arguments, grad=True)
            if mode == "sum":
                check(bags, *arguments, sample(7), grad=True)
    """
    refusing(f"({kernels}).*", code)


def test_a_fallback_fills_an_out_with_gaps():
    code = """
        x, out = torch.randn(1, 2, 4, 4, 4), torch.zeros(1, 2, 2, 2, 4, device="ocl")
        torch.ops.aten.avg_pool3d.out(x.ocl(), [2] * 3, out=out[..., ::2])
        torch.testing.assert_close(out.cpu()[..., ::2], torch.nn.functional.avg_pool3d(x, 2))
        assert torch.ocl.fallback_counts() and not out.cpu()[..., 1::2].any()
    """
    refusing("average_pool", code)


def test_flex_and_nested_attention_are_composed():
    code = """
        import sys
        sys.path += [f"{os.environ['TESTS']}/{it}" for it in ("compile", "ops")]
        import test_flex_attention, test_nested
        test_flex_attention.test_capped_scores_within_documents((50, 70))
        test_nested.test_attention(torch.jagged, True)
    """
    kernels = "attention|attention_(query|key|value)_gradient"
    refusing(kernels, code, TESTS=Path(__file__).parents[1], TORCH_OCL_FALLBACK="error")


@pytest.mark.parametrize(("model", "mode"), [("gpt2", "eager"), ("cnn", "compiled")])
def test_a_model_is_right_with_all_its_kernels_refused(model, mode):
    refusing(".*", TRAIN, MODEL=model, MODE=mode)


@pytest.mark.skipif(not os.environ.get("REFUSE_EVERY_KERNEL"), reason="set REFUSE_EVERY_KERNEL=1")
@pytest.mark.parametrize("mode", ["eager", "compiled"])
@pytest.mark.parametrize("model", [build.__name__ for build in MODELS])
def test_a_model_is_right_with_each_kernel_refused_in_turn(model, mode):
    outcome = refusing("", TRAIN + IN_TURN, MODEL=model, MODE=mode, LAYER_LOGS_CALLS=1)
    assert outcome.err.count("could not build the kernel") >= int(outcome.out)
