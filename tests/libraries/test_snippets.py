"""The manual's snippets that need other libraries."""

from importlib.util import find_spec

import pytest
import torch
import transformers
from doc_pages import run, snippets
from test_gguf import write_language_model

import torch_ocl


def test_gguf(tmp_path):
    write_language_model(file := tmp_path / "model.gguf", "llama")
    names = {"folder": tmp_path, "AutoModelForCausalLM": transformers.AutoModelForCausalLM}
    model = run(snippets("docs/quantization.md", "python")[0], names)["model"]
    assert sum(weight.nbytes for weight in model.parameters()) < file.stat().st_size
    assert model(torch.tensor([[1, 2]], device="ocl")).logits.isfinite().all()


@pytest.mark.skipif(not find_spec("torch_mlir"), reason="`make mlir` installs it")
def test_torch_mlir(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (exporting,) = snippets("docs/mlir.md", "python")
    model, x = torch.nn.Linear(4, 2), torch.randn(3, 4)
    run(exporting, {"model": model, "example": x})
    torch.testing.assert_close(torch_ocl.CompiledModule("model.mlir")(x.ocl()).cpu(), model(x))
