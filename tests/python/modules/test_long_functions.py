"""Loops are unrolled, and their long chains cut into kernels."""

import pytest
import torch
from mlir_text import check


def loops(outer, inner, state, step):
    return f"""%first = arith.constant 0 : index
        %one = arith.constant 1 : index
        %outer = arith.constant {outer} : index
        %inner = arith.constant {inner} : index
        %y = scf.for %i = %first to %outer step %one iter_args(%p = %x) -> {state} {{
          %q = scf.for %j = %first to %inner step %one iter_args(%v = %p) -> {state} {{
            {step}
            scf.yield %w : {state} }}
          scf.yield %q : {state} }}\n"""


def test_nested_loops_on_a_scalar(tmp_path):
    body = "%x = tensor.extract %a[] : !a\n" + loops(
        150, 150, "f32", "%w = arith.addf %v, %x : f32"
    )
    body += "%r = tensor.from_elements %y : !r"
    check(tmp_path, body, [torch.tensor(2.0)], [torch.tensor(45002.0)])


def test_nested_loops_in_a_sum(tmp_path):
    body = f"""%zeros = arith.constant dense<0> : !r
        %r = linalg.reduce ins(%a : !a) outs(%zeros : !r) dimensions = [1] (%x: i32, %sum: i32) {{
          {loops(40, 50, "i32", "%w = arith.addi %v, %x : i32")}
          %next = arith.addi %sum, %y : i32
          linalg.yield %next : i32 }}"""
    x = torch.arange(300, dtype=torch.int32).view(3, 100)
    check(tmp_path, body, [x], [x.sum(1).int() * 2001])


@pytest.mark.parametrize(("rows", "columns"), [(5, 7), (301, 997)])
def test_a_long_chain_of_reshapes_and_transposes(rows, columns, tmp_path):
    x = torch.arange(rows * columns).float()
    step = """
        %rows = tensor.expand_shape %v [[0, 1]] output_shape [5, 7] : !a into tensor<5x7xf32>
        %empty = tensor.empty() : tensor<7x5xf32>
        %turned = linalg.transpose ins(%rows : tensor<5x7xf32>) outs(%empty : tensor<7x5xf32>)
            permutation = [1, 0]
        %w = tensor.collapse_shape %turned [[0, 1]] : tensor<7x5xf32> into !a"""
    step = step.replace("5", "{0}").replace("7", "{1}").format(rows, columns)
    body = "%x = tensor.cast %a : !a to !a\n" + loops(10, 15, "!a", step)
    expected = x
    for _ in range(150):
        expected = expected.view(rows, columns).T.flatten()
    check(tmp_path, body + "%r = tensor.cast %y : !a to !a", [x], [expected])
