"""Patches that wait for a library's import, and apply only to code that they recognise."""

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import ModuleType

from torch_ocl._imports import after_import

Change = Callable[[ModuleType], None]


def _has(module: ModuleType, need: str) -> bool:
    """`need` is a dotted name, perhaps with some of its parameters: "Class.method(self, x)"."""
    path, _, parameters = need.rstrip(")").partition("(")
    try:
        found = functools.reduce(getattr, path.split("."), module)
        return not parameters or inspect.signature(found).parameters.keys() >= set(  # type: ignore[arg-type]
            parameters.split(", ")
        )
    except (AttributeError, TypeError, ValueError):
        return False


@dataclass
class Patch:
    module: str
    needs: Sequence[str]
    change: Change
    is_active: bool = False

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]

    @property
    def purpose(self) -> str:
        return self.change.__name__.replace("_", " ").strip()

    def apply(self) -> None:
        module = sys.modules[self.module]
        if all(_has(module, need) for need in self.needs):
            self.change(module)
            self.is_active = True


PATCHES: list[Patch] = []


def patch(module: str, *needs: str) -> Callable[[Change], Change]:
    """The decorated function changes `module` once it is imported, if it has all of `needs`."""

    def add(change: Change) -> Change:
        PATCHES.append(Patch(module, needs, change))
        after_import(module, PATCHES[-1].apply)
        return change

    return add
