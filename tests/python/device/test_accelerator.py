"""torch.accelerator, whose functions differ between releases, and pinned memory."""

import subprocess
import sys

import pytest
import torch
from faults import run
from torch import accelerator


def test_devices_and_streams():
    assert accelerator.is_available()
    accelerator.set_device_index(0)
    with accelerator.device_index(accelerator.device_count() - 1):
        assert accelerator.current_device_index() == accelerator.device_count() - 1
    assert accelerator.current_device_index() == 0
    usual, side = accelerator.current_stream(), torch.Stream()
    accelerator.set_stream(side)
    assert accelerator.current_stream() == side != usual
    accelerator.set_stream(usual)


@pytest.mark.usefixtures("steady_memory")
def test_statistics_can_be_reset():
    torch.empty(1 << 20, dtype=torch.uint8, device="ocl")
    accelerator.reset_accumulated_memory_stats()
    accelerator.reset_peak_memory_stats()
    assert accelerator.max_memory_allocated() == accelerator.memory_allocated()
    assert accelerator.max_memory_reserved() == accelerator.memory_reserved() > 0
    torch.empty(1 << 20, dtype=torch.uint8, device="ocl")
    assert accelerator.memory_stats()["allocated_bytes.all.freed"] == 1 << 20


@pytest.mark.skipif(not hasattr(accelerator, "random"), reason="not in this torch")
def test_random_state():
    torch.ocl.manual_seed(5)
    assert accelerator.random.initial_seed() == 5
    assert torch.equal(accelerator.random.get_rng_state(), torch.ocl.get_rng_state())
    assert len(accelerator.random.get_rng_state_all()) == torch.ocl.device_count()


@pytest.mark.skipif(not hasattr(accelerator, "Graph"), reason="not in this torch")
def test_graphs_are_refused():
    with pytest.raises(RuntimeError, match=r"(?i)graph.* not supported"):
        accelerator.Graph()


def test_pinned_memory_is_counted_cached_and_given_back():
    code = """
        def current(*names):
            return [torch.ocl.host_memory_stats()[f"{name}.current"] for name in names]

        pinned = torch.empty(1000, dtype=torch.uint8).pin_memory()
        assert current("active_requests", "active_bytes", "allocated_bytes") == [1, 1024, 1024]
        del pinned
        assert current("active_bytes", "allocated_bytes") == [0, 1024]
        assert torch.ocl.host_memory_stats()["active_bytes.peak"] == 1024
        torch.ocl.reset_peak_host_memory_stats()
        torch.ocl.reset_accumulated_host_memory_stats()
        stats = torch.ocl.host_memory_stats()
        assert stats["active_bytes.peak"] == stats["active_bytes.freed"] == 0
        torch.ones(0, device="ocl")  # PyTorch skips its call until a tensor has been made
        getattr(torch.accelerator, "empty_host_cache", torch.ocl.empty_host_cache)()
        assert current("allocated_bytes") == [0]
    """
    run(code)


def test_a_non_blocking_download_does_not_wait_and_keeps_its_order():
    code = """
        x = torch.arange(1 << 18).float().ocl()
        expected = x.neg().cpu()
        os.environ["LAYER_DEVICE"] = "stuck"
        pinned = expected.neg().pin_memory().copy_(x.neg(), non_blocking=True)
        expected.pin_memory().copy_(x, non_blocking=True)
        assert torch.ocl.host_memory_stats()["active_requests.current"] >= 2
        del os.environ["LAYER_DEVICE"]
        assert torch.equal(pinned.to("ocl", non_blocking=True).cpu(), expected)
        assert torch.equal(pinned, expected)
    """
    run(code)


def test_a_non_blocking_download_is_pinned_unless_cuda_takes_that_over():
    downloaded = torch.ones(2).ocl().to("cpu", non_blocking=True)
    torch.ocl.synchronize()
    assert downloaded.tolist() == [1, 1]
    assert downloaded.is_pinned() != torch.cuda.is_available()


def test_an_event_raises_what_the_kernels_before_it_found():
    pinned = torch.empty(1).pin_memory()
    pinned.copy_(torch.ones(2).ocl()[torch.tensor([5]).ocl()], non_blocking=True)
    with pytest.raises(RuntimeError, match="out of bounds"):
        torch.ocl.current_stream().record_event().synchronize()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_trains_beside_the_installed_package_and_computes_after_the_import():
    code = """if True:
        import pytest, torch
        x = torch.ones(2, device="cuda", requires_grad=True)
        (x * x).sum().backward()
        import torch_ocl
        assert (x.grad * 2).tolist() == [4, 4]
        with pytest.raises(RuntimeError, match="opt_.*_stream"):
            (x * x).sum().backward()
    """
    subprocess.run([sys.executable, "-c", code], check=True)
