"""Inductor's operations that make indices, and the checks that guard an access at them."""

import dataclasses
import functools

import sympy
import torch
from torch._inductor.virtualized import V

from torch_ocl.inductor.arithmetic import Arithmetic, Operand
from torch_ocl.inductor.indices import Indices
from torch_ocl.inductor.program import Value, compute_type


def fits_int32(size: sympy.Expr) -> bool:
    return bool(V.graph.sizevars.statically_known_lt(size, 2**31))


class Addressing(Arithmetic):
    def __init__(self, indices: Indices) -> None:
        super().__init__(indices.program)
        self.indices = indices
        self._guards: list[Value] = []

    def index_expr(self, expression: sympy.Expr, dtype: torch.dtype) -> Value:
        expression = sympy.sympify(expression)
        value = self.indices.number(expression, compute_type(dtype))
        if dtype == torch.int64 and expression.is_integer:
            return dataclasses.replace(value, index=self.indices(expression))
        return value

    value_expr = index_expr

    def indirect_indexing(
        self, x: Operand, size: sympy.Expr, check: bool = True, wrap_neg: bool = True
    ) -> sympy.Symbol:
        is_narrow = self._value(x).dtype == torch.int32 and fits_int32(size)
        dtype = torch.int32 if is_narrow else torch.int64
        given, limit = self._as(x, dtype), self.index_expr(size, dtype)
        index = self.where(self.lt(given, 0), self.add(given, limit), given) if wrap_neg else given
        is_inside = self.and_(self.le(0, index), self.lt(index, limit))
        is_valid = self._check(is_inside, given, limit) if check else None
        narrow = self.program.emit("as_index", None, index, self.indices(size))
        return self.indices.loaded_variable(narrow, is_valid)

    def check_bounds(self, index: sympy.Expr, size: sympy.Expr, lower: bool, upper: bool) -> None:
        value, limit = (self.index_expr(it, torch.int64) for it in (index, size))
        is_inside = self.and_(not lower or self.le(0, value), not upper or self.lt(value, limit))
        # It does not say which access this is for, so it guards the node's later ones.
        self._guards.append(self._check(is_inside, value, limit))

    def _masks(self, index: sympy.Expr) -> list[Value]:
        masks = [
            *([self.mask] if self.mask else []),
            *self._guards,
            *self.indices.validities(index),
        ]
        return [functools.reduce(self.both, masks)] if masks else []

    def _or_masked_off(self, condition: Value) -> Value:
        return condition if self.mask is None else self.or_(condition, self.logical_not(self.mask))

    def _check(self, is_valid: Value, index: Value, limit: Value) -> Value:
        return self.program.emit("check", torch.bool, self._or_masked_off(is_valid), index, limit)
