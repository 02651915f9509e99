"""Writes small MLIR functions, and runs them."""

import subprocess
import sys
from pathlib import Path

import torch

import torch_ocl

EXAMPLES = Path(__file__).parents[2] / "examples" / "mlir"
NAMES = {
    torch.bool: "i1",
    torch.int8: "i8",
    torch.int16: "i16",
    torch.int32: "i32",
    torch.int64: "i64",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
}


def type_of(tensor):
    return f"tensor<{''.join(f'{size}x' for size in tensor.shape)}{NAMES[tensor.dtype]}>"


def dense(tensor):
    return f'dense<"0x{tensor.contiguous().numpy().tobytes().hex()}"> : {type_of(tensor)}'


def function(body, inputs, results):
    """The body takes %a, %b, ... of types !a, !b, ..., and gives %r, %s, ... of !r, !s, ..."""

    def named(letters, tensors):
        types = [it if isinstance(it, str) else type_of(it) for it in tensors]
        return dict(zip(letters, types, strict=False))

    taken, given = named("abcd", inputs), named("rstu", results)
    types = ", ".join(f"!{name}" for name in given)
    return "\n".join(
        [
            *(f"!{name} = {it}" for name, it in (taken | given).items()),
            f"func.func @main({', '.join(f'%{name}: !{name}' for name in taken)}) -> ({types}) {{",
            body,
            f"return {', '.join(f'%{name}' for name in given)} : {types}\n}}",
        ]
    )


def load(folder, text):
    path = folder / "test.mlir"
    path.write_text(text)
    return torch_ocl.CompiledModule(path)


def call(module, *inputs):
    results = module(*(it.to("ocl") for it in inputs))
    return [it.cpu() for it in (results if isinstance(results, tuple) else [results])]


def check(folder, body, inputs, expected, prefix="", **tolerances):
    """Returns the number of launches in a call."""
    module = load(folder, prefix + function(body, inputs, expected))
    torch.testing.assert_close(call(module, *inputs), expected, equal_nan=True, **tolerances)
    on_device = [it.to("ocl") for it in inputs]
    before = torch.ocl.launch_count()
    module(*on_device)
    return torch.ocl.launch_count() - before


def command(*words):
    program = Path(sys.executable).with_name("torch-ocl")
    return subprocess.run([program, *map(str, words)], capture_output=True, text=True)
