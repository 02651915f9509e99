"""Writes the text of a fused kernel, which docs/compile.md describes."""

import dataclasses
from collections.abc import Callable

import torch

from torch_ocl._types import TYPES_BY_NAME

TYPE_NAMES = {dtype: name for name, dtype in TYPES_BY_NAME.items() if not dtype.is_complex}

Number = bool | int | float


def compute_type(dtype: torch.dtype) -> torch.dtype:
    return torch.float32 if dtype in (torch.float16, torch.bfloat16) else dtype


@dataclasses.dataclass(frozen=True)
class Bits:
    """A narrow float as an int16. Through float32 and back, a NaN would not keep its bits."""

    dtype: torch.dtype
    emit: Callable[[], "Value"]


@dataclasses.dataclass(frozen=True)
class Value:
    name: str
    dtype: torch.dtype | None  # None for an index
    literal: Number | None = None
    index: "Value | None" = None  # the same integer as an index, which may be narrower
    bits: Bits | None = None  # if it has only been moved since it was a narrow float


class Program:
    def __init__(self) -> None:
        self.arguments: list[str] = []  # Python expressions
        self._lines: list[str] = []
        self._known: dict[tuple[str, str], str] = {}

    def source(self, name: str) -> str:
        return "\n".join([f"kernel {name}", *self._lines])

    def emit(self, operation: str, dtype: torch.dtype | None, *operands: Value | str) -> Value:
        return Value(self._define(self._line(operation, dtype, operands)), dtype)

    def effect(self, operation: str, dtype: torch.dtype, *operands: Value) -> None:
        self._lines.append(self._line(operation, dtype, operands))

    def argument(self, expression: str, dtype: torch.dtype | None) -> Value:
        return Value(self._define(self._line("argument", dtype, ()), expression), dtype)

    def buffer(self, expression: str, dtype: torch.dtype, extent: Value) -> Value:
        return Value(self._define(self._line("buffer", dtype, (extent,)), expression), dtype)

    def constant(self, number: Number, dtype: torch.dtype | None) -> Value:
        if dtype is not None and dtype.is_floating_point:
            number = float(number)
        elif dtype == torch.bool:
            number = int(bool(number))
        else:
            lowest = 0 if dtype == torch.uint64 else -(2**63)
            number = (int(number) - lowest) % 2**64 + lowest
        return dataclasses.replace(self.emit("constant", dtype, repr(number)), literal=number)

    def cast(self, value: Value, dtype: torch.dtype) -> Value:
        return value if value.dtype == dtype else self.emit("cast", dtype, value)

    @staticmethod
    def _line(operation: str, dtype: torch.dtype | None, operands: tuple[Value | str, ...]) -> str:
        words = [it if isinstance(it, str) else it.name for it in operands]
        return " ".join([operation, "index" if dtype is None else TYPE_NAMES[dtype], *words])

    def _define(self, line: str, argument: str = "") -> str:
        if (line, argument) not in self._known:
            self._known[line, argument] = f"v{len(self._known)}"
            self._lines.append(f"{self._known[line, argument]} = {line}")
            if argument:
                self.arguments.append(argument)
        return self._known[line, argument]
