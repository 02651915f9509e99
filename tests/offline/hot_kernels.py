"""Launches the kernels that machine_code.py looks at, and names each case in the log."""

import functools
import sys

import torch
import torch.nn.functional as F

from torch_ocl.packed import operators


def matmul(empty):
    empty(4096, 4096) @ empty(4096, 4096)


def linear(empty):
    F.linear(empty(4096, 4096), empty(4096, 4096), empty(4096))


def convolution(empty, size, stride):
    F.conv2d(empty(32, 256, 56, 56), empty(256, 256, size, size), None, stride, size // 2)


def attention(empty, width):
    query, key, value = (empty(4, 16, 2048, width).requires_grad_() for _ in range(3))
    F.scaled_dot_product_attention(query, key, value).backward(empty(4, 16, 2048, width))


def int4_matvec(empty):
    packed = torch._convert_weight_to_int4pack(empty(4096, 2048, dtype=torch.uint8), 8)
    torch._weight_int4pack_mm(empty(1, 4096), packed, 128, empty(32, 4096, 2))


def packed(empty, format, rows):
    weights, size = operators.BLOCKS[format]
    operators.linear(
        empty(rows, 4096), empty(4096, 4096 // weights * size, dtype=torch.uint8), format
    )


CASES = {
    "matmul": matmul,
    "linear": linear,
    "convolution 1x1": functools.partial(convolution, size=1, stride=1),
    "convolution 3x3": functools.partial(convolution, size=3, stride=1),
    "strided convolution": functools.partial(convolution, size=3, stride=2),
    "attention 64": functools.partial(attention, width=64),
    "attention 128": functools.partial(attention, width=128),
    "int4 matvec": int4_matvec,
    **{
        f"{it} matvec": functools.partial(packed, format=it, rows=1)
        for it in ("q4_0", "q4_k", "q6_k")
    },
    "q4_k matvec of 4": functools.partial(packed, format="q4_k", rows=4),
    "q4_k matmul": functools.partial(packed, format="q4_k", rows=4096),
}

if __name__ == "__main__":
    for dtype in ("float32", "float16"):
        for name in sys.argv[1:] or CASES:
            print(f"case: {name}: {dtype}", file=sys.stderr, flush=True)
            CASES[name](functools.partial(torch.empty, device="ocl", dtype=getattr(torch, dtype)))
            torch.ocl.synchronize()
