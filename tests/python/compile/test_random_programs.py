"""Seeded programs of pointwise, view, broadcast and reduction operators, and index arithmetic."""

import math
import os
import random

import pytest
import torch
import torch.nn.functional as F
from checks import check_against_float64
from torch.utils._pytree import tree_leaves

PROGRAMS = int(os.environ.get("PROPERTY_EXAMPLES", "6"))
SIZES = [1, 2, 3, 4, 5, 6, 8, 12, 17, 32, 40]
MOST_ELEMENTS = 100_000


def _reshape(draw, x):
    rest, shape = x.numel(), []
    for _ in range(draw.randint(0, 3)):
        shape.append(draw.choice([n for n in range(1, 65) if rest % n == 0]))
        rest //= shape[-1]
    return lambda x: x.reshape(*shape, rest)


def _unary(draw, x):
    dim, dims = draw.randrange(x.dim()), draw.sample(range(x.dim()), x.dim())
    some, size = dims[: draw.randint(1, x.dim())], x.shape[dim]
    start, step, count = draw.randrange(size), draw.randint(1, 3), draw.choice([2, 3, 4])
    keeps = len(some) == x.dim() or draw.random() < 0.6
    return draw.choice(
        [
            torch.tanh,
            torch.sin,
            F.silu,
            lambda x: x * 0.5 + 1,
            lambda x: x.permute(dims),
            lambda x: x.permute(dims).contiguous(),
            _reshape(draw, x),
            _reshape(draw, x),
            lambda x: x[(slice(None),) * dim + (slice(start, None, step),)],
            lambda x: x.flip(some),
            lambda x: x.roll(start, dim),
            lambda x: x.unsqueeze(dim).expand(*x.shape[:dim], count, *x.shape[dim:]),
            lambda x: x.repeat_interleave(count, dim),
            lambda x: F.pad(x, (count, step), value=0.5),
            lambda x: torch.cat([x, -x.narrow(dim, 0, start + 1)], dim),
            lambda x: x.sum(some, keeps) / math.prod([x.shape[d] for d in some]) ** 0.5,
            lambda x: x.amax(some, keeps),
            lambda x: x - x.mean(some, True),
            lambda x: x.var(some, correction=0, keepdim=keeps),
            lambda x: x.softmax(dim),
        ]
    )


def _broadcasts(a, b):
    return all(m == n or 1 in (m, n) for m, n in zip(a.shape[::-1], b.shape[::-1], strict=False))


def make_program(seed):
    draw = random.Random(seed)
    shape = draw.choices(SIZES, k=draw.randint(1, 3))
    inputs = [torch.randn(shape), torch.randn([draw.choice([1, n]) for n in shape])]
    values, steps = list(inputs), []
    while len(steps) < 12:
        a = max(draw.choices(range(len(values)), k=3))
        b = draw.choice([i for i, it in enumerate(values) if _broadcasts(it, values[a])])
        binary = draw.choice([torch.add, torch.maximum, lambda a, b: a * b.cos()])
        step = (binary, (a, b)) if draw.random() < 0.3 else (_unary(draw, values[a]), (a,))
        result = step[0](*(values[i] for i in step[1]))
        if result.numel() <= MOST_ELEMENTS and result.dim() <= 6:
            steps.append(step)
            values.append(result)
    kept = draw.sample(range(len(inputs), len(values) - 1), 2)

    def program(*values):
        for function, operands in steps:
            values = (*values, function(*[values[i] for i in operands]))
        # The offset gives a result that has cancelled to nothing a size to be judged by.
        return [values[i] + 4 for i in (*kept, -1)]

    return program, inputs


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_random_programs_match_the_cpu(seed):
    program, inputs = make_program(seed)
    compiled = torch.compile(program, fullgraph=True, dynamic=seed % 3 == 2)

    def run(*inputs):
        return tree_leaves((program if inputs[0].is_cpu else compiled)(*inputs))

    check_against_float64(run, *inputs)


def _scalar(draw):
    """A signed integer that is known only at run time."""
    c = draw.randint(-9, 9)
    return draw.choice(
        [
            lambda n, size: n,
            lambda n, size: c - size,
            lambda n, size: n * size + c,
            lambda n, size: n // size,
            lambda n, size: n % size - 3,
            lambda n, size: -abs(n) // 4,
            lambda n, size: int(n / 4),
            lambda n, size: min(n, c),
            lambda n, size: c * 1_000_003,
        ]
    )


def _integer_step(draw):
    scalar, divisor = _scalar(draw), draw.choice([-7, -2, 3, 16, 1000])
    dtype = draw.choice([torch.int32, torch.int16, torch.int8, torch.uint8, torch.bool])
    rounded = draw.choice([torch.float32, torch.bfloat16])
    step = draw.choice(
        [
            lambda a, b, k: a + k,
            lambda a, b, k: k - a,
            lambda a, b, k: a * k,
            lambda a, b, k: a * b,
            lambda a, b, k: a - b,
            lambda a, b, k: a // divisor,
            lambda a, b, k: a % divisor,
            lambda a, b, k: a.fmod(divisor),
            lambda a, b, k: a // (2 * k + 1),
            lambda a, b, k: a.fmod(2 * k + 1),
            lambda a, b, k: a % (2 * b + 1),
            lambda a, b, k: a.abs().clamp(min=k),
            lambda a, b, k: torch.where(a < k, a, -b),
            lambda a, b, k: (a.to(dtype) * b.to(dtype)).long(),
            lambda a, b, k: a.int().to(rounded).long(),
            lambda a, b, k: b[a.fmod(len(b))],
            lambda a, b, k: a.roll(k % len(a)),
            lambda a, b, k: torch.full_like(a, k),
        ]
    )
    return lambda a, b, n: step(a, b, scalar(n, len(a)))


def make_index_program(seed):
    draw = random.Random(seed)
    steps = [
        (_integer_step(draw), max(draw.choices(range(count), k=2)), draw.randrange(count))
        for count in range(2, 18)
    ]

    def program(x, n):
        values = [x, torch.arange(len(x), device=x.device)]
        for step, a, b in steps:
            # Most chains start at the positions, which the compiler treats as symbols.
            values.append(step(values[a or 1], values[b], n))
        return torch.stack(values)

    return program


@pytest.mark.parametrize("seed", range(PROGRAMS // 2))
def test_random_index_arithmetic_matches_the_cpu(seed):
    program = make_index_program(seed)
    compiled = torch.compile(program, fullgraph=True, dynamic=seed % 3 != 2)
    for size, n in [(37, -11), (300, 5), (20, -(2**33) - 1)][: 1 if seed % 3 == 2 else None]:
        x = torch.randint(-99, 99, (size,))
        torch.testing.assert_close(compiled(x.to("ocl"), n).cpu(), program(x, n))
