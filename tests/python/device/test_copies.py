import copy
import io

import pytest
import torch
from checks import check, sample

EVERY_TYPE = [
    torch.bool,
    torch.int16,
    torch.float16,
    torch.float64,
    torch.complex64,
    torch.complex128,
]


@pytest.mark.parametrize("dtype", EVERY_TYPE)
def test_any_type_moves_between_gapped_views(dtype):
    source = (10 * sample(6, 8)).to(dtype)
    expected = torch.zeros(9, 9, dtype=dtype)
    expected[1:5, ::3] = source[::2, 1::2].t()
    for via in ("cpu", "ocl"):
        for home in ("cpu", "ocl"):
            destination = torch.zeros(9, 9, dtype=dtype, device=home)
            destination[1:5, ::3] = source.to(via)[::2, 1::2].t()
            assert torch.equal(destination.cpu(), expected)


def test_transfers_convert_and_broadcast():
    x = sample(5).double()
    on_device = torch.empty(3, 5, dtype=torch.float16, device="ocl").copy_(x)
    assert torch.equal(on_device.to("cpu", torch.float64), x.half().double().expand(3, 5))


def test_odd_byte_offsets():
    check(lambda x: x[3:].clone(), sample(40, dtype=torch.uint8))
    check(lambda x: x[2:].view(torch.int16) + 1, sample(40, dtype=torch.uint8))


def test_lazy_conjugation_and_negation_survive():
    z = torch.randn(5, dtype=torch.complex64)
    assert torch.equal(z.conj().to("ocl").cpu(), z.conj())
    assert torch.equal(z.to("ocl").conj().cpu(), z.conj())
    assert torch.equal((z.to("ocl").conj().imag + 0).cpu(), -z.imag)


@pytest.mark.parametrize("count", [100, 1_000_000])
def test_an_upload_may_outlive_its_source(count):
    busy = torch.ones(300, 300, device="ocl")
    busy @ busy
    source = torch.ones(count).pin_memory()
    assert source.is_pinned()
    uploaded = source.to("ocl", non_blocking=True)
    source.zero_()
    assert uploaded.sum().item() == count


def test_resize_keeps_the_contents():
    x = torch.arange(6, device="ocl")
    assert x.resize_(1000)[:6].tolist() == [0, 1, 2, 3, 4, 5]


def test_save_load_and_deepcopy_keep_shared_storage():
    whole = torch.arange(6.0, device="ocl")
    file = io.BytesIO()
    torch.save([whole, whole[2:]], file)
    file.seek(0)
    for first, second in (torch.load(file), copy.deepcopy([whole, whole[2:]])):
        first.add_(1)
        assert second.device.type == "ocl"
        assert second.tolist() == [3, 4, 5, 6]


def test_printing_and_inference_mode():
    with torch.inference_mode():
        assert repr(torch.tensor([1.5, 2], device="ocl") * 2) == "tensor([3., 4.], device='ocl:0')"


def test_overlapping_and_mismatched_copies_are_errors():
    x = torch.arange(6, device="ocl")
    with pytest.raises(RuntimeError, match="single memory location"):
        x[1:].copy_(x[:-1])
    with pytest.raises(RuntimeError, match="must match"):
        x.copy_(torch.ones(4))


def test_large_transfers_convert_broadcast_and_keep_to_their_part():
    host = sample(301, 503)
    device = torch.zeros(3, 503, 301, device="ocl")
    device[1].copy_(host.t().double())
    device[2].copy_(host[:, 0])
    back = torch.zeros(3, 503, 602, dtype=torch.float64)
    back[..., ::2].copy_(device)
    expected = torch.stack([torch.zeros(503, 301), host.t(), host[:, 0].expand(503, 301)])
    assert torch.equal(back[..., ::2], expected.double())
    assert not back[..., 1::2].any()


def test_large_transfers_of_lazy_conjugates():
    host = torch.randn(50_000, dtype=torch.complex64)
    assert torch.equal(host.conj().to("ocl").conj().cpu().resolve_conj(), host)
    assert torch.equal(torch.empty_like(host).copy_(host.to("ocl").conj()), host.conj())
