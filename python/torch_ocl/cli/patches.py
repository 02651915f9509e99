"""Says which patches are active. It imports the libraries, so `doctor` gives it a process."""

import contextlib
import importlib.util
import os
import sys
from collections.abc import Iterable, Iterator

from torch_ocl.libraries.registry import PATCHES


def describe_patches(packages: Iterable[str]) -> Iterator[str]:
    """A line for each of these libraries that is installed."""
    for package in filter(importlib.util.find_spec, packages):
        patches = [patch for patch in PATCHES if patch.package == package]
        try:
            for patch in patches:
                # A release may lack the module.
                with contextlib.suppress(ModuleNotFoundError):
                    importlib.import_module(patch.module)
        except Exception as error:
            yield f"{package}: it fails to import ({error!r})"
            continue
        states: dict[str, list[str]] = {"active": [], "not recognised": []}
        for patch in patches:
            states["active" if patch.is_active else "not recognised"].append(patch.purpose)
        described = (f"{state}: {', '.join(found)}" for state, found in states.items() if found)
        version = getattr(sys.modules.get(package), "__version__", "")
        yield f"{package} {version}: {'; '.join(described)}"


if __name__ == "__main__":
    os.environ["YOLO_OFFLINE"] = "1"  # or ultralytics looks for the network
    with contextlib.redirect_stdout(sys.stderr):
        lines = list(describe_patches(dict.fromkeys(patch.package for patch in PATCHES)))
    print("Patches for libraries:", *lines or ["no such library is installed"], sep="\n  ")
