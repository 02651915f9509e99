import inspect
import io
import subprocess

import faults
import numpy as np
import pytest
import torch
import torch.nn.functional as F
from checks import sample

import torch_ocl


def model(x, weight):
    mask = torch.ones(len(x), len(x), dtype=torch.bool, device=x.device).triu(1)
    for gain in (1, 2, 3e4, 1):
        scores = (x @ x.T).masked_fill(mask, -torch.inf)
        x = F.layer_norm(scores.softmax(-1) @ x, weight.shape[1:])
        x = (x * gain * 4).contiguous()  # planted
        x = x @ weight
    return x


def half_inputs():
    return [it.to("ocl", torch.half) for it in (sample(8, 16), sample(16, 16) / 16)]


@pytest.mark.parametrize("mode", ["eager", "compiled"])
def test_an_overflow_is_found_with_its_line_every_time(mode):
    run = model if mode == "eager" else torch.compile(model, mode="reduce-overhead")
    inputs = half_inputs()
    for _ in range(3):
        assert run(*inputs).isnan().any()
    for _ in range(2):
        stops = pytest.raises(torch.ocl.DispatchError, match="an infinity was first made")
        with stops as caught, torch.ocl.trace_dispatches(stop_on_nan=True):
            run(*inputs)
        dispatch = caught.value.dispatch
        lines, first = inspect.getsourcelines(model)
        planted = first + next(i for i, line in enumerate(lines) if "planted" in line)
        assert f"test_tracing.py:{planted} " in dispatch.source
        assert all(it.isfinite().all() for it in dispatch.inputs)
        assert any(it.isinf().any() for it in dispatch.outputs)


def test_a_nan_in_a_backward_pass_names_its_node():
    x = torch.zeros(5, device="ocl", requires_grad=True)
    loss = (x.sqrt() * 0).sum()
    stops = pytest.raises(torch.ocl.DispatchError, match=r"a NaN was first made.*SqrtBackward")
    with stops, torch.ocl.trace_dispatches(stop_on_nan=True):
        loss.backward()


def test_values_that_are_passed_on_or_left_in_gaps_do_not_stop_or_change():
    memory = torch.tensor([torch.inf, 1, torch.nan, 2] * 8).to("ocl")
    x = sample(16).to("ocl")
    with torch.ocl.trace_dispatches(stop_on_nan=True) as trace:
        torch.mul(x, 2, out=memory[1::2])
        memory + 1
    assert trace.count == 2
    assert memory[0::4].isposinf().all()
    assert memory[2::4].isnan().all()
    assert torch.equal(memory[1::2], x * 2)


def test_summaries_and_arrays(tmp_path):
    x, text = torch.tensor([1.5, -2, 4], dtype=torch.bfloat16).to("ocl"), io.StringIO()
    with torch.ocl.trace_dispatches(tmp_path, file=text):
        x.neg()
    assert text.getvalue().startswith(f"dispatch 0, neg, at {__file__}:")
    assert "in0: 3xbf16 [1.5 -2 4], from -2 to 4" in text.getvalue()
    assert np.load(tmp_path / "0000-neg-out0.npy").tolist() == [-1.5, 2, -4]


@pytest.mark.parametrize("rows", [1, 40])
def test_packed_weights_are_read_to_their_end_and_no_further(rows, tmp_path):
    layer = torch_ocl.quantize(torch.nn.Sequential(torch.nn.Linear(256, 64, bias=False)), "q4_0")
    blocks = layer.state_dict()["0.q4_0"].flatten().numpy()
    layer, x = layer.to("ocl"), sample(rows, 256).to("ocl")
    with torch.ocl.trace_dispatches(tmp_path, file=io.StringIO()):
        layer(x)
    assert any(np.array_equal(np.load(it), blocks) for it in tmp_path.glob("*-in*.npy"))


def test_a_break_gives_its_tensors_and_a_reproducer(tmp_path):
    x, steps = sample(40, 30), []
    y = x.to("ocl")
    with torch.ocl.trace_dispatches(break_at=1, reproducer=tmp_path) as trace:
        for step in (torch.exp, lambda y: y.add_(y.flatten()[:1].item()), torch.sin):
            y = step(y)
            steps.append(step)
    assert len(steps) == 1
    torch.testing.assert_close(trace.stopped_at.inputs[0], x.exp().flatten())
    torch.testing.assert_close(trace.stopped_at.outputs[0], x.exp().flatten() + x[0, 0].exp())

    subprocess.run(["cc", "main.c", "-lOpenCL"], cwd=tmp_path, check=True)
    assert subprocess.run(["./a.out"], cwd=tmp_path).returncode == 0
    (tmp_path / "before.bin").write_bytes((tmp_path / "after.bin").read_bytes())
    assert subprocess.run(["./a.out"], cwd=tmp_path).returncode == 1


def test_a_second_run_agrees_and_other_errors_pass():
    x = sample(70, 50).to("ocl")
    with torch.ocl.trace_dispatches(check_against=0) as trace:
        (x.T @ x).softmax(0)[torch.tensor([3, 1]).to("ocl")].add_(1).sum()
    assert trace.count >= 5
    assert trace.unchecked == 0
    with pytest.raises(KeyError), torch.ocl.trace_dispatches():
        raise KeyError
    with pytest.raises(RuntimeError, match="ocl:99"), torch.ocl.trace_dispatches(check_against=99):
        pass


def test_a_miscompiled_kernel_is_the_first_to_differ():
    faults.run(
        """
        x = torch.linspace(1, 2, 50).to("ocl")
        stops = pytest.raises(torch.ocl.DispatchError, match="first differs.*dispatch 1, sin")
        with stops, torch.ocl.trace_dispatches(check_against="ocl:0"):
            x.exp().sin().tanh()
        """,
        LAYER_COMPILER="errs",
        DLPRIM_CACHE_DISABLE=1,
    )
