"""Bandwidth, the time of a launch, and matrix products against the device's peak."""

import time
from collections.abc import Callable

import torch

from torch_ocl import _C, ocl

SECONDS_A_MEASURE = 0.5
CHAINS, STEPS = 8, 64


def _seconds(step: Callable[[], object], device: str) -> float:
    def timed(repeats: int) -> float:
        ocl.synchronize(device)
        start = time.perf_counter()
        for _ in range(repeats):
            step()
        ocl.synchronize(device)
        return (time.perf_counter() - start) / repeats

    timed(1)  # builds the kernels
    repeats = 1
    while (seconds := timed(repeats)) * repeats < SECONDS_A_MEASURE:
        repeats *= 4
    return seconds


def _multiply_adds(count: int) -> str:
    """A fused kernel with little else: independent chains of them for each element."""
    lines = [
        "kernel peak",
        f"count = constant index {count}",
        "i = loop index count",
        "given = buffer f32 count",
        "out = buffer f32 count",
        "x = load f32 given i",
        "sum0 = constant f32 0",
    ]
    lines += [f"v{chain}_0 = constant f32 {chain + 2}" for chain in range(CHAINS)]
    for step in range(STEPS):
        lines += [f"v{c}_{step + 1} = fma f32 v{c}_{step} x x" for c in range(CHAINS)]
    lines += [f"sum{c + 1} = add f32 sum{c} v{c}_{STEPS}" for c in range(CHAINS)]
    return "\n".join([*lines, f"store f32 out i sum{CHAINS}"])


def measure(device: str) -> dict[str, str]:
    properties = ocl.get_device_properties(device)
    count = min(2**25, properties.total_memory // 64)
    on_host = torch.rand(count)
    x, tiny = on_host.to(device), torch.ones(16).to(device)
    y, out = x.clone(), torch.empty_like(x)

    def bandwidth(step: Callable[[], object], tensors: int) -> str:
        return f"{tensors * x.nbytes / _seconds(step, device) / 1e9:,.1f} GB/s"

    kernel = _C.FusedKernel(_multiply_adds(count), x.device.index)
    peak = 2 * CHAINS * STEPS * count / _seconds(lambda: kernel(x, out), device)
    side = 1024 if peak < 1e12 else 4096

    def product(dtype: torch.dtype) -> str:
        factor = torch.rand(side, side).to(device, dtype)
        rate = 2 * side**3 / _seconds(lambda: factor @ factor, device)
        return f"{rate / 1e9:,.1f} GFLOP/s, {rate / peak:.2f} of that peak"

    return {
        "addition": bandwidth(lambda: torch.add(x, y, out=out), 3),
        "sum": bandwidth(x.sum, 1),
        "upload": bandwidth(lambda: out.copy_(on_host), 1),
        "download": bandwidth(lambda: on_host.copy_(x), 1),
        "a launch": f"{_seconds(lambda: tiny + tiny, device) * 1e6:,.1f} µs",
        "a launch and its result": f"{_seconds(lambda: tiny.sum().item(), device) * 1e6:,.1f} µs",
        "float32 peak, as measured": f"{peak / 1e9:,.1f} GFLOP/s",
        f"float32 product, {side}³": product(torch.float32),
        f"float16 product, {side}³": product(torch.float16),
    }
