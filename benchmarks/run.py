"""Times the ocl device against PyTorch's native device on the same hardware, and checks results."""

import argparse
import json
import math
import multiprocessing
import os
import re
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

import side
import torch
from workload import Case

ROUNDS = 5
SECONDS_A_ROUND = 0.1
# Lets the other side's threads stop spinning.
PAUSE = 0.02


@dataclass(frozen=True)
class Row:
    group: str
    name: str
    seconds: float
    rival_seconds: float
    peak_memory: int
    rival_peak_memory: int
    error: float
    is_right: bool
    flops: int
    bytes: int

    @property
    def share(self) -> float:
        return self.rival_seconds / self.seconds

    def __str__(self) -> str:
        rate = ""
        if self.flops > 10 * self.bytes:
            rate = f"{self.flops / self.seconds / 1e9:,.0f} GFLOP/s"
        elif self.bytes:
            rate = f"{self.bytes / self.seconds / 1e9:,.0f} GB/s"
        elif "training" in self.group and self.rival_peak_memory:
            rate = f"{self.peak_memory / self.rival_peak_memory:.2f} x memory"
        times = f"{self.seconds * 1e3:10.4f} {self.rival_seconds * 1e3:10.4f}"
        verdict = "" if self.is_right else " WRONG"
        return f"  {self.name:36} {times} {self.share:6.2f} {self.error:8.0e} {rate:>16}{verdict}"


def relative_error(ours: list[float], theirs: list[float]) -> float:
    error = math.dist(ours, theirs) / math.hypot(*theirs)
    return math.inf if math.isnan(error) else error


def measure(case: Case, sides: list[ProcessPoolExecutor]) -> Row:
    prepared = [process.submit(side.call, "prepare", case.label) for process in sides]
    ours, theirs = (future.result() for future in prepared)
    error = max(relative_error(*pair) for pair in zip(ours, theirs, strict=True))

    def timed(process: ProcessPoolExecutor, repeats: int) -> float:
        time.sleep(PAUSE)
        return float(process.submit(side.call, "time", repeats).result())

    repeats = [math.ceil(SECONDS_A_ROUND / timed(process, 1)) for process in sides]
    rounds = [[timed(*turn) for turn in zip(sides, repeats, strict=True)] for _ in range(ROUNDS)]
    seconds, rival_seconds = (statistics.median(times) for times in zip(*rounds, strict=True))
    peak, rival_peak = (process.submit(side.call, "peak_memory").result() for process in sides)
    is_right = error <= case.tolerance
    return Row(
        case.group,
        case.name,
        seconds,
        rival_seconds,
        peak,
        rival_peak,
        error,
        is_right,
        case.flops,
        case.bytes,
    )


def choose_rival() -> tuple[str, bool]:
    """The native device, and whether the ocl device is a GPU."""
    native = torch.accelerator.current_accelerator(check_available=True)
    from torch_ocl import ocl  # only now: it becomes the accelerator

    on_gpu = ocl.get_device_properties().kind != "CPU"
    return native.type if native and on_gpu else "cpu", on_gpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regex on 'group: name'")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    arguments = parser.parse_args()
    os.environ["TORCH_OCL_FALLBACK"] = "error"

    rival, on_gpu = choose_rival()
    is_large = on_gpu and rival != "cpu"
    cases = [
        case
        for label, case in side.all_cases(is_large).items()
        if re.search(arguments.pattern, label)
    ]
    if not cases:
        sys.exit(f"No case matches {arguments.pattern!r}.")
    spawn = multiprocessing.get_context("spawn")
    sides = [
        ProcessPoolExecutor(1, spawn, side.start, (device, is_large)) for device in ("ocl", rival)
    ]
    names = [future.result() for future in [process.submit(side.call, "name") for process in sides]]
    print(f"ocl: {names[0]}\nrival ({rival}, torch {torch.__version__}, TF32 off): {names[1]}")
    print(f"  {'':36} {'ocl, ms':>10} {'rival, ms':>10} {'share':>6} {'error':>8}")

    rows: list[Row] = []
    for group in dict.fromkeys(case.group for case in cases):
        print(group)
        for case in (case for case in cases if case.group == group):
            rows.append(measure(case, sides))
            print(rows[-1], flush=True)
        shares = [row.share for row in rows if row.group == group]
        if len(shares) > 1:
            print(f"  {'geometric mean':58} {statistics.geometric_mean(shares):6.2f}")

    if arguments.json:
        report = {"ocl": names[0], "rival": names[1], "rows": [asdict(row) for row in rows]}
        arguments.json.write_text(json.dumps(report, indent=2) + "\n")
    if not all(row.is_right for row in rows):
        sys.exit("Some results differ from the rival's.")


if __name__ == "__main__":
    main()
