"""float8 is stored, cast, moved and multiplied on the device."""

import pytest
import torch
import torch.nn.functional as F
from checks import counted_fallbacks

TYPES = [torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e4m3fnuz, torch.float8_e5m2fnuz]


def assert_same(actual, expected):
    """Down to the sign of a zero."""
    assert actual.dtype == expected.dtype
    actual, expected = actual.cpu().float(), expected.float()
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, equal_nan=True)
    assert (actual.signbit() == expected.signbit())[~expected.isnan()].all()


def sample(dtype, *shape):
    return torch.randn(shape).to(dtype)


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_every_value_is_widened_and_rounded_as_on_the_cpu(dtype):
    codes = torch.arange(256, dtype=torch.uint8).view(dtype)
    for wide in (torch.float32, torch.bfloat16, torch.bool, TYPES[dtype == TYPES[0]]):
        assert_same(codes.ocl().to(wide), codes.to(wide))
    halves = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(torch.float16)
    nudged = [halves.float() * factor for factor in (1 - 2**-23, 1 + 2**-23, 1e20, 1e-36)]
    for x in (halves, torch.stack(nudged).T, torch.arange(-600, 600)):
        assert_same(x.ocl().to(dtype), x.to(dtype))


def put(x, index):
    x[index] = x[:3].clone()
    x[x.float() > 1] = 0.3
    return x


MOVES = {
    "index": lambda x, index: x[index, 1:],
    "put": put,
    "embedding": lambda x, index: F.embedding(index, x),
    "gather": lambda x, index: x.gather(1, index[None]),
    "scatter": lambda x, index: x.scatter(1, index[None], -2.7),
    "index_copy": lambda x, index: x.index_copy(0, index, x[:3]),
    "cat": lambda x, _: torch.cat([x, x.T]),
    "cat into out": lambda x, _: torch.cat([x, x.T], out=x.new_empty(0)),
    "pad": lambda x, _: F.pad(x, (1, 2), value=0.7),
    "where": lambda x, _: torch.where(x.float() > 0, x, x.T),
    "ones": lambda x, _: torch.ones_like(x),
}


@pytest.mark.parametrize("move", MOVES)
def test_moves(move):
    x, index = sample(TYPES[0], 5, 5), torch.tensor([4, 0, 2])
    expected = MOVES[move](x.float(), index).to(x.dtype)
    assert_same(MOVES[move](x.ocl(), index.ocl()), expected)


def test_a_move_that_also_computes_is_not_done_on_bytes():
    x, index = sample(TYPES[1], 4).ocl(), torch.tensor([1, 1]).ocl()
    with pytest.raises(NotImplementedError, match="would run on the CPU"):
        x.index_put_((index,), x[:2].clone(), accumulate=True)
    with counted_fallbacks(), pytest.raises(RuntimeError, match=r"[Ff]loat8"):
        torch.cat([x, x.to(TYPES[0])])


@pytest.mark.parametrize(
    ("rows", "depth", "dtype"),
    [(1, 4096, TYPES[0]), (3, 96, TYPES[1]), (70, 512, TYPES[0]), (5, 48, TYPES[2])],
)
def test_scaled_mm(rows, depth, dtype):
    # Their unscaled sums are too large for float16.
    a, b = (torch.randn(count, depth).mul(50).clamp(-200, 200).to(dtype) for count in (rows, 37))
    row_scales, column_scales, bias = (
        torch.rand(rows, 1) / 99,
        torch.rand(1, 37) / 99,
        torch.randn(37),
    )
    for scales in ((row_scales, column_scales), (row_scales[0, 0], column_scales[0, :1])):
        expected = (a.double() * scales[0]) @ (b.double().T * scales[1]) + bias
        actual = torch._scaled_mm(
            a.ocl(), b.ocl().T, *(it.ocl() for it in (*scales, bias)), out_dtype=torch.float32
        )
        torch.testing.assert_close(actual.cpu().double(), expected, rtol=1e-5, atol=1e-4)
    with pytest.raises(RuntimeError, match="scale_a must be float32, with one element or of size"):
        torch._scaled_mm(a.ocl(), b.ocl().T, column_scales.ocl(), column_scales.ocl())


@pytest.mark.parametrize(("dtype", "factor"), [(None, 0.25), (torch.bfloat16, 1)], ids=str)
def test_only_a_float8_result_is_scaled(dtype, factor):
    a, b = (torch.randint(-3, 4, (16, 32)).to(TYPES[0]) for _ in range(2))
    one, quarter = torch.tensor([1, 0.25]).ocl()
    actual = torch._scaled_mm(a.ocl(), b.ocl().T, one, one, scale_result=quarter, out_dtype=dtype)
    assert_same(actual, (a.float() @ b.float().T * factor).to(dtype or a.dtype))
