"""Globals, separate weights, kept loops and sizes from data."""

import json
import struct
from pathlib import Path

import pytest
import torch
from mlir_text import call, check, command, function, load

import torch_ocl

STATE = Path(__file__).parents[2] / "mlir" / "models" / "state.mlir"
# Made from state.mlir by the release that introduced the format. It must never be made again.
VERSION_2 = Path(__file__).with_name("version_2.oclm")
STEP = {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}


def safetensors(folder, header):
    text = (header if isinstance(header, str) else json.dumps(header)).encode()
    path = folder / "weights.safetensors"
    path.write_bytes(struct.pack("<Q", len(text)) + text + struct.pack("<2f", 10, 100))
    return path


@pytest.mark.parametrize("path", [STATE, VERSION_2], ids=["text", "version 2"])
def test_state_lasts_until_it_is_reset(tmp_path, path):
    weights = safetensors(tmp_path, {"__metadata__": {"é": '"\n'}, "step": STEP})
    module = torch_ocl.CompiledModule(path, weights=weights)

    def advance(times):
        return call(module["advance"], torch.tensor(times))[0].tolist()

    assert [advance(0), advance(3), advance(-1), advance(1)] == [
        [2, 6],
        [32, 306],
        [32, 306],
        [42, 406],
    ]
    module.reset()
    assert advance(1) == [12, 106]
    assert call(module["grow"], torch.arange(3.0), torch.tensor(7))[0].tolist() == [0, 1, 2] * 4


@pytest.mark.launches_nothing
@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({"other": STEP}, "lacks the weight 'step'"),
        ({"step": STEP | {"dtype": "I32"}}, r"is I32 of size \[2\], and must be 2xf32"),
        ({"step": STEP | {"data_offsets": [0, 4]}}, "has 4 bytes, and not 8"),
        ({"step": STEP | {"data_offsets": [4, 12]}}, "lies outside it"),
        ({"step": STEP | {"shape": [-2]}}, "out of range"),
        ('{"step', "missing closing quote"),
    ],
)
def test_wrong_weights(tmp_path, header, message):
    with pytest.raises(RuntimeError, match=message):
        torch_ocl.CompiledModule(VERSION_2, weights=safetensors(tmp_path, header))


def test_weights_are_asked_for():
    done = command("run", VERSION_2, "--function=advance", "--input=i64=1")
    assert "needs a safetensors file of weights, with 'step'" in done.stderr


def test_a_loop_on_data_swaps_its_values(tmp_path):
    body = """
    %c = arith.constant 0 : i32
    %x = tensor.extract %a[] : !a
    %y = tensor.extract %b[] : !b
    %gcd:2 = scf.while (%p = %x, %q = %y) : (i32, i32) -> (i32, i32) {
      %more = arith.cmpi ne, %q, %c : i32
      scf.condition(%more) %p, %q : i32, i32
    } do {
    ^bb0(%p: i32, %q: i32):
      %rest = arith.remsi %p, %q : i32
      scf.yield %q, %rest : i32, i32
    }
    %n = arith.index_cast %gcd#0 : i32 to index
    %r = tensor.splat %x[%n] : !r"""
    module = load(tmp_path, function(body, ["tensor<i32>"] * 2, ["tensor<?xi32>"]))
    for a, b, gcd in [(21, 13, 1), (12, 42, 6), (5, 0, 5)]:
        assert call(module, *torch.tensor([a, b], dtype=torch.int32))[0].tolist() == [a] * gcd
    with pytest.raises(RuntimeError, match="a size is negative"):
        call(module, *torch.tensor([-3, 0], dtype=torch.int32))


def test_a_store_under_a_condition(tmp_path):
    body = """
    %r = ml_program.global_load @count : !r
    scf.if %a {
      %one = arith.constant dense<1> : !r
      %more = arith.addi %r, %one : !r
      ml_program.global_store @count = %more : !r
    }
    %s = ml_program.global_load @count : !r"""
    kind = "tensor<i32>"
    declared = f"ml_program.global private mutable @count(dense<5> : {kind}) : {kind}\n"
    module = load(tmp_path, declared + function(body, ["i1"], [kind] * 2))
    seen = [torch.stack(call(module, torch.tensor(it))).tolist() for it in (True, False, True)]
    assert seen == [[5, 6], [6, 6], [6, 7]]


def test_a_long_reduction_of_any_kind(tmp_path):
    body = """
    %zero = arith.constant dense<0> : !r
    %three = arith.constant 3 : i32
    %r = linalg.reduce ins(%a : !a) outs(%zero : !r) dimensions = [1] (%x: i32, %old: i32) {
      %scaled = arith.muli %old, %three : i32
      %new = arith.xori %scaled, %x : i32
      linalg.yield %new : i32
    }"""
    x = torch.randint(1000, (2, 75), dtype=torch.int32)
    hashes = torch.zeros(2, dtype=torch.int32)
    for column in x.T:
        hashes = hashes * 3 ^ column
    check(tmp_path, body, [x], [hashes])


def test_stored_constants_need_no_setup(tmp_path):
    body = """
    %c = arith.constant dense<[1.0, 4.0]> : !a
    %roots = math.sqrt %c : !a
    %r = arith.addf %a, %roots : !a"""
    (tmp_path / "a.mlir").write_text(function(body, ["tensor<2xf32>"], ["tensor<2xf32>"]))
    for flags, is_computed in [((), True), (("--store-constants",), False)]:
        assert command("compile", tmp_path / "a.mlir", *flags).returncode == 0
        assert (b"sqrt" in (tmp_path / "a.oclm").read_bytes()) == is_computed
        assert command("run", tmp_path / "a.oclm", "--input=2xf32=1").stdout.endswith("=2 3\n")
