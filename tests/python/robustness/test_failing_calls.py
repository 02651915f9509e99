"""Each call of OpenCL fails in turn. The result is right or an error, and the next one is right."""

import re
import subprocess
from pathlib import Path

import pytest
from faults import run

from torch_ocl import _C

OUT_OF_RESOURCES, OUT_OF_HOST_MEMORY = -5, -6
# So that a failed build reaches its own call. test_running_ahead.py has the other way.
WAITING = {"TORCH_OCL_BUILD_JOBS": 0}
AT_DISCOVERY = ["clGetPlatformIDs", "clGetPlatformInfo", "clGetDeviceIDs", "clGetDeviceInfo"]
AT_BUILDS = ["clCreateProgramWithSource", "clGetProgramInfo", "clGetKernelWorkGroupInfo"]
AT_OPENING = [
    "clCreateContext",
    "clCreateCommandQueue",
    "clCreateProgramWithBinary",
    "clBuildProgram",
    "clCreateKernel",
]
AT_WORK = [
    "clCreateBuffer",
    "clSetKernelArg",
    "clEnqueueNDRangeKernel",
    "clEnqueueReadBuffer",
    "clEnqueueWriteBuffer",
    "clEnqueueCopyBuffer",
    "clEnqueueFillBuffer",
    "clEnqueueMapBuffer",
    "clEnqueueUnmapMemObject",
    "clEnqueueMarkerWithWaitList",
    "clEnqueueBarrierWithWaitList",
    "clFlush",
    "clFinish",
    "clWaitForEvents",
    "clGetEventInfo",
    "clSetEventCallback",
    "clGetEventProfilingInfo",
]

WORK = """
    import itertools, threading

    def work(with_streams):
        host = torch.arange(100_000.0)
        x = host.ocl().neg()
        x.resize_(200_000).resize_(100_000)
        assert torch.equal(x.cpu(), -host)
        assert x[torch.tensor([7]).ocl()].item() == -7
        pinned = host.pin_memory().copy_(x, non_blocking=True)
        start, end = torch.ocl.Event(enable_timing=True), torch.ocl.Event(enable_timing=True)
        start.record()
        if with_streams:
            side.wait_event(start)
            with torch.ocl.stream(side):
                x.record_stream(side)
                assert x.neg()[9].item() == 9
        end.record()
        end.synchronize()
        assert torch.equal(pinned, -host)
        assert start.elapsed_time(end) >= 0
        del x, pinned
        if FUNCTION == b"clSetEventCallback":  # on a GPU, only a long wait asks for one
            os.environ["LAYER_DEVICE"] = "stuck"
            release = threading.Timer(0.1, os.environ.pop, ["LAYER_DEVICE"])
            release.start()
            try:
                torch.ocl.synchronize()
            finally:
                release.join()
        settle()

    def settle():
        torch.ocl.synchronize()
        torch.ocl.empty_cache()
        torch.ocl.empty_host_cache()

    def survives(which, with_streams):
        layer().fail_call(FUNCTION, which, CODE)
        try:
            work(with_streams)
        except RuntimeError as error:
            assert "returned CL_OUT_OF" in str(error) or "Out of memory" in str(error), error
        has_failed = layer().calls_until_failure() == 0
        layer().fail_call(b"", 0, 0)
        work(with_streams)
        assert torch.ocl.memory_allocated() == 0
        return has_failed

    side = torch.ocl.Stream()
"""


def run_work(code, function, error, **environment):
    return run(f"    FUNCTION, CODE = b'{function}', {error}\n{WORK}{code}", **environment).out


def test_no_function_is_left_out():
    core = Path(_C.__file__).with_name("libtorch_ocl_core.so")
    symbols = subprocess.check_output(["nm", "-Du", _C.__file__, core], text=True)
    used = set(re.findall(r"\bcl(?!Retain|Release)[A-Z]\w+", symbols))
    assert used == {*AT_DISCOVERY, *AT_BUILDS, *AT_OPENING, *AT_WORK, "clGetProgramBuildInfo"}


@pytest.mark.parametrize("function", AT_WORK)
def test_at_work(function):
    code = """
    def count_references():
        # A queue keeps an event to pace the host, except for 1,024 commands after a failed wait.
        for stream in [torch.ocl.current_stream(), side][: 1 + with_streams]:
            with torch.ocl.stream(stream):
                x = torch.empty(1, device="ocl")
                for _ in range(1025):
                    x.neg_()
        del x
        settle()
        return layer().live_references()

    failures = 0
    for with_streams in (False, True):
        for _ in range(2):
            work(with_streams)
        references = count_references()
        for which, CODE in itertools.product(range(1, 60), (-5, -6)):
            if not survives(which, with_streams):
                break
            failures += 1
            assert count_references() == references
    print(failures)
    """
    # Mesa's own queues are neither mapped nor profiled.
    is_avoided = "map" in function.lower() or "Profiling" in function
    assert int(run_work(code, function, None, LAYER_DISGUISE="integrated" * is_avoided)) > 0


AFTER_OPENING = "    print(survives({}, True), layer().live_references())"


@pytest.fixture(scope="module")
def healthy_references():
    """Also leaves the kernels in the cache."""
    return run_work(AFTER_OPENING.format(1), "none", 0).split()[1]


@pytest.mark.parametrize("function", AT_OPENING)
def test_at_opening(function, healthy_references):
    # Three queues open with the device, and one with the stream.
    for which in range(1, 5 if function == "clCreateCommandQueue" else 2):
        printed = run_work(AFTER_OPENING.format(which), function, OUT_OF_HOST_MEMORY, **WAITING)
        assert printed == f"True {healthy_references}"


@pytest.mark.parametrize("function", AT_BUILDS)
def test_at_builds(function, tmp_path):
    code = f"""
        x = torch.ones(64).ocl().abs()
        references = layer().live_references()
        layer().fail_call(b"{function}", 1, {OUT_OF_HOST_MEMORY})
        with pytest.raises(torch.OutOfMemoryError, match="{function}"):
            x.neg_()
        assert layer().live_references() == references
        assert x.neg_().tolist() == [-1] * 64
    """
    run(code, TORCH_OCL_CACHE_DIR=tmp_path, TORCH_OCL_PROBE=0, LAYER_DISGUISE="rx580", **WAITING)


def test_at_fetching_the_log_of_a_failed_build(tmp_path):
    code = f"""
        layer().fail_call(b"clGetProgramBuildInfo", 1, {OUT_OF_HOST_MEMORY})
        with pytest.raises(NotImplementedError, match="CL_BUILD_PROGRAM_FAILURE"):
            torch.ones(64).ocl().neg()
        assert layer().calls_until_failure() == 0
    """
    bad = {"LAYER_BAD_SOURCE": "neg", "LAYER_COMPILER": "fails"}
    run(code, TORCH_OCL_CACHE_DIR=tmp_path, TORCH_OCL_PROBE=0, **bad, **WAITING)


@pytest.mark.parametrize("function", AT_DISCOVERY)
def test_at_discovery(function):
    code = f"""
        layer().fail_call(b"{function}", 1, {OUT_OF_RESOURCES})
        if torch.ocl.is_available():
            assert torch.ones(2).ocl().tolist() == [1, 1]
        else:
            with pytest.raises(RuntimeError, match="No OpenCL device"):
                torch.ones(2).ocl()
        assert layer().calls_until_failure() == 0
    """
    run(code)
