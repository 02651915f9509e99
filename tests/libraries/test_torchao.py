import copy

import pytest
import torch
from torch import nn
from torchao import quantization


@pytest.mark.parametrize(
    ("settings", "operator", "error"),
    [
        (quantization.Int4WeightOnlyConfig(32, False), "aten::_weight_int4pack_mm", 0.09),
        (
            quantization.Int8WeightOnlyConfig(set_inductor_config=False),
            "aten::_weight_int8pack_mm",
            0.01,
        ),
    ],
    ids=["int4", "int8"],
)
@torch.no_grad()
def test_weights_are_not_expanded(settings, operator, error):
    exact = nn.Sequential(nn.Linear(256, 70)).bfloat16()
    quantization.quantize_(model := copy.deepcopy(exact).to("ocl"), settings)
    x = torch.randn(2, 3, 256).bfloat16()
    with torch.profiler.profile() as profile:
        actual = model(x.ocl()).cpu().float()
    assert operator in {event.key for event in profile.key_averages()}
    expected = exact.float()(x.float())
    assert (actual - expected).norm() < error * expected.norm()
