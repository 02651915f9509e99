import pytest

import torch_ocl.triton
import triton


@pytest.fixture(autouse=True)
def _on_ocl(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "triton"))
    torch_ocl.triton.activate()
    yield
    triton.runtime.driver.set_active(None)
