"""Inductor's symbolic indices as values of a fused kernel."""

import functools
from collections.abc import Sequence

import sympy
import torch
from torch._inductor.utils import sympy_product
from torch._inductor.virtualized import V

from torch_ocl.inductor.program import Program, Value

# By the names of sympy's and PyTorch's function classes.
_INDEX_FUNCTIONS = {
    "FloorDiv": "floor_divide",
    "CleanDiv": "floor_divide",
    "Mod": "remainder",
    "PythonMod": "remainder",
    "Min": "minimum",
    "Max": "maximum",
}
_FLOAT_FUNCTIONS = {
    "Add": "add",
    "Mul": "multiply",
    "Pow": "pow",
    "FloatPow": "pow",
    "FloatTrueDiv": "divide",
    "IntTrueDiv": "divide",
    "Min": "minimum",
    "Max": "maximum",
    "Abs": "abs",
    "floor": "floor",
    "ceiling": "ceil",
}
_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "lt", ">=": "le"}


class Indices:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._variables: dict[sympy.Symbol, Value] = {}
        self._validities: dict[sympy.Symbol, Value] = {}
        self._loaded: set[sympy.Symbol] = set()

    def variable(self, value: Value) -> sympy.Symbol:
        symbol = sympy.Symbol(f"ocl{len(self._variables)}", integer=True, nonnegative=True)
        self._variables[symbol] = value
        return symbol

    def loaded_variable(self, value: Value, is_valid: Value | None) -> sympy.Symbol:
        """For an index that comes from data."""
        symbol = self.variable(value)
        self._loaded.add(symbol)
        if is_valid is not None:
            self._validities[symbol] = is_valid
        return symbol

    def coordinates(self, position: Value, sizes: Sequence[sympy.Expr]) -> list[sympy.Symbol]:
        """Of a position that counts through `sizes` in row-major order."""
        symbols = []
        for dim, size in enumerate(sizes):
            value = position
            if dim + 1 < len(sizes):
                value = self._apply("floor_divide", value, self(sympy_product(sizes[dim + 1 :])))
            if dim > 0:
                value = self._apply("remainder", value, self(size))
            symbols.append(self.variable(value))
        return symbols

    def is_uniform(self, index: sympy.Expr) -> bool:
        return self._variables.keys().isdisjoint(index.free_symbols)

    def is_loaded(self, index: sympy.Expr) -> bool:
        return not self._loaded.isdisjoint(index.free_symbols)

    def validities(self, index: sympy.Expr) -> list[Value]:
        return [it for symbol, it in self._validities.items() if symbol in index.free_symbols]

    @staticmethod
    def on_host(index: sympy.Expr) -> str:
        return str(V.graph.wrapper_code.codegen_python_sizevar(index))

    def __call__(self, index: sympy.Expr | int) -> Value:
        index = sympy.sympify(index)
        if self.is_uniform(index):
            index = V.graph.sizevars.simplify(index)
            if index.is_Integer:
                return self.program.constant(int(index), None)
            return self.program.argument(self.on_host(index), None)
        name, arguments = type(index).__name__, index.args
        if index.is_Symbol:
            return self._variables[index]
        if index.is_Add or index.is_Mul:
            return self._polynomial(index)
        if name in _INDEX_FUNCTIONS:
            return self._apply(_INDEX_FUNCTIONS[name], *map(self, arguments))
        if name == "ModularIndexing":
            dividend, divisor, modulus = map(self, arguments)
            return self._apply("remainder", self._apply("floor_divide", dividend, divisor), modulus)
        if name == "Identity":
            return self(arguments[0])
        if name == "Abs":
            return self._apply("maximum", self(arguments[0]), self(-arguments[0]))
        if name in ("Pow", "PowByNatural") and arguments[1].is_Integer and arguments[1] > 0:
            return self._apply("multiply", *[self(arguments[0])] * int(arguments[1]))
        if name == "floor":
            numerator, denominator = sympy.fraction(sympy.together(arguments[0]))
            return self._apply("floor_divide", self(numerator), self(denominator))
        if name == "Where":
            return self._choose(*arguments)
        raise NotImplementedError(f"torch-ocl cannot compile the index {index}")

    def number(self, expression: sympy.Expr, dtype: torch.dtype) -> Value:
        """The expression, which need not be an integer, as a value of a compute type."""
        if self.is_uniform(expression):
            if expression.is_number:
                exact = int(expression) if expression.is_Integer else float(expression)
                return self.program.constant(exact, dtype)
            return self.program.argument(self.on_host(expression), dtype)
        if expression.is_integer or not dtype.is_floating_point:
            return self.program.cast(self(expression), dtype)
        name = type(expression).__name__
        values = [self.number(it, dtype) for it in expression.args]
        if name in ("ToFloat", "Identity"):
            return values[0]
        if name not in _FLOAT_FUNCTIONS:
            raise NotImplementedError(f"torch-ocl cannot compile the expression {expression}")
        call = functools.partial(self.program.emit, _FLOAT_FUNCTIONS[name], dtype)
        return call(*values) if len(values) == 1 else functools.reduce(call, values)

    def _apply(self, operation: str, *operands: Value) -> Value:
        return functools.reduce(lambda a, b: self.program.emit(operation, None, a, b), operands)

    def _polynomial(self, index: sympy.Expr) -> Value:
        numerator, denominator = sympy.fraction(sympy.together(index))
        if denominator != 1:
            return self._apply("floor_divide", self(numerator), self(denominator))
        uniform, varying = index.as_independent(*self._variables, as_Add=index.is_Add)
        terms = list(index.func.make_args(varying))
        if uniform != index.func():
            terms.insert(0, uniform)
        # The simplest terms come first, so that their sum is one operand of the schedule.
        terms.sort(
            key=lambda it: (self.is_loaded(it), it.has(sympy.Function, sympy.Min, sympy.Max))
        )
        return self._apply("add" if index.is_Add else "multiply", *map(self, terms))

    def _choose(self, condition: sympy.Rel, if_true: sympy.Expr, if_false: sympy.Expr) -> Value:
        sides = condition.args[::-1] if ">" in condition.rel_op else condition.args
        holds = self.program.emit(_COMPARISONS[condition.rel_op], torch.bool, *map(self, sides))
        flag = self.program.emit("as_index", None, holds, self(1))
        return self._apply(
            "add", self(if_false), self._apply("multiply", flag, self(if_true - if_false))
        )
