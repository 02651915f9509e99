"""How the CPU time and the memory of `torch-ocl compile` grow with each construct of MLIR.

Each is compiled at a size that large models reach, and at ten times that.
"""

import argparse
import importlib.util
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

VECTOR = "tensor<35xf32>"
MATRIX = "tensor<32x32xf32>"
DYNAMIC = "tensor<?xf32>"
START = """%c0 = arith.constant 0 : index
%c1 = arith.constant 1 : index
%c3 = arith.constant 3 : index
%zero = arith.constant 0.0 : f32
"""
Writer = Callable[[int], str]


def function(kind: str, body: str, result: str, name: str = "main") -> str:
    return (
        f"func.func @{name}(%v0: {kind}, %at: index, %flag: i1) -> {kind} {{\n"
        f"{START}{body}\nreturn {result} : {kind} }}\n"
    ).replace("!t", kind)


def steps(step: str, count: int) -> str:
    """A step makes %y from %x, and its own names end in an underscore."""
    return "\n".join(
        step.replace("%x", f"%v{i}").replace("%y", f"%v{i + 1}").replace("_ ", f"_{i} ")
        for i in range(count)
    )


def chain(kind: str, step: str) -> Writer:
    return lambda n: function(kind, steps(step, n), f"%v{n}")


def nested_loops(kind: str) -> Writer:
    return lambda n: function(
        kind,
        f"""%n = arith.constant {n // 100} : index
        %m = arith.constant 100 : index
        %r = scf.for %i = %c0 to %n step %c1 iter_args(%a = %v0) -> !t {{
          %s = scf.for %j = %c0 to %m step %c1 iter_args(%b = %a) -> !t {{
            %t = arith.addf %b, %v0 : !t
            scf.yield %t : !t }}
          scf.yield %s : !t }}""",
        "%r",
    )


def region(start: str, step: str, end: str) -> Writer:
    return lambda n: function(
        VECTOR,
        f"""%r = tensor.generate {{ ^bb0(%i: index): {start}
        {steps(step, n).replace("%v", "%w")}
        {end.replace("%x", f"%w{n}")}
        tensor.yield %e : f32 }} : !t""",
        "%r",
    )


def concatenation(n: int) -> str:
    whole = f"tensor<{35 * n}xf32>"
    parts, types = ", ".join(f"%v{i + 1}" for i in range(n)), ", ".join(["!t"] * n)
    body = f"""{steps("%y = math.sin %x : !t", n)}
        %all = tensor.concat dim(0) {parts} : ({types}) -> {whole}
        %r = tensor.extract_slice %all[%at] [35] [1] : {whole} to !t"""
    return function(VECTOR, body, "%r")


def elements(n: int) -> str:
    kind = f"tensor<{n}xf32>"
    body = "".join(
        f"%i{i} = arith.constant {n - 1 - i} : index\n%e{i} = tensor.extract %v0[%i{i}] : !t\n"
        for i in range(n)
    )
    listed = ", ".join(f"%e{i}" for i in range(n))
    return function(kind, f"{body}%r = tensor.from_elements {listed} : !t", "%r")


def results(n: int) -> str:
    names, types = ", ".join(f"%r{i}" for i in range(n)), ", ".join([VECTOR] * n)
    body = "".join(f"%r{i} = arith.addf %a{i}, %a0 : {VECTOR}\n" for i in range(n))
    arguments = ", ".join(f"%a{i}: {VECTOR}" for i in range(n))
    return f"func.func @main({arguments}) -> ({types}) {{\n{body}return {names} : {types} }}"


def functions(n: int) -> str:
    return "".join(function(VECTOR, "%r = math.exp %v0 : !t", "%r", f"f{i}") for i in range(n))


def calls(n: int) -> str:
    step = "%y = func.call @layer(%x, %at, %flag) : (!t, index, i1) -> !t"
    return function(VECTOR, "%r = math.exp %v0 : !t", "%r", "layer") + chain(VECTOR, step)(n)


def large_constant(n: int) -> str:
    body = f"%c = arith.constant dense<{[1.5] * n}> : !t\n%r = arith.addf %v0, %c : !t"
    return function(f"tensor<{n}xf32>", body, "%r")


RESHAPE = """%a_ = tensor.expand_shape %x [[0, 1]] output_shape [5, 7] : !t into tensor<5x7xf32>
%e_ = tensor.empty() : tensor<7x5xf32>
%t_ = linalg.transpose ins(%a_ : tensor<5x7xf32>) outs(%e_ : tensor<7x5xf32>) permutation = [1, 0]
%y = tensor.collapse_shape %t_ [[0, 1]] : tensor<7x5xf32> into !t"""
PAD = """%p_ = tensor.pad %x low[1] high[1] { ^bb0(%i: index): tensor.yield %zero : f32 }
  : !t to tensor<37xf32>
%y = tensor.extract_slice %p_ [2] [35] [1] : tensor<37xf32> to !t"""
DYNAMIC_SLICE = """%n_ = tensor.dim %x, %c0 : !t
%l_ = arith.subi %n_ , %c1 : index
%m_ = arith.maxsi %l_ , %c0 : index
%s_ = tensor.extract_slice %x[0] [%m_ ] [1] : !t to !t
%y = math.exp %s_ : !t"""
GATHER = """%y = tensor.generate { ^bb0(%i: index):
  %j = arith.addi %i, %at : index
  %e = tensor.extract %x[%j] : !t
  tensor.yield %e : f32 } : !t"""
REDUCE = """%z_ = arith.constant dense<0.0> : tensor<32xf32>
%s_ = linalg.reduce { arith.addf } ins(%x : !t) outs(%z_ : tensor<32xf32>) dimensions = [1]
%b_ = linalg.broadcast ins(%s_ : tensor<32xf32>) outs(%x : !t) dimensions = [1]
%y = arith.subf %x, %b_ : !t"""
CONVOLUTION = """%w_ = arith.constant dense<0.5> : tensor<4x4x1x1xf32>
%y = linalg.conv_2d_nchw_fchw ins(%x, %w_ : !t, tensor<4x4x1x1xf32>) outs(%v0 : !t) -> !t"""
BRANCH = """%y = scf.if %flag -> !t {
  %e = math.exp %x : !t
  scf.yield %e : !t } else { scf.yield %x : !t }"""
SORT = """%y = tm_tensor.sort dimension(0) outs(%x : !t) { ^bb0(%a: f32, %b: f32):
  %first = arith.cmpf olt, %a, %b : f32
  tm_tensor.yield %first : i1 } -> !t"""
HASH = """%p_ = arith.muli %x, %x : index
%s_ = arith.addi %p_ , %i : index
%y = arith.remsi %s_ , %c3 : index"""
INSERT = """%s_ = tensor.extract_slice %x[%at] [2] [1] : !t to tensor<2xf32>
%y = tensor.insert_slice %s_ into %x[3] [2] [1] : tensor<2xf32> into !t"""
WEIGHT = f"%w_ = arith.constant dense<{[0.5] * 35}> : !t\n%y = arith.mulf %x, %w_ : !t"

# The usual size, and the text for a size.
CONSTRUCTS: dict[str, tuple[int, Writer]] = {
    "element-wise": (500, chain(VECTOR, "%y = arith.addf %x, %v0 : !t")),
    "named locations": (500, chain(VECTOR, '%y = math.exp %x : !t loc("layer")')),
    "weights": (500, chain(VECTOR, WEIGHT)),
    "products": (
        500,
        chain(MATRIX, "%y = linalg.matmul ins(%x, %v0 : !t, !t) outs(%x : !t) -> !t"),
    ),
    "convolutions": (200, chain("tensor<1x4x8x8xf32>", CONVOLUTION)),
    "reductions": (200, chain(MATRIX, REDUCE)),
    "softmax": (
        200,
        chain(MATRIX, "%y = linalg.softmax dimension(1) ins(%x : !t) outs(%x : !t) -> !t"),
    ),
    "sorts": (200, chain(VECTOR, SORT)),
    "reshapes": (100, chain(VECTOR, RESHAPE)),
    "pads": (100, chain(VECTOR, PAD)),
    "inserted slices": (100, chain(VECTOR, INSERT)),
    "dynamic slices": (100, chain(DYNAMIC, DYNAMIC_SLICE)),
    "gathers": (100, chain(VECTOR, GATHER)),
    "branches": (100, chain(VECTOR, BRANCH)),
    "calls": (500, calls),
    "loops on a scalar": (10_000, nested_loops("f32")),
    "loops on a tensor": (1000, nested_loops(VECTOR)),
    "a region's length": (
        1000,
        region(
            "%w0 = tensor.extract %v0[%i] : !t", "%y = math.sin %x : f32", "%e = math.exp %x : f32"
        ),
    ),
    "index arithmetic": (
        100,
        region("%w0 = arith.addi %i, %c1 : index", HASH, "%e = tensor.extract %v0[%x] : !t"),
    ),
    "concatenated parts": (100, concatenation),
    "listed elements": (500, elements),
    "inputs and results": (500, results),
    "functions": (200, functions),
    "a constant's elements": (100_000, large_constant),
}


def measure(tool: Path, text: str) -> tuple[float, float]:
    """Seconds of CPU time, and the peak in MiB."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.mlir")
        path.write_text(text)
        _, status, usage = os.wait4(subprocess.Popen([tool, "compile", path]).pid, 0)
    if status != 0:
        raise SystemExit(f"{tool} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def installed_tool() -> Path:
    """Importing PyTorch would make this process large, which its children's peaks start from."""
    package = importlib.util.find_spec("torch_ocl")
    folders = package.submodule_search_locations if package else None
    return next(it for folder in folders or [] for it in Path(folder).glob("torch-ocl-mlir"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("constructs", nargs="*", default=CONSTRUCTS, help="by default, all")
    parser.add_argument("--tool", type=Path, help="another build of torch-ocl-mlir")
    options = parser.parse_args()
    tool = options.tool or installed_tool()
    print("| Construct | Size | Seconds | At 10 times | Ratio | MiB | At 10 times |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for name in options.constructs:
        size, write = CONSTRUCTS[name]
        (time, memory), (long_time, long_memory) = (
            measure(tool, write(it)) for it in (size, 10 * size)
        )
        print(
            f"| {name} | {size:,} | {time:.3f} | {long_time:.2f} | {long_time / time:.1f} "
            f"| {memory:.0f} | {long_memory:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
