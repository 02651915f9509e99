"""Keeps Triton's LLVM apart from a driver's.

PoCL 7 makes its LLVM's symbols global. Triton, which PyTorch imports even for an optimizer, would
then bind to those in place of its own, and crash as it loads.
"""

import ctypes
import importlib.machinery
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

_LIBRARY = "triton._C.libtriton"


class _Loader(importlib.machinery.ExtensionFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        flags = sys.getdlopenflags()
        sys.setdlopenflags(flags | os.RTLD_DEEPBIND)
        try:
            return super().create_module(spec)
        finally:
            sys.setdlopenflags(flags)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        # Only where it is needed, because deep binding also passes over a preloaded allocator.
        if name != _LIBRARY or not hasattr(ctypes.CDLL(None), "LLVMContextCreate"):
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        if spec is None or not isinstance(spec.loader, importlib.machinery.ExtensionFileLoader):
            return None
        spec.loader = _Loader(name, spec.loader.path)
        return spec


def isolate_llvm() -> None:
    sys.meta_path.insert(0, _Finder())
