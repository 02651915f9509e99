import copy

import pytest
import torch
import torch.nn.functional as F
from checks import check, counted_fallbacks, sample
from torch import nn


def on_either(module):
    modules = {"cpu": module, "ocl": copy.deepcopy(module).to("ocl")}
    return lambda x, *others: modules[x.device.type](x, *others)


def test_a_recurrent_cell_in_float64_on_any_device():
    with counted_fallbacks():
        check(on_either(nn.GRUCell(8, 8).double()), sample(4, 8, dtype=torch.float64))


def test_gates():
    check(F.glu, sample(4, 16), grad=True)
    check(F.prelu, sample(64), sample(1), grad=True)


@pytest.mark.filterwarnings("ignore:.*nested tensors")
def test_a_transformer_encoder_in_evaluation_mode():
    layer = nn.TransformerEncoderLayer(8, 2, 8, batch_first=True)
    encoder = on_either(nn.TransformerEncoder(layer, 1).eval())
    is_padding = torch.arange(5) >= torch.tensor([[4], [2]])
    with torch.no_grad():
        for mask in None, is_padding, is_padding.flip(1):
            check(lambda x, mask: encoder(x, None, mask), sample(2, 5, 8), mask)
