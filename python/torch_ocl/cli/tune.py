"""Find the fastest schedules of matrix products and convolutions for a device, and store them."""

import argparse
from pathlib import Path

from torch_ocl import _C, ocl
from torch_ocl.cli.progress import with_progress


def add_command(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--device", type=int, default=0, help="its number (default: 0)")
    parser.add_argument("--reset", action="store_true", help="go back to the default schedules")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    device = arguments.device
    path = Path(_C.tuning_path(device))
    if arguments.reset:
        path.unlink(missing_ok=True)
        print(f"{ocl.get_device_name(device)} uses the default schedules.")
        return

    print(f"Tuning {ocl.get_device_name(device)}. Keep it free of other work.", flush=True)
    tiles = _C.candidate_tiles(device)
    trials = [_C.try_tile(device, tile) for tile in with_progress(tiles)]
    winners = _C.store_winners(device, trials)
    for tile, trial in zip(tiles, trials, strict=True):
        result = (
            f"rejected: {trial.failure}" if trial.failure else f"{trial.gigaflops:,.1f} GFLOP/s"
        )
        print(f"{'*' if tile in winners else ' '} {tile!s:48} {result}")
    print(f"Stored the winners (*) in {path}")
