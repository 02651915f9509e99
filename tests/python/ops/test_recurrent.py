import copy

import pytest
import torch
from checks import check, sample
from torch import nn
from torch.utils._pytree import tree_leaves
from torch.utils.checkpoint import checkpoint

pytestmark = pytest.mark.parametrize("kind", [nn.LSTM, nn.GRU])
SUMS = {"rtol": 1e-4, "atol": 1e-5}
WIDTH = 8


def check_layer(layer, x, use=lambda call, *tensors: call(*tensors)):
    """`use` gets a function and its arguments: the input, the first states and the parameters."""
    names = [name for name, _ in layer.named_parameters()]
    passes = layer.num_layers * (1 + layer.bidirectional)
    first = sample(2, passes, x.size(0 if layer.batch_first else 1), layer.hidden_size)

    def call(x, first, *parameters):
        state = tuple(first) if layer.mode == "LSTM" else first[0]
        named = dict(zip(names, parameters, strict=True))
        return tuple(tree_leaves(torch.func.functional_call(layer, named, (x, state))))

    parameters = [it.detach() for it in layer.parameters()]
    check(lambda *tensors: use(call, *tensors), x, first, *parameters, grad=True, **SUMS)


@pytest.mark.parametrize("length", [1, 5])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bias": False, "batch_first": True},
        {"num_layers": 2, "bidirectional": True},
        {"num_layers": 2, "dropout": 1.0},
    ],
)
def test_results_and_gradients(kind, options, length):
    check_layer(kind(6, WIDTH, **options), sample(length, 3, 6))


@pytest.mark.parametrize(("items", "width"), [(1, 1), (37, 19), (9, 132), (11, 48)])
def test_ragged_sizes(kind, items, width):
    check_layer(kind(5, width), sample(3, items, 5))


def test_an_output_may_be_unused_or_changed_in_place(kind):
    layer, x = kind(6, WIDTH), sample(5, 3, 6)
    check_layer(layer, x, lambda call, *tensors: call(*tensors)[-1])
    check_layer(layer, x, lambda call, *tensors: call(*tensors)[0].clone().relu_())
    outputs = layer.to("ocl")(x.to("ocl"))[0]
    outputs.mul_(0).sum().backward()
    assert not layer.weight_hh_l0.grad.any()


def test_second_derivatives_of_tied_arguments(kind):
    def gradients(call, x, first, weight, unused, *rest):
        outputs = call(x, first + x.mean(), weight, weight, *rest)[0]
        return torch.autograd.grad(
            outputs.square().sum(), [x, weight], create_graph=True
        ), unused * 1

    check_layer(kind(WIDTH, WIDTH, bidirectional=True), sample(3, 2, WIDTH), gradients)


def test_checkpointing(kind):
    def again(call, *tensors):
        return checkpoint(call, *tensors, use_reentrant=False)

    check_layer(kind(6, WIDTH), sample(5, 3, 6), again)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_without_gradients_and_under_autocast(kind, mode):
    layer, x = kind(6, WIDTH, bidirectional=True), sample(5, 3, 6)
    on_device = copy.deepcopy(layer).to("ocl")
    with mode():
        expected = layer(x)
        torch.testing.assert_close(on_device(x.to("ocl")), expected, check_device=False)
        with torch.autocast("ocl", torch.float16):
            narrow = on_device(x.to("ocl"))[0]
    torch.testing.assert_close(narrow.cpu(), expected[0].half(), rtol=0, atol=3e-3)


def test_a_step_takes_few_launches(kind):
    layer = kind(6, WIDTH).to("ocl")

    def launches(length):
        layer.zero_grad()
        before = torch.ocl.launch_count()
        layer(sample(length, 3, 6).to("ocl"))[0].sum().backward()
        return torch.ocl.launch_count() - before

    device = torch.ocl.get_device_properties()
    is_cpu = device.kind == "CPU" and not device.name.startswith("llvmpipe")
    assert launches(14) - launches(4) == 10 * (4 if is_cpu else 2)


@pytest.mark.filterwarnings("ignore:The tensor attributes")
def test_export(kind):
    layer, x = kind(6, WIDTH).to("ocl"), sample(3, 2, 6).to("ocl")
    program = torch.export.export(layer, (x,)).run_decompositions()
    torch.testing.assert_close(program.module()(x), layer(x))


def test_bad_arguments_get_errors(kind):
    with pytest.raises(RuntimeError, match="device"):
        kind(6, WIDTH)(sample(3, 2, 6).to("ocl"))
    layer = kind(6, WIDTH).to("ocl")
    layer.weight_hh_l0.data = layer.weight_hh_l0.data[:-1]
    with pytest.raises(RuntimeError, match="size"):
        layer(sample(3, 2, 6).to("ocl"))
