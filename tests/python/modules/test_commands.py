"""`torch-ocl compile` and `torch-ocl run`, and the module file between them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from mlir_text import EXAMPLES, command

from torch_ocl import _C

LAYER = EXAMPLES / "layer.mlir"
ROWS = "--input=2x3xf32=1,2,3,-1,4,0"
RESULT = "result[0]: 2x2xf32=14 0 7 3\n"
# Made from layer.mlir by the release that introduced the format. It must never be made again.
VERSION_1 = Path(__file__).with_name("version_1.oclm")


def fails_with(message, *words):
    done = command(*words)
    assert done.returncode == 1
    assert re.search(message, done.stderr), done.stderr


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    path = tmp_path_factory.mktemp("modules") / "layer.oclm"
    assert command("compile", LAYER, "-o", path).returncode == 0
    return path


def test_text_a_new_module_and_an_old_one_give_the_same(compiled):
    assert [command("run", it, ROWS).stdout for it in (LAYER, compiled, VERSION_1)] == [RESULT] * 3


def test_torch_is_not_imported(compiled, monkeypatch, tmp_path):
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert command("run", compiled, ROWS).stdout == RESULT


def test_files_and_expectations(compiled, tmp_path):
    x, y = tmp_path / "x.npy", tmp_path / "y.npy"
    np.save(x, np.float32([[1, 2, 3], [-1, 4, 0]]))
    command("run", compiled, "--function=main", f"--input=@{x}", f"--output=@{y}", "--device=ocl:0")
    assert np.load(y).tolist() == [[14, 0], [7, 3]]
    assert command("run", compiled, ROWS, f"--expected_output=@{y}").returncode == 0
    wrong = "--expected_output=2x2xf32=[14 0][7 3.1]"
    fails_with("element 3 is 3, and not 3.1", "run", compiled, ROWS, wrong)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--input=2x4xf32=1"], r"wrong shape: it is 2x4xf32, and must be \?x3xf32"),
        (["--input=2x3xi32=1"], r"wrong type: it is 2x3xi32, and must be \?x3xf32"),
        (["--input=2x3xf32=1,2"], "takes 6 values, but was given 2"),
        (["--input=2x3xi8=300"], "'300' is not a value of type i8"),
        ([], "takes 1 input, but was given 0"),
        ([ROWS, "--function=other"], "no function 'other'. It has: main"),
        ([ROWS, "--device=99"], "no device '99'"),
        (["--inptu=1"], "no option --inptu"),
    ],
)
def test_bad_arguments(compiled, words, message):
    fails_with(message, "run", compiled, *words)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda it: it[:-1], "is truncated"),
        (lambda it: it[:20], "is truncated"),
        (lambda it: it + b"\n", "is corrupt"),
        (lambda it: it[:-60] + b"\x55" + it[-59:], "is corrupt"),
        (lambda it: it[:24] + b"\x55" + it[25:], "is corrupt"),
        (lambda it: it[:8] + b"\x03" + it[9:], "format version 3"),
        (lambda it: b"PK" + it[2:], "is not a module"),
    ],
)
def test_damaged_modules(compiled, tmp_path, damage, message):
    path = tmp_path / "damaged.oclm"
    path.write_bytes(damage(compiled.read_bytes()))
    fails_with(message, "run", path, ROWS)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("linalg.matmul", "linalg.matmal", "bad.mlir:8:11: in 'linalg.matmal'"),
        ("[3.0, -2.0]", "[3.0, two]", "bad.mlir:3:13.*'two'"),  # found while it is being written
    ],
)
def test_a_failed_compile_leaves_the_output(tmp_path, old, new, message):
    source, output = tmp_path / "bad.mlir", tmp_path / "kept.oclm"
    source.write_text(LAYER.read_text().replace(old, new))
    output.write_text("before")
    fails_with(message, "compile", source, "-o", output)
    assert output.read_text() == "before"
    assert sorted(tmp_path.iterdir()) == [source, output]


def test_dumps(tmp_path):
    dump = command("compile", LAYER, "-o", tmp_path / "a.oclm", "--print-ir-after=fusion").stderr
    assert "constant of 24 bytes" in dump
    assert dump.count("compute") == 1
    assert "void matmul_maximumf_kernel(" in command("compile", LAYER, "--emit=opencl").stdout


def test_an_overflow_is_found_with_its_line(tmp_path):
    words = ["run", EXAMPLES / "overflow.mlir", "--input=2x2xf16=1,2,3,-1"]
    assert command(*words).stdout == "result[0]: 2x2xf16=100 200 nan 100\n"
    fails_with(r"dispatch 1\b.*overflow.mlir:6:", *words, "--stop-on-nan")
    stopped = command(*words, "--no-fusion", "--trace-dispatches", "--break-dispatch=1").stdout
    assert "overflow.mlir:5:" in stopped
    assert stopped.endswith("result[0]: 4xf16=10000 40000 inf 10000\n")


def test_dispatches_are_saved_checked_and_reproduced(compiled, tmp_path):
    done = command("run", compiled, ROWS, f"--save-dispatches={tmp_path}", "--check-against=ocl:0")
    assert done.stdout == RESULT
    (saved,) = tmp_path.glob("0000-*-out0.npy")
    assert np.load(saved).tolist() == [14, 0, 7, 3]
    command("run", compiled, ROWS, "--break-dispatch=0", f"--reproducer={tmp_path}/case")
    subprocess.run(["cc", "main.c", "-lOpenCL"], cwd=tmp_path / "case", check=True)
    subprocess.run(["./a.out"], cwd=tmp_path / "case", check=True)


def test_triton_ir_runs(tmp_path):
    x = np.arange(1920, dtype=np.float16).reshape(6, 10, 32)
    np.save(tmp_path / "x.npy", x)
    inputs = [f"--input={it}" for it in (f"@{tmp_path}/x.npy", "10x6x32xf16", "i64=1920")]
    swap = Path(__file__).parents[2] / "mlir/samples/swap.ttir"
    done = command("run", swap, *inputs, "--grid=2", "--output=", f"--output=@{tmp_path}/y.npy")
    assert done.returncode == 0, done.stderr
    assert np.array_equal(np.load(tmp_path / "y.npy"), x.transpose(1, 0, 2))


def test_the_python_example(compiled):
    printed = subprocess.check_output([sys.executable, EXAMPLES / "call.py", compiled], text=True)
    assert printed == "[[14.0, 0.0], [7.0, 3.0]]\n"


def test_the_cpp_example(compiled, tmp_path):
    prefix = Path(_C.__file__).parents[1]
    environment = os.environ | {"CMAKE_PREFIX_PATH": str(prefix)}
    subprocess.run(
        ["cmake", "-S", EXAMPLES, "-B", tmp_path, "-GNinja"], env=environment, check=True
    )
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    assert subprocess.check_output([tmp_path / "call", compiled]).split() == b"14 0 7 3".split()
