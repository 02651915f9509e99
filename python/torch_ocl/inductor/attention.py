"""Keeps attention fused under torch.compile, whose tracing would take it apart."""

from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.fx.experimental.symbolic_shapes import guard_or_false

from torch_ocl import _C

Tensor = torch.Tensor

_ATTENTION = torch.ops.aten.scaled_dot_product_attention.default
FORWARD = torch.ops.ocl.attention.default
BACKWARD = torch.ops.ocl.attention_backward.default
IN_SEQUENCES = (
    torch.ops.ocl.sequence_attention.default,
    torch.ops.ocl.sequence_attention_backward.default,
)


def fake_forward(query: Tensor, key: Tensor, value: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    batch, heads, length, _width = query.shape
    if guard_or_false(query.stride(1) < query.stride(2)):
        out = query.new_empty(batch, length, heads, value.size(3)).transpose(1, 2)
    else:
        out = query.new_empty(batch, heads, length, value.size(3))
    wide = torch.promote_types(query.dtype, torch.float32)
    return out, query.new_empty(batch, heads, length, 2, dtype=wide)


def _fake_backward(*arguments: Any) -> tuple[Tensor, ...]:
    return tuple(map(torch.empty_like, arguments[3:6]))


def _fake_in_sequences(query: Tensor, _: Tensor, value: Tensor, *__: Any) -> tuple[Tensor, Tensor]:
    tokens, heads, _width = query.shape
    wide = torch.promote_types(query.dtype, torch.float32)
    out = query.new_empty(tokens, heads, value.size(2))
    return out, query.new_empty(1, heads, tokens, 2, dtype=wide)


def _fake_backward_in_sequences(*arguments: Any) -> tuple[Tensor, ...]:
    return tuple(it.new_empty(it.shape) for it in arguments[3:6])


class _Fused(torch.autograd.Function):
    """Takes FORWARD's arguments."""

    @staticmethod
    def forward(context: Any, *arguments: Any) -> Any:
        out, statistics = FORWARD(*arguments)
        context.save_for_backward(out, statistics, *arguments[:5])
        context.options = arguments[5:8]
        return out

    @staticmethod
    def backward(context: Any, grad_out: Tensor) -> Any:
        return *BACKWARD(grad_out, *context.saved_tensors, *context.options), *[None] * 6


def _is_plainly_compiled(tensors: list[Tensor]) -> bool:
    """An exported program should hold no operator of ours, and a transform must see each step."""
    return (
        torch._guards.TracingContext.try_get() is not None
        and not torch.compiler.is_exporting()
        and not torch._C._are_functorch_transforms_active()
        and torch.autograd.forward_ad._current_level < 0
        and all(type(it) in (FakeTensor, FunctionalTensor) for it in tensors)
    )


def fits(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, enable_gqa: bool) -> bool:
    """Eager mode's rules. FORWARD also needs one batch dimension, and gives a bias no gradient."""
    return (
        query.dim() == key.dim() == 4
        and guard_or_false(key.size(0) == query.size(0))
        and not (bias is not None and bias.requires_grad and torch.is_grad_enabled())
        and _C.takes_fused_attention(query, key, value, bias, enable_gqa)
    )


def _attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    tensors = [it for it in (query, key, value, attn_mask) if it is not None]
    if not (
        _is_plainly_compiled(tensors)
        and 0 <= dropout_p <= 1
        and fits(query, key, value, attn_mask, enable_gqa)
    ):
        return _ATTENTION.decompose(
            query, key, value, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
        )
    words = torch.randint(2**63 - 1, query.shape[:3], device=query.device) if dropout_p else None
    has_backward = torch.is_grad_enabled() and any(it.requires_grad for it in tensors)
    return _Fused.apply(
        query, key, value, attn_mask, words, dropout_p, is_causal, scale, has_backward
    )


def trace_fused_attention() -> None:
    torch.library.register_fake(FORWARD, fake_forward)
    torch.library.register_fake(BACKWARD, _fake_backward)
    torch.library.register_fake(IN_SEQUENCES[0], _fake_in_sequences)
    torch.library.register_fake(IN_SEQUENCES[1], _fake_backward_in_sequences)
    # Tracing consults these kernels, and eager mode does not.
    _ATTENTION.py_impl(torch._C.DispatchKey.AutogradPrivateUse1)(_attend)
