"""Compiled graphs and their replays keep eager mode's rules for storages and for late errors."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from mlir_text import function, load


@pytest.mark.parametrize("mode", ["default", "reduce-overhead"])
def test_a_lazy_clone_is_copied_and_a_freed_storage_refused(mode):
    add = torch.compile(lambda x, y: x.add_(y), mode=mode, fullgraph=True)
    y = torch.ones(8).ocl()
    for _ in range(3):
        source = torch.ones(8).ocl()
        clone = add(torch._lazy_clone(source), y)
        assert (source.tolist(), clone.tolist()) == ([1] * 8, [2] * 8)
    y.untyped_storage().resize_(16)
    with pytest.raises(RuntimeError, match="too small"):
        add(source, y)


def test_a_module_refuses_a_freed_storage(tmp_path):
    x = torch.ones(8).ocl()
    module = load(tmp_path, function("%r = arith.negf %a : !a", [x], [x]))
    x.untyped_storage().resize_(16)
    with pytest.raises(RuntimeError, match="too small"):
        module(x)


def test_a_replay_reports_to_the_thread_that_runs_it():
    look_up = torch.compile(lambda x, i: x[i] + 1, mode="reduce-overhead", fullgraph=True)
    x, good, bad = torch.ones(4).ocl(), torch.tensor([1]).ocl(), torch.tensor([7]).ocl()
    for _ in range(3):
        look_up(x, good)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(look_up, x, bad).result()
        assert look_up(x, good).item() == 2
        with pytest.raises(RuntimeError, match="index 7 is out of bounds"):
            pool.submit(torch.ocl.synchronize).result()
