"""Complex numbers, and what IREE writes beyond linalg."""

import math

import pytest
import torch
from mlir_text import call, check, function, load


def region(kind, body, result):
    return f"{{\n^bb0(%x: {kind}, %y: {kind}):\n{body}\niree_linalg_ext.yield %z : {result}\n}}"


def test_complex_numbers(tmp_path):
    body = """
    %r = linalg.map ins(%a, %b : !a, !b) outs(%a : !a) (%x: complex<f32>, %y: complex<f32>) {
      %q = complex.div %x, %y : complex<f32>
      %c = complex.conj %y : complex<f32>
      %e = complex.exp %c : complex<f32>
      %z = complex.mul %q, %e : complex<f32>
      linalg.yield %z : complex<f32>
    }"""
    kind = "tensor<8xcomplex<f32>>"
    a, b = torch.randn(2, 8, dtype=torch.complex64)
    (result,) = call(
        load(tmp_path, function(body, [kind] * 2, [kind])), *map(torch.view_as_real, (a, b))
    )
    torch.testing.assert_close(torch.view_as_complex(result), a / b * b.conj().exp())


def test_orders_and_merges_of_any_kind(tmp_path):
    by_size = """%p = math.absi %x : i32
    %q = math.absi %y : i32
    %z = arith.cmpi slt, %p, %q : i32"""
    body = f"""
    %r = iree_linalg_ext.sort dimension(0) outs(%a : !a) {region("i32", by_size, "i1")} -> !r
    %start = arith.constant dense<7> : tensor<i32>
    %s, %last = iree_linalg_ext.scan dimension(0) inclusive(false) ins(%a : !a)
      outs(%a, %start : !a, tensor<i32>) {region("i32", "%z = arith.subi %x, %y : i32", "i32")}
      -> !s, tensor<i32>
    %t = iree_linalg_ext.scatter dimension_map = [0] unique_indices(false) ins(%a, %b : !a, !b)
      outs(%a : !a) {region("i32", "%z = arith.muli %x, %y : i32", "i32")} -> !t"""
    a, places = torch.tensor([[3, -2, -3, 2], [1, 3, 1, 1]], dtype=torch.int32)
    expected = torch.tensor([[-2, 2, 3, -3], [7, 4, 6, 9], [3, 36, -3, -4]], dtype=torch.int32)
    check(tmp_path, body, [a, places], list(expected))


def test_top_k_and_a_stage_of_an_fft(tmp_path):
    body = f"""
    %low = arith.constant dense<-9.0> : !r
    %none = arith.constant dense<0> : !s
    %r, %s = iree_linalg_ext.topk dimension(0) ins(%a : !a) outs(%low, %none : !r, !s)
      {region("f32", "%z = arith.cmpf ogt, %x, %y : f32", "i1")} -> !r, !s
    %stage = arith.constant 2 : index
    %t, %u = iree_linalg_ext.fft ins(%stage : index) outs(%a, %a : !a, !a) : !t, !u"""
    a = torch.tensor([1.0, 5, 2, 4])
    turned = torch.complex(a[2:], a[2:]) * torch.tensor([1, -1j])
    own = torch.complex(a[:2], a[:2])
    stage = torch.cat([own + turned, own - turned])
    check(tmp_path, body, [a], [a[[1, 3]], torch.tensor([1, 3]).int(), stage.real, stage.imag])


def test_attention_with_a_region_behind_fences(tmp_path):
    maps = ", ".join(
        f"affine_map<(m, k, j, n) -> ({it})>" for it in ["m, k", "j, k", "n, j", "", "m, n"]
    )
    module = load(
        tmp_path,
        f"""
    !t = tensor<3x3xf32>
    util.func public @main(%view: !hal.buffer_view, %wait: !hal.fence, %signal: !hal.fence)
        -> !hal.buffer_view {{
      %x = hal.tensor.import wait(%wait) => %view : !hal.buffer_view -> !t
      %scale = arith.constant 0.5 : f32
      %y = iree_linalg_ext.attention {{indexing_maps = [{maps}]}}
          ins(%x, %x, %x, %scale : !t, !t, !t, f32) outs(%x : !t) {{
      ^bb0(%score: f32):
        %capped = math.tanh %score : f32
        iree_linalg_ext.yield %capped : f32
      }} -> !t
      %done = hal.tensor.barrier join(%y : !t) => %signal : !hal.fence
      %result = hal.tensor.export %done : !t -> !hal.buffer_view
      util.return %result : !hal.buffer_view
    }}""",
    )
    x = torch.randn(3, 3)
    scores = (x @ x.T / 2 / math.log(2)).tanh() * math.log(2)
    torch.testing.assert_close(call(module, x), [scores.softmax(1) @ x.T])


@pytest.mark.launches_nothing
@pytest.mark.parametrize(
    "body", ["stablehlo.abs %a : !a", '"tosa.abs"(%a) : (!a) -> !a', "torch.aten.abs %a"]
)
def test_other_dialects_get_the_command_that_lowers_them(tmp_path, body):
    with pytest.raises(RuntimeError, match=r"iree-compile --compile-to=input \S*test.mlir -o"):
        load(tmp_path, function(f"%r = {body}", ["tensor<2xf32>"], ["tensor<2xf32>"]))


def test_a_long_search_sees_an_inserted_element(tmp_path):
    """The host's loop clamps its positions, and each is compared with the inserted one's."""
    body = f"""
    %nine = arith.constant 9 : i32
    %at = arith.constant 100 : index
    %changed = tensor.insert %nine into %a[%at] : !a
    %zero = arith.constant dense<0> : !r
    %r, %s = iree_linalg_ext.arg_compare dimension(0) ins(%changed : !a) outs(%zero, %zero : !r, !s)
      {region("i32", "%z = arith.cmpi sgt, %x, %y : i32", "i1")} -> !r, !s"""
    expected = list(torch.tensor([9, 100], dtype=torch.int32))
    check(tmp_path, body, [torch.ones(256, dtype=torch.int32)], expected)
