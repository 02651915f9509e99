"""Softmax and layer normalization of a contiguous matrix, with a program for each row."""

import torch
import triton.language as tl

import triton

EPSILON = tl.constexpr(1e-5)
# In the backward pass, each program sums the parameters' gradients over this many rows.
ROWS_A_PROGRAM = 16

whole_row = triton.heuristics({"block": lambda given: triton.next_power_of_2(given["width"])})


@whole_row
@triton.jit
def softmax_kernel(x: tl.tensor, out: tl.tensor, width: tl.tensor, block: tl.constexpr) -> None:
    i = tl.arange(0, block)
    start = tl.program_id(0) * width
    row = tl.load(x + start + i, i < width, other=float("-inf")).to(tl.float32)
    weights = tl.exp(row - tl.max(row))
    tl.store(out + start + i, weights / tl.sum(weights), i < width)


@triton.jit
def normalized(row: tl.tensor, inside: tl.tensor, width: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    centred = tl.where(inside, row - tl.sum(row) / width, 0)
    scale = tl.rsqrt(tl.sum(centred * centred) / width + EPSILON)
    return centred * scale, scale


@whole_row
@triton.jit
def norm_kernel(
    x: tl.tensor,
    weight: tl.tensor,
    bias: tl.tensor,
    out: tl.tensor,
    width: tl.tensor,
    block: tl.constexpr,
) -> None:
    i = tl.arange(0, block)
    inside = i < width
    start = tl.program_id(0) * width
    unit, _ = normalized(tl.load(x + start + i, inside, other=0).to(tl.float32), inside, width)
    tl.store(
        out + start + i, unit * tl.load(weight + i, inside) + tl.load(bias + i, inside), inside
    )


@whole_row
@triton.jit
def norm_backward_kernel(
    x: tl.tensor,
    weight: tl.tensor,
    grad: tl.tensor,
    grad_x: tl.tensor,
    sums: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    block: tl.constexpr,
) -> None:
    i = tl.arange(0, block)
    inside = i < width
    factors = tl.load(weight + i, inside, other=0)
    grad_weight = tl.zeros([block], tl.float32)
    grad_bias = tl.zeros([block], tl.float32)
    for row in range(tl.program_id(0), height, tl.num_programs(0)):
        places = row * width + i
        unit, scale = normalized(tl.load(x + places, inside, other=0).to(tl.float32), inside, width)
        incoming = tl.load(grad + places, inside, other=0).to(tl.float32)
        pulled = incoming * factors
        shared = (tl.sum(pulled) + unit * tl.sum(pulled * unit)) / width
        tl.store(grad_x + places, (pulled - shared) * scale, inside)
        grad_weight += incoming * unit
        grad_bias += incoming
    tl.atomic_add(sums + i, grad_weight, inside, sem="relaxed")
    tl.atomic_add(sums + width + i, grad_bias, inside, sem="relaxed")


def softmax(x: torch.Tensor, **settings: int) -> torch.Tensor:
    out = torch.empty_like(x)
    softmax_kernel[(len(x),)](x, out, x.shape[1], **settings)
    return out


def layer_norm(
    x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor, **settings: int
) -> torch.Tensor:
    out = torch.empty_like(x)
    norm_kernel[(len(x),)](x, weight, bias, out, x.shape[1], **settings)
    return out


class LayerNorm(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: torch.autograd.Function, x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor
    ) -> torch.Tensor:
        ctx.save_for_backward(x, weight)
        return layer_norm(x, weight, bias)

    @staticmethod
    def backward(ctx: torch.autograd.Function, grad: torch.Tensor) -> tuple[torch.Tensor, ...]:
        x, weight = ctx.saved_tensors  # type: ignore[misc]
        height, width = x.shape
        grad_x = torch.empty_like(x)
        sums = x.new_zeros(2, width, dtype=torch.float32)
        grid = (triton.cdiv(height, ROWS_A_PROGRAM),)
        norm_backward_kernel[grid](x, weight, grad.contiguous(), grad_x, sums, height, width)
        return grad_x, *sums.to(weight.dtype)
