"""Storages that are shared until a write, and storages that were freed or cut."""

import pytest
import torch
import torch.nn.functional as F
from checks import counted_fallbacks, sample
from triton_kernels import pointwise

import torch_ocl.triton
import triton


def step_of(optimizer, **settings):
    def step(x):
        x.grad = torch.ones(8).to(x.device)
        optimizer([x], lr=0.5, **settings).step()

    return step


def through_the_fallback(x):
    with counted_fallbacks() as made:
        torch.abs(torch.ones(32).to(x.device, torch.float8_e5m2), out=x.view(torch.float8_e5m2))
    assert made or x.is_cpu


def other(x):
    return torch.arange(8.0).to(x.device)


WRITES = {
    "in place": lambda x: x.neg_(),
    "through a view": lambda x: x[2:].zero_(),
    "out": lambda x: torch.neg(other(x), out=x),
    "composed out": lambda x: torch.cat([other(x)[:4]] * 2, out=x),
    "upload": lambda x: x.copy_(torch.ones(8)),
    "non-blocking upload": lambda x: x.copy_(torch.ones(8), non_blocking=True),
    "copy": lambda x: x.copy_(other(x)),
    "storage": lambda x: x.untyped_storage().copy_(other(x).untyped_storage()),
    "index": lambda x: x.index_fill_(0, torch.tensor([1]).to(x.device), 9),
    "foreach": lambda x: torch._foreach_neg_([x]),
    "foreach copy": lambda x: torch._foreach_copy_([x], [other(x)]),
    "optimizer": step_of(torch.optim.SGD, fused=True),
    "running mean": lambda x: F.batch_norm(other(x).expand(2, 8), x, other(x), training=True),
    "fallback": through_the_fallback,
}


def check_copy_on_write(write, expected):
    for written, kept in [(0, 1), (1, 0)]:
        source = torch.full((8,), 3.0).ocl()
        pair = source, torch._lazy_clone(source)
        write(pair[written])
        assert pair[kept].tolist() == [3] * 8
        torch.testing.assert_close(pair[written].cpu(), expected)


@pytest.mark.parametrize("name", WRITES)
def test_a_write_to_a_lazy_clone_or_its_source_spares_the_other(name):
    WRITES[name](expected := torch.full((8,), 3.0))
    check_copy_on_write(WRITES[name], expected)


def test_reading_a_lazy_clone_copies_nothing():
    clone = torch._lazy_clone(sample(8).ocl())
    torch.neg(clone, out=other(clone)).copy_(clone)
    clone.cpu()
    assert torch._C._is_cow_tensor(clone)


def cut_to(size):
    x = torch.ones(12).ocl()[4:]
    x.untyped_storage().resize_(size)
    return x


USES = {
    "pointwise": torch.neg,
    "reduction": torch.sum,
    "download": lambda x: x.cpu(),
    "item": lambda x: torch.ops.aten._local_scalar_dense(x),
    "clone": torch.clone,
    "cat": lambda x: torch.cat([x, x, x]),
    "foreach read": lambda x: torch._foreach_neg([x]),
    **{
        name: WRITES[name]
        for name in ("in place", "out", "upload", "non-blocking upload", "foreach", "optimizer")
    },
}


@pytest.mark.parametrize("size", [0, 47])
@pytest.mark.parametrize("name", USES)
def test_a_storage_that_is_too_small_is_an_error(name, size):
    with pytest.raises(RuntimeError, match=f"freed or is too small: it has {size} bytes"):
        USES[name](cut_to(size))


def test_the_fallback_checks_the_storage():
    matrix = torch.eye(4).to("ocl", torch.float8_e5m2)
    matrix.untyped_storage().resize_(12)
    with counted_fallbacks(), pytest.raises(RuntimeError, match="too small"):
        torch.abs(matrix)


def test_a_storage_serves_again_once_it_is_restored():
    x = cut_to(0)
    x.untyped_storage().resize_(48)
    assert x.zero_().tolist() == [0] * 8


def test_triton_kernels_keep_both_rules(monkeypatch, tmp_path):
    def double(x):
        pointwise.add_kernel[(1,)](x, x, x, 8, block=8)

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    torch_ocl.triton.activate()
    try:
        check_copy_on_write(double, torch.full((8,), 6.0))
        with pytest.raises(RuntimeError, match="too small"):
            double(cut_to(47))
    finally:
        triton.runtime.driver.set_active(None)
