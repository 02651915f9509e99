"""Interpolation's positions as eager mode has them, where PyTorch's decompositions differ.

Eager mode passes over the scale factor of a side that keeps its length or, for `nearest`, doubles.
It also keeps a position that has rounded up inside the input.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch._decomp import decompositions

Tensor = torch.Tensor
Factors = Sequence[float | None]


def _heeded(x: Tensor, sizes: Sequence[int], factors: Factors, *multiples: int) -> Factors:
    return [
        None if not factor or any(size == multiple * side for multiple in multiples) else factor
        for side, size, factor in zip(x.shape[2:], sizes, factors, strict=True)
    ]


def _nearest_indices(x: Tensor, sizes: Sequence[int], factors: Factors, exact: bool) -> Any:
    indices: list[Tensor] = []
    factors = factors if exact else _heeded(x, sizes, factors, 1, 2)
    for side, size, factor in zip(x.shape[2:], sizes, factors, strict=True):
        centres = torch.arange(size, device=x.device).float() + (0.5 if exact else 0)
        positions = centres * (1 / factor if factor and factor > 0 else side / size)
        indices = [*(it.unsqueeze(-1) for it in indices), positions.long().clamp(max=side - 1)]
    return indices


def resize_as_eager_mode_does() -> None:
    module: Any = decompositions
    usual_indices, usual_linear = module._compute_upsample_nearest_indices, module._upsample_linear

    def indices(x: Tensor, sizes: Sequence[int], factors: Factors, exact: bool = False) -> Any:
        choose = _nearest_indices if x.device.type == "ocl" else usual_indices
        return choose(x, sizes, factors, exact)

    def linear(x: Tensor, sizes: Sequence[int], aligns_corners: bool, factors: Factors) -> Any:
        factors = _heeded(x, sizes, factors, 1) if x.device.type == "ocl" else factors
        return usual_linear(x, sizes, aligns_corners, factors)

    module._compute_upsample_nearest_indices, module._upsample_linear = indices, linear
