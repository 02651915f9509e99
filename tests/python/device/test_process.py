"""Behaviour that shows only in a process of its own."""

import subprocess
import sys

import pytest
import torch
from checks import run_python

SQUARE = """
    assert torch.full((64,), 3.0, device="ocl").square().tolist() == [9] * 64
    print(torch.ocl.compile_count())
"""


def test_the_disk_cache_is_used_and_damage_is_noticed(tmp_path):
    assert run_python(SQUARE, TORCH_OCL_CACHE_DIR=str(tmp_path)) == "2"
    assert run_python(SQUARE, TORCH_OCL_CACHE_DIR=str(tmp_path)) == "0"
    entry = next(tmp_path.rglob("*.bin"))
    entry.write_bytes(entry.read_bytes()[:-20])
    assert run_python(SQUARE, TORCH_OCL_CACHE_DIR=str(tmp_path)) == "1"


def test_drivers_load_at_first_use_and_a_forked_child_is_refused():
    code = """
        import os, pathlib, re

        def libraries():
            words = pathlib.Path("/proc/self/maps").read_text().split()
            return {word for word in words if re.search("(?i)pocl|opencl|intelocl", word)}

        torch.manual_seed(0)
        before = libraries()
        assert all("libOpenCL" in name for name in before), before
        torch.ones(1).to("ocl")
        assert libraries() > before
        event = torch.ocl.current_stream().record_event()
        if os.fork() == 0:
            for use in (torch.ones(1).ocl, event.synchronize):
                try:
                    use()
                except RuntimeError as error:
                    print("spawn" in str(error), flush=True)
            os._exit(0)
        os.wait()
    """
    assert run_python(code) == "True\nTrue"


def test_triton_loads_beside_a_driver_whose_llvm_is_global():
    code = """
        import ctypes, pathlib
        x = torch.ones(2).ocl().neg()
        for word in set(pathlib.Path("/proc/self/maps").read_text().split()):
            if "/libLLVM" in word:
                ctypes.CDLL(word, ctypes.RTLD_GLOBAL)
        import triton
        print(x.tolist())
    """
    assert run_python(code) == "[-1.0, -1.0]"


def test_without_a_device_the_cpu_still_trains():
    code = """
        x = torch.ones(2, requires_grad=True)
        x.sum().backward()
        try:
            x.to("ocl")
        except RuntimeError as error:
            print(torch.ocl.is_available(), x.grad.tolist(), str(error)[:16])
    """
    assert run_python(code, TORCH_OCL_VISIBLE_DEVICES="") == "False [1.0, 1.0] No OpenCL device"


def test_without_float64_arithmetic_is_exact_and_the_rest_falls_back():
    code = """
        x = torch.tensor([1 + 2**-40], dtype=torch.float64, device="ocl")
        print((x - 1).item() == 2**-40, 0 < x.log().item() < 2**-40, torch.ocl.fallback_counts())
    """
    printed = run_python(code, TORCH_OCL_DISABLE="fp64", TORCH_OCL_FALLBACK="quiet")
    assert printed == "True True {'aten::log': 1}"


@pytest.mark.skipif(
    torch.ocl.get_device_properties().platform != "Portable Computing Language",
    reason="only PoCL can make a second device",
)
def test_two_devices():
    code = """
        first = torch.arange(4.0, device="ocl:0")
        with torch.ocl.device(1):
            second = first.to("ocl") * 2
        try:
            first + second
        except RuntimeError as error:
            print(second.device, second.to("ocl:0").tolist(), "same device" in str(error))
    """
    assert run_python(code, POCL_DEVICES="pthread pthread") == "ocl:1 [0.0, 2.0, 4.0, 6.0] True"


def test_another_torch_gets_both_versions_and_the_fix():
    code = "import torch; torch.__version__ = '2.99.0'; import torch_ocl"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert f"built for torch {torch.__version__.split('+')[0]}" in error
    assert "this is torch 2.99.0" in error
    assert "-m pip install --force-reinstall --no-deps" in error
