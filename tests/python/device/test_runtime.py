import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

MEBIBYTE = 2**20


@pytest.mark.usefixtures("steady_memory")
def test_memory_is_counted_cached_and_given_back():
    torch.zeros(1, device="ocl")
    torch.ocl.empty_cache()
    torch.ocl.reset_peak_memory_stats()
    allocated, reserved = torch.ocl.memory_allocated(), torch.ocl.memory_reserved()
    torch.empty(64 * MEBIBYTE, dtype=torch.uint8, device="ocl")
    assert torch.ocl.memory_allocated() == allocated
    assert torch.ocl.max_memory_allocated() == allocated + 64 * MEBIBYTE
    assert torch.ocl.memory_reserved() == reserved + 64 * MEBIBYTE
    torch.ocl.empty_cache()
    assert torch.ocl.memory_reserved() == reserved


def test_too_large_an_allocation_names_the_limit():
    limit = torch.ocl.get_device_properties().max_allocation
    with pytest.raises(torch.OutOfMemoryError, match=f"{limit / MEBIBYTE:.1f} MiB"):
        torch.empty(limit + 1, dtype=torch.uint8, device="ocl")
    assert torch.ones(2, device="ocl").tolist() == [1, 1]


def test_events_measure_the_time_between_them():
    start, end = torch.ocl.Event(enable_timing=True), torch.ocl.Event(enable_timing=True)
    before = time.perf_counter()
    start.record()
    start.synchronize()
    time.sleep(0.05)
    end.record()
    end.synchronize()
    assert end.query()
    assert 45 < start.elapsed_time(end) < 1000 * (time.perf_counter() - before) + 5


def test_synchronize_waits_for_the_kernels():
    torch.ones(2, device="ocl")[torch.tensor([5], device="ocl")]
    with pytest.raises(RuntimeError, match="out of bounds"):
        torch.ocl.synchronize()


def test_a_new_shape_launches_once_and_compiles_nothing():
    torch.ones(64).to("ocl").neg()
    compiles, launches = torch.ocl.compile_count(), torch.ocl.launch_count()
    torch.ones(3, 5, 1000).to("ocl").neg()
    assert (torch.ocl.compile_count(), torch.ocl.launch_count()) == (compiles, launches + 1)


def test_threads_share_kernels():
    def count_up(step):
        x = torch.zeros(64, device="ocl")
        for _ in range(300):
            x = x + step
        return x.sum().item()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(count_up, range(4))) == [64 * 300 * step for step in range(4)]


def test_a_missing_device_lists_the_valid_ones():
    with pytest.raises(RuntimeError, match=r"no device ocl:63\. Valid devices: ocl:0"):
        torch.ones(1, device="ocl:63")
