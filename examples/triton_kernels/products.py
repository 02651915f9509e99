"""A matrix product, and attention with a running softmax."""

import torch
import triton.language as tl

import triton


@triton.jit
def matmul_kernel(
    a: tl.tensor,
    b: tl.tensor,
    out: tl.tensor,
    height: tl.tensor,
    width: tl.tensor,
    depth: tl.tensor,
    b_down: tl.tensor,
    b_across: tl.tensor,
    rows: tl.constexpr,
    columns: tl.constexpr,
    step: tl.constexpr,
) -> None:
    i = tl.program_id(0) * rows + tl.arange(0, rows)[:, None]
    j = tl.program_id(1) * columns + tl.arange(0, columns)[None, :]
    k = tl.arange(0, step)
    left = a + i * depth + k[None, :]
    right = b + k[:, None] * b_down + j * b_across
    sums = tl.zeros([rows, columns], tl.float32)
    for done in range(0, depth, step):
        x = tl.load(left, (i < height) & (k[None, :] < depth - done), other=0)
        y = tl.load(right, (j < width) & (k[:, None] < depth - done), other=0)
        sums = tl.dot(x, y, sums, input_precision="ieee")
        left += step
        right += step * b_down
    tl.store(out + i * width + j, sums, (i < height) & (j < width))


@triton.jit
def attention_kernel(
    query: tl.tensor,
    key: tl.tensor,
    value: tl.tensor,
    out: tl.tensor,
    length: tl.tensor,
    scale: tl.tensor,
    size: tl.constexpr,
    rows: tl.constexpr,
    step: tl.constexpr,
) -> None:
    head = tl.program_id(1) * length * size + tl.arange(0, size)[None, :]
    i = tl.program_id(0) * rows + tl.arange(0, rows)[:, None]
    queries = tl.load(query + head + i * size, i < length, other=0)
    peak = tl.full([rows], float("-inf"), tl.float32)
    total = tl.zeros([rows], tl.float32)
    sums = tl.zeros([rows, size], tl.float32)
    for first in range(0, (tl.program_id(0) + 1) * rows, step):
        j = first + tl.arange(0, step)
        places, inside = head + j[:, None] * size, j[:, None] < length
        keys = tl.load(key + places, inside, other=0)
        scores = tl.dot(queries, tl.trans(keys), input_precision="ieee") * scale
        scores = tl.where(j[None, :] <= i, scores, float("-inf"))
        new_peak = tl.maximum(peak, tl.max(scores, 1))
        weights = tl.exp(scores - new_peak[:, None])
        fade = tl.exp(peak - new_peak)
        values = tl.load(value + places, inside, other=0)
        sums = tl.dot(
            weights.to(values.dtype), values, sums * fade[:, None], input_precision="ieee"
        )
        total = total * fade + tl.sum(weights, 1)
        peak = new_peak
    tl.store(out + head + i * size, sums / total[:, None], i < length)


def matmul(a: torch.Tensor, b: torch.Tensor, **settings: int) -> torch.Tensor:
    """`a` is contiguous."""
    (height, depth), width = a.shape, b.shape[1]
    out = a.new_empty(height, width)
    settings = {"rows": 64, "columns": 64, "step": 32} | settings
    grid = (triton.cdiv(height, settings["rows"]), triton.cdiv(width, settings["columns"]))
    matmul_kernel[grid](a, b, out, height, width, depth, *b.stride(), **settings)
    return out


def causal_attention(
    query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, **settings: int
) -> torch.Tensor:
    """Of contiguous tensors of heads x length x size."""
    heads, length, size = query.shape
    out = torch.empty_like(query)
    settings = {"rows": 64, "step": 32} | settings
    grid = (triton.cdiv(length, settings["rows"]), heads)
    attention_kernel[grid](query, key, value, out, length, size**-0.5, size, **settings)
    return out
