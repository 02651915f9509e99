import contextlib
import re
import signal
import time
from pathlib import Path

import pytest
from faults import attempt, run
from mnist import DEFAULT_DATA

NEGATE = """
    for _ in range(2):
        assert torch.arange(1024.0).ocl().neg().tolist() == [-i for i in range(1024)]
    print(torch.ocl.fallback_counts(), torch.ocl.compile_count())
"""
ON_THE_CPU = "{'aten::neg': 2}"


@pytest.fixture
def bad(tmp_path):
    return {
        "LAYER_BAD_SOURCE": "void neg_kernel",
        "TORCH_OCL_CACHE_DIR": tmp_path,
        "TORCH_OCL_FALLBACK": "quiet",
        "TORCH_OCL_PROBE": "1",
    }


def test_an_abort_is_survived_told_once_and_remembered(bad):
    first = run(NEGATE, **bad)
    assert first.out.startswith(ON_THE_CPU)
    (file,) = re.findall(r"kernel for 'neg' \(it crashed: Abort.*are in (\S+\.cl)", first.err)
    assert "void neg_kernel" in Path(file).read_text()
    assert "// LLVM ERROR: Cannot select" in Path(file).read_text()
    assert run(NEGATE, **bad).out == f"{ON_THE_CPU} 0"


def test_a_hang_is_survived(bad):
    run(NEGATE, **bad | {"LAYER_BAD_SOURCE": ""})  # so that no real build needs to beat the limit
    for entry in bad["TORCH_OCL_CACHE_DIR"].rglob("*.bin"):
        if b"neg_kernel" in entry.read_bytes():
            entry.unlink()
    done = run(NEGATE, **bad, LAYER_COMPILER="hangs", TORCH_OCL_PROBE_SECONDS=1)
    assert done.out.startswith(ON_THE_CPU)
    assert "had not ended after 1 s" in done.err


def test_a_probe_that_hangs_ends_with_its_parent(bad):
    code = """
        import pathlib, signal, threading, time
        threading.Thread(target=torch.ones(8).ocl().neg, daemon=True).start()
        tasks = pathlib.Path("/proc/self/task")
        while not (probes := "".join(it.read_text() for it in tasks.glob("*/children"))):
            time.sleep(0.05)
        time.sleep(1)  # for it to reach the build
        print(probes, flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    """
    status = Path("/proc", attempt(code, **bad, LAYER_COMPILER="hangs").out, "cmdline")
    for _ in range(600):
        with contextlib.suppress(OSError):
            if status.read_text():  # empty for a zombie
                time.sleep(0.1)
                continue
        return
    pytest.fail("the probe has outlived its parent")


def test_a_long_build_is_told_once_and_only_on_a_terminal(bad):
    slow = bad | {"LAYER_COMPILER": "dawdles", "TORCH_OCL_PROBE": 0}
    on_a_terminal = """
        screen, terminal = os.openpty()
        os.dup2(terminal, 2)
        for dtype in (torch.float32, torch.int32):
            torch.ones(8, dtype=dtype).ocl().neg().cpu()
        os.write(terminal, b"end\\n")
        for line in iter(open(screen).readline, "end\\n"):
            print(line)
    """
    assert run(on_a_terminal, **slow).out.count("Compiling kernels for") == 1
    assert "Compiling" not in run("torch.ones(8).long().ocl().neg()", **slow).err


@pytest.mark.parametrize("probe", ["0", "1"])
def test_a_failed_build_falls_back(bad, probe):
    done = run(NEGATE, **bad | {"TORCH_OCL_PROBE": probe}, LAYER_COMPILER="fails")
    assert done.out.startswith(ON_THE_CPU)
    assert "CL_BUILD_PROGRAM_FAILURE" in done.err


def test_the_kernel_is_tried_without_optimisation(bad):
    assert run(
        NEGATE, **bad, LAYER_GOOD_SOURCE="-cl-opt-disable", LAYER_DISGUISE="small"
    ).out.startswith("{}")


def test_the_plainest_schedule_is_tried_before_the_cpu(bad):
    code = """
        x = torch.randn(8, 300)
        torch.testing.assert_close(x.ocl().log_softmax(1).cpu(), x.log_softmax(1))
        assert torch.equal(x.ocl().half().cpu(), x.half())
    """
    bad |= {"LAYER_BAD_SOURCE": "reqd_work_group_size(256,", "TORCH_OCL_FALLBACK": "error"}
    assert "kernel for 'log_softmax'" in run(code, **bad, LAYER_DISGUISE="small").err


def test_a_build_that_killed_the_last_process_is_noticed(bad):
    bad["TORCH_OCL_PROBE"] = "0"
    assert attempt(NEGATE, **bad).code == -signal.SIGABRT
    assert run(NEGATE, **bad).out.startswith(ON_THE_CPU)


def test_a_process_that_died_for_another_reason_blames_no_kernel(bad):
    bad["TORCH_OCL_PROBE"] = "0"
    assert attempt(NEGATE, **bad).code == -signal.SIGABRT
    assert run(NEGATE, **bad | {"LAYER_BAD_SOURCE": ""}).out == "{} 1"


def test_an_operator_that_has_changed_its_arguments_is_not_run_again(bad):
    code = """
        x, mask = torch.ones(64).ocl(), torch.ones(64, dtype=torch.bool).ocl()
        with pytest.raises(RuntimeError, match="masked_scatter_ stopped half way"):
            x.masked_scatter_(mask, torch.zeros(64).ocl())
        os.environ["LAYER_BAD_SOURCE"] = "neg_kernel"
        assert x.neg_().tolist() == [-1] * 64
    """
    bad |= {"LAYER_BAD_SOURCE": "masked_scatter_kernel", "TORCH_OCL_PROBE": 0}
    run(code, **bad, LAYER_COMPILER="fails", TORCH_OCL_BUILD_JOBS=0)


@pytest.mark.skipif(not DEFAULT_DATA.exists(), reason="needs Fashion-MNIST")
def test_mnist_trains_with_an_abort_on_log_softmax(bad):
    code = """
        import argparse, mnist
        parser = argparse.ArgumentParser()
        mnist.add_arguments(parser)
        mnist.run(parser.parse_args(["--limit", "1024"], argparse.Namespace(device="ocl")))
        print(*torch.ocl.fallback_counts())
    """
    accuracy, fallbacks = run(code, **bad | {"LAYER_BAD_SOURCE": "log_softmax_kernel"}).out.split(
        "\n"
    )
    assert float(accuracy.split()[-1].strip("%")) > 40
    assert fallbacks == "aten::_log_softmax"
