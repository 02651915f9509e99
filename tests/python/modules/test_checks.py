"""What eager mode refuses, a module refuses too."""

import pytest
import torch
from mlir_text import call, function, load

TABLE = torch.arange(10.0, 50, 10)


def gather(steps):
    return f"""%empty = tensor.empty() : !r
        %r = linalg.map ins(%b : !b) outs(%empty : !r) (%token: i64) {{
          %i = arith.index_cast %token : i64 to index
          {steps}
          linalg.yield %y : f32 }}"""


def test_a_gather_reports_its_index(tmp_path):
    tokens = torch.arange(1000) % 4
    body = gather("%y = tensor.extract %a[%i] : !a")
    module = load(tmp_path, function(body, [TABLE, tokens], [TABLE[tokens]]))
    for bad in (4, -1, 2**32):
        with pytest.raises(RuntimeError, match=f"index {bad} is out of bounds .* size 4"):
            call(module, TABLE, tokens.index_fill(0, torch.tensor(777), bad))
    assert torch.equal(call(module, TABLE, tokens)[0], TABLE[tokens])


@pytest.mark.parametrize(
    "choice",
    [
        """%x = tensor.extract %a[%i] : !a
        %twice = arith.addf %x, %x : f32
        %y = arith.select %fits, %twice, %zero : f32""",
        """%y = scf.if %fits -> f32 {
          %x = tensor.extract %a[%i] : !a
          %twice = arith.addf %x, %x : f32
          scf.yield %twice : f32
        } else { scf.yield %zero : f32 }""",
    ],
)
def test_an_element_that_is_not_chosen_may_be_out_of_range(tmp_path, choice):
    steps = f"""%zero = arith.constant 0.0 : f32
        %limit = arith.constant 5 : index
        %fits = arith.cmpi ult, %i, %limit : index
        {choice}"""
    tokens, expected = torch.tensor([3, 99, -1]), torch.tensor([80.0, 0, 0])
    module = load(tmp_path, function(gather(steps), [TABLE, tokens], [expected]))
    assert torch.equal(call(module, TABLE, tokens)[0], expected)
    with pytest.raises(RuntimeError, match="index 4 is out of bounds"):
        call(module, TABLE, tokens + 1)


@pytest.mark.parametrize(
    ("body", "last"),
    [
        ("%r = tensor.insert %one into %a[%b] : !a", 3),
        ("%r = tensor.insert_slice %pair into %a[%b] [2] [2] : tensor<2xf32> into !a", 1),
        (
            """%part = tensor.extract_slice %a[%b] [2] [1] : !a to tensor<2xf32>
            %r = tensor.concat dim(0) %part, %pair : (tensor<2xf32>, tensor<2xf32>) -> !r""",
            2,
        ),
    ],
)
def test_places_from_data(tmp_path, body, last):
    constants = "%one = arith.constant 1.0 : f32\n%pair = tensor.splat %one : tensor<2xf32>\n"
    module = load(tmp_path, function(constants + body, [TABLE, "index"], [TABLE]))
    assert call(module, TABLE, torch.tensor(last))[0][-1] == 1
    for bad in (last + 1, -1):
        with pytest.raises(RuntimeError, match=f"index {bad} is out of bounds"):
            call(module, TABLE, torch.tensor(bad))


def test_a_place_from_sizes_is_checked_before_anything_runs(tmp_path):
    body = "%i = arith.constant 3 : index\n%r = tensor.extract %a[%i] : !a"
    module = load(tmp_path, function(body, ["tensor<?xf32>"], ["f32"]))
    assert call(module, TABLE)[0] == 40
    with pytest.raises(RuntimeError, match=r"3xf32: an index is out of bounds .*test.mlir:5"):
        module(TABLE[:3].to("ocl"))


def test_a_map_that_starts_outside_its_operand(tmp_path):
    body = """%r = linalg.generic {iterator_types = ["parallel"],
          indexing_maps = [affine_map<(i) -> (4 - i)>, affine_map<(i) -> (i)>]}
          ins(%a : !a) outs(%a : !a) { ^bb0(%x: f32, %out: f32): linalg.yield %x : f32 } -> !a"""
    with pytest.raises(RuntimeError, match="index 4 is out of bounds"):
        call(load(tmp_path, function(body, [TABLE], [TABLE])), TABLE)


@pytest.mark.parametrize(
    "body",
    [
        "%r = arith.remui %a, %b : !a",
        "%r = linalg.div ins(%a, %b : !a, !b) outs(%a : !a) -> !a",
        "%r = linalg.map { arith.ceildivsi } ins(%a, %b : !a, !b) outs(%a : !a)",
        """%r = linalg.generic {iterator_types = ["parallel"],
          indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>]}
          ins(%a : !a) outs(%b : !b) {
          ^bb0(%x: i32, %out: i32):
            %y = arith.floordivsi %x, %out : i32
            linalg.yield %y : i32 } -> !a""",
    ],
)
def test_division_by_zero(tmp_path, body):
    x = torch.arange(100, dtype=torch.int32)
    module = load(tmp_path, function(body, [x, x], [x]))
    assert torch.equal(call(module, x * 0, x + 1)[0], x * 0)
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        call(module, x, x - 77)


def test_a_size_is_not_divided_by_zero(tmp_path):
    body = """%first = arith.constant 0 : index
        %twelve = arith.constant 12 : index
        %n = tensor.dim %a, %first : !a
        %r = arith.divsi %twelve, %n : index"""
    module = load(tmp_path, function(body, ["tensor<?xf32>"], ["index"]))
    assert call(module, TABLE)[0] == 3
    with pytest.raises(RuntimeError, match="divided by zero"):
        call(module, TABLE[:0])


def test_maps_written_in_place(tmp_path):
    body = """%r = affine.apply affine_map<(d) -> (d floordiv 4 * 100 + d mod 4)>(%a)
        %s = affine.min affine_map<(d)[s] -> (d ceildiv 4, s)>(%a)[%b]"""
    module = load(tmp_path, function(body, ["index"] * 2, ["index"] * 2))
    assert call(module, torch.tensor(-7), torch.tensor(5)) == [-199, -1]


def test_an_input_must_fit_its_bits(tmp_path):
    body = "%r = arith.extsi %a : !a to !r"
    module = load(tmp_path, function(body, ["tensor<3xi4>"], ["tensor<3xi8>"]))
    assert call(module, torch.tensor([-8, 7, 15], dtype=torch.int8))[0].tolist() == [-8, 7, -1]
    for bad in (16, -9):
        with pytest.raises(RuntimeError, match="input_0_fits_i4"):
            call(module, torch.tensor([0, bad, 0], dtype=torch.int8))
