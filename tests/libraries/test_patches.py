import importlib
import os
import subprocess
import sys

import pytest

from torch_ocl.libraries.registry import PATCHES

pytestmark = pytest.mark.launches_nothing


def run(code, **environment):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_every_patch_recognises_its_library():
    for patch in PATCHES:
        if patch.package not in ("comfy", "ultralytics"):
            importlib.import_module(patch.module)
            assert patch.is_active, patch


def test_an_unknown_release_is_left_alone_and_reported(tmp_path):
    (tmp_path / "safetensors").mkdir()
    (tmp_path / "safetensors/__init__.py").write_text("def safe_open(file, place): return place")
    code = """if True:
        import torch_ocl, safetensors
        from torch_ocl.cli.patches import describe_patches
        print(safetensors.safe_open("f", "ocl"), *describe_patches(["safetensors"]))
    """
    printed = run(code, PYTHONPATH=str(tmp_path))
    assert printed.startswith("ocl")
    assert "not recognised: loading to the device" in printed


def test_without_a_device_programs_stay_on_the_cpu(tmp_path):
    code = f"""if True:
        import torch_ocl, lightning, transformers
        print(transformers.TrainingArguments({str(tmp_path)!r}).device)
        print(lightning.Fabric().device)
    """
    assert run(code, TORCH_OCL_VISIBLE_DEVICES="").split() == ["cpu", "cpu"]
