"""Runs code in a new process whose driver misbehaves, through the layer in tests/layer.

LAYER_BAD_SOURCE    the compiler aborts on a source, with its build options, that holds this text
LAYER_GOOD_SOURCE   unless it also holds this one
LAYER_COMPILER      `hangs`, `dawdles` or `fails` instead; `errs`: its first sine is a cosine;
                    `waits`: until this variable changes
LAYER_DEVICE        `lost`: every command has failed; `stuck`: none ever ends
LAYER_LAZY_BYTES    larger buffers are created, but fail at their first use
LAYER_REFUSED_KERNELS  a pattern of the kernels' names that fail to build, also from a cache
LAYER_DISGUISE      the device passes for one of the GPUs in tests/layer/disguise.cpp
LAYER_SKIPS_KERNELS launches do nothing
LAYER_READS_ZEROS   downloads give zeros
LAYER_LOGS_CALLS    `calls()` works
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


def calls(*functions):
    """Those made since the last time, each as its function, its result and its arguments."""
    take = layer().take_calls
    take.restype = ctypes.c_char_p
    lines = (line.split("\t") for line in take().decode().splitlines())
    return [
        [int(it) if it.isdigit() else it for it in line] for line in lines if line[0] in functions
    ]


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
    exec(program, {"os": os, "pytest": pytest, "torch": torch, "layer": layer, "calls": calls})


def attempt(code, **environment):
    """The code finds `os`, `pytest`, `torch`, `layer` and `calls` imported."""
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
