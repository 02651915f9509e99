"""Programs rely on these names. One may be added here, but never renamed or removed."""

import inspect
import re
from pathlib import Path

import pytest
import torch
from mlir_text import command

import torch_ocl

ROOT = Path(__file__).parents[2]

DEVICE_MODULE = """
    DeviceProperties Dispatch DispatchError DispatchTrace Event OutOfMemoryError Stream
    StreamContext amp can_device_access_peer compile_count current_device current_stream
    default_stream device device_count device_of empty_cache empty_host_cache enable_profiling
    fallback_counts get_amp_supported_dtype get_device_name get_device_properties
    get_per_process_memory_fraction get_rng_state get_rng_state_all host_memory_stats init
    initial_seed is_available is_bf16_supported is_current_stream_capturing is_initialized
    launch_count manual_seed manual_seed_all max_memory_allocated max_memory_reserved mem_get_info
    memory_allocated memory_reserved memory_stats memory_summary profile
    reset_accumulated_host_memory_stats reset_accumulated_memory_stats reset_peak_host_memory_stats
    reset_peak_memory_stats seed seed_all set_device set_per_process_memory_fraction set_rng_state
    set_rng_state_all set_stream stream synchronize trace_dispatches
"""
COMPILER_FLAGS = """
    --function --device --weights --print-ir-after --no-fusion --no-constant-evaluation
    --reduce-in-order
"""
FLAGS = {
    "devices": "--json",
    "doctor": "",
    "chat": "--device --dtype --quantize --length --tokens --temperature --eager",
    "check": "--device",
    "tune": "--device --only --reset",
    "cache": "",
    "compile": f"-o --emit --store-constants {COMPILER_FLAGS}",
    "run": f"""
        --input --output --expected_output --atol --rtol --benchmark --grid --trace-dispatches
        --save-dispatches --trace-constants --break-dispatch --stop-on-nan --check-against
        --reproducer {COMPILER_FLAGS}
    """,
}
VARIABLES = """
    TORCH_OCL_AUTOLOAD TORCH_OCL_CACHE_DIR TORCH_OCL_CACHE_MIB TORCH_OCL_DEVICE_ORDER
    TORCH_OCL_AS_CUDA TORCH_OCL_DRIVER TORCH_OCL_SELF_TESTS
    TORCH_OCL_DISABLE TORCH_OCL_FALLBACK TORCH_OCL_LOG TORCH_OCL_PROBE TORCH_OCL_PROBE_SECONDS
    TORCH_OCL_BUILD_JOBS TORCH_OCL_UNLOAD_AFTER
    TORCH_OCL_SPLIT_LAUNCHES TORCH_OCL_TUNING_DIR TORCH_OCL_VISIBLE_DEVICES DLPRIM_CACHE_DIR
    DLPRIM_CACHE_DISABLE OPENCL_DEBUG_MODE OPENCL_NO_MEM_CACHE
"""


@pytest.mark.parametrize(
    ("module", "names"),
    [
        (torch.ocl, DEVICE_MODULE),
        (torch.ocl.amp, "GradScaler autocast custom_bwd custom_fwd"),
        (torch_ocl.triton, "StoredKernel activate from_ttir"),
    ],
    ids=lambda it: getattr(it, "__name__", ""),
)
def test_modules(module, names):
    public = {name for name in module.__all__ if not name.startswith("_") and hasattr(module, name)}
    assert public == set(names.split())


@pytest.mark.parametrize(
    ("function", "names"),
    [
        (torch_ocl.CompiledModule, "path device weights"),
        (torch_ocl.export, "model args path dynamic_shapes"),
        (torch_ocl.Kernel, "source name"),
        (torch_ocl.as_cuda, ""),
        (torch_ocl.quantize, "model format"),
        (torch_ocl.repack_int4, "packed packed_by"),
        (torch_ocl.triton.from_ttir, "text file"),
        (
            torch.ocl.trace_dispatches,
            "folder break_at stop_on_nan check_against reproducer summaries file",
        ),
    ],
)
def test_arguments(function, names):
    assert list(inspect.signature(function).parameters) == names.split()


@pytest.mark.parametrize("name", FLAGS)
def test_flags(name):
    done = command(name, "--help")
    assert done.returncode == 0
    listed = set(re.findall(r"(?m)^  (-[\w-]+)", done.stdout)) - {"-h"}
    assert listed == set(FLAGS[name].split())


def test_environment_variables():
    files = [*ROOT.glob("src/**/*.cpp"), *ROOT.glob("python/**/*.py")]
    sources = "".join(file.read_text() for file in files)
    assert set(re.findall(r'"((?:TORCH_OCL|OPENCL|DLPRIM)_\w+)"', sources)) == set(
        VARIABLES.split()
    )
