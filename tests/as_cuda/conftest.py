"""These are written for CUDA, and never import torch_ocl. Run them with TORCH_OCL_AS_CUDA=1."""

import os

import pytest
import torch

os.environ["TORCH_OCL_FALLBACK"] = "error"


@pytest.fixture(autouse=True)
def _seeded_and_clean():
    assert os.environ.get("TORCH_OCL_AS_CUDA") == "1"
    torch.manual_seed(0)
    yield
    torch.cuda.synchronize()
