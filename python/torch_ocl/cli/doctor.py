"""Test each device, and say how to fix the usual troubles. Paste its output into a bug report."""

import argparse
import json
import os
import platform
import re
import signal
import subprocess
import sys

import torch

import torch_ocl
from torch_ocl.cli.devices import format_table
from torch_ocl.cli.troubles import find_troubles, look_at_machine

SECONDS_A_TEST = 120
RELEVANT_VARIABLES = ("TORCH_OCL_", "OCL_ICD_", "RUSTICL_", "POCL_", "OPENCL_", "DLPRIM_")


def add_command(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(run=run)


def _in_new_process(*arguments: str) -> tuple[str, list[str], str | None]:
    """What the module printed, the devices that it left out, and why it failed if it did."""
    try:
        done = subprocess.run(
            [sys.executable, "-m", *arguments],
            env=os.environ | {"TORCH_OCL_FALLBACK": "error", "TORCH_OCL_LOG": "devices"},
            capture_output=True,
            text=True,
            errors="replace",
            timeout=SECONDS_A_TEST,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return "", [], f"no answer in {SECONDS_A_TEST} s"
    left_out = re.findall(r"(?:left out|skipped a driver:) .*", done.stderr)
    if done.returncode == 0:
        return done.stdout, left_out, None
    ending = signal.strsignal(-done.returncode) if done.returncode < 0 else "error"
    return "", left_out, "\n    ".join([str(ending), *done.stderr.strip().splitlines()[-6:]])


def run(_arguments: argparse.Namespace) -> None:
    print(f"torch-ocl {torch_ocl.__version__}, torch {torch.__version__}")
    print(f"Python {platform.python_version()} on {platform.platform()}")
    for name, value in sorted(os.environ.items()):
        if name.startswith(RELEVANT_VARIABLES):
            print(f"{name}={value}")

    listing, left_out, failure = _in_new_process("torch_ocl", "devices", "--json")
    # Some drivers print lines of their own first.
    devices = json.loads("[" + ("\n" + listing).rpartition("\n[")[2]) if listing else []
    machine = look_at_machine(devices)
    print("Drivers:", ", ".join(machine.drivers) or "none")
    for line in left_out:
        print(line[0].upper() + line[1:])
    if failure:
        print(f"Listing the devices FAILED: {failure}")
    if devices:
        print(f"\n{format_table(devices)}\n", flush=True)

    is_healthy = bool(devices)
    for index in range(len(devices)):
        *_, failure = _in_new_process("torch_ocl.cli.self_test", str(index))
        print(
            f"Self-test of ocl:{index}:", f"FAILED: {failure}" if failure else "passed", flush=True
        )
        is_healthy &= failure is None
    if is_healthy:
        patches, _, failure = _in_new_process("torch_ocl.cli.patches")
        print(f"\n{patches.strip()}" if failure is None else f"Listing patches FAILED: {failure}")
    for trouble in find_troubles(machine):
        print(f"\n* {trouble}")
    if not is_healthy:
        sys.exit(1)
