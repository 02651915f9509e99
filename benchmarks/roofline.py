"""The device's peaks, taken as the best rates that any side reaches on a few simple probes."""

from collections.abc import Callable, Iterable, Iterator

import torch
from figures import Peaks, Row
from workload import TF32, Case, Product, Workload, random_tensor

GROUP = "peak"


def streaming(name: str, passes: int, count: int, function: Callable[..., torch.Tensor]) -> Case:
    def build(device: str) -> Workload:
        a, b, out = (random_tensor((count,), device, torch.float32) for _ in range(3))
        return Workload(lambda: function(a, b, out), lambda: [function(a, b, out)])

    return Case(GROUP, name, build, 1e-4, bytes=4 * passes * count)


def probes(on_gpu: bool) -> Iterator[Case]:
    count = 1 << (28 if on_gpu else 26)  # far more than any cache holds
    yield streaming("add", 3, count, lambda a, b, out: torch.add(a, b, out=out))
    yield streaming("read", 1, count, lambda a, _b, _out: a.view(-1, 4096).amax(1))
    side = 8192 if on_gpu else 1024
    for precision in ("float32", TF32, "float16", "bfloat16"):
        yield Product(1, side, side, side).case(GROUP, f"{precision} {side}^3", precision)


def probes_for(cases: Iterable[Case], on_gpu: bool) -> list[Case]:
    precisions = {case.precision for case in cases if case.bytes}
    if not precisions:
        return []
    return [probe for probe in probes(on_gpu) if probe.precision in {"float32", *precisions}]


def peaks_of(rows: Iterable[Row]) -> Peaks:
    bandwidth, flops = 0.0, {}
    for row in rows:
        fastest = min(row.seconds, row.rival_seconds)
        if row.flops:
            flops[row.precision] = row.flops / fastest
        else:
            bandwidth = max(bandwidth, row.bytes / fastest)
    # Any narrower product could be done in float32.
    return Peaks(
        bandwidth, {name: max(rate, flops.get("float32", 0)) for name, rate in flops.items()}
    )
