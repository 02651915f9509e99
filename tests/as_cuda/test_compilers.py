"""torch.compile, Triton, TorchScript and custom operators."""

import pytest
import torch
import triton.language as tl

import triton


@pytest.mark.parametrize("mode", [None, "reduce-overhead"])
def test_compiled_code_sees_what_eager_code_sees(mode):
    def step(x, weight):
        assert x.is_cuda
        assert x.device.type == "cuda"
        device = "cuda" if torch.cuda.is_available() else "cpu"
        with torch.autocast("cuda", torch.bfloat16):
            y = (x + torch.arange(8, device=device) + torch.ones(8).cuda()) @ weight
        assert y.dtype == torch.bfloat16
        return y.float().sum(1)

    x, weight = torch.ones(4, 8).cuda().requires_grad_(), torch.ones(8, 8).cuda()
    for _ in range(3):
        y = torch.compile(step, fullgraph=True, mode=mode)(x, weight)
        assert y.tolist() == [352] * 4
        assert torch.autograd.grad(y.sum(), x)[0].tolist() == [[8] * 8] * 4


def test_a_device_as_an_argument_does_not_recompile():
    @torch.compile(backend="eager")
    def function(x, device):
        x = x + (device.type == "cuda")
        torch._dynamo.graph_break()
        return x + (device.type == "cuda")

    x = torch.zeros(1).cuda()
    assert function(x, x.device).item() == 2
    with torch.compiler.set_stance("fail_on_recompile"):
        assert function(x, x.device).item() == 2


@triton.jit
def double(source, target, size: tl.constexpr):
    at = tl.arange(0, size)
    tl.store(target + at, 2 * tl.load(source + at))


def test_triton_in_a_custom_operator_for_cuda():
    @torch.library.custom_op("as_cuda::double", mutates_args=(), device_types="cuda")
    def doubled(x: torch.Tensor) -> torch.Tensor:
        double[(1,)](x, out := torch.empty_like(x), len(x))
        return out

    device = triton.runtime.driver.active.get_active_torch_device()
    assert device.type == "cuda"
    assert doubled(torch.arange(4.0, device=device)).tolist() == [0, 2, 4, 6]


def test_torchscript():
    unit = torch.jit.CompilationUnit("def make():\n  return torch.ones(2, device='cuda')\n")
    assert unit.make().is_cuda
