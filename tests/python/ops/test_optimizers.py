import pytest
import torch
from checks import check, needs_fp64, sample

SHAPES = [(), (0,), (3,), (5, 7), (8193,), (20_000,)] * 2


def tensors(dtype=torch.float32):
    return [sample(*shape, dtype=dtype) for shape in SHAPES]


def train(name, parameters, gradients, **options):
    """Three steps; returns the optimizer's state. The CPU takes the plainest route."""
    is_ocl = parameters[0].device.type == "ocl"
    optimizer = getattr(torch.optim, name)(parameters, fused=is_ocl, **options)
    for step in range(3):
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = gradient * (1.5 - step)
        optimizer.step()
    return [
        value.to(parameter.device)
        for parameter in parameters
        for _, value in sorted(optimizer.state[parameter].items())
    ]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("AdamW", {}),
        ("AdamW", {"betas": (0.0, 0.5), "weight_decay": 0.0, "maximize": True}),
        ("Adam", {"weight_decay": 0.1, "amsgrad": True, "betas": (0.8, 0.3)}),
        ("SGD", {"weight_decay": 0.1}),
        ("SGD", {"momentum": 0.9, "dampening": 0.2, "maximize": True}),
        ("SGD", {"momentum": 0.9, "nesterov": True, "weight_decay": 0.1}),
        ("Adagrad", {"lr_decay": 0.3, "weight_decay": 0.1, "initial_accumulator_value": 0.5}),
    ],
)
def test_fused_steps_equal_plain_ones(name, options):
    check(lambda ps, gs: train(name, ps, gs, lr=0.05, **options), tensors(), tensors())


def test_learning_rate_on_the_device():
    check(
        lambda ps, gs, lr: train("AdamW", ps, gs, lr=lr), tensors(), tensors(), torch.tensor(0.05)
    )


def test_parameters_of_any_layout():
    parameters = [sample(4, 6).t(), sample(9, 8)[::2, 1:], sample(7)]
    gradients = [sample(*parameter.shape) for parameter in parameters]
    check(lambda ps, gs: train("AdamW", ps, gs, lr=0.05), parameters, gradients)


def test_a_parameter_that_is_listed_twice_takes_two_steps():
    settings = {"weight_decay": 0.1, "momentum": 0, "lr": 0.5, "dampening": 0}
    flags = {"nesterov": False, "maximize": False, "is_first_step": False}
    check(
        lambda p, g: torch._fused_sgd_([p, p], [g, g], [], **settings, **flags),
        sample(9000),
        sample(9000),
    )


def test_state_of_another_size_is_refused():
    parameter = torch.zeros(5, device="ocl")
    parameter.grad = torch.ones_like(parameter)
    optimizer = torch.optim.AdamW([parameter], fused=True)
    optimizer.step()
    optimizer.state[parameter]["exp_avg"] = torch.zeros(4, device="ocl")
    with pytest.raises(RuntimeError, match=r"size \[4\] does not go with a parameter of size"):
        optimizer.step()


@pytest.mark.parametrize(("options", "most"), [({"fused": True}, 3), ({}, 9)])
def test_a_step_takes_few_launches(options, most):
    parameters = [x.to("ocl") for x in tensors()]
    for parameter in parameters:
        parameter.grad = torch.ones_like(parameter)
    optimizer = torch.optim.AdamW(parameters, **options)
    optimizer.step()
    before = torch.ocl.launch_count()
    optimizer.step()
    assert torch.ocl.launch_count() - before <= most


# Without a fused step, GradScaler itself inverts the scale in float64.
@pytest.mark.parametrize("fused", [True, pytest.param(False, marks=needs_fp64)])
def test_loss_scaling_skips_an_overflow_and_grows_again(fused):
    def run(parameter, factors):
        device = parameter.device.type
        parameter = parameter.clone().requires_grad_()
        optimizer = torch.optim.AdamW([parameter], lr=0.1, fused=fused)
        scaler = torch.amp.GradScaler(device, init_scale=1024.0, growth_interval=2)
        history = []
        for factor in factors:
            optimizer.zero_grad()
            scaler.scale((parameter * factor).sum()).backward()
            scaler.step(optimizer)
            scaler.update()
            history += [parameter.detach().clone(), scaler.get_scale()]
        return history, parameter.grad

    factors = sample(5, 9001)
    factors[1, -1] = torch.inf
    check(run, sample(9001), factors)
