"""Adds ocl to libraries that have a closed list of devices. Each has a file here, which says what
change to the library would make it unnecessary."""

import importlib
import pkgutil


def register() -> None:
    for found in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{found.name}")
