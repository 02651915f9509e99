"""Fusion, reductions and constants keep each operation's rounding, and a NaN's bits."""

import pytest
import torch
from mlir_text import call, check, function, load

EXACT = {"rtol": 0, "atol": 0}


def reduction(element, total, steps):
    return f"""%r = linalg.reduce ins(%a : !a) outs(%b : !b) dimensions = [0]
        (%x: {element}, %sum: {total}) {{ {steps}
        linalg.yield %y : {total} }}"""


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (  # each term
            """%p = arith.mulf %x, %x : f32
            %h = arith.truncf %p : f32 to bf16
            %w = arith.extf %h : bf16 to f32
            %y = arith.addf %sum, %w : f32""",
            300,
        ),
        (  # each partial sum: from 256 on, bfloat16 has steps of 2
            """%p = arith.mulf %x, %x : f32
            %f = math.floor %p : f32
            %t = arith.addf %sum, %f : f32
            %h = arith.truncf %t : f32 to bf16
            %y = arith.extf %h : bf16 to f32""",
            256,
        ),
    ],
)
def test_a_truncf_within_a_sum(tmp_path, steps, expected):
    inputs = [torch.full((300,), 1.0015), torch.tensor(0.0)]
    body = reduction("f32", "f32", steps)
    check(tmp_path, body, inputs, [torch.tensor(expected).float()], **EXACT)


def test_narrow_products_round_before_a_wide_sum(tmp_path):
    a, b = torch.full((20, 128), 1 + 2**-7).bfloat16(), torch.full((128, 20), 1 + 2**-7).bfloat16()
    maps = ", ".join(f"affine_map<(i, j, k) -> ({it})>" for it in ("i, k", "k, j", "i, j"))
    body = f"""%zeros = arith.constant dense<0.0> : !r
        %r = linalg.generic {{indexing_maps = [{maps}],
            iterator_types = ["parallel", "parallel", "reduction"]}}
            ins(%a, %b : !a, !b) outs(%zeros : !r) {{
        ^bb0(%x: bf16, %y: bf16, %sum: f32):
          %p = arith.mulf %x, %y : bf16
          %w = arith.extf %p : bf16 to f32
          %t = arith.addf %sum, %w : f32
          linalg.yield %t : f32 }} -> !r"""
    check(tmp_path, body, [a, b], [torch.full((20, 20), 130.0)], **EXACT)


def test_a_largest_zero_is_positive(tmp_path):
    x = -torch.zeros(1000, 3)
    x[0, 0] = x[-1, 1] = 0
    body = reduction("f32", "f32", "%y = arith.maximumf %x, %sum : f32")
    inputs = [x, -torch.zeros(3)]
    (result,) = call(load(tmp_path, function(body, inputs, inputs[1:])), *inputs)
    assert result.signbit().tolist() == [False, False, True]


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_every_bit_pattern_is_moved_unchanged(tmp_path, dtype):
    bits = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(256, 256)
    body = """%r = linalg.transpose ins(%a : !a) outs(%a : !a) permutation = [1, 0]
        %s = arith.bitcast %a : !a to !s
        %t = arith.bitcast %b : !b to !t"""
    floats = bits.view(dtype)
    module = load(tmp_path, function(body, [floats, bits], [floats, bits, floats]))
    turned, *same = (it.view(torch.int16) for it in call(module, floats, bits))
    assert torch.equal(turned, bits.T)
    assert all(torch.equal(it, bits) for it in same)


def test_constants(tmp_path):
    tie = 2**62 + 2**38  # of two float32s
    body = f"""%nan = arith.constant 0xFF800123 : f32
        %u0 = arith.bitcast %nan : f32 to i32
        %half = arith.constant 0xFC05 : f16
        %bits = arith.bitcast %half : f16 to i16
        %u1 = arith.extui %bits : i16 to i32
        %large = arith.constant {tie + 1} : i64
        %real = arith.sitofp %large : i64 to f32
        %u2 = arith.bitcast %real : f32 to i32
        %x = arith.constant 1.0009 : f32
        %down = "arith.truncf"(%x) <{{roundingmode = 3 : i32}}> : (f32) -> f16
        %down_bits = arith.bitcast %down : f16 to i16
        %u3 = arith.extui %down_bits : i16 to i32
        %highest = arith.constant {2**63 - 1} : i64
        %power = arith.constant {2**62} : i64
        %two = arith.ceildivsi %highest, %power : i64
        %u4 = arith.trunci %two : i64 to i32
        %r = tensor.from_elements %u0, %u1, %u2, %u3, %u4 : !r"""
    expected = torch.tensor([0xFF800123, 0xFC05, 0x5E800001, 0x3C00, 2]).int()
    check(tmp_path, body, [], [expected])


def test_positions_compare_with_the_lowest_integer(tmp_path):
    body = f"""%lowest = arith.constant {-(2**63)} : index
        %r = tensor.generate {{
        ^bb0(%i: index):
          %below = arith.cmpi slt, %i, %lowest : index
          tensor.yield %below : i1 }} : !r"""
    check(tmp_path, body, [], [torch.zeros(5, dtype=torch.bool)])


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        ("arith.addf %a, %a upward : !a", "only arith.truncf can round upward"),
        ("arith.addf %a, %a sideways : !a", "the flag 'sideways' is not supported"),
        (
            "arith.constant dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]> : !a",
            "brackets do not have its shape",
        ),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, operation, message):
    matrix = "tensor<2x3xf32>"
    with pytest.raises(RuntimeError, match=message):
        load(tmp_path, function(f"%r = {operation}", [matrix], [matrix]))
