"""Without float64 in the driver these run in software, and so take no fallback on any device."""

import math

import torch
from checks import check, sample


def doubles(*shape):
    return torch.randn(shape, dtype=torch.float64)


def test_arithmetic_is_correctly_rounded():
    def compute(a, b):
        return a + b, a * b, a / b, a / 3, a < b

    check(compute, doubles(1000), doubles(1000), rtol=0, atol=0)
    # PyTorch's own root on the CPU is sometimes a step off.
    squares = doubles(1000).abs()
    assert squares.ocl().sqrt().tolist() == [math.sqrt(x) for x in squares.tolist()]


def test_casts():
    def convert(x, narrow, whole):
        return x.float(), x.long(), narrow.double(), whole.double()

    check(
        convert, doubles(100) * 100, sample(100).half(), torch.arange(100) + 2**53, rtol=0, atol=0
    )


def test_sums_keep_their_precision():
    check(lambda x: x.sum(1), doubles(3, 5000), rtol=0, atol=1e-12)
