"""A kernel's pending error must be raised before a checkpoint is truncated, not while it is filled.

The extension sees to files that Python opens. These writers of PyTorch's open theirs in C++.
"""

import functools
from typing import Any

import torch

from torch_ocl import _C

_WRITERS = {
    torch._C.PyTorchFileWriter: ["__init__"],  # torch.save, torch.export.save, torch.package
    torch._C.ScriptModule: ["save", "_save_for_mobile"],
    torch._C.ScriptFunction: ["save"],
}


def _after_pending_errors(write: Any) -> Any:  # noqa: ANN401 - a method of an extension's class
    @functools.wraps(write)
    def checked(*arguments: object, **named: object) -> object:
        _C.raise_pending_errors()
        return write(*arguments, **named)

    return checked


def protect_checkpoints() -> None:
    for writer, names in _WRITERS.items():
        for name in names:
            setattr(writer, name, _after_pending_errors(getattr(writer, name)))
