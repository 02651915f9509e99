"""Popular libraries, unchanged but for the import. See `make libraries`."""

import os

import pytest
import torch

import torch_ocl  # noqa: F401

os.environ["TORCH_OCL_FALLBACK"] = "error"


@pytest.fixture(autouse=True)
def _uses_the_device(request):
    torch.manual_seed(0)
    launches = torch.ocl.launch_count()
    yield
    assert torch.ocl.launch_count() > launches or request.node.get_closest_marker(
        "launches_nothing"
    )
