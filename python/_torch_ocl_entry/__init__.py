"""The entry points. They are a package of their own, because importing torch_ocl adds the device
to torch, and fails under the wrong torch."""

import importlib
import os
import sys
import warnings

NATIVE_COMMANDS = {
    "compile": "Compile MLIR or a .pt2 file to a module that runs on any device.",
    "run": "Run a module, MLIR or a Triton kernel.",
}


def autoload() -> None:
    """`import torch` calls this."""
    for name in ("TORCH_OCL_AUTOLOAD", "TORCH_OCL_AS_CUDA"):
        value = os.environ.get(name, "")
        if value == "1":
            importlib.import_module("torch_ocl")
        elif value not in ("", "0"):  # an error would stop programs that need no OpenCL
            warnings.warn(f"{name}: {value!r} is not valid. Valid values: 0, 1.", stacklevel=1)


def compiles_program() -> bool:
    """Whether the command line compiles what torch.export saved, which only torch can read."""
    return sys.argv[1:2] == ["compile"] and any(it.endswith(".pt2") for it in sys.argv[2:])


def run_command() -> None:
    # The native commands need no torch.
    if len(sys.argv) > 1 and sys.argv[1] in NATIVE_COMMANDS and not compiles_program():
        from importlib.metadata import distribution

        program = str(distribution("torch-ocl").locate_file("torch_ocl/torch-ocl-mlir"))
        os.execv(program, [program, *sys.argv[1:]])
    try:
        cli = importlib.import_module("torch_ocl.cli")
    except ImportError as error:
        sys.exit(str(error))
    cli.main(NATIVE_COMMANDS, compiles_program())
