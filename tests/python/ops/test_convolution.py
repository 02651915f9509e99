import pytest
import torch
import torch.nn.functional as F
from checks import check_against_float64, sample
from torch.nn.grad import conv2d_weight

CASES = {
    "same": (F.conv2d, (3, 6, 9, 11), (10, 6, 3, 3), {"padding": 1}),
    "pointwise": (F.conv2d, (3, 8, 6, 6), (12, 8, 1, 1), {}),
    "pointwise_strided": (F.conv2d, (3, 8, 7, 7), (12, 8, 1, 1), {"stride": 2}),
    "stem": (F.conv2d, (2, 3, 20, 21), (8, 3, 7, 7), {"stride": 2, "padding": 3}),
    "dilated": (
        F.conv2d,
        (2, 6, 14, 13),
        (7, 6, 3, 2),
        {"stride": (2, 3), "dilation": 2, "padding": (3, 0)},
    ),
    "grouped": (F.conv2d, (2, 12, 8, 8), (10, 6, 3, 3), {"groups": 2, "padding": 1}),
    "depthwise": (F.conv2d, (2, 6, 8, 16), (6, 1, 3, 3), {"groups": 6, "padding": 1}),
    "depthwise_strided": (F.conv2d, (3, 5, 69, 37), (10, 1, 3, 3), {"groups": 5, "stride": 2}),
    "few_outputs": (F.conv2d, (2, 9, 53, 41), (3, 9, 3, 3), {"padding": 1}),
    "winograd": (F.conv2d, (3, 256, 16, 16), (256, 256, 3, 3), {"padding": 1}),
    "depthwise_1d": (F.conv1d, (9, 4, 70), (4, 1, 4), {"groups": 4, "padding": 5, "dilation": 3}),
    "1d": (F.conv1d, (2, 6, 31), (9, 6, 3), {"stride": 2, "padding": 1}),
    "3d": (F.conv3d, (2, 5, 4, 5, 6), (6, 5, 2, 3, 3), {"padding": 1}),
}


@pytest.mark.parametrize("name", CASES)
def test_convolution_and_its_gradients(name):
    convolve, shape, weight_shape, options = CASES[name]
    tensors = sample(*shape), sample(*weight_shape), sample(weight_shape[0])
    check_against_float64(lambda *t: convolve(*t, **options), *tensors, grad=True)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_bfloat16(layout):
    shapes = (2, 16, 9, 8), (24, 16, 3, 3)
    tensors = (sample(*s, dtype=torch.bfloat16).contiguous(memory_format=layout) for s in shapes)
    check_against_float64(lambda x, w: F.conv2d(x, w, padding=1), *tensors, grad=True)


@pytest.mark.skipif(
    torch.ocl.get_device_properties().kind == "CPU", reason="needs a GPU: only tensor cores differ"
)
@pytest.mark.parametrize("name", CASES)
def test_every_kind_of_layer_in_float16(name):
    convolve, shape, weight_shape, options = CASES[name]
    tensors = (sample(*s, dtype=torch.float16) for s in (shape, weight_shape, weight_shape[:1]))
    check_against_float64(lambda *t: convolve(*t, **options), *tensors, grad=True)


@pytest.mark.parametrize("stride", [(2,), (2, 2), (2, 1, 1)])
def test_transposed(stride):
    spatial, extra = len(stride), [step - 1 for step in stride]

    def convolve(*tensors):
        transposed = getattr(F, f"conv_transpose{spatial}d")
        return transposed(*tensors, stride=stride, padding=1, output_padding=extra, groups=2)

    tensors = sample(2, 12, *(5, 6, 3)[:spatial]), sample(12, 5, *[3] * spatial), sample(10)
    check_against_float64(convolve, *tensors, grad=True)


def test_channels_last():
    x, weight = (
        sample(*shape).contiguous(memory_format=torch.channels_last)
        for shape in [(2, 8, 7, 9), (12, 8, 3, 3)]
    )
    check_against_float64(lambda x, w: F.conv2d(x, w, padding=1), x, weight, grad=True)
    assert F.conv2d(x.to("ocl"), weight.to("ocl")).is_contiguous(memory_format=torch.channels_last)


def test_depthwise_channels_last():
    x = sample(9, 8, 13, 7).contiguous(memory_format=torch.channels_last)
    weight = sample(8, 1, 3, 3)
    check_against_float64(lambda x, w: F.conv2d(x, w, padding=1, groups=8), x, weight, grad=True)


def test_a_nan_spoils_only_its_own_windows():
    convolve, shape, weight_shape, options = CASES["winograd"]
    x, weight, bias = sample(*shape), sample(*weight_shape), sample(weight_shape[0])
    x[0, 3, 4, 7] = torch.nan
    out = convolve(x.to("ocl"), weight.to("ocl"), bias.to("ocl"), **options).cpu()
    spoiled = torch.zeros_like(out, dtype=torch.bool)
    spoiled[0, :, 3:6, 6:9] = True
    assert torch.equal(out.isnan(), spoiled)


@pytest.mark.parametrize("spoiled", ["input", "weight", "gradient"])
@pytest.mark.parametrize("name", ["winograd", "stem"])
def test_an_infinity_stays_one(name, spoiled):
    convolve, shape, weight_shape, options = CASES[name]
    x, weight = torch.ones(shape), torch.ones(weight_shape)
    tensors = {"input": x, "weight": weight, "gradient": convolve(x, weight, **options)}
    tensors[spoiled][1, 2, -3, -2] = torch.inf

    def results(x, weight, gradient):
        out = convolve(x.requires_grad_(), weight.requires_grad_(), **options)
        return [it.cpu() for it in (out, *torch.autograd.grad(out, (x, weight), gradient))]

    actual = results(*(it.to("ocl") for it in tensors.values()))
    # All terms are positive. A huge number stands in, as the CPU multiplies infinity by padding.
    huge = results(*(it.double().clamp(max=1e100) for it in tensors.values()))
    for ours, exact in zip(actual, huge, strict=True):
        # Whether padding times an infinity is NaN differs between PyTorch's own kernels.
        is_settled = (exact > 1e99) | ours.isfinite()
        torch.testing.assert_close(ours[is_settled], exact.float()[is_settled])
    assert actual[{"input": 0, "weight": 1, "gradient": 1}[spoiled]].isnan().sum() == 0


@pytest.mark.parametrize("taps", [5, 7, 9])
def test_a_depthwise_layer_with_many_guarded_loads(taps):
    tensors = sample(1, 2, 16, 16), sample(2, 1, taps, taps)
    check_against_float64(lambda *t: F.conv2d(*t, padding=taps // 2, groups=2), *tensors, grad=True)


def test_an_infinity_reaches_only_the_gradients_of_taps_that_see_it():
    _, shape, weight_shape, options = CASES["few_outputs"]
    x, grad_out = sample(*shape), torch.ones(shape[0], weight_shape[0], *shape[2:])
    x[1, 2, -1, -1] = torch.inf
    actual = conv2d_weight(x.to("ocl"), weight_shape, grad_out.to("ocl"), **options).cpu()
    infinite = torch.zeros(weight_shape, dtype=torch.bool)
    infinite[:, 2, 1:, 1:] = True
    assert torch.equal(actual.isinf(), infinite)
    assert not actual.isnan().any()


def test_padding_is_zero_even_beside_nan():
    x = torch.ones(2, 6, 8, 8)
    x[0] = torch.nan
    out = F.conv2d(x.to("ocl"), torch.ones(6, 6, 3, 3, device="ocl"), padding=1)
    assert torch.equal(out[1].cpu(), F.conv2d(x[1], torch.ones(6, 6, 3, 3), padding=1))


def test_mixed_types_are_an_error():
    with pytest.raises(RuntimeError, match="same dtype"):
        F.conv2d(torch.ones(1, 1, 4, 4, device="ocl"), torch.ones(1, 1, 3, 3, device="ocl").half())
