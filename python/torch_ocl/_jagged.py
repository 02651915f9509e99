"""Attention over jagged tensors.

PyTorch's own takes CUDA's kernels, or else strided nested tensors, whose operators we lack. Here
the sequences are padded to one length for the fused kernels.
"""

import sys
from typing import Any

import torch
import torch.nn.functional as F

from torch_ocl._imports import after_import

Tensor = torch.Tensor

_OPERATORS = "torch.nested._internal.ops"


def _padded(jagged: Any) -> tuple[Tensor, Tensor]:
    """As (item, ..., token, feature), and whether each item has each token."""
    offsets, lengths = jagged.offsets(), jagged.lengths()
    steps = torch.arange(jagged._get_max_seqlen(), device=jagged.device)
    is_token = steps < (offsets.diff() if lengths is None else lengths)[:, None]
    values = F.pad(jagged.values(), (0, 0, 1, 0))  # padding takes this row of zeros
    places = (offsets[:-1, None] + steps + 1) * is_token
    return values[..., places, :].movedim(-3, 0), is_token


def _unpadded(padded: Tensor, like: Any) -> Any:
    offsets, ragged = like.offsets(), padded.dim() - 2
    places = torch.arange(like.values().size(-2), device=like.device)
    # What lies between the sequences of a tensor with `lengths` may be any of the tokens.
    items = (torch.searchsorted(offsets, places, right=True) - 1).clamp(0, len(padded) - 1)
    tokens = (places - offsets[items]).clamp(0, padded.size(ragged) - 1)
    jagged = torch.nested.nested_tensor_from_jagged(
        padded.transpose(1, ragged)[items, tokens],
        offsets,
        like.lengths(),
        min_seqlen=like._maybe_min_seqlen,
        max_seqlen=like._maybe_max_seqlen,
    )
    return jagged.transpose(1, ragged) if ragged > 1 else jagged


def _serve() -> None:
    from torch.nested._internal import sdpa

    operators: Any = sys.modules[_OPERATORS]
    usual = operators.jagged_scaled_dot_product_attention

    def attend(query: Any, key: Any, value: Any, attn_mask: Any = None, *a: Any, **k: Any) -> Any:
        if query.device.type != "ocl" or getattr(query, "_ragged_idx", None) != query.dim() - 2:
            return usual(query, key, value, attn_mask, *a, **k)
        sdpa._validate_sdpa_input(query, key, value, attn_mask)
        (queries, _), (keys, is_key), (values, _) = map(_padded, (query, key, value))
        mask = is_key.view(len(keys), *[1] * (keys.dim() - 2), -1)
        return _unpadded(
            F.scaled_dot_product_attention(queries, keys, values, mask, *a, **k), query
        )

    operators.jagged_scaled_dot_product_attention = attend


def attend_to_jagged_tensors() -> None:
    after_import(_OPERATORS, _serve)
