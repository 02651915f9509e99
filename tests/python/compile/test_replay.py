from unittest import mock

import pytest
import torch
import torch.nn.functional as F
from checks import sample, settled_memory
from compiling import launches_of

from torch_ocl import _C


def replayed(function, **options):
    return torch.compile(function, mode="reduce-overhead", fullgraph=True, **options)


def python_kernel_calls(function, *arguments):
    """The results, and how many kernels the generated Python launched."""
    calls, launch = [], _C.FusedKernel.__call__
    with mock.patch.object(_C.FusedKernel, "__call__", lambda *all: calls.append(launch(*all))):
        return function(*arguments), len(calls)


def block(x, weight, cache, place):
    hidden = F.layer_norm(x @ weight, weight.shape[1:]).cumsum(-1)
    cache[place] = hidden[0]
    return (hidden @ weight.T).softmax(-1), hidden[1:, 2:], x


def test_a_replay_runs_no_python_and_keeps_earlier_results():
    compiled, weight, cache = replayed(block), sample(12, 20), torch.zeros(6, 20)
    on_device = weight.to("ocl"), cache.to("ocl")
    results, calls = [], []
    for step in range(6):
        x, place = sample(7, 12), torch.tensor([step])
        actual, count = python_kernel_calls(compiled, x.to("ocl"), *on_device, place.to("ocl"))
        results.append((actual, block(x, weight, cache, place)))
        calls.append(count)
    assert calls[0] > 0
    assert calls[2:] == [0] * 4
    for actual, expected in results:
        torch.testing.assert_close(actual, expected, check_device=False, rtol=1e-4, atol=1e-4)
    torch.testing.assert_close(on_device[1].cpu(), cache, rtol=1e-4, atol=1e-4)

    x, place = sample(7, 12).to("ocl"), torch.tensor([6]).to("ocl")
    assert launches_of(compiled, x, *on_device, place) >= calls[0]
    with pytest.raises(RuntimeError, match="index 6 is out of bounds"):
        torch.ocl.synchronize()


def test_other_sizes_numbers_alignments_and_overlaps_are_recorded_anew():
    def function(a, b, scale):
        return (a * scale + b).sum(0)

    compiled, memory = replayed(function, dynamic=True), sample(400)
    on_device = memory.to("ocl")
    layouts = [(8, 0, 64, 1.0), (8, 0, 128, 1.0), (8, 1, 64, 1.0), (9, 0, 64, 1.0), (8, 0, 64, 2.0)]
    for rows, first, second, scale in layouts * 3:

        def arguments(memory, rows=rows, starts=(first, second), scale=scale):
            return *(memory[i : i + rows * 4].view(rows, 4) for i in starts), torch.tensor(scale)

        actual = compiled(*arguments(on_device))
        torch.testing.assert_close(actual.cpu(), function(*arguments(memory)))


def test_random_numbers_and_side_effects_are_not_repeated_from_a_recording():
    calls = []

    @torch.library.custom_op("torch_ocl_tests::counted", mutates_args=())
    def counted(x: torch.Tensor) -> torch.Tensor:
        calls.append(x.shape)
        return x + 1

    counted.register_fake(torch.empty_like)
    drawing, counting = replayed(torch.rand_like), replayed(lambda x: counted(x * 2))
    x = torch.ones(50, device="ocl")
    assert len({drawing(x).sum().item() for _ in range(6)}) == 6
    assert [counting(x)[0].item() for _ in range(6)] == [3] * 6
    assert len(calls) == 6


def test_a_graph_that_samples_is_replayed_and_follows_the_seed():
    def draw(weights):
        return torch.multinomial(F.dropout(weights, 0.5) + weights, 1)

    compiled, weights = replayed(draw), torch.tensor([0.0, 1, 1, 0]).repeat(20_000, 1).ocl()
    torch.manual_seed(1)
    first, second = compiled(weights), compiled(weights)
    torch.manual_seed(1)
    again, calls = python_kernel_calls(compiled, weights)
    assert calls == 0
    assert torch.equal(first, again)
    assert not torch.equal(first, second)


def test_compiled_samples_have_their_weights():
    compiled, shares = replayed(lambda x: torch.multinomial(x, 1)), torch.tensor([0.1, 0, 0.6, 0.3])
    counts = compiled(shares.mul(7).half().repeat(40_000, 1).ocl()).flatten().bincount().cpu()
    torch.testing.assert_close(counts / 40_000, shares, rtol=0.05, atol=0)
    for bad in ([1.0, -1], [0.0, 0], [torch.inf, 1], [torch.nan, 1]):
        with pytest.raises(RuntimeError, match="multinomial: the input holds a value"):
            compiled(torch.tensor(bad).ocl()).cpu()


@pytest.mark.usefixtures("steady_memory")
def test_training_replays_both_passes_and_holds_no_memory():
    model = torch.nn.Sequential(torch.nn.Linear(10, 30), torch.nn.Tanh(), torch.nn.Linear(30, 6))
    x = sample(9, 10)
    expected = torch.autograd.grad(model(x).square().sum(), [*model.parameters()])
    model, x = model.to("ocl"), x.to("ocl")
    compiled = replayed(lambda x: model(x).square().sum())

    def step():
        return [it.cpu() for it in torch.autograd.grad(compiled(x), [*model.parameters()])]

    step()
    before = settled_memory()
    for _ in range(3):
        actual, calls = python_kernel_calls(step)
        torch.testing.assert_close(actual, list(expected))
    assert calls == 0
    assert settled_memory() == before


def test_a_repeated_call_is_replayed_by_default_unless_memory_is_short():
    compiled, x = torch.compile(lambda x: (x @ x).softmax(0) + 1), sample(512, 512) / 20
    on_device = x.to("ocl")

    def kernel_calls():
        actual, count = python_kernel_calls(compiled, on_device)
        torch.testing.assert_close(actual.cpu(), (x @ x).softmax(0) + 1)
        return count

    assert [kernel_calls() > 0 for _ in range(4)] == [True, True, False, False]
    with torch.profiler.profile():
        assert kernel_calls() > 0
    with mock.patch.object(_C, "spare_and_reserved_bytes", return_value=(2 * x.nbytes, 2**30)):
        assert kernel_calls() > 0
    assert kernel_calls() == 0


def test_a_change_of_settings_is_recorded_anew():
    from torch_ocl.inductor.replay import Replayed

    calls = []
    replay = Replayed(lambda inputs: calls.append(1) or [inputs[0] @ inputs[0]], 0, [])
    x = sample(32, 32).to("ocl")
    for allows in (False, False, True, True, False):
        torch.backends.cuda.matmul.allow_tf32 = allows
        replay([x])
    assert len(calls) == 2
