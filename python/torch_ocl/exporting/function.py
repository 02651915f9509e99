"""Hands a program's graph to the importer, one operator at a time."""

# ruff: noqa: ANN401 - FX's arguments have no types

import operator
import re
from collections.abc import Iterable
from typing import Any, Protocol

import sympy
import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

from torch_ocl import _C
from torch_ocl.exporting.sizes import Sizes
from torch_ocl.modules import ELEMENT_NAMES

aten = torch.ops.aten

_SYMBOLIC = torch.SymInt | torch.SymBool | torch.SymFloat
# They hold for the traced types, or repeat what the assertions on sizes say.
_IGNORED = {
    aten.sym_constrain_range.default,
    aten.sym_constrain_range_for_size.default,
}
_COMPARISONS = {aten.eq, aten.ne, aten.lt, aten.le, aten.gt, aten.ge}
_READ = aten._local_scalar_dense.default


class Storage(Protocol):
    def load(self, writer: _C.FunctionWriter, tensor: Tensor) -> _C.GraphTensor: ...
    def store(self, writer: _C.FunctionWriter, tensor: Tensor, value: _C.GraphTensor) -> None: ...


def element_name(dtype: torch.dtype) -> str:
    if dtype not in ELEMENT_NAMES:
        raise NotImplementedError(f"a module has no tensors of {dtype}")
    return ELEMENT_NAMES[dtype]


def held_tensors(program: ExportedProgram) -> dict[str, Any]:
    return {**program.constants, **program.state_dict}


def _origin(node: Node) -> str:
    frames = re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or "")
    own = [it for it in frames if "/torch/" not in it[0]] or frames
    return ":".join(own[-1]) if own else node.name


def _name(node: Node) -> str:
    return str(node.target)


def _is_operator(node: Node) -> bool:
    """Others are for Python or for sizes."""
    return (
        node.op == "call_function"
        and node.target not in (*_IGNORED, _READ, aten._assert_scalar.default, operator.getitem)
        and not isinstance(node.meta.get("val"), _SYMBOLIC | int | float)
    )


def check_operators(programs: Iterable[ExportedProgram]) -> None:
    missing: dict[str, str] = {}
    for program in programs:
        for node in filter(_is_operator, program.graph.nodes):
            if not _C.can_export(_name(node)):
                missing.setdefault(_name(node), _origin(node))
    if missing:
        lines = "".join(f"\n  {name}, at {origin}" for name, origin in missing.items())
        raise NotImplementedError(f"a module cannot have these operators:{lines}")


def _memory_layout(tensor: Tensor, offset: Any) -> dict[str, Any]:
    """A module's tensors are row-major, so as_strided must learn how PyTorch lays this one out."""
    steps: list[Any] = list(tensor.stride())
    hints: list[Any] = [it.node.hint if isinstance(it, torch.SymInt) else it for it in steps]
    order = sorted(range(tensor.dim()), key=lambda d: -(hints[d] or 0))
    elements = 1
    for d in reversed(order):
        if not statically_known_true((tensor.size(d) == 1) | (steps[d] == elements)):
            raise NotImplementedError("its operand must be dense")
        elements *= tensor.size(d)
    return {
        "order": order,
        "storage_offset": 0 if offset is None else offset - tensor.storage_offset(),
    }


class _Function:
    def __init__(
        self, program: ExportedProgram, storage: Storage, writer: _C.FunctionWriter
    ) -> None:
        self._program = program
        self._storage = storage
        self._writer = writer
        self._sizes = Sizes(writer)
        self._held = held_tensors(program)
        self._values: dict[Node, Any] = {}

    def write(self) -> None:
        self._add_inputs()
        for node in self._program.graph.nodes:
            try:
                self._add(node)
            except RuntimeError as error:
                raise type(error)(f"{_name(node)}, at {_origin(node)}: {error}") from error
        specs = self._program.graph_signature.output_specs
        for spec, result in zip(specs, self._program.graph.output_node().args[0], strict=True):
            if spec.kind != OutputKind.USER_OUTPUT:
                self._storage.store(
                    self._writer, self._held[str(spec.target)], self._values[result]
                )
            elif isinstance(self._values.get(result), _C.GraphTensor):
                self._writer.add_output(self._values[result])
            elif result is not None:
                raise NotImplementedError(
                    f"a module's results must be tensors, but one is {result}"
                )

    def _add_inputs(self) -> None:
        dynamic: list[tuple[Any, _C.GraphScalar, str]] = []
        nodes = self._program.graph.find_nodes(op="placeholder")
        for spec, node in zip(self._program.graph_signature.input_specs, nodes, strict=True):
            value = node.meta.get("val")
            if spec.kind != InputKind.USER_INPUT:
                if node.users or spec.kind == InputKind.BUFFER:
                    self._values[node] = self._storage.load(
                        self._writer, self._held[str(spec.target)]
                    )
            elif isinstance(value, Tensor):
                sizes = [-1 if _is_dynamic(it) else int(it) for it in value.shape]
                tensor = self._values[node] = self._writer.add_input(
                    element_name(value.dtype), sizes
                )
                dynamic += [
                    (it, tensor.size(d), f"{node.name}.size({d})")
                    for d, it in enumerate(value.shape)
                    if sizes[d] < 0
                ]
            elif isinstance(value, _SYMBOLIC):
                raise NotImplementedError(f"the number {node.name} is dynamic: make it a tensor")
        dynamic.sort(key=lambda it: not it[0].node.expr.is_Symbol)
        names = {size.node.expr: sympy.Symbol(name) for size, _, name in reversed(dynamic)}
        for size, actual, name in dynamic:
            self._sizes.learn(size, actual)
            wanted = size.node.expr.xreplace(
                {it: names[it] for it in names if names[it].name != name}
            )
            self._sizes.require_equal(size, actual, f"{name} must be {wanted}")
        for holds in _conditions(self._program, dynamic[0][0].node.shape_env) if dynamic else ():
            if self._sizes.knows(holds):
                self._sizes.require(holds, f"it was exported for {holds.xreplace(names)}")

    def _add(self, node: Node) -> None:
        if node.target is operator.getitem and node.args[0] in self._values:
            self._values[node] = self._values[node.args[0]][node.args[1]]  # type: ignore[index]
        elif node.target is _READ and isinstance(node.meta["val"], _SYMBOLIC):
            if isinstance(node.meta["val"], torch.SymFloat):
                raise NotImplementedError("a float cannot leave its tensor")
            self._sizes.learn(node.meta["val"], self._writer.read(self._argument(node.args[0])))
        elif node.target is aten._assert_scalar.default:
            self._sizes.require(_traced(node.args[0]), str(node.args[1]))
        elif _is_operator(node):
            self._call(node)

    def _argument(self, value: Any) -> Any:
        if isinstance(value, Node):
            return (
                self._values[value] if value in self._values else self._argument(value.meta["val"])
            )
        if isinstance(value, list | tuple):
            return [self._argument(it) for it in value]
        if isinstance(value, _SYMBOLIC):
            return self._sizes.of(value)
        if isinstance(value, complex):
            raise NotImplementedError("a module has no complex numbers")
        return value if isinstance(value, int | float | str) else None

    def _call(self, node: Node) -> None:
        target: Any = node.target
        named = {it.name: it.default_value for it in target._schema.arguments}
        named |= dict(zip(named, node.args, strict=False)) | dict(node.kwargs)
        if target.overloadpacket in _COMPARISONS:
            named["common"] = element_name(
                torch.result_type(*(_like(_traced(it)) for it in node.args))
            )
        if target is aten.as_strided.default:
            named |= _memory_layout(_traced(node.args[0]), _traced(named["storage_offset"]))

        value = node.meta.get("val")
        traced = [value] if isinstance(value, Tensor) else list(value or ())
        wanted = [(element_name(it.dtype), self._shape_if_known(it)) for it in traced]
        arguments = {name: self._argument(it) for name, it in named.items()}
        results = self._writer.call(_name(node), arguments, wanted, _origin(node))
        for tensor, result, (_, shape) in zip(traced, results, wanted, strict=True):
            for d, size in enumerate(tensor.shape) if shape is None else ():
                self._sizes.learn(size, result.size(d))
        self._values[node] = results[0] if isinstance(value, Tensor) else results

    def _shape_if_known(self, tensor: Tensor) -> list[_C.GraphScalar] | None:
        is_known = all(map(self._sizes.knows, tensor.shape))
        return [self._sizes.of(it) for it in tensor.shape] if is_known else None


def _traced(value: Any) -> Any:
    return value.meta["val"] if isinstance(value, Node) else value


def _like(value: Any) -> Any:
    """As far as type promotion can tell."""
    if isinstance(value, Tensor):
        return torch.empty([1] * min(value.dim(), 1), dtype=value.dtype, device="meta")
    return {torch.SymInt: 0, torch.SymFloat: 0.0, torch.SymBool: False}.get(type(value), value)


def _is_dynamic(size: Any) -> bool:
    return isinstance(size, torch.SymInt) and not size.node.expr.is_Integer


def _conditions(program: ExportedProgram, environment: Any) -> list[Any]:
    """What tracing took for granted. As in torch.export, a lowest size of 2 admits 0 and 1."""
    found = [environment.replace(it.expr) for it in environment.guards]
    for size, bounds in program.range_constraints.items():
        if bounds.lower.is_Integer and bounds.lower > 2:
            found.append(sympy.Le(bounds.lower, size, evaluate=False))
        if bounds.upper.is_Integer:
            found.append(sympy.Le(size, bounds.upper, evaluate=False))
    return found


def write(program: ExportedProgram, storage: Storage, writer: _C.FunctionWriter) -> None:
    _Function(program, storage, writer).write()
