"""What the functions of a module share: its weights and its state."""

import ctypes
import functools
from collections.abc import Hashable, Mapping

import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.export.graph_signature import OutputKind

from torch_ocl import _C
from torch_ocl.exporting import function

_CHANGES = {"BUFFER_MUTATION", "PARAMETER_MUTATION"}


def _identity(tensor: Tensor) -> Hashable:
    """Tied weights have one, and so has a buffer in each function's program."""
    return tensor.device, tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()


def _bytes_of(tensor: Tensor) -> bytes:
    dense = tensor.detach().cpu().resolve_neg().contiguous()
    return (
        bytes((ctypes.c_char * dense.nbytes).from_address(dense.data_ptr()))
        if dense.nbytes
        else b""
    )


def _overlap(a: Tensor, b: Tensor) -> bool:
    def end(it: Tensor) -> int:
        span = sum((size - 1) * stride for size, stride in zip(it.shape, it.stride(), strict=True))
        return it.data_ptr() + (span + 1) * it.itemsize

    has_elements = a.numel() > 0 and b.numel() > 0
    return has_elements and a.device == b.device and a.data_ptr() < end(b) and b.data_ptr() < end(a)


class _Storage:
    def __init__(self, programs: Mapping[str, ExportedProgram]) -> None:
        self._data: dict[Hashable, _C.GraphData] = {}
        self._state: dict[Hashable, tuple[str, Tensor]] = {}
        for program in programs.values():
            held = function.held_tensors(program)
            for spec in program.graph_signature.output_specs:
                if spec.kind.name in _CHANGES:
                    tensor = held[str(spec.target)]
                    self._state.setdefault(_identity(tensor), (str(spec.target), tensor))
                elif spec.kind != OutputKind.USER_OUTPUT:
                    raise NotImplementedError(
                        f"a module cannot change its input {spec.target}: keep it in a buffer, or "
                        "change a clone"
                    )

    def _constant(self, writer: _C.FunctionWriter, tensor: Tensor) -> _C.GraphTensor:
        if tensor.is_meta or tensor.layout != torch.strided or type(tensor.data) is not Tensor:
            raise NotImplementedError("a module's weights must be plain, dense tensors with data")
        data = _C.GraphData(tensor.nbytes, functools.partial(_bytes_of, tensor))
        data = self._data.setdefault(_identity(tensor), data)
        return writer.constant(function.element_name(tensor.dtype), list(tensor.shape), data)

    def _variable(self, writer: _C.FunctionWriter, tensor: Tensor) -> _C.GraphTensor:
        name = self._state[_identity(tensor)][0]
        return writer.variable(name, function.element_name(tensor.dtype), list(tensor.shape))

    def load(self, writer: _C.FunctionWriter, tensor: Tensor) -> _C.GraphTensor:
        for identity, (name, other) in self._state.items():
            if identity != _identity(tensor) and _overlap(tensor, other):
                raise NotImplementedError(
                    f"{name} changes, and shares its memory with another tensor"
                )
        if _identity(tensor) in self._state:
            return writer.snapshot(self._variable(writer, tensor))
        return self._constant(writer, tensor)

    def store(self, writer: _C.FunctionWriter, tensor: Tensor, value: _C.GraphTensor) -> None:
        writer.assign(self._variable(writer, tensor), value)

    def initialize(self, writer: _C.FunctionWriter) -> None:
        """State starts as zeros, which so take no room in the file."""
        for _, tensor in self._state.values():
            if _bytes_of(tensor).strip(b"\0"):
                self.store(writer, tensor, self._constant(writer, tensor))


def save(programs: Mapping[str, ExportedProgram], path: str) -> None:
    function.check_operators(programs.values())
    builder, storage = _C.ModuleBuilder(), _Storage(programs)
    for name, program in programs.items():
        builder.add(name, False, functools.partial(function.write, program, storage))
    builder.add("initializer", True, storage.initialize)
    builder.save(path)
