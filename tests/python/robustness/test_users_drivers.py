"""What AMD's, Intel's and Mesa's drivers need, on a device that is disguised as theirs."""

import pytest
from faults import run


def on(gpu, code, **environment):
    settings = {"LAYER_DISGUISE": gpu, "LAYER_LOGS_CALLS": 1, "TORCH_OCL_PROBE": 0}
    settings["TORCH_OCL_SPLIT_LAUNCHES"] = "auto"
    return run(code, **settings | environment)


@pytest.mark.parametrize(("gpu", "profiles"), [("rx580", False), ("rocm", True)])
def test_mesas_queues_do_not_profile_and_events_are_timed_all_the_same(gpu, profiles):
    code = """
        import time
        x = torch.ones(64).ocl().neg()
        start, end = torch.ocl.Event(enable_timing=True), torch.ocl.Event(enable_timing=True)
        start.record()
        torch.ocl.synchronize()
        time.sleep(0.05)
        end.record()
        end.synchronize()
        assert start.elapsed_time(end) >= 50
        print(any(call[4] & 2 for call in calls("clCreateCommandQueue")))
        with torch.profiler.profile() as profile:
            assert x.neg().tolist() == [1] * 64
        assert any(it.name == "neg" and it.device_time > 0 for it in profile.events())
    """
    assert on(gpu, code).out == str(profiles)


@pytest.mark.parametrize(("gpu", "is_covered"), [("rx580", True), ("small", False)])
def test_no_upload_lies_outside_galliums_valid_range(gpu, is_covered):
    code = """
        block = torch.zeros(1000, device="ocl"), torch.zeros(1000, device="ocl")
        torch.ocl.synchronize()
        valid = {}
        for _, _, _, buffer, _, offset, size, *_ in calls("clEnqueueWriteBuffer"):
            low, high = valid.get(buffer, (offset, offset))
            valid[buffer] = min(low, offset), max(high, offset + size)
        block[1].copy_(torch.ones(1000), non_blocking=True)
        ((_, _, _, buffer, _, offset, size, *_),) = calls("clEnqueueWriteBuffer")
        low, high = valid.get(buffer, (0, 0))
        print(low <= offset and offset + size <= high)
    """
    assert on(gpu, code).out == str(is_covered)


BATCHES = """
    def batches(work):
        "The work-items of each launch of the first kernel, between two flushes."
        work()
        torch.ocl.synchronize()
        calls()
        work()
        torch.ocl.synchronize()
        found, made = [[]], calls("clEnqueueNDRangeKernel", "clFlush")
        first = next(call[3] for call in made if call[0] != "clFlush")
        for call in made:
            if call[0] == "clFlush":
                found.append([])
            elif call[3] == first:
                found[-1].append(call[6])
        return [batch for batch in found if batch]
"""


@pytest.mark.parametrize("depth", [4096, 2**20])
def test_no_batch_outlasts_the_watchdog(depth):
    code = f"""
    a = torch.ones(1).ocl().expand(4096, {depth})
    found = batches(lambda: [a @ a.T for _ in range(16)])
    operations = 16 * 2 * 4096 * 4096 * {depth}
    longest = operations * max(map(sum, found)) / sum(map(sum, found))
    assert longest < 2 * 1e12  # two seconds at a sixth of this card's peak
    """
    on("rx580", BATCHES + code, LAYER_SKIPS_KERNELS=1)


@pytest.mark.parametrize(("gpu", "count"), [("rx580", 4), ("rocm", 1)])
def test_small_launches_share_a_flush_and_rocm_gets_none(gpu, count):
    code = """
    x = torch.ones(16).ocl()
    print(len(batches(lambda: [x.neg_() for _ in range(64)])))
    """
    assert int(on(gpu, BATCHES + code).out) == count


def test_a_replay_spends_no_flush_on_starting_early():
    code = """
    from torch_ocl.inductor.replay import Replayed
    x = torch.ones(1 << 24).ocl()
    work = lambda *_: [x.neg_() for _ in range(32)][:0]
    replay = Replayed(work, 0, [])
    print(len(batches(work)) > 2, len(batches(lambda: replay([]))))
    """
    assert on("rx580", BATCHES + code, LAYER_SKIPS_KERNELS=1).out == "True 2"


@pytest.mark.parametrize(("gpu", "is_widened"), [("rx580", True), ("rocm", True), ("small", False)])
def test_ordered_atomics_get_a_fence_that_other_groups_see(gpu, is_widened):
    code = """
        import torch_ocl
        kernel = torch_ocl.triton.from_ttir('''
        tt.func public @release(%flag: !tt.ptr<i32>) {
          %true = arith.constant true
          %one = arith.constant 1 : i32
          %old = tt.atomic_rmw exch, acq_rel, gpu, %flag, %one, %true : (!tt.ptr<i32>, i32, i1) -> i32
          tt.return
        }''')
        flag = torch.zeros(1, dtype=torch.int32).ocl()
        kernel[(1,)](flag)
        assert flag.item() == 1
    """  # noqa: E501
    assert ("device_fence();" in on(gpu, code, TORCH_OCL_LOG="source").err) == is_widened


@pytest.mark.parametrize(("gpu", "units"), [("a770", 32), ("rocm", 96), ("rx580", 36)])
def test_compute_units_have_one_meaning(gpu, units):
    assert on(gpu, "print(torch.ocl.get_device_properties().multi_processor_count)").out == str(
        units
    )


def test_a_tensor_above_mesas_largest_buffer_is_refused_with_the_way_out():
    code = """
        with pytest.raises(torch.OutOfMemoryError, match="1024.* limit is Mesa's"):
            torch.empty(2**28 + 1, device="ocl")
    """
    on("iris", code)


def test_an_arc_has_buffers_above_its_stated_limit():
    code = """
        assert torch.ones(2**25, device="ocl")[-1].item() == 1
        options = [call[5] for call in calls("clBuildProgram")]
        assert options and all("-cl-intel-greater-than-4GB" in it for it in options)
    """
    on("a770", code)


@pytest.mark.parametrize(("gpu", "tries_again"), [("rx580", False), ("rocm", True)])
def test_mesa_is_not_asked_to_build_without_optimisation(gpu, tries_again, tmp_path):
    code = """
        assert torch.ones(3).ocl().neg().tolist() == [-1] * 3
        print(bool(torch.ocl.fallback_counts()), torch.ocl.compile_count())
    """
    bad = {"LAYER_BAD_SOURCE": "neg", "LAYER_GOOD_SOURCE": "opt-disable", "LAYER_COMPILER": "fails"}
    outcome = on(gpu, code, TORCH_OCL_FALLBACK="quiet", TORCH_OCL_CACHE_DIR=tmp_path, **bad)
    # The second build on Mesa is the plainest schedule's.
    assert outcome.out == f"{not tries_again} 2"


@pytest.mark.parametrize(("gpu", "maps"), [("iris", False), ("integrated", True)])
def test_nothing_is_mapped_where_that_is_a_copy(gpu, maps):
    code = """
        x = torch.randn(2**20)
        assert torch.equal(x.pin_memory().to("ocl").cpu(), x)
        print(bool(calls("clEnqueueMapBuffer")))
    """
    assert on(gpu, code).out == str(maps)


def test_a_kernel_gets_no_larger_group_than_the_driver_allows_it():
    code = """
        x = torch.randn(300, 300)
        torch.testing.assert_close((x.ocl() @ x.ocl()).sum(0).cpu(), (x @ x).sum(0), atol=0.01, rtol=0)
        assert max(call[7] for call in calls("clEnqueueNDRangeKernel")) == 128
    """  # noqa: E501
    on("adreno", code)


@pytest.mark.parametrize("function", ["clSetKernelArg", "clEnqueueNDRangeKernel", "clFlush"])
def test_a_launch_that_mesa_does_not_accept_at_once_is_neither_lost_nor_repeated(function):
    code = f"""
        x = torch.zeros(16).ocl().add_(0)
        for which in range(1, 8):
            torch.ocl.synchronize()
            layer().fail_call(b"{function}", which, -6)
            for _ in range(200):
                x.add_(1)
            torch.ocl.synchronize()
            assert layer().calls_until_failure() == 0
            assert x.tolist() == [200 * which] * 16
    """
    on("rx580", code)


def test_clover_is_left_out():
    outcome = on("clover", "assert not torch.ocl.is_available()", TORCH_OCL_LOG="devices")
    assert "left out AMD Radeon RX 580 Series (Clover): its OpenCL C is older" in outcome.err


def test_tanh_and_erf_are_accurate_when_built_on_the_hardwares_exp2():
    code = """
        x = torch.cat([torch.linspace(-12, 12, 400_001), torch.logspace(-30, 38, 100_001)])
        for function in (torch.tanh, torch.erf):
            exact = function(x.double())
            spacing = (exact.frexp().exponent - 24).double().exp2()
            assert ((function(x.ocl()).cpu() - exact).abs() / spacing).max() <= 3
            ends = function(torch.tensor([-torch.inf, torch.inf, torch.nan]).ocl()).tolist()
            assert str(ends) == "[-1.0, 1.0, nan]"
    """
    on("rx580", code)
