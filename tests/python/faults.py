"""Runs code in a new process whose driver misbehaves, through the layer in tests/layer.

LAYER_BAD_SOURCE    the compiler aborts on a source, with its build options, that holds this text
LAYER_GOOD_SOURCE   unless it also holds this one
LAYER_COMPILER      `hangs`, `dawdles` or `fails` instead; `errs`: its first sine is a cosine
LAYER_DEVICE        `lost`: every command has failed; `stuck`: none ever ends
LAYER_LAZY_BYTES    larger buffers are created, but fail at their first use
LAYER_DISGUISE      the device passes for a GPU: `a770`, `fury` or `small`
"""

import ctypes
import multiprocessing
import os
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch

BUILD = Path(os.environ.get("BUILD_DIR", Path(__file__).parents[2] / "build"))
LAYER = str((BUILD / "libfault_layer.so").resolve())

# Each process is forked from one that has imported torch, but loaded no driver.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["pytest", "torch", "torch_ocl"])


def layer():
    """Has `fail_call(function, which, code)`, `calls_until_failure()` and `live_references()`."""
    return ctypes.CDLL(LAYER)


@dataclass
class Outcome:
    code: int
    out: str
    err: str


def _child(program, environment, folder):
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, name in enumerate(("out", "err"), 1):
        os.dup2(os.open(Path(folder, name), os.O_WRONLY), descriptor)
    exec(program, {"os": os, "pytest": pytest, "torch": torch, "layer": layer})


def attempt(code, **environment):
    """The code finds `os`, `pytest`, `torch` and `layer` imported."""
    environment = {**os.environ, "OPENCL_LAYERS": LAYER} | environment
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("out", "err")]
        for file in files:
            file.touch()
        arguments = (textwrap.dedent(code), {k: str(v) for k, v in environment.items()}, folder)
        process = PROCESSES.Process(target=_child, args=arguments)
        process.start()
        process.join(300)
        process.kill()
        process.join()
        return Outcome(process.exitcode, *(file.read_text().strip() for file in files))


def run(code, **environment):
    outcome = attempt(code, **environment)
    assert outcome.code == 0, outcome.err
    return outcome
