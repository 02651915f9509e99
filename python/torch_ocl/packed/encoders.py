"""Rounds float32 weights to blocks. Each encoder takes (blocks, weights) and gives (blocks, bytes).

They take each group's range as it is. llama.cpp's quantizer searches for better scales.
"""

import functools
import itertools
from collections.abc import Callable

import torch
from torch import Tensor

from torch_ocl import _C

NF4_WEIGHTS_PER_SCALE = 64


def _bytes(numbers: Tensor, dtype: torch.dtype = torch.uint8) -> Tensor:
    return numbers.to(dtype).flatten(1).contiguous().view(torch.uint8)


def _as_half(scale: Tensor) -> Tensor:
    return scale.half().float()


def _levels(x: Tensor, scale: Tensor, lowest: int, highest: int) -> Tensor:
    return torch.where(scale == 0, 0, x / scale).round().clamp(lowest, highest)


def _extreme(x: Tensor, dim: int) -> Tensor:
    """The element of the largest size, with its sign."""
    low, high = x.aminmax(dim=dim, keepdim=True)
    return torch.where(-low > high, low, high)


def _plane(fields: Tensor, bits: int, line: int) -> Tensor:
    """Packs fields so that a byte holds the same place of several runs of `line` weights."""
    runs = fields.to(torch.uint8).reshape(len(fields), -1, 8 // bits, line).unbind(2)
    return _bytes(functools.reduce(Tensor.__or__, (it << bits * i for i, it in enumerate(runs))))


def _q4_0(x: Tensor) -> Tensor:
    scale = _as_half(_extreme(x, 1) / -8)
    return torch.cat([_bytes(scale, torch.half), _plane(_levels(x, scale, -8, 7) + 8, 4, 16)], 1)


def _q8_0(x: Tensor) -> Tensor:
    scale = _as_half(x.abs().amax(1, keepdim=True) / 127)
    return torch.cat(
        [_bytes(scale, torch.half), _bytes(_levels(x, scale, -127, 127), torch.int8)], 1
    )


def _with_minimums(x: Tensor, bits: int) -> Tensor:
    """Q4_K and Q5_K."""

    def in_six_bits(values: Tensor) -> tuple[Tensor, Tensor]:
        unit = _as_half(values.amax(1, keepdim=True) / 63)
        return unit, _levels(values, unit, 0, 63)

    groups = x.view(len(x), 8, 32)
    minimum_unit, minimums = in_six_bits(-groups.amin(2, keepdim=True).clamp(max=0))
    groups = groups + minimum_unit * minimums
    scale_unit, scales = in_six_bits(groups.amax(2, keepdim=True).clamp(min=0) / (2**bits - 1))
    levels = _levels(groups, scale_unit * scales, 0, 2**bits - 1).flatten(1).to(torch.uint8)

    early, late = torch.stack([_bytes(scales), _bytes(minimums)], 1).chunk(2, 2)
    header = [_bytes(scale_unit, torch.half), _bytes(minimum_unit, torch.half)]
    header += [_bytes(early | late >> 4 << 6), _plane(late.flatten(1) & 15, 4, 4)]
    fifth_bits = [_plane(levels >> 4, 1, 32)] if bits == 5 else []
    return torch.cat([*header, *fifth_bits, _plane(levels & 15, 4, 32)], 1)


def _q6_k(x: Tensor) -> Tensor:
    groups = x.view(len(x), 16, 16)
    ideal = _extreme(groups, 2) / -32
    unit = _as_half(_extreme(ideal, 1) / -128)
    scales = _levels(ideal, unit, -128, 127)
    levels = (_levels(groups, unit * scales, -32, 31) + 32).flatten(1).to(torch.uint8)
    planes = [_plane(levels & 15, 4, 64), _plane(levels >> 4, 2, 32)]
    return torch.cat([*planes, _bytes(scales, torch.int8), _bytes(unit, torch.half)], 1)


def nf4_scales(x: Tensor) -> Tensor:
    return x.reshape(-1, NF4_WEIGHTS_PER_SCALE).abs().amax(1)


def _nf4(x: Tensor) -> Tensor:
    groups = x.view(-1, NF4_WEIGHTS_PER_SCALE)
    bounds = [(a + b) / 2 for a, b in itertools.pairwise(_C.weight_levels("nf4"))]
    scaled = groups / nf4_scales(x).clamp(min=torch.finfo(torch.float32).tiny)[:, None]
    codes = torch.bucketize(scaled, x.new_tensor(bounds)).to(torch.uint8).view(len(x), -1)
    return codes[:, ::2] << 4 | codes[:, 1::2]


ENCODERS: dict[str, Callable[[Tensor], Tensor]] = {
    "q4_0": _q4_0,
    "q4_k": functools.partial(_with_minimums, bits=4),
    "q5_k": functools.partial(_with_minimums, bits=5),
    "q6_k": _q6_k,
    "q8_0": _q8_0,
    "nf4": _nf4,
}
