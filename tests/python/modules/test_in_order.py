"""With --reduce-in-order, sums and products are exactly those of a plain loop."""

import functools
import operator

import pytest
import torch
import torch.nn.functional as F
from mlir_text import NAMES, call, command, function

import torch_ocl

FLOATS = [torch.float32, torch.float16, torch.bfloat16]


def compiled(folder, body, inputs, result):
    source, module = folder / "test.mlir", folder / "test.oclm"
    source.write_text(function(body, inputs, [result]))
    done = command("compile", source, "-o", module, "--reduce-in-order")
    assert done.returncode == 0, done.stderr
    return torch_ocl.CompiledModule(module)


def check(folder, body, inputs, expected):
    (result,) = call(compiled(folder, body, inputs, expected), *inputs)
    torch.testing.assert_close(result, expected, rtol=0, atol=0)


def reduction(name, element, dimensions, source="%a : !a"):
    return f"""%r = linalg.reduce ins({source}) outs(%b : !b) dimensions = {dimensions}
        (%x: {element}, %state: {element}) {{
          %next = arith.{name} %x, %state : {element}
          linalg.yield %next : {element}
        }}"""


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("columns", [7, 32])
def test_matmul(tmp_path, dtype, columns):
    a, b, c = (torch.randn(it).to(dtype) for it in [(5, 301), (301, columns), (5, columns)])
    expected = sum((a[:, k, None] * b[k] for k in range(301)), c)
    body = "%r = linalg.matmul ins(%a, %b : !a, !b) outs(%c : !c) -> !r"
    check(tmp_path, body, [a, b, c], expected)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("name", "merge"), [("addf", operator.add), ("mulf", operator.mul)])
def test_the_order_is_that_of_the_loops_and_not_of_memory(tmp_path, dtype, name, merge):
    x, initial = (1 + torch.randn(9, 3, 13) / 8).to(dtype), torch.randn(3).to(dtype)
    turned = f"tensor<13x3x9x{NAMES[dtype]}>"
    body = f"""%empty = tensor.empty() : {turned}
        %turned = linalg.transpose ins(%a : !a) outs(%empty : {turned}) permutation = [2, 1, 0]
        {reduction(name, NAMES[dtype], [0, 2], f"%turned : {turned}")}"""
    expected = functools.reduce(merge, x.permute(2, 0, 1).flatten(0, 1), initial)
    check(tmp_path, body, [x, initial], expected)


def test_convolution(tmp_path):
    x, weight, initial = (
        torch.randn(it).half() for it in [(2, 9, 6, 6), (4, 9, 3, 3), (2, 4, 4, 4)]
    )
    taps = F.unfold(x.float(), 3).half().view(2, 1, 81, 4, 4)
    expected = sum((taps[:, :, k] * weight.view(4, 81, 1, 1)[:, k] for k in range(81)), initial)
    body = "%r = linalg.conv_2d_nchw_fchw ins(%a, %b : !a, !b) outs(%c : !c) -> !r"
    check(tmp_path, body, [x, weight, initial], expected)


def test_any_length_is_summed_or_refused(tmp_path):
    types = ["tensor<?xf16>", "tensor<f16>"]
    module = compiled(tmp_path, reduction("addf", "f16", [0]), types, types[1])

    def total(length):
        return call(module, torch.ones(length).half(), torch.tensor(3).half())[0].item()

    assert [total(0), total(1), total(100)] == [3, 4, 103]
    try:
        outcome = total(100_000)
    except RuntimeError as error:
        outcome = str(error)
    # From 2,048 on, adding 1 changes nothing.
    assert outcome == 2048 or "cuts long loops short" in str(outcome)
