"""Check every kind of kernel at real sizes, measure the device, and print a report to share."""

import argparse
import sys

from torch_ocl.cli.check import report, speed
from torch_ocl.cli.check.cases import CASES, judge
from torch_ocl.cli.check.worker import Worker, WorkerError
from torch_ocl.cli.progress import with_progress

SECONDS_A_CASE = 300


def add_command(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", type=int, default=0, help="its number (default: 0)")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    device = f"ocl:{arguments.device}"
    with Worker() as worker:
        facts = worker.call(report.describe_setup, device, seconds=SECONDS_A_CASE)
        print(f"Checking {facts['Device']}. This takes some minutes.", file=sys.stderr)
        faults: dict[str, str | None] = {}
        for name in with_progress(list(CASES)):
            try:
                faults[name] = worker.call(judge, name, device, seconds=SECONDS_A_CASE)
            except WorkerError as error:
                faults[name] = f"failed: {error}"
        try:
            speeds = worker.call(speed.measure, device, seconds=SECONDS_A_CASE)
        except WorkerError as error:
            speeds, faults["speed"] = {}, f"failed: {error}"
    print(report.format_report(facts, faults, speeds))
    if any(faults.values()):
        sys.exit(1)
