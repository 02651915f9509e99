"""Keeps the rounding of explicit casts, which Inductor drops from a chain of two."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch._inductor.fx_passes import joint_graph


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
