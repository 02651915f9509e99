"""Compiles flex_attention to the fused attention kernels, or else as its definition."""

from collections.abc import Callable
from typing import Any

import torch
from torch._higher_order_ops.flex_attention import (
    flex_attention,
    flex_attention_autograd,
    flex_attention_backward,
    sdpa_dense,
)
from torch._subclasses.fake_tensor import is_fake
from torch.fx.experimental.symbolic_shapes import guard_or_false
from torch.utils._pytree import tree_leaves, tree_map_only

from torch_ocl.inductor import attention

Tensor = torch.Tensor

_FORWARD = torch.ops.ocl.flex_attention.default
_BACKWARD = torch.ops.ocl.flex_attention_backward.default
_BLOCK_OF_NO_MASK = 1 << 30


def _trace(query: Tensor, key: Tensor, value: Tensor, *rest: Any) -> Any:
    """`rest` is the score function, the block mask, the scale, options, and both captures."""
    if not is_fake(query):
        return flex_attention_autograd(query, key, value, *rest)
    captures = tree_map_only(
        Tensor, lambda it: it.to(query.device) if it.dim() == 0 else it, rest[4:]
    )
    learns = torch.is_grad_enabled() and any(
        isinstance(it, Tensor) and it.requires_grad for it in tree_leaves(captures)
    )
    shared = [key, value]
    if guard_or_false(key.size(0) == 1):
        shared = [it.expand(query.size(0), -1, -1, -1) for it in shared]
    if (
        learns
        or rest[3].get("OUTPUT_MAX")
        or query.dtype == torch.float64
        or not attention.fits(query, shared[0], shared[1], None, enable_gqa=True)
    ):
        return sdpa_dense(query, key, value, *rest)
    return flex_attention_autograd(query, shared[0], shared[1], *rest[:4], *captures)


def _fake_forward(query: Tensor, key: Tensor, value: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    out, statistics = attention.fake_forward(query, key, value)
    return out, statistics.new_empty(statistics.shape[:3])


def _operands(query: Any, score: Any, joint: Any, block_mask: Any, *captures: Any) -> list[Any]:
    """From the program to the block's size."""
    from torch_ocl.inductor.score_functions import ScoreFunctions

    functions = ScoreFunctions(query)
    *block, mask = block_mask[-3:]
    program = functions.write(score, joint, captures[0], mask, captures[1])
    lists = [it for it in block_mask[2:6] if it is not None and block[0] != _BLOCK_OF_NO_MASK]
    return [program, functions.captures, functions.indices.sizes, lists, block]


def _lower_forward(query: Any, key: Any, value: Any, *rest: Any) -> Any:
    from torch._inductor import lowering

    score, block_mask, scale, options, *captures = rest
    operands = _operands(query, score, None, block_mask, *captures)
    run = lowering.fallback_handler(_FORWARD, add_to_fallback_set=False)
    out, log_totals = run(query, key, value, *operands, scale, options["OUTPUT_LOGSUMEXP"])
    return out, log_totals, lowering.empty_like(log_totals)  # the maxima were not asked for


def _lower_backward(query: Any, key: Any, value: Any, out: Any, log_totals: Any, *rest: Any) -> Any:
    from torch._inductor import lowering

    grad_out, grad_log_totals, score, joint, block_mask, scale, _, *captures = rest
    if grad_out is None:
        grad_out = lowering.full_like(out, 0)
    operands = _operands(query, score, joint, block_mask, *captures)
    run = lowering.fallback_handler(_BACKWARD, add_to_fallback_set=False)
    gradients = run(grad_out, grad_log_totals, out, log_totals, query, key, value, *operands, scale)
    return *gradients, (None,) * len(captures[0])


def _lower_for_ocl(operator: Any, ours: Callable[..., Any]) -> None:
    from torch._inductor import lowering

    usual = lowering.lowerings[operator]

    def lower(query: Any, *rest: Any) -> Any:
        return (ours if query.get_device().type == "ocl" else usual)(query, *rest)

    lowering.lowerings[operator] = lower


def trace_flex_attention() -> None:
    flex_attention.py_impl(torch._C.DispatchKey.AutogradPrivateUse1)(_trace)
    torch.library.register_fake(_FORWARD, _fake_forward)
    torch.library.register_fake(_BACKWARD, lambda *it: tuple(map(torch.empty_like, it[4:7])))


def lower_flex_attention() -> None:
    _lower_for_ocl(flex_attention, _lower_forward)
    _lower_for_ocl(flex_attention_backward, _lower_backward)
