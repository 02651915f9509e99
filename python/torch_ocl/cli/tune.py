"""Find the fastest schedules of products, convolutions and attention, and store them."""

import argparse
from pathlib import Path

from torch_ocl import _C, ocl
from torch_ocl.cli.progress import with_progress

FAMILIES = ["products", "attention", "matvec"]


def add_command(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", type=int, default=0, help="its number (default: 0)")
    parser.add_argument("--reset", action="store_true", help="go back to the default schedules")
    parser.add_argument(
        "--only", action="append", choices=FAMILIES, help="tune this family, and keep the others"
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    device = arguments.device
    path = Path(_C.tuning_path(device))
    if arguments.reset:
        path.unlink(missing_ok=True)
        print(f"{ocl.get_device_name(device)} uses the default schedules.")
        return

    print(f"Tuning {ocl.get_device_name(device)}. Keep it free of other work.", flush=True)
    families = [getattr(_C.Family, name) for name in dict.fromkeys(arguments.only or FAMILIES)]
    untried = [trial for family in families for trial in _C.untried(device, family)]
    trials = [_C.run_trial(device, trial) for trial in with_progress(untried)]
    _C.store_winners(device, trials)
    for trial in trials:
        result = (
            f"rejected: {trial.failure}" if trial.failure else f"{trial.gigaflops:,.1f} GFLOP/s"
        )
        print(f"{'*' if _C.is_winner(trial, trials) else ' '} {trial!s:60} {result}")
    print(f"Stored the winners (*) in {path}")
