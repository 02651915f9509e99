"""The host runs on while kernels are built, and a refusal that comes late changes no result."""

import pytest
import torch
from faults import run

SLOW_START = {"LAYER_BAD_SOURCE": "atan_kernel", "LAYER_COMPILER": "dawdles"}
IN_PROCESS = {"TORCH_OCL_PROBE": 0, "DLPRIM_CACHE_DISABLE": 1, "TORCH_OCL_FALLBACK": "quiet"}

CHAIN = """
    import torch.nn.functional as F
    torch.manual_seed(0)
    x, results = torch.randn(30, 40).ocl(), []
    calls()
    first = x.atan()

    results.append(torch.linspace(0, 1, 40).ocl() + (x * 2).sin())  # its input is freed at once
    results.append(torch.full((30, 40), 3.0).ocl())  # an upload into that block
    counted = torch.zeros(40).ocl()
    for _ in range(3):
        counted.add_(1).sin_()
    torch._foreach_sin_([counted, results[0]])
    counted.masked_scatter_(x[0] > 0, x[1])  # its last kernel is refused
    factor = torch.tensor(2.0)
    results += [counted, x / factor]
    factor.fill_(5)
    reshaped = x.sin()
    reshaped.resize_(5).t_()
    with torch.inference_mode():
        results += [reshaped, x[::2, 1::3].T.sin(), torch.sin(x, out=torch.empty(0, device="ocl"))]

    leaf = x.view(1, 2, 30, 20).clone().requires_grad_()
    out = F.scaled_dot_product_attention(leaf, leaf, leaf, dropout_p=0.5)
    results += [out, *torch.autograd.grad(out, leaf, leaf), torch.rand(7, device="ocl")]
    print(len(calls("clEnqueueNDRangeKernel")))
    layer().setenv(b"LAYER_COMPILER", b"goes on", 1)  # os.environ would wait for the build

    results.append((x.sin() > 0).nonzero())  # it needs the device before it returns
    torch.save([it.cpu() for it in results], os.environ["RESULTS"])
"""


def test_results_are_those_of_waiting_for_each_build(tmp_path):
    def outcome(**environment):
        file = tmp_path / "results"
        printed = run(CHAIN, RESULTS=file, LAYER_LOGS_CALLS=1, **IN_PROCESS, **environment).out
        return int(printed), torch.load(file)

    launches, expected = outcome(TORCH_OCL_BUILD_JOBS=0)
    assert launches > 10
    refused = "sin|foreach_sin|div.*|add|attention|nonzero|cumsum|masked_scatter"
    held_up = SLOW_START | {"LAYER_COMPILER": "waits", "TORCH_OCL_BUILD_JOBS": 1}
    held_up["TORCH_OCL_SELF_TESTS"] = 0  # they go ahead of the backlog
    launches, actual = outcome(LAYER_REFUSED_KERNELS=refused, **held_up)
    assert launches == 0
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-5)


def test_a_module_goes_on_while_its_kernels_are_built(tmp_path):
    code = """
        import torch_ocl

        class Model(torch.nn.Module):
            def forward(self, x):
                return (x.atan().cumsum(0) @ x.T).softmax(-1).sort().values.cos()

        x = torch.randn(70, 40)
        torch_ocl.export(Model(), (x,), os.environ["FILE"])
        module = torch_ocl.CompiledModule(os.environ["FILE"])
        calls()
        try:
            torch.testing.assert_close(module(x.ocl()).cpu(), Model()(x), rtol=1e-4, atol=1e-4)
        except RuntimeError as error:
            print(error)
        names = [call[0] for call in calls("clCreateKernel", "clEnqueueNDRangeKernel")]
        assert (x.ocl() + 1).cpu().equal(x + 1)
        print(names[:2] == ["clCreateKernel"] * 2)
    """
    settings = {"FILE": tmp_path / "model.oclm", "LAYER_LOGS_CALLS": 1, "TORCH_OCL_SELF_TESTS": 0}
    settings |= SLOW_START | IN_PROCESS | {"TORCH_OCL_BUILD_JOBS": 2}
    assert run(code, **settings).out == "True"
    refused = run(code, LAYER_REFUSED_KERNELS="scan", **settings)
    assert "could not build the kernel for 'scan'" in refused.out


def test_the_environment_changes_only_between_builds():
    code = """
        from unittest import mock
        result = torch.zeros(4).ocl().atan()
        calls()
        with mock.patch.dict(os.environ, clear=True):
            assert calls("clCreateKernel")
        assert result.tolist() == [0] * 4
    """
    run(code, LAYER_LOGS_CALLS=1, **SLOW_START, **IN_PROCESS)


def test_threads_share_the_backlog():
    code = """
        from concurrent.futures import ThreadPoolExecutor
        names = ["atan", "sin", "cos", "tanh", "erf", "neg"]

        def work(x, turn):
            for name in (names[turn:] + names[:turn]) * 5:
                x = getattr(x + turn, name)()
            return x.cpu()

        x = torch.randn(1000)
        with ThreadPoolExecutor(4) as pool:
            actual = list(pool.map(work, [x.ocl()] * 4, range(4)))
        torch.testing.assert_close(actual, [work(x, turn) for turn in range(4)])
        assert torch.ocl.fallback_counts().keys() == {"aten::cos", "aten::erf"}
    """
    run(code, LAYER_REFUSED_KERNELS="cos|erf", **IN_PROCESS)


@pytest.mark.parametrize("step", ["torch.ocl.empty_cache()", "fill_memory()"])
def test_memory_that_waiting_launches_use_is_not_given_back(step):
    code = f"""
        def fill_memory():
            torch_ocl._C.set_memory_limit(0, 40 << 20)
            return torch.empty(30 << 20, dtype=torch.uint8, device="ocl")

        import torch_ocl
        total = torch.ones(3 << 20, device="ocl").atan().sum()
        {step}
        assert total.item() == pytest.approx(torch.pi / 4 * (3 << 20), rel=1e-4)
    """
    run(code, **SLOW_START, **IN_PROCESS)


def test_nothing_runs_without_an_operator_that_fails_late():
    code = """
        x = torch.ones(3).ocl().neg_()
        for _ in range(2):
            with pytest.raises(NotImplementedError, match="aten::neg_ would run on the CPU"):
                x.cpu()
        os.environ["TORCH_OCL_FALLBACK"] = "quiet"
        assert x.tolist() == [-1, -1, -1]
    """
    run(code, LAYER_REFUSED_KERNELS="neg", TORCH_OCL_PROBE=0)


def test_a_build_that_lacked_memory_is_tried_again():
    code = """
        x = torch.ones(3).ocl()
        layer().fail_call(b"clCreateProgramWithSource", 1, -6)
        assert x.neg_().tolist() == [-1, -1, -1]
        assert layer().calls_until_failure() == 0
        assert not torch.ocl.fallback_counts()
    """
    run(code, **IN_PROCESS)
