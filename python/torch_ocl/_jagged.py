"""Attention over jagged tensors. PyTorch's own has kernels only for CUDA, and otherwise pads."""

import sys
from typing import Any

import torch

from torch_ocl._imports import after_import

Tensor = torch.Tensor

_OPERATORS = "torch.nested._internal.ops"


def _tokens(jagged: Any) -> Tensor:
    """From (item, ..., token, feature) to (token, head, feature)."""
    values: Tensor = jagged.values().movedim(-2, 0)
    return values.unsqueeze(1).flatten(1, -2)


def _rows(jagged: Any) -> Tensor:
    offsets, lengths = jagged.offsets(), jagged.lengths()
    return torch.stack([offsets[:-1], offsets.diff() if lengths is None else lengths], 1)


def _attend(
    query: Any,
    key: Any,
    value: Any,
    attn_mask: Any = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    from torch.nested._internal import nested_tensor, sdpa

    query, key, value, attn_mask = sdpa._autocast(query, key, value, attn_mask)
    sdpa._validate_sdpa_input(query, key, value, attn_mask)
    queries, keys, values = map(_tokens, (query, key, value))
    if not enable_gqa and keys.size(1) not in (1, queries.size(1)):
        raise RuntimeError(f"{queries.size(1)} query heads do not match {keys.size(1)} key heads")
    if queries.numel() == 0 or keys.numel() == 0:
        out = queries @ keys.sum(0).mean(0).outer(values.sum(0).mean(0))
    else:
        longest = query._get_max_seqlen(), key._get_max_seqlen()
        out = torch.ops.ocl.attend_to_sequences(
            queries, keys, values, _rows(query), _rows(key), *longest, dropout_p, is_causal, scale
        )
    jagged = nested_tensor.nested_view_from_values_offsets_lengths(
        out.view(out.size(0), *query.shape[1:-2], out.size(2)),
        query.offsets(),
        query.lengths(),
        min_seqlen=query._maybe_min_seqlen,
        max_seqlen=query._maybe_max_seqlen,
    )
    for dim in range(1, query.dim() - 2):
        jagged = jagged.transpose(dim, dim + 1)
    return jagged


def _serve() -> None:
    operators: Any = sys.modules[_OPERATORS]
    usual = operators.jagged_scaled_dot_product_attention

    def attend(query: Any, *rest: Any, **named: Any) -> Any:
        is_ours = (
            query.device.type == "ocl" and getattr(query, "_ragged_idx", None) == query.dim() - 2
        )
        return (_attend if is_ours else usual)(query, *rest, **named)

    operators.jagged_scaled_dot_product_attention = attend


def attend_to_jagged_tensors() -> None:
    after_import(_OPERATORS, _serve)
