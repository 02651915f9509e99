"""Runs torch.export, and leaves only operators that a module can have."""

# ruff: noqa: ANN401 - torch.export's arguments have no types

import contextlib
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from traceback import StackSummary
from typing import Any
from unittest import mock

import torch
from torch._higher_order_ops.utils import autograd_not_implemented
from torch.export import Dim, ExportedProgram
from torch.fx.proxy import TracerBase
from torch.utils import _pytree as pytree

from torch_ocl.exporting import decompositions
from torch_ocl.inductor import packed_products, repeated_heads

_ATTENTION = torch.ops.aten.scaled_dot_product_attention.default
_ASSERT_METADATA = torch.ops.aten._assert_tensor_metadata.default
# Generated code has no file, and a name in angle brackets.
_LIBRARIES = f"{Path(torch.__file__).parent}/", f"{Path(__file__).parents[1]}/", "<"


class _Method(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, name: str) -> None:
        super().__init__()
        self.model = model
        self.forward = getattr(model, name)


def _innermost_own_frame(_tracer: object, frames: StackSummary) -> StackSummary:
    """PyTorch's own choice keeps only the lines of functions that are called `forward`."""
    return StackSummary.from_list(
        [it for it in frames if not it.filename.startswith(_LIBRARIES)][-1:]
    )


@contextlib.contextmanager
def _as_on_the_cpu() -> Iterator[None]:
    """An ocl device keeps some composite operators whole, and has its own rule for attention."""
    key = torch._C.DispatchKey
    rules = {
        operator: rule
        for operator, rule in decompositions.table().items()
        if operator.namespace == "aten"
        and torch._C._dispatch_has_kernel(operator.name())
        and operator._can_decompose()
        and operator.has_kernel_for_dispatch_key(key.PrivateUse1)
    }
    rules[_ATTENTION] = autograd_not_implemented(_ATTENTION, True)
    with contextlib.ExitStack() as stack:
        for operator, rule in rules.items():
            operator._dispatch_cache.clear()
            stack.callback(operator._dispatch_cache.clear)
            stack.enter_context(
                mock.patch.dict(operator.py_kernels, {key.AutogradPrivateUse1: rule})
            )
        yield


def _simplified(program: ExportedProgram) -> ExportedProgram:
    with warnings.catch_warnings(), _as_on_the_cpu():
        warnings.filterwarnings("ignore", ".*LeafSpec.*", FutureWarning)  # PyTorch's own use of it
        program = program.run_decompositions(decompositions.table())
    graph = program.graph
    for node in graph.find_nodes(op="call_function", target=_ATTENTION):
        repeated = node.args
        repeated_heads.share(node)
        if node.args != repeated:
            node.update_kwarg("enable_gqa", True)
    # These hold already, and would keep alive the casts that they look at.
    for node in graph.find_nodes(op="call_function", target=_ASSERT_METADATA):
        graph.erase_node(node)
    packed_products.fuse(graph)
    return program


def trace(model: torch.nn.Module, args: Any, shapes: Any, kwargs: Any = None) -> ExportedProgram:
    if not isinstance(args, tuple):
        raise TypeError(f"args must be a tuple, as in (x,), and not a {type(args).__name__}")
    with torch.no_grad():
        with mock.patch.object(
            TracerBase, "_filter_traceback_frames", _innermost_own_frame, create=True
        ):
            program = torch.export.export(model, args, kwargs, dynamic_shapes=shapes)
        return _simplified(program)


def trace_methods(
    model: torch.nn.Module, calls: Mapping[str, Any], shapes: Mapping[str, Any]
) -> dict[str, ExportedProgram]:
    if not calls:
        raise ValueError("args names no method")
    for name in calls:
        if not callable(getattr(model, name, None)):
            raise ValueError(f"the keys of args name methods, but the model has no {name!r}")
    if not isinstance(shapes, Mapping) or shapes.keys() - calls.keys():
        raise ValueError(f"dynamic_shapes must be a dict with keys among {list(calls)}")
    return {name: trace(_Method(model, name), it, shapes.get(name)) for name, it in calls.items()}


def trace_again(program: ExportedProgram) -> ExportedProgram:
    """A saved program has its conditions on sizes as Python code, which only tracing can read."""
    if not program.range_constraints:
        return _simplified(program)
    if program.example_inputs is None:
        raise ValueError("a program with dynamic shapes must have its example inputs")
    args, kwargs = program.example_inputs
    values = {
        node.name: node.meta.get("val") for node in program.graph.find_nodes(op="placeholder")
    }
    traced = [values.get(str(name)) for name in program.graph_signature.user_inputs]
    shapes = torch.export.ShapesCollection()
    for example, value in zip(pytree.tree_leaves((args, kwargs)), traced, strict=True):
        if isinstance(value, torch.Tensor):
            shapes[example] = [
                Dim.STATIC if isinstance(it, int) else Dim.AUTO for it in value.shape
            ]
    return trace(program.module(), args, shapes, kwargs)
