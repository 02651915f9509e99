"""Writes flex_attention's score and mask functions as one program for the attention kernels."""

from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch._inductor import ir
from torch._inductor.subgraph_lowering import PointwiseSubgraphLowering
from torch._inductor.virtualized import V

from torch_ocl.inductor.addressing import Addressing
from torch_ocl.inductor.arithmetic import Operand
from torch_ocl.inductor.indices import Indices
from torch_ocl.inductor.program import Program, Value, compute_type


class _SizesAsArguments(Indices):
    """Each symbolic size is an argument, and the kernel computes what follows from them."""

    def __init__(self) -> None:
        super().__init__(Program())
        self.sizes: list[sympy.Symbol] = []

    def is_uniform(self, index: sympy.Expr) -> bool:
        for symbol in sorted(index.free_symbols - self._variables.keys(), key=str):
            self.sizes.append(symbol)
            self._variables[symbol] = self.program.argument(str(symbol), None)
        return super().is_uniform(index)


class ScoreFunctions(Addressing):
    """An ops handler. src/torch/compiled/flex_attention.cpp says what the program is given."""

    indices: _SizesAsArguments

    def __init__(self, query: Any) -> None:
        super().__init__(_SizesAsArguments())
        self.captures: list[Any] = []
        self._device = query.get_device()
        self._scalars: dict[str, Value] = {}
        self._buffers: dict[str, Value] = {}
        self._score = self._scalar(self.program.argument("score", torch.float32))
        self._place = [self._scalar(self.program.argument(it, torch.int32)) for it in "bhqk"]

    def write(
        self, score: Any, joint: Any, score_captures: Any, mask: Any, mask_captures: Any
    ) -> str:
        """`joint` is the graph of the score's gradient, if one is wanted."""
        is_visible = self._evaluate(mask, [*self._place, *map(self._capture, mask_captures)])
        if is_visible.literal is None:
            self.mask = is_visible  # a hidden score's index may be out of range
        given, captures = [self._score, *self._place], [*map(self._capture, score_captures)]
        results = [self._evaluate(score, given + captures), self.constant(1, torch.float32)]
        if joint is not None:
            results[1] = self._evaluate(joint, [*given, self._scalar(results[1]), *captures])
        for result in results:
            self.program.effect("cast", torch.float32, result)
        self.program.effect("cast", torch.bool, is_visible)
        return self.program.source("flex_attention")

    def load(self, name: str, index: sympy.Expr) -> Value:
        if name in self._scalars:
            return self._scalars[name]
        buffer = self._buffers[name]
        assert buffer.dtype is not None
        operands = buffer, self.indices(index), *self._masks(index)
        return self.program.emit("load", compute_type(buffer.dtype), *operands)

    def to_dtype(self, x: Operand, dtype: torch.dtype, *_: Any, **__: Any) -> Value:
        """Scores are traced in the query's type, but are float32 as on CUDA."""
        return self._as(x, compute_type(dtype))

    def _masks(self, index: sympy.Expr) -> list[Value]:
        return super()._masks(index) if self._guards or self.indices.validities(index) else []

    def _input(self, name: str, dtype: Any, sizes: Any = (), strides: Any = ()) -> Any:
        layout = ir.FixedLayout(self._device, dtype, list(sizes), list(strides))
        return ir.TensorBox.create(ir.InputBuffer(name=name, layout=layout))

    def _scalar(self, value: Value) -> Any:
        name = f"scalar{len(self._scalars)}"
        self._scalars[name] = value
        return self._input(name, value.dtype)

    def _capture(self, captured: Any) -> Any:
        if not isinstance(captured, ir.IRNode):
            return captured
        tensor = ir.ExternKernel.require_contiguous(ir.ExternKernel.realize_input(captured))
        name, dtype = f"capture{len(self.captures)}", tensor.get_dtype()
        self.captures.append(tensor)
        self._buffers[name] = self.program.buffer(name, dtype, self.program.constant(0, None))
        return self._input(name, dtype, tensor.get_size(), tensor.get_stride())

    def _evaluate(self, subgraph: Any, arguments: Sequence[Any]) -> Value:
        lowering = PointwiseSubgraphLowering(subgraph.graph_module, root_graph_lowering=V.graph)
        with V.set_graph_handler(lowering):  # type: ignore[arg-type]
            lowering.run(*arguments)
        outputs: Any = lowering.graph_outputs
        output = outputs[0] if isinstance(outputs, Sequence) else outputs
        with V.set_ops_handler(self):  # type: ignore[arg-type]
            result = output.make_loader()([sympy.S.Zero] * len(output.get_size()))
        value: Value = getattr(result, "value", result)  # Inductor may have wrapped it
        return value
