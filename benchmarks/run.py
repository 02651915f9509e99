"""Times the ocl device against PyTorch's native device on the same hardware, and checks results."""

import argparse
import math
import multiprocessing
import os
import re
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import clblast
import plain
import roofline
import side
import torch
from figures import Figures, Row, format_share
from workload import Case

ROUNDS = 5
SECONDS_A_ROUND = 0.1
# Lets the other side's threads stop spinning.
PAUSE = 0.02


def relative_error(ours: list[float], theirs: list[float]) -> float:
    error = math.dist(ours, theirs) / math.hypot(*theirs)
    return math.inf if math.isnan(error) else error


def timed(process: ProcessPoolExecutor, repeats: int) -> float:
    time.sleep(PAUSE)
    return float(process.submit(side.call, "time", repeats).result())


def measure(case: Case, processes: dict[str, ProcessPoolExecutor]) -> Row:
    names = ["ocl", "rival"]
    is_plain_product = case.product and case.precision == "float32"
    if is_plain_product and case.group != roofline.GROUP and "CLBlast" in processes:
        names.append("CLBlast")
    if case.compiled:
        names.append("compiled rival")
    if case.label in plain.LABELS and "plain" in processes:
        names.append("plain")
    sides = [processes[name] for name in names]
    # In turns, because a side that tunes itself as it warms up needs the device alone.
    ours, *others = (process.submit(side.call, "prepare", case.label).result() for process in sides)
    error = max(relative_error(*pair) for other in others for pair in zip(ours, other, strict=True))

    repeats = [math.ceil(SECONDS_A_ROUND / timed(process, 1)) for process in sides]
    rounds = [[timed(*turn) for turn in zip(sides, repeats, strict=True)] for _ in range(ROUNDS)]
    seconds = dict(zip(names, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    peaks = [process.submit(side.call, "ask", "max_memory_allocated").result() for process in sides]
    return Row(
        case.group,
        case.name,
        seconds["ocl"],
        seconds["rival"],
        seconds.get("CLBlast"),
        peaks[0],
        peaks[1] or 0,
        error,
        error <= case.tolerance,
        case.flops,
        case.bytes,
        case.precision,
        seconds.get("compiled rival"),
        seconds.get("plain"),
    )


def print_line(name: str, *columns: str) -> None:
    widths = (10, 10, 6, 8, 7, 8, 6, 6, 16)
    cells = (f"{column:>{width}}" for column, width in zip(columns, widths, strict=False))
    print(f"  {name:40}", *cells, flush=True)


def measure_group(
    cases: list[Case], sides: dict[str, ProcessPoolExecutor], figures: Figures
) -> list[Row]:
    """A case that raises an error is recorded, and the others still run."""
    print(cases[0].group)
    rows = []
    for case in cases:
        try:
            row = measure(case, sides)
        except RuntimeError as error:
            figures.failures[case.label] = str(error)
            print(f"  {case.name}: FAILED: {error}")
            continue
        rows.append(row)
        times = (f"{seconds * 1e3:.4f}" for seconds in (row.seconds, row.rival_seconds))
        shares = map(format_share, figures.means([row]))
        print_line(
            row.name, *times, *shares, f"{row.error:.0e}", row.rate if row.is_right else "WRONG"
        )
    if len(rows) > 1:
        print_line("geometric mean", "", "", *map(format_share, figures.means(rows)))
    return rows


def start(make: type[side.Side], *arguments: object) -> ProcessPoolExecutor:
    process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    process.submit(side.start, make, *arguments).result()
    return process


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regex on 'group: name'")
    parser.add_argument("--json", type=Path, help="also write the figures to this file")
    arguments = parser.parse_args()
    os.environ["TORCH_OCL_FALLBACK"] = "error"

    native = torch.accelerator.current_accelerator(check_available=True)
    from torch_ocl import ocl  # only now: it becomes the accelerator

    device = ocl.get_device_properties()
    rival = native.type if native and device.kind != "CPU" else "cpu"
    on_gpu = rival != "cpu"
    cases = [case for case in side.all_cases(on_gpu) if re.search(arguments.pattern, case.label)]
    if not cases:
        sys.exit(f"No case matches {arguments.pattern!r}.")

    sides = {
        "ocl": start(side.TorchSide, on_gpu, "ocl", True),
        "rival": start(side.TorchSide, on_gpu, rival, False),
    }
    ours, theirs = (process.submit(side.call, "name").result() for process in sides.values())
    if any(case.compiled for case in cases):
        sides["compiled rival"] = start(side.TorchSide, on_gpu, rival, True)
    figures = Figures(
        f"{ours}, a {device.kind}, {device.platform} {device.driver_version}",
        f"{theirs}, {rival}, torch {torch.__version__}",
    )
    print(f"ocl: {figures.ocl}\nrival: {figures.rival}")
    if clblast.is_installed() and any(case.product for case in cases):
        try:
            sides["CLBlast"] = start(side.ClblastSide, on_gpu, device.platform, device.name)
        except (OSError, RuntimeError) as error:
            print(f"CLBlast is left out: {error}")
    if on_gpu and any(case.label in plain.LABELS for case in cases):
        sides["plain"] = start(side.PlainSide, on_gpu, device.platform, device.name)
    shares = "share", "roofline", "CLBlast", "compiled", "plain"
    print_line("", "ocl, ms", "rival, ms", *shares, "error")

    if probes := roofline.probes_for(cases, on_gpu):
        figures.peaks = roofline.peaks_of(measure_group(probes, sides, figures))
        print(f"  {figures.peaks}")
    for group in dict.fromkeys(case.group for case in cases):
        figures.rows += measure_group([c for c in cases if c.group == group], sides, figures)
        if arguments.json:
            figures.save(arguments.json)
    print(f"all {len(figures.rows)} cases")
    print_line("geometric mean", "", "", *map(format_share, figures.means(figures.rows)))
    if figures.failures or not all(row.is_right for row in figures.rows):
        sys.exit("Some cases failed, or differ from the rival's results.")


if __name__ == "__main__":
    main()
