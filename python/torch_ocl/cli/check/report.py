"""The text of a report. It is meant to be published, so it names no user, host or folder."""

import os
import platform
import re
from collections.abc import Mapping

import torch

import torch_ocl
from torch_ocl import ocl


def describe_setup(device: str) -> dict[str, str]:
    it = ocl.get_device_properties(device)
    settings = [
        f"{name}={value}"
        for name, value in sorted(os.environ.items())
        if name.startswith(("TORCH_OCL_", "RUSTICL_")) and not name.endswith("_DIR")
    ]
    # A kernel's full release may name whoever built it.
    linux = ".".join(re.findall(r"\d+", platform.release())[:2])
    return {
        "Device": f"{it.name} ({it.kind})",
        "Driver": f"{it.platform} {it.driver_version}, {it.opencl_version}",
        "Compute units": str(it.multi_processor_count),
        "Memory": f"{it.total_memory / 2**30:.1f} GiB, {it.max_allocation / 2**30:.1f} a buffer",
        "Architecture": it.architecture,
        "Subgroup width": str(it.subgroup_width or "none"),
        "Matrix units": "yes" if it.has_tensor_cores else "no",
        "float64": "yes" if it.has_fp64 else "no",
        "Software": (
            f"torch-ocl {torch_ocl.__version__}, torch {torch.__version__}, "
            f"Python {platform.python_version()}, Linux {linux} on {platform.machine()}"
        ),
        "Settings": " ".join(settings) or "none",
    }


def _without_paths(text: str) -> str:
    """A path may hold blanks, so all from its first slash to the last one goes."""
    return re.sub(r"(?<![\w)])/.*/", ".../", text)


def _table(title: str, rows: Mapping[str, str]) -> str:
    cells = {name: _without_paths(value).replace("|", r"\|") for name, value in rows.items()}
    return f"| {title} | |\n|---|---|\n" + "".join(f"| {a} | {b} |\n" for a, b in cells.items())


def format_report(
    facts: Mapping[str, str], faults: Mapping[str, str | None], speeds: Mapping[str, str]
) -> str:
    found = {name: fault for name, fault in faults.items() if fault}
    parts = [
        "### torch-ocl check\n",
        _table("Setup", facts),
        f"{len(faults) - len(found)} of {len(faults)} checks passed.\n",
    ]
    parts += [_table(title, rows) for title, rows in (("Faults", found), ("Speed", speeds)) if rows]
    return "\n".join(parts)
