"""A sum, dropout, and a permuting copy."""

import torch
import triton.language as tl

import triton


@triton.jit
def add_kernel(
    x: tl.tensor, y: tl.tensor, out: tl.tensor, count: tl.tensor, block: tl.constexpr
) -> None:
    i = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(out + i, tl.load(x + i, i < count) + tl.load(y + i, i < count), i < count)


@triton.jit
def dropout_kernel(
    x: tl.tensor,
    out: tl.tensor,
    count: tl.tensor,
    p: tl.tensor,
    seed: tl.tensor,
    block: tl.constexpr,
) -> None:
    i = tl.program_id(0) * block + tl.arange(0, block)
    scaled = tl.load(x + i, i < count) / (1 - p)
    tl.store(out + i, tl.where(tl.rand(seed, i) >= p, scaled, 0), i < count)


@triton.jit
def swap_kernel(
    x: tl.tensor,
    out: tl.tensor,
    first: tl.constexpr,
    second: tl.constexpr,
    row: tl.constexpr,
    block: tl.constexpr,
) -> None:
    i = tl.program_id(0) * block + tl.arange(0, block)
    inside = i < first * second * row
    source = i // row % first * (second * row) + i // (first * row) * row + i % row
    tl.store(out + i, tl.load(x + source, inside), inside)


def _grid(count: int) -> object:
    return lambda meta: (triton.cdiv(count, meta["block"]),)


def add(x: torch.Tensor, y: torch.Tensor, **settings: int) -> torch.Tensor:
    out = torch.empty_like(x)
    add_kernel[_grid(x.numel())](x, y, out, x.numel(), **{"block": 1024} | settings)
    return out


def dropout(x: torch.Tensor, p: float, seed: int, **settings: int) -> torch.Tensor:
    out = torch.empty_like(x)
    dropout_kernel[_grid(x.numel())](x, out, x.numel(), p, seed, **{"block": 1024} | settings)
    return out


def swap(x: torch.Tensor, **settings: int) -> torch.Tensor:
    """x.permute(1, 0, 2).contiguous()"""
    first, second, row = x.shape
    out = x.new_empty(second, first, row)
    swap_kernel[_grid(x.numel())](x, out, first, second, row, **{"block": 1024} | settings)
    return out
