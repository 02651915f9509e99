"""Weights in blocks, against the `gguf` package's own reading of them."""

import io

import gguf
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import torch_ocl
from torch_ocl.packed import operators
from torch_ocl.packed.encoders import ENCODERS

# Where each format has its float16 scales.
SCALES = {
    "q4_0": [0], "q4_1": [0, 2], "q5_0": [0], "q5_1": [0, 2], "q8_0": [0], "q2_k": [80, 82],
    "q3_k": [108], "q4_k": [0, 2], "q5_k": [0, 2], "q6_k": [208], "iq4_nl": [0], "iq4_xs": [0],
    "mxfp4": [],
}  # fmt: skip


def expand(blocks, format):
    kind = gguf.GGMLQuantizationType[format.upper()]
    return torch.from_numpy(gguf.dequantize(blocks.cpu().numpy(), kind))


def random_weights(format, *shape):
    """Any bytes, but with scales of a usual size. Gives the blocks and what they stand for."""
    weights, size = operators.BLOCKS[format]
    blocks = torch.randint(256, (*shape[:-1], shape[-1] // weights, size), dtype=torch.uint8)
    for at in SCALES[format]:
        scales = torch.randn(*blocks.shape[:-1], 1).half() / 256
        blocks[..., at : at + 2] = scales.view(torch.uint8)
    if format == "mxfp4":
        blocks[..., 0] = blocks[..., 0] % 8 + 120
    return blocks.flatten(-2).to("ocl"), expand(blocks.flatten(-2), format)


def assert_product(actual, x, weights):
    """Within the rounding of the sum's terms."""
    x, weights = x.detach().cpu().double(), weights.double()
    precision = 1e-6 + torch.finfo(actual.dtype).eps
    error = (actual.detach().cpu().double() - x @ weights).abs()
    assert (error <= precision * (x.abs() @ weights.abs())).all()


def test_every_format_is_tested():
    """The others are in test_float8.py and tests/libraries/test_bitsandbytes.py."""
    assert set(operators.BLOCKS) - SCALES.keys() == {"nf4", "fp4", "e4m3", "e5m2"}


@pytest.mark.parametrize("format", SCALES)
def test_each_decoder_in_each_kernel(format):
    # An odd number of blocks, so that rows start at every place in a word.
    width = 3 * 256 if operators.BLOCKS[format][0] == 256 else 25 * 32
    blocks, weights = random_weights(format, 37, width)
    assert torch.equal(operators.unpack(blocks, format, torch.float32).cpu(), weights)
    for rows in (1, 33):
        x = torch.randn(rows, width)
        assert_product(operators.linear(x.ocl(), blocks, format), x, weights.T)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize(("format", "rows"), [("q4_0", 2), ("q6_k", 7), ("q4_k", 40)])
def test_products_and_their_gradients(format, rows, dtype):
    blocks, weights = random_weights(format, 70, 512)
    x = torch.randn(rows, 512).to("ocl", dtype).requires_grad_()
    y = operators.linear(x, blocks, format)
    assert y.dtype == dtype
    assert_product(y, x, weights.T)
    y.backward(grad := torch.randn(rows, 70).to("ocl", dtype))
    assert_product(x.grad, grad, weights)


def test_a_layer_of_a_real_size():
    blocks, weights = random_weights("q4_k", 4096, 11008)
    x = torch.randn(1, 11008)
    assert_product(operators.linear(x.ocl(), blocks, "q4_k"), x, weights.T)


def test_views_batches_and_nothing():
    blocks, weights = random_weights("q4_0", 9, 96)
    x = torch.randn(96, 3, 2).ocl().permute(2, 1, 0)
    assert_product(operators.linear(x, blocks[1:], "q4_0"), x, weights[1:].T)
    assert_product(operators.linear(x[0, 0], blocks, "q4_0"), x[0, 0], weights.T)
    assert operators.linear(x[:0], blocks, "q4_0").shape == (0, 3, 9)


def test_an_infinity_stays_one():
    for format in ("q4_0", "q4_k"):
        blocks, weights = random_weights(format, 8, 256)
        x = torch.ones(1, 256)
        x[0, 5] = torch.inf
        actual = operators.linear(x.ocl(), blocks, format).cpu()
        torch.testing.assert_close(actual, (x * weights).sum(1)[None], equal_nan=True)


def test_embeddings_and_experts():
    blocks, weights = random_weights("q6_k", 5, 12, 256)
    rows = torch.tensor([[11, 0], [3, 3]])
    actual = operators.unpack(blocks[2], "q6_k", torch.float16, rows.ocl())
    assert torch.equal(actual.cpu(), weights[2][rows].half())

    x, experts = torch.randn(3, 256), torch.tensor([4, 0, 4], dtype=torch.int32)
    actual = operators.expert_linear(x.ocl(), blocks, "q6_k", experts.ocl())
    for row, expert in enumerate(experts):
        assert_product(actual[row], x[row], weights[expert].T)

    for bad in (-1, 12):
        with pytest.raises(RuntimeError, match="out of"):
            operators.unpack(blocks[0], "q6_k", torch.float16, torch.tensor([bad]).ocl()).cpu()
    with pytest.raises(RuntimeError, match="out of"):
        operators.expert_linear(x.ocl(), blocks, "q6_k", experts.ocl() + 1).cpu()


@pytest.mark.parametrize("rows", [0, 3, 90])
def test_experts_with_many_rows_and_their_gradient(rows):
    blocks, weights = random_weights("q4_0", 5, 12, 64)
    x, grad, experts = torch.randn(rows, 64), torch.randn(rows, 12), torch.randint(1, 5, (rows,))
    given = x.ocl().requires_grad_()
    actual = operators.expert_linear(given, blocks, "q4_0", experts.ocl())
    actual.backward(grad.ocl())
    assert (actual.shape, given.grad.shape) == (grad.shape, x.shape)
    for row, expert in enumerate(experts):
        assert_product(actual[row].detach(), x[row], weights[expert].T)
        assert_product(given.grad[row], grad[row], weights[expert])


def test_bad_arguments():
    blocks, _ = random_weights("q4_0", 4, 64)
    x = torch.ones(1, 64).ocl()
    for arguments, message in [
        ((x, blocks, "q9"), "'q9' is not a weight format"),
        ((x, blocks, "q8_0"), "whole 34-byte blocks"),
        ((x[:, :32], blocks, "q4_0"), "rows of 64"),
        ((x.int(), blocks, "q4_0"), "not with Int"),
        ((x, blocks[:, :32], "nf4"), "needs scales"),
        ((x, blocks[:, :32], "nf4", None, [x[0, :3]], 64), "Expected 4 contiguous scales"),
        ((x, blocks.cpu(), "q4_0"), "only on an ocl device"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            operators.linear(*arguments)


def network():
    return nn.Sequential(
        nn.Linear(256, 64), nn.Tanh(), nn.Linear(64, 10, bias=False), nn.Linear(10, 3)
    )


# The error of rounding normal weights to each format's levels, relative to their size.
ERRORS = {"q4_0": 0.09, "q4_k": 0.085, "q5_k": 0.042, "q6_k": 0.02, "q8_0": 0.006, "nf4": 0.095}


@pytest.mark.parametrize("format", ENCODERS)
def test_quantize_rounds_well(format):
    model = nn.Sequential(nn.Linear(512, 64, bias=False))
    weight = nn.init.normal_(model[0].weight).detach()
    weight[0] = 0
    torch_ocl.quantize(model, format).to("ocl")
    found = model(torch.eye(512).ocl()).T.cpu()
    assert (found - weight).norm() < ERRORS[format] * weight.norm()
    assert not found[0].any()
    if format != "nf4":
        assert torch.equal(found, expand(model[0].get_buffer(format), format))


@pytest.mark.parametrize("format", ["q4_k", "nf4"])
def test_a_quantized_model_saves_loads_and_compiles(format):
    model, x = torch_ocl.quantize(network().to("ocl"), format), torch.randn(2, 256).ocl()
    assert [getattr(it, "format", None) for it in model[::2]] == [
        format,
        {"q4_k": "q4_0"}.get(format, format),
    ]
    assert type(model[3]) is nn.Linear
    torch.save(model.state_dict(), file := io.BytesIO())
    file.seek(0)
    state = torch.load(file)
    with torch.device("meta"):
        loaded = torch_ocl.quantize(network(), format)
    loaded.load_state_dict(state, assign=True)
    assert torch.equal(loaded(x), model(x))
    with pytest.raises(RuntimeError, match="Missing key"):
        torch_ocl.quantize(network(), "q4_0").load_state_dict(state)

    x.requires_grad_()
    compiled, eager = torch.compile(model, fullgraph=True)(x), model(x)
    torch.testing.assert_close(compiled, eager)
    torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in (compiled, eager)))
    torch.testing.assert_close(model.half()(x.half()).float(), eager, rtol=0, atol=5e-3)


def test_quantize_changes_nothing_unless_it_can_finish():
    model = network()
    model[2].weight.data[0, 0] = torch.nan
    with pytest.raises(ValueError, match="weights of 2 are not finite"):
        torch_ocl.quantize(model, "q4_0")
    with pytest.raises(ValueError, match="Valid formats: q4_0"):
        torch_ocl.quantize(model, "int3")
    assert type(model[0]) is nn.Linear
    assert F.linear(torch.ones(256), model[0].weight).isfinite().all()
