"""The ways into the package: autoloading, pytorch_dlprim's module, and the command."""

import dataclasses
import json
import os
import re
import subprocess
import sys

import pytest
import torch
from _torch_ocl_entry import run_command

from torch_ocl.cli.troubles import Machine, find_troubles


def run(*command, **environment):
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def in_process(monkeypatch, capsys, *arguments):
    monkeypatch.setattr(sys, "argv", ["torch-ocl", *arguments])
    run_command()
    return capsys.readouterr().out


def test_import_torch_is_enough_on_request():
    code = "import torch; print(torch.ones(1).to('ocl').device)"
    assert run(sys.executable, "-c", code, TORCH_OCL_AUTOLOAD="1").stdout == "ocl:0\n"
    assert "device type" in run(sys.executable, "-c", code, TORCH_OCL_AUTOLOAD="0").stderr


def test_cuda_is_left_alone_until_as_cuda():
    code = """if True:
        import os, torch, torch_ocl
        x = torch.ones(1).to("ocl")
        print(x.is_cuda, x.device, torch.device("cuda") == torch.device("ocl"))
        torch_ocl.as_cuda()
        torch_ocl.as_cuda()
        print(x.is_cuda, x.device, x.cuda() is x, os.environ["TORCH_OCL_AS_CUDA"])
    """
    done = run(sys.executable, "-c", code)
    assert done.stdout == "False ocl:0 False\nTrue cuda:0 True 1\n", done.stderr


@pytest.mark.parametrize(("visible", "count"), [("0,99", 1), ("", 0)])
def test_a_program_for_cuda_chooses_its_devices(visible, count):
    code = f"""if True:
        import os, torch
        os.environ["CUDA_VISIBLE_DEVICES"] = "{visible}"
        torch.cuda.manual_seed(0)
        assert torch.cuda.is_available() == bool(torch.cuda.device_count())
        if torch.cuda.is_available():  # as ComfyUI starts
            assert torch.cuda.memory_stats()["reserved_bytes.all.current"] == 0
        print(torch.cuda.device_count())
    """
    done = run(sys.executable, "-c", code, TORCH_OCL_AS_CUDA="1")
    assert done.stdout == f"{count}\n", done.stderr


def test_an_operator_with_only_a_cuda_kernel_says_so():
    with torch.library._scoped_library("cuda_only", "DEF") as library:
        library.define("copy(Tensor x) -> Tensor")
        library.impl("copy", torch.clone, "CUDA")
        with pytest.raises(NotImplementedError, match="for CUDA only"):
            torch.ops.cuda_only.copy(torch.ones(1).ocl())


def test_a_script_for_pytorch_dlprim(tmp_path):
    code = """if True:
        import os, torch, pytorch_ocl
        pytorch_ocl.manual_seed_all(3)
        x = torch.ones(64).to("privateuseone:0").neg()
        pytorch_ocl.synchronize("ocl:0")
        print(x.device, torch.ocl.initial_seed(), os.environ["TORCH_OCL_DEVICE_ORDER"])
        try:
            x.view(8, 8) @ x.view(4, 16)
        except RuntimeError:
            pytorch_ocl.synchronize()
        del x
        print(torch.ocl.memory_reserved())
        os.environ["DLPRIM_CACHE_DISABLE"] = "1"
        torch.ones(64).ocl().abs()
        pytorch_ocl.empty_cache()
    """
    settings = {"OPENCL_DEBUG_MODE": "2", "OPENCL_NO_MEM_CACHE": "1", "TORCH_OCL_CACHE_DIR": ""}
    done = run(sys.executable, "-c", code, DLPRIM_CACHE_DIR=str(tmp_path), **settings)
    assert done.stdout.split() == ["ocl:0", "3", "platform", "0"], done.stderr
    assert "[torch-ocl] aten::neg\n" in done.stderr
    assert re.search("error in aten::mm: .*cannot be multiplied", done.stderr)
    assert len(list(tmp_path.rglob("*.bin"))) == 1


def test_devices(monkeypatch, capsys):
    name = torch.ocl.get_device_name()
    first = json.loads(in_process(monkeypatch, capsys, "devices", "--json"))[0]
    assert (first["index"], first["default"], first["name"]) == (0, True, name)
    assert f"ocl:0 (default)  {name}" in in_process(monkeypatch, capsys, "devices")


def test_clearing_the_cache_spares_other_files(monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("TORCH_OCL_CACHE_DIR", str(tmp_path))
    (tmp_path / "kernels").mkdir()
    (tmp_path / "kernels/0123.bin").write_bytes(bytes(1 << 20))
    (tmp_path / "notes.txt").touch()
    assert "There are 1 files, 1.0 MiB" in in_process(monkeypatch, capsys, "cache")
    assert "Removed 1 files" in in_process(monkeypatch, capsys, "cache", "clear")
    assert [path.name for path in tmp_path.rglob("*.*")] == ["notes.txt"]


def test_the_doctor_tests_each_device(monkeypatch, capsys):
    assert "Self-test of ocl:0: passed" in in_process(monkeypatch, capsys, "doctor")


def test_the_doctor_fails_without_a_driver(monkeypatch, capsys, tmp_path):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    monkeypatch.setenv("OCL_ICD_FILENAMES", "")
    monkeypatch.setenv("TORCH_OCL_VISIBLE_DEVICES", "")
    with pytest.raises(SystemExit, match="1"):
        in_process(monkeypatch, capsys, "doctor")
    assert "No OpenCL driver is installed" in capsys.readouterr().out


def test_the_doctor_says_why_a_driver_does_not_load(monkeypatch, capsys, tmp_path):
    library = tmp_path / "libRusticlOpenCL.so"
    library.write_text("damaged" * 20)
    (tmp_path / "broken.icd").write_text(f"{library}\n")
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    monkeypatch.delenv("OCL_ICD_FILENAMES", raising=False)
    with pytest.raises(SystemExit, match="1"):
        in_process(monkeypatch, capsys, "doctor")
    printed = capsys.readouterr().out
    assert f"{library} does not load: {library}: invalid ELF header" in printed
    assert "/dev/dri" not in printed
    assert "export RUSTICL_ENABLE" not in printed


@pytest.mark.parametrize(
    ("difference", "advice"),
    [
        ({"devices": []}, "group `render`"),
        ({"has_nvidia_library": True}, "nvidia.icd"),
        ({"drivers": ["libRusticlOpenCL.so.1"]}, "RUSTICL_ENABLE=radeonsi"),
        ({"load_errors": {"libigdrcl.so": "version `GLIBCXX_3.4.32' not found"}}, "LD_PRELOAD"),
        ({"is_wsl": True}, "WSL2"),
    ],
)
def test_each_trouble_has_its_fix(difference, advice):
    healthy = Machine([{"kind": "CPU"}], ["libpocl.so.2"], False, False, {})
    assert not list(find_troubles(healthy))
    (trouble,) = find_troubles(dataclasses.replace(healthy, **difference))
    assert advice in trouble


def test_the_command_explains_a_wrong_torch():
    code = "import torch, _torch_ocl_entry as e; torch.__version__ = '2.99'; e.run_command()"
    assert run(sys.executable, "-c", code).stderr.startswith("torch-ocl was built for torch")
