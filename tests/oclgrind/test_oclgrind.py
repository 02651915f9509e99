"""Oclgrind simulates a device, and logs each access out of bounds and each race."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from faults import BUILD, run

from .families import FAMILIES

# Schedules that small tensors do not reach are called by name in the C++ tests.
SCHEDULES = [
    "WgmmaSchedules.EveryTile*",
    "GpuSchedules.EveryTile*",
    "EachMatrixUnit.EveryTile*",
    "PackedSchedules.*",
    "MatrixSchedules.Repacked*",
    "GpuSchedules.Stencils*",
    "GpuSchedules.WinogradIsRight*",
    "GpuSchedules.Int4*",
    "GpuSchedules.SplitsMay*",
    "GpuSchedules.RowsInOrder*",
    "GpuSchedules.OneFusedKernel*",
    "GpuSchedules.Triton*",
    "EachMatrixUnit.Triton*",
    "MatrixSchedules.FusedProducts*",
    "WgmmaSchedules.FusedProducts*",
    "MatrixSchedules.Int4*",
    "EachMatrixUnit.AttentionIsRightOnRaggedSizes*",
    "UnderAWatchdog.*",
]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "oclgrind.log"


@pytest.fixture
def simulated(log):
    return {
        "OCL_ICD_VENDORS": "/usr/lib/oclgrind/liboclgrind-rt-icd.so",
        "OCL_ICD_FILENAMES": "",
        "OCLGRIND_DATA_RACES": "1",
        "OCLGRIND_LOCAL_MEM_SIZE": "65536",
        "OCLGRIND_MAX_ERRORS": "1000000",
        "OCLGRIND_LOG": str(log),
        # A buffer for each tensor, or a write beyond one would only reach its neighbour.
        "OPENCL_NO_MEM_CACHE": "1",
        "TORCH_OCL_FALLBACK": "error",
        "DLPRIM_CACHE_DISABLE": "1",  # a report quotes the source only if it was built from it
    }


def run_core_tests(pattern, environment):
    command = [BUILD / "core_tests", f"--gtest_filter={pattern}", "--gtest_also_run_disabled_tests"]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "[       OK ]" in done.stdout


def is_first_guess(report):
    """A compare-and-swap loop starts from a plain read, and repeats if it was stale."""
    swapped = re.search(r"atom(?:ic)?_cmpxchg\((\w+) \+ (\w+),", report)
    return (
        report.startswith("Read-write") and swapped and f"= {swapped[1]}[{swapped[2]}];" in report
    )


def assert_clean(log):
    reports = re.split(r"\n(?=\S)", log.read_text())
    faults = [report for report in reports if report.strip() and not is_first_guess(report)]
    assert not faults[:3], "Oclgrind found a fault"


@pytest.mark.parametrize("disguise", ["small", ""], ids=["gpu", "cpu"])
@pytest.mark.parametrize("family", [family.__name__ for family in FAMILIES])
def test_family(family, disguise, simulated, log):
    code = f"""
        import runpy
        assert (torch.ocl.get_device_properties().kind == "CPU") == {not disguise}
        torch.manual_seed(0)
        runpy.run_path({str(Path(__file__).with_name("families.py"))!r})["{family}"]()
    """
    if family == "linear_algebra":
        # Oclgrind 21.10 lacks the intrinsic that LLVM leaves where it inlines `restrict`, and it
        # widens the true of an optimised vector comparison to 255.
        options = "-Drestrict=" if disguise else "-cl-opt-disable -Dalways_inline="
        simulated["OCLGRIND_BUILD_OPTIONS"] = options
    run(code, **simulated, LAYER_DISGUISE=disguise)
    assert_clean(log)


@pytest.mark.parametrize("pattern", SCHEDULES)
def test_schedule(pattern, simulated, log):
    if pattern.startswith(("Wgmma", "EachMatrixUnit")):  # an imitation needs memory of its own
        simulated["OCLGRIND_LOCAL_MEM_SIZE"] = str(256 << 10)
    run_core_tests(pattern, simulated)
    assert_clean(log)


@pytest.mark.parametrize(("fault", "words"), [("Overrun", "Invalid write"), ("Race", "data race")])
def test_a_planted_fault_is_found(fault, words, simulated, log):
    run_core_tests(f"Planted.DISABLED_{fault}", simulated)
    with pytest.raises(AssertionError, match="found a fault"):
        assert_clean(log)
    assert words in log.read_text()
