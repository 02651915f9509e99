"""Keeps Inductor from turning tensors into index expressions where that changes their values.

It computes with an `arange` or a constant as with unbounded integers: a cast does nothing, nothing
wraps or rounds, and a remainder has either sign. What is refused here is computed in the kernel.
"""

from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch._inductor.index_propagation import IndexPropagation, IndexPropVar, TypedExpr
from torch._inductor.virtualized import V
from torch.utils._sympy.value_ranges import ValueRanges, bound_sympy

_SOURCES = {"constant", "index_expr", "identity"}
_DIVISIONS = {"floordiv", "mod", "remainder"}
# These give the same whether their operands wrap before or after.
_WRAPPING = {"add", "sub", "mul", "neg", "square"}
# Only to judge whether products of sizes stay within 64 bits.
_LARGEST_SIZE = 2**31


def _whole_numbers(dtype: torch.dtype) -> tuple[int, int]:
    """The first and the last of those that the type holds without a gap."""
    if dtype == torch.bool:
        return 0, 1
    if dtype.is_floating_point:
        last = int(2 / torch.finfo(dtype).eps)
        return -last, last
    return torch.iinfo(dtype).min, min(torch.iinfo(dtype).max, 2**63 - 1)


def _lies_within(handler: Any, operand: TypedExpr, lowest: int, highest: int) -> bool:
    expression = sympy.sympify(operand.expr)
    if expression.is_Integer or not expression.is_integer:
        return bool(expression.is_Integer and lowest <= expression <= highest)
    known = dict(handler.var_to_range)
    ranges = {}
    for symbol in expression.free_symbols:
        span = known.get(symbol, ValueRanges.unknown_int())
        is_size = span.lower >= 0 and not span.upper.is_Integer and operand.dtype == torch.int64
        ranges[symbol] = ValueRanges(span.lower, span.lower + _LARGEST_SIZE) if is_size else span
    bounds = bound_sympy(expression, ranges)
    return bool(lowest <= bounds.lower and bounds.upper <= highest)


def _is_exact(handler: Any, name: str, arguments: Sequence[Any], named: dict[str, Any]) -> bool:
    operands = [it.value for it in arguments if isinstance(it, IndexPropVar)]
    dtypes = {it.dtype for it in operands}
    if name == "to_dtype":
        dtypes.add(named.get("dtype") or arguments[1])
    elif len(operands) < len(arguments) or any(it.is_floating_point for it in dtypes):
        return False  # a float's zero has a sign
    elif torch.bool in dtypes:
        return False
    elif name in _WRAPPING and len(dtypes) == 1:
        return True
    firsts, lasts = zip(*map(_whole_numbers, dtypes), strict=True)
    lowest = [0, 1] if name in _DIVISIONS else [max(firsts)] * len(operands)
    return all(
        _lies_within(handler, operand, first, min(lasts))
        for operand, first in zip(operands, lowest, strict=True)
    )


def propagate_only_exactly() -> None:
    usual = IndexPropagation.propagate_sympy

    def propagate(self: Any, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
        is_ours = "ocl" in V.graph.device_types
        if is_ours and name not in _SOURCES and not _is_exact(self, name, args, kwargs):
            return self.fallback(name, args, kwargs)
        return usual(self, name, args, kwargs)

    IndexPropagation.propagate_sympy = propagate  # type: ignore[method-assign]
