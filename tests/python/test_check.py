"""`torch-ocl check`, whose cases are also the tests of each schedule at a real size."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from faults import run

from torch_ocl.cli.check import report
from torch_ocl.cli.check.cases import CASES
from torch_ocl.cli.check.comparison import difference

SOURCES = Path(__file__).parents[2] / "src"


def schedules_of_this_device():
    text = "".join(file.read_text() for file in SOURCES.rglob("*.cpp"))
    names = {
        name for call in re.findall(r"log_schedule\([^;]*;", text) for name in call.split('"')[1::2]
    }
    device = torch.ocl.get_device_properties()
    is_cpu = device.kind == "CPU" and not device.name.startswith("llvmpipe")
    others = ["gpu " if is_cpu else "cpu "] + ["subgroup "] * (device.subgroup_width == 0)
    others += ["matrix unit "] * (not device.has_tensor_cores)
    others += ["ldmatrix "] * (not device.has_tensor_cores or device.platform != "NVIDIA CUDA")
    return {name for name in names if not name.startswith(tuple(others))}


def test_the_check_passes_and_reaches_every_schedule(monkeypatch):
    monkeypatch.setenv("TORCH_OCL_LOG", "launches")
    command = [sys.executable, "-m", "torch_ocl", "check"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert f"{len(CASES)} of {len(CASES)} checks passed" in done.stdout
    assert re.search(r"float32 product.* GFLOP/s, [\d.]+ of that peak", done.stdout)
    assert set(re.findall(r"\] schedule (.*)", done.stderr)) == schedules_of_this_device()


def test_a_driver_that_computes_wrongly_is_found(tmp_path):
    code = """
        from torch_ocl.cli.check.cases import judge
        print(judge("pointwise", "ocl"))
    """
    faulty = {"LAYER_COMPILER": "errs", "TORCH_OCL_PROBE": 0, "TORCH_OCL_CACHE_DIR": tmp_path}
    assert run(code, **faulty).out.startswith("wrong: result 0")


@pytest.mark.parametrize("change", [1e-3, torch.nan, torch.inf])
def test_one_wrong_element_among_many_is_found(change):
    x = torch.randn(100_000)
    changed = x.clone()
    changed[7] += change

    def results(device, least):
        return [x.to(least) if device == "cpu" else changed]

    assert "1 elements differ, the first at [7]" in difference(results, "ocl")


def test_the_report_names_no_folder(monkeypatch):
    monkeypatch.setenv("TORCH_OCL_TUNING_DIR", "ada")
    fault = "failed: the log is in /home/ada lovelace/.cache/torch-ocl/failed-add.cl"
    text = report.format_report(report.describe_setup("ocl"), {"add": fault}, {"sum": "1 GB/s"})
    assert "ada" not in text
    assert ".../failed-add.cl" in text
    assert "1 GB/s" in text
