"""Brings a program down to the operators that src/graph/aten knows."""

# ruff: noqa: ANN401 - operators' arguments have no types

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

aten = torch.ops.aten

# PyTorch defines these in terms of others, though they are among its core operators.
_DECOMPOSED = """
    _adaptive_avg_pool2d _log_softmax _softmax _native_batch_norm_legit_no_training
    _native_batch_norm_legit_functional _native_batch_norm_legit col2im diagonal elu gelu
    grid_sampler_2d hardtanh leaky_relu native_group_norm native_layer_norm reflection_pad1d
    reflection_pad2d reflection_pad3d replication_pad1d replication_pad2d replication_pad3d
    round std upsample_bicubic2d upsample_bilinear2d upsample_linear1d upsample_nearest1d
    upsample_nearest2d upsample_nearest3d upsample_trilinear3d _upsample_nearest_exact1d
    _upsample_nearest_exact2d _upsample_nearest_exact3d linalg_vector_norm _euclidean_dist
    _fused_rms_norm logsumexp
"""
# These have kernels of their own, or PyTorch's definitions of them would fix dynamic sizes.
_KEPT = (aten.scaled_dot_product_attention, aten.unfold, aten.empty_like)


def _adaptive_average(x: Tensor, size: list[int]) -> Any:
    for dim, length in zip(range(-len(size), 0), size, strict=True):
        if x.size(dim) % length == 0:
            x = x.unflatten(dim, (length, -1)).mean(dim)
            continue
        ends = [
            (i * x.size(dim) // length, -(-(i + 1) * x.size(dim) // length)) for i in range(length)
        ]
        x = torch.stack([x.narrow(dim, a, b - a).mean(dim) for a, b in ends], dim)
    return x


def _distances(a: Tensor, b: Tensor, p: float, _mode: int | None) -> Any:
    return torch.linalg.vector_norm(a.unsqueeze(-2) - b.unsqueeze(-3), p, dim=-1)


def _variance_and_mean(x: Tensor, dim: Any = None, **options: Any) -> tuple[Tensor, Tensor]:
    keepdim = options.get("keepdim", False)
    return aten.var.correction(x, dim, **options), x.mean(dim, keepdim)


def _masked_select(x: Tensor, mask: Tensor) -> Any:
    x, mask = torch.broadcast_tensors(x, mask)
    return x.flatten()[mask.flatten()]


@functools.cache
def table() -> dict[Any, Callable[..., Any]]:
    found = dict(torch.export.default_decompositions().materialize())
    named = [getattr(aten, name) for name in _DECOMPOSED.split() if hasattr(aten, name)]
    found |= torch._decomp.get_decompositions(named)
    found |= {
        aten._adaptive_avg_pool2d.default: _adaptive_average,
        aten._adaptive_avg_pool3d.default: _adaptive_average,
        aten._cdist_forward.default: _distances,
        aten.masked_select.default: _masked_select,
        aten.var_mean.correction: _variance_and_mean,
    }
    kept = {getattr(packet, name) for packet in _KEPT for name in packet.overloads()}
    return {operator: it for operator, it in found.items() if operator not in kept}
