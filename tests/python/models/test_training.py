import copy

import pytest
import torch
from zoo import (
    MODELS,
    assert_near,
    backward,
    bert,
    cnn,
    gpt2,
    gradients,
    t5,
    to_ocl,
    without_dropout,
)


@pytest.mark.parametrize("build", MODELS)
def test_loss_and_gradients_match_the_cpu(build):
    model, batch = build()
    on_device = copy.deepcopy(without_dropout(model)).to("ocl")
    assert backward(on_device, to_ocl(batch)) == pytest.approx(backward(model, batch), rel=1e-5)
    assert_near(gradients(on_device), gradients(model), 1e-4)
    buffers = {name: buffer.cpu() for name, buffer in on_device.named_buffers()}
    torch.testing.assert_close(buffers, dict(model.named_buffers()))


@pytest.mark.parametrize("build", MODELS)
def test_training_with_dropout_lowers_the_loss(build):
    model, batch = build()
    model, batch = model.to("ocl").train(), to_ocl(batch)
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3)
    losses = []
    for _ in range(4):
        optimizer.zero_grad()
        losses.append(backward(model, batch))
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
    assert losses[-1] < losses[0]


@pytest.mark.parametrize("build", [bert, gpt2, t5])
def test_tied_weights_stay_tied(build):
    model, _ = build()
    for device in ("ocl", "cpu"):
        model.to(device)
        assert model.get_input_embeddings().weight is model.get_output_embeddings().weight
        assert model.get_input_embeddings().weight.device.type == device


@pytest.mark.parametrize(("build", "dtype"), [(cnn, torch.float16), (gpt2, torch.bfloat16)])
def test_autocast_training_stays_near_float32(build, dtype):
    model, batch = build()
    on_device = copy.deepcopy(without_dropout(model)).to("ocl")
    with torch.autocast("ocl", dtype=dtype):
        loss = on_device(**to_ocl(batch))["loss"]
    loss.backward()
    assert loss.dtype == torch.float32
    assert loss.item() == pytest.approx(backward(model, batch), rel=1e-2)
    assert_near(gradients(on_device), gradients(model), 0.1)


@pytest.mark.parametrize("foreach", [False, True])
@pytest.mark.parametrize(
    ("optimizer", "options"),
    [
        (torch.optim.SGD, {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
        (torch.optim.Adam, {"amsgrad": True}),
        (torch.optim.AdamW, {}),
        (torch.optim.Adadelta, {}),
        (torch.optim.RMSprop, {"centered": True}),
    ],
)
def test_optimizers_match_the_cpu_on_transposed_parameters(optimizer, options, foreach):
    start, steps = torch.randn(5, 8), torch.randn(3, 8, 5)

    def train(device):
        parameter = torch.nn.Parameter(start.to(device, copy=True).t())
        stepper = optimizer([parameter], lr=0.1, foreach=foreach, **options)
        for gradient in steps:
            parameter.grad = gradient.to(device, copy=True)
            stepper.step()
        return parameter.detach().cpu()

    torch.testing.assert_close(train("ocl"), train("cpu"))


@pytest.mark.parametrize("device", ["cpu", "ocl"])
def test_data_parallel_runs_where_its_module_is(device, monkeypatch):
    if device == "cpu":  # or PyTorch itself wants the module on CUDA
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    layer, x = torch.nn.Linear(4, 2), torch.randn(6, 4)
    expected = layer(x)
    actual = torch.nn.DataParallel(layer).to(device)(x)
    assert actual.device.type == device
    torch.testing.assert_close(actual.cpu(), expected)
