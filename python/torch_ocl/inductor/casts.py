"""Keeps roundings that Inductor drops: in a chain of two casts, and of a compared number."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._inductor.fx_passes import joint_graph

COMPARISONS = {
    getattr(torch.ops.aten, name).Scalar: getattr(torch.ops.aten, name).Tensor
    for name in ("eq", "ne", "lt", "le", "gt", "ge")
}


def round_compared_number(node: Any) -> None:
    """Eager mode compares in the tensor's type, and Inductor a dynamic number in float32."""
    tensor, number = node.args
    given = tensor.meta["val"]
    if not isinstance(number, torch.fx.Node) or given.dtype not in (torch.half, torch.bfloat16):
        return

    def add(operator: Any, dtype: torch.dtype, /, *arguments: Any, **named: Any) -> torch.fx.Node:
        added: torch.fx.Node = node.graph.call_function(operator, arguments, named)
        with given.fake_mode:
            added.meta["val"] = given.new_empty((), dtype=dtype)
        return added

    with node.graph.inserting_before(node):
        options = {"dtype": torch.float32, "device": given.device}
        wide = add(torch.ops.aten.full.default, torch.float32, [], number, **options)
        narrow = add(torch.ops.prims.convert_element_type.default, given.dtype, wide, given.dtype)
    node.target, node.args = COMPARISONS[node.target], (tensor, narrow)


def _rounds(match: Any) -> bool:
    source = match.kwargs["arg"].meta.get("val")
    if not isinstance(source, torch.Tensor) or source.device.type != "ocl":
        return False
    between, last = match.kwargs["dtype1"], match.kwargs["dtype2"]
    is_exact = source.is_floating_point() and torch.promote_types(source.dtype, between) == between
    return not is_exact and between != last


def _unless_it_rounds(check: Callable[[Any], bool], match: Any) -> bool:
    return check(match) and not _rounds(match)


def keep_rounding() -> None:
    cast = "call_function", torch.ops.prims.convert_element_type.default
    for entry in joint_graph.patterns.patterns[cast]:
        if getattr(getattr(entry, "handler", None), "__name__", "") == "pointless_convert":
            entry.extra_check = functools.partial(_unless_it_rounds, entry.extra_check)
