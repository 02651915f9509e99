"""What surrounds a kernel: Triton's driver, tuner and cache, and torch.compile."""

from pathlib import Path

import pytest
import torch
import triton.language as tl
from checks import run_python, sample
from triton_kernels import pointwise

import triton

tuned_add = triton.autotune([triton.Config({"block": n}) for n in (256, 1024)], key=["count"])(
    pointwise.add_kernel
)


def add_by_tuning(x, y):
    out = torch.empty_like(x)
    tuned_add[lambda meta: (triton.cdiv(x.numel(), meta["block"]),)](x, y, out, x.numel())
    return out


def test_it_is_active_unless_another_driver_is(monkeypatch):
    backends = triton.backends.backends
    for name in backends.keys() - {"ocl"}:
        monkeypatch.setattr(backends[name].driver, "is_active", lambda: False)
    assert backends["ocl"].driver.is_active()
    monkeypatch.setattr(backends["nvidia"].driver, "is_active", lambda: True)
    assert not backends["ocl"].driver.is_active()


def test_autotuning():
    x = sample(3001)
    assert torch.equal(add_by_tuning(x.to("ocl"), x.to("ocl")).cpu(), 2 * x)
    assert all(0 < times[0] < float("inf") for times in tuned_add.configs_timings.values())


def test_a_kernel_comes_back_from_the_cache(monkeypatch):
    hits = []
    monkeypatch.setattr(
        triton.knobs.compilation, "listener", lambda cache_hit, **_: hits.append(cache_hit)
    )
    x = sample(3001)
    for _ in range(2):
        pointwise.add_kernel.device_caches.clear()
        assert torch.equal(pointwise.add(x.to("ocl"), x.to("ocl"), block=64).cpu(), 2 * x)
    assert hits == [False, True]


@pytest.mark.parametrize("add", [pointwise.add, add_by_tuning])
def test_inside_torch_compile(add):
    def function(x, y):
        return add(x.relu(), y) * 3

    x, y = sample(3001), sample(3001)
    actual = torch.compile(function, fullgraph=True)(x.to("ocl"), y.to("ocl"))
    torch.testing.assert_close(actual.cpu(), (x.relu() + y) * 3)


@triton.jit
def pick_kernel(a, b, out):
    tl.store(out + tl.program_id(0), tl.load(tl.where(tl.program_id(0) == 0, a, b)))


def test_a_replay_does_not_keep_old_addresses():
    @torch.compile(mode="reduce-overhead")
    def pick(a, b):
        out = a.new_empty(2)
        pick_kernel[(2,)](a, b, out)
        return out

    inputs = [torch.full((4,), float(n), device="ocl") for n in range(6)]
    for a, b in [(0, 1), (0, 1), (0, 1), (2, 5), (4, 3)]:
        assert pick(inputs[a], inputs[b]).tolist() == [a, b]


def test_stored_ir_needs_no_triton():
    printed = run_python(f"""
        import sys
        sys.modules["triton"] = None
        text = open({str(Path(__file__).parents[2] / "mlir/samples/swap.ttir")!r}).read()
        x = torch.ones(1920, dtype=torch.float16)
        out = x.neg().to("ocl")
        torch_ocl.triton.from_ttir(text)[2](x.to("ocl"), out, 1920)
        print(out.cpu().sum().item())
    """)
    assert printed.strip() == "1920.0"


@triton.jit
def scale_kernel(x, out, factor, block: tl.constexpr):
    places = tl.arange(0, block)
    tl.store(out + places, tl.load(x + places) * factor)


def test_tracing_finds_an_overflow_with_its_launch():
    def chain():
        x = torch.linspace(1, 2, 64).half().to("ocl")
        for factor in (3.0, 50.0, 400.0, 0.5):
            x, before = torch.empty_like(x), x
            scale_kernel[(1,)](before, x, factor, 64)

    stops = pytest.raises(torch.ocl.DispatchError, match=r"infinity.*2, scale_kernel.*plug_in.py:")
    with stops as caught, torch.ocl.trace_dispatches(stop_on_nan=True, check_against=0) as trace:
        chain()
    assert trace.unchecked == 0
    assert "scale_kernel[(1,)]" in caught.value.dispatch.source
    assert caught.value.dispatch.inputs[0].max() == 300


def test_occupancy_can_be_worked_out():
    @triton.jit
    def transpose(x, size: tl.constexpr):
        places = tl.arange(0, size)[:, None] * size + tl.arange(0, size)
        tl.store(x + places, tl.trans(tl.load(x + places)))

    device = triton.runtime.driver.active.utils.get_device_properties(torch.ocl.current_device())
    x = torch.empty(64, 64, device="ocl")
    small, large = (transpose.warmup(x, size, grid=(1,), num_warps=8) for size in (16, 64))
    large._init_handles()
    assert 0 < small.metadata.shared < x.nbytes <= large.metadata.shared <= device["max_shared_mem"]
    assert 0 < large.n_regs * device["warpSize"] * 8 <= device["max_num_regs"]
