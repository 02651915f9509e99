"""The usual reasons for a missing device, and their fixes."""

import ctypes
import os
import platform
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SECONDS_TO_LOAD = 120
# By then an environment's own libstdc++ is in the process, and may be too old for the driver.
LOAD_AFTER_TORCH = "import ctypes, sys, torch; ctypes.CDLL(sys.argv[1])"


@dataclass(frozen=True)
class Machine:
    devices: list[dict[str, Any]]
    # The libraries that the OpenCL loader is told of.
    drivers: list[str]
    has_nvidia_library: bool
    is_wsl: bool
    environment: Mapping[str, str]
    # Why each of those drivers that does not load fails.
    load_errors: Mapping[str, str] = field(default_factory=dict)


def _listed_drivers() -> list[str]:
    vendors = Path(os.environ.get("OCL_ICD_VENDORS") or "/etc/OpenCL/vendors")
    files = sorted(vendors.glob("*.icd")) if vendors.is_dir() else [vendors]
    drivers = [
        file.read_text(errors="replace").strip()
        for file in files
        if file.suffix == ".icd" and os.access(file, os.R_OK)
    ]
    return drivers + [name for name in os.environ.get("OCL_ICD_FILENAMES", "").split(":") if name]


def _has_library(name: str) -> bool:
    try:
        ctypes.CDLL(name)
    except OSError:
        return False
    return True


def _load_error(library: str) -> str | None:
    """The loader passes over such a driver in silence. Loading one may also crash or hang."""
    command = [sys.executable, "-c", LOAD_AFTER_TORCH, library]
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=SECONDS_TO_LOAD
        )
    except subprocess.TimeoutExpired:
        return f"no answer in {SECONDS_TO_LOAD} s"
    if done.returncode == 0:
        return None
    return done.stderr.strip().rpartition("\n")[2].removeprefix("OSError: ") or "it crashes"


def look_at_machine(devices: list[dict[str, Any]]) -> Machine:
    drivers = _listed_drivers()
    return Machine(
        devices,
        drivers,
        _has_library("libnvidia-opencl.so.1"),
        "microsoft" in platform.release().lower(),
        os.environ,
        {driver: error for driver in drivers if (error := _load_error(driver))},
    )


def find_troubles(machine: Machine) -> Iterator[str]:
    def lists(part: str, drivers: Iterable[str] = machine.drivers) -> bool:
        return any(part in driver.lower() for driver in drivers)

    has_gpu = any("GPU" in device["kind"] for device in machine.devices)
    for driver, error in machine.load_errors.items():
        yield f"The driver {driver} does not load: {error}" + (
            ". Python brings an older libstdc++ than the driver needs: update it, or set "
            "LD_PRELOAD to the system's libstdc++.so.6."
            if "GLIBCXX_" in error or "CXXABI_" in error
            else ""
        )
    if not machine.drivers and not machine.devices:
        yield (
            "No OpenCL driver is installed. On Debian and Ubuntu, install mesa-opencl-icd (AMD), "
            "intel-opencl-icd (Intel), NVIDIA's driver, or pocl-opencl-icd (the CPU)."
        )
    elif not machine.devices and not machine.load_errors:
        yield "No driver offers a device. Check that you may use /dev/dri (the group `render`)."
    if machine.has_nvidia_library and not lists("nvidia"):
        yield (
            "NVIDIA's OpenCL library is installed, but no ICD file names it. As root: "
            "mkdir -p /etc/OpenCL/vendors && "
            "echo libnvidia-opencl.so.1 > /etc/OpenCL/vendors/nvidia.icd"
        )
    has_rusticl = lists("rusticl") and not lists("rusticl", machine.load_errors)
    if has_rusticl and not has_gpu and not machine.environment.get("RUSTICL_ENABLE"):
        yield (
            "Mesa's rusticl may hide its devices until RUSTICL_ENABLE names their driver: "
            "export RUSTICL_ENABLE=radeonsi (AMD) or RUSTICL_ENABLE=iris (Intel)."
        )
    if machine.is_wsl and not has_gpu:
        yield (
            "Under WSL2 only Intel's intel-opencl-icd reaches a GPU, through its Windows driver. "
            "NVIDIA offers no OpenCL there."
        )
    if not machine.devices and "TORCH_OCL_VISIBLE_DEVICES" in machine.environment:
        yield "TORCH_OCL_VISIBLE_DEVICES may hide every device. Unset it."
