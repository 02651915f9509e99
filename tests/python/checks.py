"""Compares the ocl device with the CPU."""

import contextlib
import os
import subprocess
import sys
import textwrap
from unittest import mock

import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import torch_ocl  # noqa: F401

HAS_FP64 = torch.ocl.get_device_properties().has_fp64
needs_fp64 = pytest.mark.skipif(not HAS_FP64, reason="the device has no float64")

FLOATS = [torch.float32, torch.float16, torch.bfloat16] + [torch.float64] * HAS_FP64
INTEGERS = [torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8]
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 3.0, 20.0, -20.0, torch.inf, -torch.inf, torch.nan]


def sample(*shape, dtype=torch.float32):
    if dtype.is_floating_point:
        return torch.randn(shape).to(dtype)
    if dtype == torch.bool:
        return torch.rand(shape) < 0.5
    return torch.randint(-9 if dtype.is_signed else 0, 10, shape).to(dtype)


def same_layout(tensor, device):
    """A copy with the same strides and offset, gaps and broadcasts included."""
    whole = torch.empty(0, dtype=tensor.dtype).set_(tensor.untyped_storage())
    copy = whole.to(device, copy=True)
    return copy.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def settled_memory():
    """The allocated bytes, once autograd's thread has let go of the passes that it finished.

    It wakes the caller before it drops a pass's tensors, but drops them before it starts the next.
    """
    nothing = torch.empty(0, device="ocl", requires_grad=True)
    nothing.backward(nothing.detach())
    return torch.ocl.memory_allocated()


def is_inexact(tensor):
    return tensor.is_floating_point() or tensor.is_complex()


def run_on(device, function, arguments, with_gradients):
    arguments = tree_map_only(torch.Tensor, lambda t: same_layout(t, device), arguments)
    inputs = [t for t in tree_leaves(arguments) if isinstance(t, torch.Tensor)]
    leaves = [t.requires_grad_() for t in inputs if with_gradients and is_inexact(t)]
    results = tree_leaves(function(*arguments))
    if with_gradients:
        outputs = [r for r in results if r.requires_grad]
        seeded = torch.Generator().manual_seed(1)
        weights = [torch.randn(r.shape, generator=seeded).to(device, r.dtype) for r in outputs]
        results += torch.autograd.grad(outputs, leaves, weights)
    assert all(r.device.type == device for r in results if isinstance(r, torch.Tensor))
    return tree_map_only(torch.Tensor, lambda t: t.detach().cpu(), results + inputs)


def check(function, *arguments, grad=False, **tolerances):
    """Results, gradients and the inputs afterwards all equal the CPU's."""
    expected = run_on("cpu", function, arguments, grad)
    actual = run_on("ocl", function, arguments, grad)
    torch.testing.assert_close(actual, expected, equal_nan=True, **tolerances)


def check_against_float64(function, *arguments, grad=False):
    """For long sums, where the CPU's own rounding is as large as ours: the error of each result,
    relative to its largest element, is at most a few steps of its type."""
    exact = tree_map_only(
        torch.Tensor, lambda t: t.double() if t.is_floating_point() else t, arguments
    )
    expected = run_on("cpu", function, exact, grad)
    for actual, reference in zip(run_on("ocl", function, arguments, grad), expected, strict=True):
        assert actual.shape == reference.shape
        if not actual.is_floating_point() or actual.numel() == 0:
            assert torch.equal(actual, reference.to(actual.dtype))
            continue
        steps = 2 if actual.element_size() == 2 else 32
        limit = steps * torch.finfo(actual.dtype).eps * reference.abs().max()
        assert (actual.double() - reference).abs().max() <= limit


@contextlib.contextmanager
def counted_fallbacks(mode="quiet"):
    """Allows fallbacks; afterwards the dict holds those made inside the block."""
    before, made = torch.ocl.fallback_counts(), {}
    with mock.patch.dict(os.environ, TORCH_OCL_FALLBACK=mode):
        yield made
    for name, count in torch.ocl.fallback_counts().items():
        if count > before.get(name, 0):
            made[name] = count - before.get(name, 0)


@contextlib.contextmanager
def deterministic():
    torch.use_deterministic_algorithms(True)
    try:
        yield
    finally:
        torch.use_deterministic_algorithms(False)


def run_python(code, **environment):
    """Runs code in a new process, with torch and torch_ocl imported; returns what it printed."""
    program = "import torch, torch_ocl\n" + textwrap.dedent(code)
    done = subprocess.run(
        [sys.executable, "-c", program],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def infinite_last(dtype):
    """Each column ends with an infinity. The gaps keep its two dimensions from merging."""
    x = sample(5, 6, 64).to(dtype)
    x[4, 4] = torch.inf
    return x.to("ocl")[:, :5]
