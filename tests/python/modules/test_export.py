"""torch_ocl.export. `make conformance ARGS="--suite export"` runs whole architectures."""

import copy
import os
import subprocess
import sys

import pytest
import torch
import torch.nn.functional as F
from compiling import launches_of
from mlir_text import call, command
from torch import nn
from torch.export import Dim
from torch.utils._pytree import tree_leaves

import torch_ocl


class Calling(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.forward = function


def exported(folder, model, args, dynamic_shapes=None):
    model = model if isinstance(model, nn.Module) else Calling(model)
    torch_ocl.export(model, args, folder / "model.oclm", dynamic_shapes)
    return torch_ocl.CompiledModule(folder / "model.oclm")


def agrees(module, model, *inputs):
    with torch.no_grad():
        expected = tree_leaves(model(*inputs))
    torch.testing.assert_close(call(module, *inputs), expected, equal_nan=True)


def test_layers_at_other_sizes(tmp_path):
    model = nn.Sequential(
        nn.Conv2d(3, 4, 3, padding=1),
        nn.MaxPool2d(3, 2, 1),
        nn.ConvTranspose2d(4, 4, 2, 2),
        nn.AvgPool2d(3, 2, 1, count_include_pad=False),
        nn.Flatten(2),
        nn.LayerNorm(16),
        nn.Linear(16, 5),
        nn.Softmax(-1),
    )
    module = exported(tmp_path, model, (torch.randn(2, 3, 8, 8),), ({0: Dim("batch", max=5)},))
    for batch in (2, 3):
        agrees(module, model, torch.randn(batch, 3, 8, 8))
    with pytest.raises(RuntimeError, match=r"exported for input.size\(0\) <= 5"):
        call(module, torch.randn(6, 3, 8, 8))


def test_indices_and_integers(tmp_path):
    def model(x, i):
        changed = x.index_put((i,), x[:3], accumulate=True)
        whole = torch.cat([i.div(-2, rounding_mode="floor"), i % 3])
        return x[i, 1:].flip(0), changed, x.argmax(1), x.topk(2).values, whole

    x, i = torch.randn(4, 5), torch.tensor([3, -4, 3])
    module = exported(tmp_path, model, (x, i))
    agrees(module, model, x, i)
    with pytest.raises((IndexError, RuntimeError), match="index 4 is out of bounds"):
        call(module, x, torch.tensor([0, 4, 1]))


def test_sizes_from_data(tmp_path):
    def model(x):
        return x[x > 0] * 2

    module = exported(tmp_path, model, (torch.ones(6),))
    for x in (torch.randn(6), -torch.ones(6)):
        agrees(module, model, x)


def test_conditions_that_tracing_met_are_kept(tmp_path):
    def model(x):
        return x + 1 if x.size(0) % 2 == 0 else x - 1

    program = torch.export.export(Calling(model), (torch.ones(4),), dynamic_shapes=([Dim.AUTO],))
    torch.export.save(program, tmp_path / "saved.pt2")
    done = command("compile", tmp_path / "saved.pt2")
    assert done.returncode == 0, done.stderr
    module = torch_ocl.CompiledModule(tmp_path / "saved.oclm")
    agrees(module, model, torch.randn(6))
    with pytest.raises(RuntimeError, match="cannot take the shapes 5xf32"):
        call(module, torch.randn(5))


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.projection = nn.Linear(32, 64, bias=False)
        self.cache = nn.Buffer(torch.zeros(1, 2, 4096, 8))
        self.seen = nn.Buffer(torch.tensor(1))

    def extend(self, x):
        at = self.seen + torch.arange(x.size(0), device=x.device)
        heads = self.projection(x).view(1, -1, 8, 8).transpose(1, 2)
        cache = self.cache.index_copy_(2, at, heads[:, 4:6])
        self.seen.add_(x.size(0))
        is_visible = torch.arange(4096, device=x.device) <= at[:, None]
        return F.scaled_dot_product_attention(
            heads[:, :4], cache, cache, is_visible, enable_gqa=True
        )

    def length(self):
        return self.seen.clone()


def test_functions_share_quantized_weights_and_state(tmp_path):
    model = torch_ocl.quantize(Decoder(), "q8_0").to("ocl")
    calls = {"extend": (torch.randn(3, 32, device="ocl"),), "length": ()}
    module = exported(tmp_path, model, calls, {"extend": ({0: Dim.DYNAMIC},)})
    assert int(model.seen) == 1
    assert (tmp_path / "model.oclm").stat().st_size < model.cache.nbytes // 4
    for _ in range(2):
        eager = copy.deepcopy(model)
        for x in torch.randn(5, 32).to("ocl").split(3):
            torch.testing.assert_close(module["extend"](x), eager.extend(x))
        assert int(module["length"]()) == 6
        module.reset()
    module["length"]()
    before = torch.ocl.memory_allocated()
    torch.ocl.reset_peak_memory_stats()
    module["extend"](x)
    assert torch.ocl.max_memory_allocated() - before < model.cache.nbytes  # so it is not copied


def test_repeated_calls_take_other_memory_and_still_report(tmp_path):
    def model(a, b, i):
        return (a * 2 - b).softmax(0), b[i]

    index = torch.tensor([3])
    module = exported(tmp_path, model, (torch.ones(64), torch.ones(64), index))
    both = torch.randn(200).to("ocl")
    same, apart, unaligned = [(0, 0)] * 3, [(0, 64), (64, 0), (128, 32), (32, 32)], [(1, 67)] * 3
    for starts in same + apart + unaligned + apart:
        a, b = (both[it : it + 64] for it in starts)
        results = [it.cpu() for it in module(a, b, index.to("ocl"))]
        torch.testing.assert_close(results, list(model(a.cpu(), b.cpu(), index)))
    with pytest.raises(RuntimeError, match="out of"):
        module(both[:64], both[64:128], torch.tensor([64]).to("ocl"))[1].cpu()


class SmallSteps(nn.Module):
    def __init__(self):
        super().__init__()
        self.keys = nn.Buffer(torch.zeros(3, 50, 7))
        self.count = nn.Buffer(torch.zeros(5))

    def forward(self, x, keys, at):
        before = self.count * 2
        self.keys.index_copy_(1, at, keys)
        self.count.add_(x[0, :5])
        return x.T.sin(), x[1:, :3] + 1, before, self.keys.sum(1), self.count + 0


def test_small_kernels_share_a_launch_unless_one_needs_the_other(tmp_path):
    model = SmallSteps()
    calls = [(torch.randn(9, 11), torch.randn(3, 1, 7), torch.tensor([at])) for at in (4, 49, 4)]
    module = exported(tmp_path, model, calls[0])
    for arguments in calls:
        agrees(module, model, *arguments)

    def independent(x, y):
        return x.sin(), y.T + 1, x[:3] * y[0, :3]

    arguments = torch.randn(100), torch.randn(7, 9)
    module = exported(tmp_path, independent, arguments)
    agrees(module, independent, *arguments)
    assert launches_of(module, *(it.to("ocl") for it in arguments)) == 1


def test_small_kernels_overtake_those_that_they_do_not_need(tmp_path):
    def chain(x):
        return x.sin().cumsum(0).cumsum(0)

    def model(x, y):
        return chain(x), y + 1

    x, y = torch.randn(100), torch.randn(7, 9)
    alone = launches_of(exported(tmp_path, chain, (x,)), x.to("ocl"))
    module = exported(tmp_path, model, (x, y))
    agrees(module, model, x, y)
    assert launches_of(module, x.to("ocl"), y.to("ocl")) == alone


def test_state_is_read_before_it_is_written(tmp_path):
    class Swapping(nn.Module):
        def __init__(self):
            super().__init__()
            self.a, self.b = nn.Buffer(torch.ones(4)), nn.Buffer(torch.arange(4.0))

        def forward(self, x):
            old = self.a.clone()
            self.a.copy_(self.b.flip(0) + x)
            self.b.copy_(old)
            return old, self.a.clone()

    model = Swapping()
    module = exported(tmp_path, model, (torch.ones(4),))
    for _ in range(3):
        agrees(module, model, torch.randn(4))


@pytest.mark.launches_nothing
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda x: torch.linalg.eigvalsh(x), r"aten._linalg_eigh.default, at .*test_export.py:\d+"),
        (lambda x: x.add_(1), "cannot change its input"),
        (lambda x: (x + 1, 3), "results must be tensors"),
    ],
)
def test_refusals_leave_an_old_file(tmp_path, model, message):
    (tmp_path / "model.oclm").write_text("old")
    with pytest.raises(NotImplementedError, match=message):
        exported(tmp_path, model, (torch.eye(2),))
    assert (tmp_path / "model.oclm").read_text() == "old"


def test_no_device_is_needed(tmp_path):
    program = """
import sys, torch, torch_ocl
assert not torch.ocl.is_available()
model = torch.nn.Sequential(torch.nn.Linear(32, 2, bias=False))
torch.nn.init.constant_(model[0].weight, 127)
torch_ocl.export(torch_ocl.quantize(model, "q8_0"), (torch.ones(1, 32),), sys.argv[1])
"""
    path = tmp_path / "model.oclm"
    bare = os.environ | {"OCL_ICD_VENDORS": str(tmp_path), "OCL_ICD_FILENAMES": ""}
    subprocess.run([sys.executable, "-c", program, path], env=bare, check=True)
    assert command("run", path, "--input=1x32xf32=1").stdout == "result[0]: 1x2xf32=4064 4064\n"
