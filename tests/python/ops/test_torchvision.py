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


def test_roi_align_of_a_missing_image_raises():
    regions = torch.tensor([[2.0, 0, 0, 4, 4]] * 6, device="ocl")
    with pytest.raises(RuntimeError, match="index 2 is out of bounds"):
        ops.roi_align(sample(2, 3, 9, 10).to("ocl"), regions, (3, 2), aligned=True).cpu()
