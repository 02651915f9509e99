import pytest
import torch
import torch.nn.functional as F
from checks import check, needs_fp64, sample


@pytest.mark.parametrize("mode", ["reflect", "replicate"])
def test_padding(mode):
    check(lambda x: F.pad(x, (4, -2), mode), sample(2, 3, 5), grad=True)
    check(lambda x: F.pad(x, (4, 4), mode), sample(2, 3, 5), grad=True)


@pytest.mark.parametrize(
    "options",
    [
        {"mode": "nearest-exact"},
        {"mode": "bilinear", "align_corners": True},
        {"mode": "bicubic"},
        {"mode": "bicubic", "antialias": True},
    ],
    ids=str,
)
def test_interpolation_up_and_down(options):
    for size in (20, 4), (3, 23):
        check(lambda x, s=size: F.interpolate(x, s, **options), sample(2, 3, 9, 10), grad=True)


@pytest.mark.parametrize(
    ("mode", "outside", "corners"), [("bilinear", "reflection", False), ("bicubic", "zeros", True)]
)
def test_grid_sampling(mode, outside, corners):
    def pick(x, grid):
        return F.grid_sample(x, grid, mode, outside, corners)

    grid = torch.rand(2, 4, 3, 2) * 5 - 2.5
    check(pick, sample(2, 3, 5, 6), grid, grad=True)


def test_a_grid_far_outside_reads_zeros():
    grid = torch.tensor([1e30, -1e30, 0.0, 3e9]).repeat(12).view(2, 4, 3, 2).to("ocl")
    x = sample(2, 3, 5, 6).to("ocl")
    assert not F.grid_sample(x, grid, "bicubic", align_corners=True).cpu().any()


needs_area_mode = pytest.mark.skipif(
    not hasattr(torch.ops.aten, "_upsample_inter_area2d"), reason="this PyTorch lacks the mode"
)


@needs_area_mode
@pytest.mark.parametrize(
    "options", [{"size": (4, 7)}, {"size": (20, 3)}, {"scale_factor": 0.45}, {"scale_factor": 1.05}]
)
def test_interpolation_by_area(options):
    x = sample(2, 3, 9, 10)
    x[0, 0, 4, 5] = torch.inf
    check(lambda x: F.interpolate(x, mode="inter-area", **options), x)


@needs_area_mode
@pytest.mark.parametrize(("width", "wider"), [(14, 58), (22, 50), (28, 36)])
def test_interpolation_by_area_where_an_output_starts_on_an_inputs_edge(width, wider):
    check(lambda x: F.interpolate(x, (2, wider), mode="inter-area"), sample(1, 1, 2, width))


@needs_area_mode
@needs_fp64
def test_interpolation_by_area_has_the_cpus_weights():
    units = torch.eye(21, dtype=torch.float64).reshape(21, 1, 3, 7)
    check(lambda x: F.interpolate(x, (5, 4), mode="inter-area"), units, rtol=0, atol=1e-15)
