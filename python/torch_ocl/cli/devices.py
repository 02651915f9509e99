"""List the OpenCL devices, in the order in which torch numbers them."""

import argparse
import dataclasses
import json
from typing import Any

from torch_ocl import ocl


def add_command(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print all properties, as JSON")
    parser.set_defaults(run=run)


def describe_devices() -> list[dict[str, Any]]:
    return [
        {"index": i, "default": i == 0, **dataclasses.asdict(ocl.get_device_properties(i))}
        for i in range(ocl.device_count())
    ]


def _cells(device: dict[str, Any]) -> list[str]:
    capabilities = {"float64": device["has_fp64"], "matrix units": device["has_tensor_cores"]}
    return [
        f"ocl:{device['index']}" + " (default)" * device["default"],
        device["name"],
        device["kind"],
        f"{device['platform']} {device['driver_version']}",
        f"{device['total_memory'] / 2**30:.1f} GiB",
        ", ".join(name for name, has in capabilities.items() if has) or "-",
    ]


def format_table(devices: list[dict[str, Any]]) -> str:
    rows = [["Device", "Name", "Kind", "Driver", "Memory", "Capabilities"], *map(_cells, devices)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def run(arguments: argparse.Namespace) -> None:
    devices = describe_devices()
    if arguments.json:
        print(json.dumps(devices, indent=2))
    elif devices:
        print(format_table(devices))
    else:
        raise RuntimeError("There is no OpenCL device. `torch-ocl doctor` says what to do.")
