import pytest
import torch
from checks import check, sample
from torchvision import ops


def boxes(count, extent):
    corners = torch.rand(count, 2) * extent
    return torch.cat([corners, corners + torch.rand(count, 2) * 12], 1)


@pytest.mark.parametrize("count", [0, 33, 9000])
def test_nms(count):
    # Whole numbers make ties, and overlaps of exactly the threshold.
    check(lambda b, s: ops.nms(b, s, 0.4), boxes(count, count**0.5).round(), sample(count).round())


@pytest.mark.parametrize("samples", [-1, 2])
def test_roi_align(samples):
    regions = torch.cat([torch.randint(2, (6, 1)), boxes(6, 20) - 4], 1)

    def align(x):
        return ops.roi_align(x, regions.to(x.device), (3, 2), 0.5, samples, aligned=True)

    check(align, sample(2, 3, 9, 10), grad=True)


@pytest.mark.parametrize("pool", [ops.roi_pool, ops.ps_roi_pool, ops.ps_roi_align])
def test_other_region_poolings(pool):
    regions = torch.cat([torch.randint(2, (40, 1)), boxes(40, 24) - 4], 1)
    check(lambda x: pool(x, regions.to(x.device), (3, 2), 0.5), sample(2, 12, 9, 10), grad=True)


def test_roi_align_of_a_missing_image_raises():
    regions = torch.tensor([[2.0, 0, 0, 4, 4]] * 6, device="ocl")
    with pytest.raises(RuntimeError, match="index 2 is out of bounds"):
        ops.roi_align(sample(2, 3, 9, 10).to("ocl"), regions, (3, 2), aligned=True).cpu()


@pytest.mark.parametrize("spread", [0, 2])
def test_deformable_convolution(spread):
    def convolve(x, offsets, weight, bias, mask):
        return ops.deform_conv2d(x, offsets, weight, bias, (2, 1), (1, 0), (1, 2), mask)

    offsets, mask = spread * torch.randn(2, 36, 4, 7), torch.rand(2, 18, 4, 7)
    arguments = torch.randn(2, 6, 8, 9), offsets, torch.randn(4, 3, 3, 2), torch.randn(4), mask
    check(convolve, *arguments, grad=True, rtol=1e-4, atol=1e-4)


def test_autocast_takes_mixed_types():
    x, offsets = torch.randn(1, 4, 8, 8).half(), torch.randn(1, 18, 6, 6).half()
    layer = ops.DeformConv2d(4, 2, 3)
    expected = layer(x.float(), offsets.float()).half()
    with torch.autocast("ocl", torch.half):
        torch.testing.assert_close(layer.to("ocl")(x.ocl(), offsets.ocl()).cpu(), expected)
