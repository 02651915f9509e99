"""PyTorch's symbolic sizes, as the integers that a module's host computes."""

# ruff: noqa: ANN401 - SymPy's expressions have no types

import functools
from typing import Any

import sympy
import torch

from torch_ocl import _C

Scalar = _C.GraphScalar

_VARIADIC = {
    "Add": "add",
    "Mul": "multiply",
    "Max": "maximum",
    "Min": "minimum",
    "And": "and",
    "Or": "or",
}
_REAL_FUNCTIONS = {
    "Add": "add",
    "Mul": "multiply",
    "IntTrueDiv": "divide",
    "FloatTrueDiv": "divide",
    "Pow": "pow",
    "FloatPow": "pow",
    "OpaqueUnaryFn_sqrt": "sqrt",
}
_RELATIONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le"}
# A float with a larger denominator was probably rounded, and products with it would round again.
_LARGEST_DENOMINATOR = 1 << 20


class Sizes:
    def __init__(self, writer: _C.FunctionWriter) -> None:
        self._writer = writer
        self._known: dict[Any, Scalar] = {}

    def _apply(self, function: str, *operands: Scalar | float) -> Scalar:
        return self._writer.scalar(function, list(operands))

    def knows(self, size: Any) -> bool:
        return bool(_expression(size).free_symbols <= self._known.keys())

    def learn(self, size: Any, actual: Scalar) -> None:
        """Solves for the symbol in a size such as 2 * s + 1."""
        expression = _expression(size)
        unknown = expression.free_symbols - self._known.keys()
        if len(unknown) != 1:
            return
        (symbol,) = unknown
        if isinstance(size, torch.SymBool):
            self._known[symbol] = actual
            return
        rest, term = expression.as_independent(symbol, as_Add=True)
        if (factor := term / symbol).is_Integer:
            distance = self._apply("subtract", actual, self.of(rest))
            self._known[symbol] = self._apply("floor_divide", distance, int(factor))

    def require(self, holds: Any, complaint: str) -> None:
        self._writer.require(self.of(holds), complaint)

    def require_equal(self, size: Any, actual: Scalar, complaint: str) -> None:
        self._writer.require(self._apply("eq", self.of(size), actual), complaint)

    def of(self, size: Any) -> Scalar:
        if isinstance(size, torch.SymFloat):
            return self._real(size.node.expr)
        expression = _expression(size)
        if expression not in self._known:
            self._known[expression] = self._work_out(expression)
        return self._known[expression]

    def _work_out(self, it: Any) -> Scalar:
        kind = type(it).__name__
        if it.is_Integer or it in (sympy.true, sympy.false):
            return self._apply("constant", int(it) if it.is_Integer else bool(it))
        if it.is_Relational:
            it = it.reversed if it.rel_op[0] == ">" else it
            return self._apply(_RELATIONS[it.rel_op], *self._over_one_denominator(*it.args)[:2])
        if kind in _VARIADIC and not any(x.is_Rational and not x.is_Integer for x in it.args):
            return functools.reduce(
                functools.partial(self._apply, _VARIADIC[kind]), map(self.of, it.args)
            )
        match kind, it.args:
            case "Identity", [x]:
                return self.of(x)
            case "Not", [x]:
                return self._apply("eq", self.of(x), False)
            case "Abs", [x]:
                return self.of(sympy.Max(x, -x, evaluate=False))
            case "Pow" | "PowByNatural", [x, sympy.Integer() as power] if power > 0:
                return functools.reduce(
                    functools.partial(self._apply, "multiply"), [self.of(x)] * int(power)
                )
            case "FloorDiv" | "CleanDiv", [a, b]:
                return self._apply("floor_divide", self.of(a), self.of(b))
            case "Mod" | "PythonMod", [a, b]:
                whole = self._apply("floor_divide", self.of(a), self.of(b))
                return self._apply(
                    "subtract", self.of(a), self._apply("multiply", whole, self.of(b))
                )
            case "FloorToInt" | "floor" | "TruncToInt", [x]:
                return self._apply(
                    "quotient" if kind == "TruncToInt" else "floor_divide", *self._fraction(x)
                )
            case "CeilToInt" | "ceiling", [x]:
                return self._apply("subtract", 0, self._apply("floor_divide", *self._fraction(-x)))
        raise NotImplementedError(f"a module cannot compute the size {it}")

    def _real(self, it: Any) -> Scalar:
        """Kernels compute it, in float32."""
        if it.is_Number:
            return self._apply("float", float(it))
        if function := _REAL_FUNCTIONS.get(type(it).__name__):
            operands = [self._real(x) for x in it.args]
            if len(operands) == 1:
                return self._apply(function, *operands)
            return functools.reduce(functools.partial(self._apply, function), operands)
        return self._apply("float", self.of(it.args[0] if type(it).__name__ == "ToFloat" else it))

    def _over_one_denominator(self, a: Any, b: Any) -> tuple[Scalar, ...]:
        (first, below_first), (second, below_second) = self._fraction(a), self._fraction(b)
        pairs = (first, below_second), (second, below_first), (below_first, below_second)
        return tuple(self._apply("multiply", *pair) for pair in pairs)

    def _fraction(self, it: Any) -> tuple[Scalar, Scalar]:
        """The host has no floats. Denominators are sizes, and so are not negative."""
        kind = type(it).__name__
        if (
            it.is_Number
            and it.is_finite
            and (exact := sympy.Rational(it)).q <= _LARGEST_DENOMINATOR
        ):
            return self.of(exact.p), self.of(exact.q)
        if kind == "ToFloat":
            return self._fraction(it.args[0])
        if kind in ("IntTrueDiv", "FloatTrueDiv") and it.args[1].is_nonnegative:
            above, below, _ = self._over_one_denominator(*it.args)
            return above, below
        if kind == "Add" and not it.is_integer:
            first, second, below = self._over_one_denominator(*it.as_two_terms())
            return self._apply("add", first, second), below
        if kind == "Mul" and not it.is_integer:
            (a, b), (c, d) = map(self._fraction, it.as_two_terms())
            return self._apply("multiply", a, c), self._apply("multiply", b, d)
        return self.of(it), self.of(1)


def _expression(size: Any) -> Any:
    return size.node.expr if isinstance(size, torch.SymInt | torch.SymBool) else sympy.sympify(size)
