"""Turns the loop bodies of some scheduler nodes into one fused kernel."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch._inductor.utils import sympy_product
from torch._inductor.virtualized import V
from torch.utils._sympy.functions import ModularIndexing

from torch_ocl.inductor.addressing import Addressing, fits_int32
from torch_ocl.inductor.arithmetic import Operand
from torch_ocl.inductor.indices import Indices
from torch_ocl.inductor.program import Bits, Program, Value, compute_type

_REDUCERS = {
    "sum": "reduce_sum",
    "prod": "reduce_product",
    "max": "reduce_max",
    "min": "reduce_min",
    "any": "reduce_max",
    "xor_sum": "reduce_xor",
}


@dataclasses.dataclass
class Factors:
    left: Value
    right: Value


class Translator(Addressing):
    """An ops handler. The kernel has one loop of `rows` steps, and one within it if it reduces."""

    def __init__(self, rows: sympy.Expr, row_length: sympy.Expr | None, unstored: set[str]) -> None:
        super().__init__(Indices(Program()))
        self._rows = rows
        self._row_length = row_length
        self._row = self.program.emit("loop", None, self.indices(rows))
        if row_length is not None:
            self._element = self.program.emit("inner_loop", None, self.indices(row_length))
        self._unstored = unstored
        self._stored: dict[str, Value] = {}
        self._node: Any = None

    def add_node(self, node: Any) -> None:
        self._node = node
        self._guards = []
        self.mask = None
        sizes, reduced_sizes = node.get_ranges()
        position, reduced = self._row, []
        if node.is_reduction():
            reduced = self.indices.coordinates(self._element, reduced_sizes)
        elif (elements := node.group[1][0]) != self._rows and self._row_length is None:
            # It shares the launch of a larger kernel.
            row = self.indices.variable(self._row)
            position = self.indices(ModularIndexing(row, 1, elements))
            self.mask = self.lt(self.index_expr(row, torch.int32), int(elements))
        elif elements != self._rows:
            row, element = map(self.indices.variable, (self._row, self._element))
            position = self.indices(row * self._row_length + element)
        with V.set_ops_handler(self):  # type: ignore[arg-type]
            node._body(self.indices.coordinates(position, sizes), reduced)

    def add_convolution(self, node: Any) -> None:
        self._node = node
        convolution = node.node
        buffers = [
            self.program.buffer(it.codegen_reference(), it.get_dtype(), self.indices(0))
            for it in convolution.inputs
        ]
        dtype = compute_type(convolution.get_dtype())
        numbers = map(self.indices, convolution.describe())
        result = self.program.emit("convolution", dtype, *buffers, *numbers)
        self.store(convolution.get_name(), self.indices.variable(self._row), result)

    def device_assert_async(self, condition: Value, message: str) -> Value:
        holds = self._as(condition, torch.bool)
        self.program.effect("assert", torch.bool, self._or_masked_off(holds))
        return holds  # the node stores something, which nothing reads

    def load(self, name: str, index: sympy.Expr) -> Value:
        if name in self._stored and not self.indices.is_loaded(index):
            return self._stored[name]
        dtype = V.graph.get_dtype(name)
        if V.graph.get_buffer(name).get_device_or_error().type == "cpu":
            return self._load_from_host(name, index, compute_type(dtype))
        operands = self._buffer(name), self.indices(index), *self._masks(index)
        loaded = self.program.emit("load", compute_type(dtype), *operands)
        if loaded.dtype == dtype:
            return loaded
        load_bits = functools.partial(self.program.emit, "load", torch.int16, *operands)
        return dataclasses.replace(loaded, bits=Bits(dtype, load_bits))

    def load_seed(self, name: str, offset: int) -> Value:
        return self.load(name, sympy.Integer(offset))

    def store(self, name: str, index: sympy.Expr, value: Operand, mode: str | None = None) -> None:
        dtype = V.graph.get_dtype(name)
        value = self._as(value, compute_type(dtype))
        if mode is None:
            for alias in (name, *self._node.get_output(name).get_mutations()):
                self._stored[alias] = value
        if name not in self._unstored:
            if mode is None and value.bits is not None:
                value = self.narrow(value, dtype)
            operands = self._buffer(name), self.indices(index), value, *self._masks(index)
            self.program.effect(mode or "store", dtype, *operands)

    store_reduction = store

    def dot(self, left: Value, right: Value) -> Factors:
        return Factors(left, right)

    def reduction(
        self, dtype: torch.dtype, src_dtype: torch.dtype, kind: str, value: Any
    ) -> Value | tuple[Value, ...]:
        emit = self.program.emit
        src_dtype = compute_type(src_dtype)
        if isinstance(value, Factors):
            return emit("narrowing_product", src_dtype, value.left, value.right)
        if kind == "welford_reduce":
            elements = (self._as(it, src_dtype) for it in (1, value, 0))
            count = emit("reduce_moments", src_dtype, *elements)
            mean, squares = (emit("part", src_dtype, it, count) for it in "12")
            return mean, emit("squared_deviations", src_dtype, count, mean, squares), count
        if kind in ("argmax", "argmin"):
            fits = fits_int32(self._row_length)
            position = self.program.cast(self._element, torch.int32 if fits else torch.int64)
            best = emit(f"reduce_{kind}", src_dtype, self._as(value, src_dtype), position)
            return self.program.cast(emit("part", position.dtype, "1", best), dtype)
        if kind not in _REDUCERS:
            raise NotImplementedError(f"torch-ocl cannot compile the reduction {kind}")
        dtype = compute_type(dtype)
        return emit(_REDUCERS[kind], dtype, self._as(value, dtype))

    def _buffer(self, name: str) -> Value:
        name = V.graph.scheduler.mutation_real_name.get(name, name)
        layout = V.graph.get_buffer(name).get_layout()
        extent = 0 if sympy_product(layout.size) == 0 else layout.storage_size() - layout.offset
        return self.program.buffer(name, V.graph.get_dtype(name), self.indices(extent))

    def _load_from_host(self, name: str, index: sympy.Expr, dtype: torch.dtype) -> Value:
        if not self.indices.is_uniform(index):
            raise RuntimeError(
                "Expected all tensors to be on the same device, but found ocl and cpu"
            )
        name = V.graph.scheduler.mutation_real_name.get(name, name)
        if V.graph.get_buffer(name).get_size():
            name = f"reinterpret_tensor({name}, (), (), {self.indices.on_host(index)})"
        return self.program.argument(f"{name}.item()", dtype)


def translate(nodes: Sequence[Any], unstored: set[str]) -> Program:
    reduction = next((node for node in nodes if node.is_reduction()), None)
    rows, row_length = (reduction or nodes[0]).group[1]
    if not reduction and any(node.group[1][0] != rows for node in nodes):
        rows = max(node.group[1][0] for node in nodes)
    translator = Translator(rows, row_length if reduction else None, unstored)
    for node in nodes:
        (translator.add_convolution if node.is_template() else translator.add_node)(node)
    return translator.program
