"""Joins products of a few rows and packed weights with their neighbours.

Decoding a token is hundreds of such products, and on some drivers a launch takes longer than one of
them. So products with one input share a launch, which also takes in an RMS norm before them, and a
SiLU gate or an addition after them.
"""

import math
from collections import defaultdict
from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

aten = torch.ops.aten

_PRODUCT = torch.ops.ocl.packed_matmul.default
_FUSED = torch.ops.ocl.fused_packed_matmul.default
_CASTS = torch.ops.prims.convert_element_type.default, aten._to_copy.default
_MOST_ROWS = 16
_MOST_MATRICES = 3


def _value(node: Node) -> torch.Tensor:
    return node.meta["val"]  # type: ignore[no-any-return]


def _is_tensor(node: object) -> bool:
    return isinstance(node, Node) and isinstance(node.meta.get("val"), torch.Tensor)


def _is_like(node: Any, shape: Any, like: Node) -> bool:
    return (
        _is_tensor(node)
        and (_value(node).dtype, _value(node).device) == (_value(like).dtype, _value(like).device)
        and _value(node).dim() == len(shape)
        and statically_known_true(sym_eq(tuple(_value(node).shape), tuple(shape)))
    )


class _Matcher:
    """Reads expressions through the casts between float32 and the type of one product."""

    def __init__(self, dtype: torch.dtype) -> None:
        self._dtypes = {dtype, torch.float32}

    def source(self, node: Any) -> Any:
        while (
            getattr(node, "target", None) in _CASTS
            and node.kwargs.keys() <= {"dtype"}
            and {_value(node).dtype, _value(node.args[0]).dtype} <= self._dtypes
        ):
            node = node.args[0]
        return node

    def operands(self, node: Any, *operators: Any) -> tuple[Any, ...]:
        """Nothing unless one of these operators computes it."""
        node = self.source(node)
        if getattr(node, "target", None) not in operators or node.kwargs:
            return ()
        return tuple(map(self.source, node.args))

    def factors(self, node: Any) -> list[tuple[Any, ...]]:
        """In both orders."""
        pair = self.operands(node, aten.mul.Tensor)
        return [pair, pair[::-1]] if pair else []

    def epsilon(self, node: Any, x: Any) -> float | None:
        """Of rsqrt(mean(x ** 2) + epsilon), over the last dimension."""
        for argument in self.operands(node, aten.rsqrt.default):
            match self.operands(argument, aten.add.Tensor, aten.add.Scalar):
                case mean, float(epsilon):
                    match self.operands(mean, aten.mean.dim):
                        case square, [int(dim)], True if dim in (-1, _value(square).dim() - 1):
                            if self.operands(square, aten.pow.Tensor_Scalar) == (x, 2):
                                return epsilon
        return None

    def rms_norm(self, node: Node) -> tuple[Node, Node | None, float]:
        """The input, the weights and epsilon; or just `node`, if it is no such norm."""
        for weights, scaled in self.factors(node):
            for x, scale in self.factors(scaled):
                epsilon = self.epsilon(scale, x)
                shape = _value(node).shape
                if epsilon and _is_like(x, shape, node) and _is_like(weights, shape[-1:], node):
                    return x, weights, epsilon
        return node, None, 0.0

    def is_silu(self, node: Any, x: Node) -> bool:
        for factor, gate in self.factors(node):
            if factor is x and self.operands(gate, aten.sigmoid.default) == (x,):
                return True
        match self.operands(node, aten.div.Tensor):
            case numerator, denominator if numerator is x:
                match self.operands(denominator, aten.add.Tensor):
                    case power, 1:
                        exponents = self.operands(power, aten.exp.default)
                        return any(self.operands(it, aten.neg.default) == (x,) for it in exponents)
        return False


def _is_needed_only_by(node: Node, result: Node, depth: int = 8) -> bool:
    return node is result or (
        depth > 0
        and bool(node.users)
        and all(_is_needed_only_by(it, result, depth - 1) for it in node.users)
    )


def _gate(products: list[Node], matcher: _Matcher) -> tuple[Node, list[Node]] | None:
    """silu(first) * second, and those two in that order."""
    for first, second in (products, products[::-1]) if len(products) == 2 else ():
        for user in second.users:
            if (
                any(b is second and matcher.is_silu(a, first) for a, b in matcher.factors(user))
                and _is_like(first, _value(second).shape, user)
                and all(_is_needed_only_by(it, user) for it in products)
            ):
                return user, [first, second]
    return None


def _addition(result: Node) -> tuple[Node, Node] | None:
    """The sum that alone uses `result`, and its other term."""
    if len(result.users) != 1:
        return None
    (user,) = result.users
    if user.target is not aten.add.Tensor or user.kwargs:
        return None
    other: Any = user.args[user.args[0] is result]
    is_plain = other is not result and _is_like(other, _value(result).shape, result)
    return (user, other) if is_plain else None


def _call(before: Node, operator: Any, *arguments: Any) -> Node:
    with before.graph.inserting_before(before):
        node = before.graph.call_function(operator, arguments)
    with _value(before).fake_mode:  # type: ignore[attr-defined]
        value = operator(*torch.fx.map_arg(arguments, _value))
    node.meta.update(val=value, stack_trace=before.meta.get("stack_trace"))
    return node


def _join(products: list[Node]) -> None:
    matcher = _Matcher(_value(products[0]).dtype)
    x, weights, epsilon = matcher.rms_norm(products[0].args[0])  # type: ignore[arg-type]
    gate = _gate(products, matcher)
    # The one node that the launch replaces, unless it gives each product a slice.
    result, products = gate or (products[0] if len(products) == 1 else None, products)
    result, addend = (result and _addition(result)) or (result, None)
    if result is products[0] and weights is None:
        return
    blocks, formats = ([it.args[i] for it in products] for i in (1, 2))
    arguments = x, blocks, formats, weights, epsilon, gate is not None, addend
    fused = _call(result or products[0], _FUSED, *arguments)
    if result:
        result.replace_all_uses_with(fused)
        return
    start = 0
    for product in products:
        end = start + _value(product).shape[-1]
        product.replace_all_uses_with(_call(product, aten.slice.Tensor, fused, -1, start, end))
        start = end


def _can_join(product: Any) -> bool:
    x, blocks, _, scales, _, is_transposed = product.args
    return (
        not (scales or is_transposed)
        and blocks.op == "placeholder"
        and all(isinstance(size, int) and size > 0 for size in _value(blocks).shape)
        and statically_known_true(math.prod(_value(x).shape[:-1]) <= _MOST_ROWS)
    )


def fuse(graph: torch.fx.Graph) -> None:
    siblings = defaultdict(list)
    for product in graph.find_nodes(op="call_function", target=_PRODUCT):
        if _can_join(product):
            siblings[product.args[0]].append(product)
    for products in siblings.values():
        for i in range(0, len(products), _MOST_MATRICES):
            _join(products[i : i + _MOST_MATRICES])
    if siblings:
        graph.eliminate_dead_code()
