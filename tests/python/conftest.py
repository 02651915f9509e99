import gc
import os

import pytest
import torch
from checks import settled_memory
from hypothesis import settings

import torch_ocl  # noqa: F401

# A test that wants a fallback says so, with checks.counted_fallbacks.
os.environ["TORCH_OCL_FALLBACK"] = "error"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# By default the collector walks the libraries' millions of objects over and over.
gc.set_threshold(50_000)


def pytest_collection_finish():
    gc.freeze()


def pytest_sessionfinish():
    gc.unfreeze()  # or Triton's bindings report leaks at exit


def pytest_report_header():
    device = torch.ocl.get_device_properties()
    return f"ocl device: {device.name} ({device.platform} {device.driver_version})"


@pytest.fixture(autouse=True)
def _seeded_and_clean():
    torch.manual_seed(0)
    yield
    torch.ocl.synchronize()


@pytest.fixture
def steady_memory():
    """For tests that count memory: tensors in cycles are otherwise freed at any moment."""
    settled_memory()
    gc.collect()
    gc.disable()
    yield
    gc.enable()
