"""Inductor's scalar operations as calls of the IR's functions."""

import dataclasses
import functools
import math
from collections.abc import Callable

import torch

from torch_ocl.inductor.program import Bits, Number, Program, Value, compute_type

# Any other operation has the name that Inductor gives it.
_NAMES = {
    "sub": "subtract",
    "mul": "multiply",
    "mul_rn": "multiply",
    "truediv": "divide",
    "div_rn": "divide",
    "int_truediv": "divide",
    "truncdiv": "trunc_divide",
    "floordiv": "floor_divide",
    "mod": "fmod",
    "neg": "negate",
    "fmaximum": "fmax",
    "and_": "and",
    "or_": "or",
    "bitwise_and": "and",
    "bitwise_or": "or",
    "bitwise_xor": "xor",
    "bitwise_not": "not",
    "lshift": "shift_left",
    "rshift": "shift_right",
    "bitwise_left_shift": "shift_left",
    "bitwise_right_shift": "shift_right",
    "gammainc": "igamma",
    "gammaincc": "igammac",
    "modified_bessel_i0": "i0",
    "modified_bessel_i1": "i1",
}
_COMPARISONS = {"eq", "ne", "lt", "le"}
_PREDICATES = {*_COMPARISONS, "isnan", "isinf", "signbit"}
_DIVISIONS = {"trunc_divide", "floor_divide", "fmod", "remainder"}
_NARROW_INDEX = 2**30

Operand = Value | Number


class Arithmetic:
    """Narrow floats are computed as float32. Only a cast rounds to one."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.mask: Value | None = None

    def __getattr__(self, name: str) -> Callable[..., Value]:
        if name.startswith("_"):
            raise AttributeError(name)
        if name.startswith("shifted_"):
            function = name.removeprefix("shifted_")
            return lambda x, n: self._call(function, self._call("subtract", self.add(x, x), 1), n)
        if name.startswith("logical_"):
            function = name.removeprefix("logical_")
            return lambda *all: self._call(function, *(self._as(x, torch.bool) for x in all))
        if name.endswith("_to_int"):
            function = name.removesuffix("_to_int")
            return lambda x, dtype: self.to_dtype(self._call(function, x), dtype)
        return functools.partial(self._call, _NAMES.get(name, name))

    def constant(self, value: Number, dtype: torch.dtype) -> Value:
        constant = self.program.constant(value, compute_type(dtype))
        if dtype in (torch.int32, torch.int64) and abs(value) < _NARROW_INDEX:
            return dataclasses.replace(constant, index=self.program.constant(value, None))
        return constant

    def to_dtype(
        self,
        x: Operand,
        dtype: torch.dtype,
        src_dtype: torch.dtype | None = None,
        use_compute_types: bool = True,
    ) -> Value:
        x = self._value(x)
        rounded = self.program.cast(self.program.cast(x, dtype), compute_type(dtype))
        if x.bits is not None and x.bits.dtype == dtype:
            return dataclasses.replace(rounded, bits=x.bits)
        return rounded

    def to_dtype_bitcast(self, x: Value, dtype: torch.dtype, src_dtype: torch.dtype) -> Value:
        source = self.narrow(x, src_dtype)
        if src_dtype == torch.bool:
            source = self.program.cast(source, torch.uint8)
        if dtype != torch.bool:
            source = self.program.emit("bitcast", dtype, source)
        return self._widen(source, dtype)

    def narrow(self, x: Value, dtype: torch.dtype) -> Value:
        """As a value of that very type."""
        if x.bits is not None and x.bits.dtype == dtype:
            return self.program.emit("bitcast", dtype, x.bits.emit())
        return self.program.cast(x, dtype)

    def where(self, condition: Operand, if_true: Operand, if_false: Operand) -> Value:
        a, b = self._promote(if_true, if_false)
        holds = self._as(condition, torch.bool)
        chosen = self.program.emit("select", a.dtype, holds, a, b)
        if (moved := a.bits or b.bits) is None:
            return chosen

        @functools.cache
        def choose_bits() -> Value:
            sides = (self._bits(self.narrow(it, moved.dtype)) for it in (a, b))
            return self.program.emit("select", torch.int16, holds, *sides)

        return dataclasses.replace(chosen, bits=Bits(moved.dtype, choose_bits))

    def masked(self, mask: Operand, body: Callable[[], Value], other: Operand) -> Value:
        outer = self.mask
        self.mask = self.both(outer, self._as(mask, torch.bool))
        try:
            result = body()
        finally:
            self.mask = outer
        if result is None:  # it only stores
            return self._value(other)
        assert result.dtype is not None
        return self.where(mask, result, self._as(other, result.dtype))

    def both(self, a: Value | None, b: Value) -> Value:
        return b if a is None else self._call("and", a, b)

    def identity(self, x: Value) -> Value:
        return x

    def gt(self, a: Operand, b: Operand) -> Value:
        return self._call("lt", b, a)

    def ge(self, a: Operand, b: Operand) -> Value:
        return self._call("le", b, a)

    def square(self, x: Value) -> Value:
        return self._call("multiply", x, x)

    def reciprocal(self, x: Value) -> Value:
        return self._call("divide", 1.0, x)

    def ndtr(self, x: Value) -> Value:
        return self.mul(0.5, self.erfc(self.mul(x, -math.sqrt(0.5))))

    def rand(self, seed: Value, offset: Value) -> Value:
        return self.program.emit("rand", torch.float32, seed, offset)

    def randn(self, seed: Value, offset: Value) -> Value:
        return self.program.emit("randn", torch.float32, seed, offset)

    def randint64(self, seed: Value, offset: Value, low: Operand, high: Operand) -> Value:
        limits = (self._as(it, torch.int64) for it in (low, high))
        return self.program.emit("randint", torch.int64, seed, offset, *limits)

    def _bits(self, narrow: Value) -> Value:
        return self.program.emit("bitcast", torch.int16, narrow)

    def _widen(self, x: Value, dtype: torch.dtype) -> Value:
        wide = self.program.cast(x, compute_type(dtype))
        if wide.dtype == dtype:
            return wide
        return dataclasses.replace(wide, bits=Bits(dtype, lambda: self._bits(x)))

    def _value(self, x: Operand) -> Value:
        if isinstance(x, Value):
            return x
        dtypes = {bool: torch.bool, int: torch.int32, float: torch.float32}
        return self.constant(x, dtypes[type(x)])

    def _as(self, x: Operand, dtype: torch.dtype) -> Value:
        """A literal is made anew, so that it keeps all its digits."""
        number = x.literal if isinstance(x, Value) else x
        if number is None or (isinstance(x, Value) and x.dtype == dtype):
            return self.program.cast(self._value(x), dtype)
        if not dtype.is_floating_point and not math.isfinite(number):
            limits = torch.iinfo(torch.uint8 if dtype == torch.bool else dtype)
            number = limits.max if number > 0 else limits.min
        return self.program.constant(number, dtype)

    def _promote(self, *operands: Operand) -> list[Value]:
        values = [self._value(x) for x in operands]
        dtypes = {value.dtype for value in values if value.dtype is not None}
        dtype = functools.reduce(torch.promote_types, dtypes)
        return [self._as(value, dtype) for value in values]

    def _call(self, function: str, *operands: Operand) -> Value:
        if function in _COMPARISONS:
            indices = [x.index for x in map(self._value, operands) if x.index is not None]
            if len(indices) == len(operands):
                return self.program.emit(function, torch.bool, *indices)
        values = self._promote(*operands)
        dtype = values[0].dtype
        assert dtype is not None
        if not dtype.is_floating_point:
            if function == "divide":
                return self._call(function, *(self._as(x, torch.float32) for x in values))
            if function in _DIVISIONS and self.mask is not None:  # a masked-off 0 is no error
                values[1] = self.where(self.mask, values[1], self._as(1, dtype))
        return self.program.emit(
            function, torch.bool if function in _PREDICATES else dtype, *values
        )
