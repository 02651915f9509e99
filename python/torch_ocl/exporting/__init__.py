"""torch_ocl.export: from torch.export's programs to a module file. src/graph/aten does the work."""

import os
from collections.abc import Mapping
from typing import Any

import torch


def export(
    model: torch.nn.Module | torch.export.ExportedProgram,
    args: tuple[Any, ...] | Mapping[str, tuple[Any, ...]] | None,
    path: str | os.PathLike[str],
    dynamic_shapes: Any = None,  # noqa: ANN401 - as torch.export takes it
) -> None:
    """Writes a module that runs on any device without PyTorch. This needs no device.

    `args` and `dynamic_shapes` are those of torch.export.export, and give the function `main`. For
    several functions, each is a dict by the names of the model's methods. Buffers that a function
    changes are the module's state, and start as they are now. A program that is exported already
    takes None for both.
    """
    from torch_ocl.exporting import module, tracing  # they are slow to import

    if isinstance(model, torch.export.ExportedProgram):
        if args is not None or dynamic_shapes is not None:
            raise ValueError("an ExportedProgram has its own arguments and shapes: give None")
        programs = {"main": tracing.trace_again(model)}
    elif isinstance(args, Mapping):
        programs = tracing.trace_methods(model, args, dynamic_shapes or {})
    else:
        programs = {"main": tracing.trace(model, args, dynamic_shapes)}
    module.save(programs, os.fspath(path))
