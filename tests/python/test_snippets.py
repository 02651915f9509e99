"""The manual's snippets run as they are written, and do what it says.

A test unpacks all the snippets of its page, so a new one fails until it is run here too. The slow
shell commands are left to `make manual`.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import triton.language as tl
from doc_pages import PAGES, ROOT, run, snippets
from shell_outcomes import OUTCOMES, SCRIPT, shell_snippets
from torch.testing import assert_close

import torch_ocl
import triton


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "triton"))
    (tmp_path / "examples").symlink_to(ROOT / "examples")


def shell(commands):
    return subprocess.run(["bash", "-ec", commands], capture_output=True, text=True, check=False)


def test_no_page_with_python_is_left_out():
    tested = {"README", "compile", "debugging", "export", "kernels", "quantization", "triton"}
    elsewhere = {"CONTRIBUTING", "mlir"}  # test_docs.py, and tests/libraries/test_snippets.py
    assert {page.stem for page in PAGES if snippets(page, "python")} == tested | elsewhere


def test_readme():
    (training,) = snippets("README.md", "python")
    assert run(training, {})["model"].bias.grad.tolist() == [4, 4]


def test_compile():
    (compiling,) = snippets("docs/compile.md", "python")
    model, x = torch.nn.Linear(4, 2), torch.randn(3, 4)
    expected = model(x)
    names = run(compiling, {"model": model, "decode_one_token": lambda it: it.argmax(-1)})
    assert torch.equal(names["step"](names["model"](x.ocl())).cpu(), expected.argmax(-1))


def test_debugging():
    overflow, breaking = snippets("docs/debugging.md", "python")
    (message,) = snippets("docs/debugging.md", "")
    names = {}
    with pytest.raises(torch.ocl.DispatchError) as error:
        run(overflow, names)
    assert str(error.value).splitlines()[1:] == message.splitlines()[1:]
    assert run(breaking, names)["trace"].stopped_at.number == 0
    assert Path("case/main.c").exists()


class Counter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("total", torch.zeros(1))

    def prefill(self, tokens):
        return self.total.add_(tokens.sum()).clone()

    def decode(self, token):
        return self.total + token


def test_export():
    whole, methods = snippets("docs/export.md", "python")
    names, x = run(whole, {}), torch.randn(7, 64)
    assert_close(names["module"](x.ocl()).cpu(), names["model"](x))
    run(methods, {"chat": Counter(), "prompt": torch.ones(1, 3), "token": torch.ones(1)})
    module = torch_ocl.CompiledModule("chat.oclm")
    module["prefill"](torch.ones(1, 5, device="ocl"))
    assert module["decode"](torch.ones(1, device="ocl")).item() == 6


def test_kernels():
    axpy, operator = snippets("docs/kernels.md", "python")
    x = torch.arange(64.0, device="ocl")
    names = run(axpy, {"x": x, "y": torch.ones_like(x)})
    assert torch.equal(names["y"], 2 * x + 1)
    assert torch.equal(run(operator, names)["tripled"](x), 3 * x)


def test_quantizing_and_loading():
    _gguf, quantizing, loading, *_ = snippets("docs/quantization.md", "python")

    def make_model():
        return torch.nn.Sequential(torch.nn.Linear(256, 8))

    model, x = make_model(), torch.randn(2, 256)
    expected = model(x)
    run(quantizing, {"model": model})
    assert (model(x.ocl()).cpu() - expected).norm() < 0.15 * expected.norm()
    torch.save(model.state_dict(), "model.pt")
    assert torch.equal(run(loading, {"make_model": make_model})["model"](x.ocl()), model(x.ocl()))


def test_int4():
    _, _, _, product, unpacking, repacking = snippets("docs/quantization.md", "python")
    n, k = 8, 128
    levels, x = torch.randint(16, (n, k)), torch.randn(2, k)
    scales = torch.tensor([1.0, 0.0], device="ocl").repeat(1, n, 1)
    names = run(product, {"levels": levels, "x": x.ocl(), "scales_and_zeros": scales})
    assert_close(names["y"].cpu(), x @ (levels - 8.0).T, rtol=0, atol=1e-3)
    pairs = names["pairs"]
    assert torch.equal(run(unpacking, names | {"n": n, "k": k})["pairs"].cpu(), pairs)

    foreign = torch.randint(2**31, (1, 1, 32, 4), dtype=torch.int32)
    torch.save({"layer.packed": foreign}, "model.pt")
    model = torch.nn.ModuleDict({"layer": torch.nn.Module()})
    model.layer.register_buffer("packed", names["packed"].cpu())
    run(repacking, {"model": model})
    assert torch.equal(model.layer.packed, torch_ocl.repack_int4(foreign, packed_by="cuda"))


@triton.jit
def double(x, count, BLOCK: tl.constexpr):  # noqa: N803 - the page names it
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + at, 2 * tl.load(x + at, at < count), at < count)


@triton.jit
def add(x, y, out, count):
    at = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + at, tl.load(x + at, at < count) + tl.load(y + at, at < count), at < count)


def test_triton():
    jitted, stored = snippets("docs/triton.md", "python")
    x = run(jitted, {"my_kernel": double})["x"]
    torch.manual_seed(0)
    y = torch.randn(4096, device="ocl")
    assert torch.equal(x, 2 * y)
    Path("add.ttir").write_text(add[(4,)](x, y, x.clone(), 4096).asm["ttir"])
    triton.runtime.driver.set_active(None)
    names = run(stored, {"Path": Path, "x": x, "y": y, "out": torch.zeros_like(x)})
    assert torch.equal(names["out"], x + y)


def test_each_shell_snippet_has_an_outcome():
    assert sorted(key for _, key in shell_snippets()) == sorted(OUTCOMES)


def test_mlir_commands():
    layer, overflow = snippets("docs/mlir.md", "sh")
    assert shell(layer).stdout.strip() == layer.rpartition("# ")[2].strip()
    assert [shell(overflow).stderr] == snippets("docs/mlir.md", "")


def test_scripts_run_unedited():
    as_cuda, autoload, _examples = snippets("docs/migrating.md", "sh")
    Path("train.py").write_text(SCRIPT)
    assert [shell(it).stdout for it in (as_cuda, autoload)] == ["3.0\n"] * 2


def test_make_has_each_target():
    commands = [it for page in PAGES for it in snippets(page, "sh")]
    commands += [it for page in PAGES for it in re.findall(r"`([^`\n]+)`", page.read_text())]
    targets = set(re.findall(r"(?m)^(?:\w+=\S+ )*make ([a-z-]+)", "\n".join(commands)))
    assert {"demo", "test", "bench"} <= targets
    assert shell(f"make --dry-run -C {ROOT} {' '.join(targets)}").returncode == 0
