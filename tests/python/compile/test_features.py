import copy

import pytest
import torch
import torch.nn.functional as F
from checks import HAS_FP64, counted_fallbacks, run_python, sample
from compiling import check_compiled
from generated import eager_calls, generated_code
from torch.utils.checkpoint import checkpoint


def test_dynamic_shapes_need_one_graph_and_no_float64():
    def block(x, scale):
        resized = F.interpolate(x, scale_factor=1.5, mode="linear")
        return resized.mean(-1) * scale / x.shape[0] ** 0.5, x.transpose(0, 1).flatten() * scale

    compiled = torch.compile(block, dynamic=True, fullgraph=True)
    with generated_code() as sources:
        for shape, scale in [((3, 4, 10), 0.3), ((5, 7, 22), 0.3), ((2, 9, 6), 0.3)]:
            x = sample(*shape)
            actual = [it.cpu() for it in compiled(x.to("ocl"), scale)]
            torch.testing.assert_close(actual, list(block(x, scale)))
    assert len(sources) == 1
    assert not eager_calls(sources)


def test_a_number_on_the_host_is_an_argument():
    compiled = torch.compile(lambda x, step: x * (1 - 0.9**step), fullgraph=True)
    x = sample(9)
    for step in torch.arange(1.0, 4.0, dtype=torch.float64):
        torch.testing.assert_close(compiled(x.to("ocl"), step).cpu(), x * (1 - 0.9**step))


def test_graph_breaks_and_mutation():
    def steps(x, total):
        x[1:].mul_(2)
        if x.sum() > -1e9:
            total += x.sum(1)
        return x - total[:, None]

    check_compiled(steps, sample(6, 20), sample(6), options={"fullgraph": False})


def test_branches_are_subgraphs():
    def choice(x):
        return torch.cond(x.sum() > 0, lambda x: x.sin() + 1, lambda x: x.cos() * 2, (x,))

    check_compiled(choice, torch.ones(7))
    check_compiled(choice, -torch.ones(7))


def test_random_numbers_follow_the_seed_and_their_distributions():
    @torch.compile
    def draw(x):
        integers = torch.randint(3, 7, x.shape, device=x.device)
        return F.dropout(x, 0.25), torch.randn_like(x), integers, torch.rand_like(x).T + x.T

    x = torch.ones(301, 333, device="ocl")
    torch.manual_seed(1)
    first, second = draw(x), draw(x)
    torch.manual_seed(1)
    assert all(map(torch.equal, first, draw(x)))
    assert not any(map(torch.equal, first, second))
    dropped, normal, integers, uniform = (it.cpu().float() for it in first)
    assert (dropped == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert torch.std_mean(normal) == pytest.approx((1, 0), abs=0.02)
    assert integers.unique().tolist() == [3, 4, 5, 6]
    assert torch.var_mean(uniform) == pytest.approx((1 / 12, 1.5), abs=0.01)
    assert len(uniform.unique()) > 0.98 * uniform.numel()


@pytest.mark.parametrize("backend", ["inductor", "aot_eager"])
def test_a_checkpoint_recomputes_with_the_same_random_numbers(backend):
    def noisy(x):
        return torch.dropout(x, 0.5, True) * torch.rand_like(x)

    x = torch.ones(999, device="ocl", requires_grad=True)
    y = torch.compile(lambda x: checkpoint(noisy, x, use_reentrant=False), backend=backend)(x)
    y.sum().backward()
    assert 400 < y.count_nonzero() < 600
    torch.testing.assert_close(x.grad, y)


def test_autocast():
    layer = torch.nn.Linear(24, 40)
    x = sample(16, 24)
    with torch.autocast("ocl", torch.bfloat16):
        y = torch.compile(copy.deepcopy(layer).to("ocl"))(x.to("ocl"))
    assert y.dtype == torch.bfloat16
    torch.testing.assert_close(y.cpu().float(), layer(x), rtol=2e-2, atol=2e-2)


@pytest.mark.parametrize(
    ("optimizer", "options"),
    [(torch.optim.SGD, {"momentum": 0.9}), (torch.optim.AdamW, {"capturable": True})],
)
def test_compiled_optimizers(optimizer, options):
    start, steps = sample(5, 8), sample(3, 5, 8)

    def train(device, wrap, options):
        parameter = torch.nn.Parameter(start.to(device, copy=True))
        parameter.grad = torch.empty_like(parameter)
        step = wrap(optimizer([parameter], lr=0.1, **options).step)
        for gradient in steps:
            parameter.grad.copy_(gradient)
            step()
        return parameter.detach().cpu()

    on_cpu = {name: value for name, value in options.items() if name != "capturable"}
    with generated_code() as sources:
        actual = train("ocl", torch.compile, options)
    torch.testing.assert_close(actual, train("cpu", lambda step: step, on_cpu))
    assert any("FusedKernel(" in source for source in sources)


def test_float64_is_never_narrowed():
    with counted_fallbacks() as made:
        x = sample(30, dtype=torch.float64)
        check_compiled(lambda x: (x.exp() + 1e-12).sum(), x, rtol=1e-14, atol=0)
    assert made == ({} if HAS_FP64 else {"aten::exp": 1})


def test_a_warm_process_compiles_nothing_and_none_needs_a_compiler(tmp_path):
    program = """
        import sys
        sys.modules["triton"] = None
        from torch._dynamo.utils import counters
        y = torch.compile(lambda x: (x * 2).softmax(0))(torch.zeros(20).to("ocl"))
        hits = counters["inductor"]["fxgraph_cache_hit"]
        print(f"{y[0].item():.2f}", hits, torch.ocl.compile_count() > 0)
    """
    environment = {
        "CXX": str(tmp_path / "missing"),
        "TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "inductor"),
        "TORCH_OCL_CACHE_DIR": str(tmp_path / "kernels"),
    }
    assert run_python(program, **environment) == "0.05 0 True"
    assert run_python(program, **environment) == "0.05 1 False"


def test_the_code_shows_kernels_named_after_their_operators():
    with generated_code() as sources:
        torch.compile(lambda x: x.sin().sum())(torch.ones(20, device="ocl"))
    assert "kernel fused_sin_sum" in sources[0]
    assert "reduce_sum f32" in sources[0]
