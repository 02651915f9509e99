"""Work on several streams, which test_streams.py runs in a process of its own."""

import pytest
import torch


def slowly(x):
    """x + 40, in enough steps that another stream could overtake them."""
    for _ in range(40):
        x = x + 1
    return x


def waiting_for_a_stream(side):
    made = slowly(torch.zeros(1 << 16, device="ocl"))
    side.wait_stream(torch.ocl.current_stream())
    with torch.ocl.stream(side):
        again = slowly(made)
    torch.ocl.current_stream().wait_event(side.record_event())
    assert again.cpu().eq(80).all()


def lent_memory_is_not_reused_early(side):
    lent = torch.ones(1 << 16).ocl()
    with torch.ocl.stream(side):
        result = slowly(torch.zeros_like(lent)) + lent
    lent.record_stream(side)
    held = torch.ocl.memory_allocated()
    del lent
    assert torch.ocl.memory_allocated() == held
    torch.zeros(1 << 16, device="ocl")
    side.synchronize()
    assert side.query()
    assert result.cpu().eq(41).all()
    torch.ocl.empty_cache()
    assert torch.ocl.memory_allocated() == held - (4 << 16)


def streams_do_not_share_freed_blocks(side):
    freed = torch.empty(3 << 20, device="ocl").data_ptr()
    with torch.ocl.stream(side):
        assert torch.empty(3 << 20, device="ocl").data_ptr() != freed
    assert torch.empty(3 << 20, device="ocl").data_ptr() == freed


def backward_follows_the_forward_pass(side):
    x = torch.ones(1 << 16).ocl().requires_grad_()
    with torch.ocl.stream(side):
        y = slowly(x) * x
    torch.ocl.current_stream().wait_stream(side)
    y.sum().backward()
    assert x.grad.cpu().eq(42).all()


def errors_wait_for_their_own_stream(side):
    table, index = torch.ones(2).ocl(), torch.tensor([5]).ocl()
    with torch.ocl.stream(side):
        table[index]
    assert table.tolist() == [1, 1]
    with pytest.raises(RuntimeError, match="out of bounds"):
        torch.ocl.synchronize()


def errors_follow_a_wait_for_their_stream(side):
    table, index = torch.ones(2).ocl(), torch.tensor([5]).ocl()
    with torch.ocl.stream(side):
        wrong = table[index]
    torch.ocl.current_stream().wait_stream(side)
    with pytest.raises(RuntimeError, match="out of bounds"):
        wrong.item()


def events_time_across_streams(side):
    start, end = (torch.ocl.Event(enable_timing=True) for _ in range(2))
    start.record()
    side.wait_event(start)
    with torch.ocl.stream(side):
        slowly(torch.zeros(1 << 16, device="ocl"))
        end.record()
    end.synchronize()
    assert start.elapsed_time(end) > 0


def run():
    side = torch.ocl.Stream()
    waiting_for_a_stream(side)
    lent_memory_is_not_reused_early(side)
    streams_do_not_share_freed_blocks(side)
    backward_follows_the_forward_pass(side)
    errors_wait_for_their_own_stream(side)
    errors_follow_a_wait_for_their_stream(side)
    events_time_across_streams(side)
    print("done")
