"""Each architecture in `architectures/`, exported with a dynamic batch and called at two sizes."""

import contextlib
import functools
import io
import tempfile
from pathlib import Path
from unittest import mock

import architecture_cases
import torch
from torch.utils._pytree import tree_leaves
from trials import Case, Trial

# What only a loss needs.
TARGETS = {"labels", "targets", "future_values", "return_loss"}


class Inference(torch.nn.Module):
    """Takes the batch's tensors in a row, and gives all tensors among the model's results."""

    def __init__(self, model, batch):
        super().__init__()
        self.model = model
        given = {name: value for name, value in batch.items() if name not in TARGETS}
        given |= {"images": torch.stack(given["images"])} if "images" in given else {}
        self.names = [name for name, value in given.items() if torch.is_tensor(value)]
        self.options = {name: value for name, value in given.items() if name not in self.names}
        self.example = [given[name] for name in self.names]

    def forward(self, inputs):
        results = self.model(**dict(zip(self.names, inputs, strict=True)), **self.options)
        return [it for it in tree_leaves(results) if torch.is_tensor(it)]


def prepared(build):
    torch.manual_seed(0)
    model, batch = build()
    with torch.no_grad():  # a layer that starts at zero would hide those before it
        for parameter in model.parameters():
            parameter.add_(torch.randn_like(parameter), alpha=0.02)
    if hasattr(model, "set_experts_implementation"):
        model.config.use_cache = False
        model.set_experts_implementation("batched_mm")  # the default loops over the chosen ones
    return Inference(model, batch).eval()


def batch_of(example, size):
    def rows(tensor):
        chosen = tensor[torch.arange(size) % len(tensor)]
        return (
            torch.stack([it * (1 - i / 8) for i, it in enumerate(chosen)])
            if chosen.is_floating_point()
            else chosen
        )

    return [rows(it) for it in example]


def _trials(build):
    model = prepared(build)

    @functools.cache
    def module():
        import torch_ocl

        inputs = batch_of(model.example, 2)
        # torch.export prints the whole graph of a model that it cannot trace.
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stderr(io.StringIO()):
            path = Path(folder, "model.oclm")
            torch_ocl.export(
                model, (inputs,), path, ([{0: torch.export.Dim.DYNAMIC}] * len(inputs),)
            )
            return torch_ocl.CompiledModule(path)

    def run(size, place):
        inputs = place(batch_of(model.example, size))
        if torch.device(place.device).type == "ocl":
            return module()(*inputs)
        with torch.random.fork_rng(devices=[], device_type="cpu"), torch.no_grad():
            dtype = place.dtype(torch.float32)
            reference = torch.nn.Module.to(prepared(build), dtype)
            # The float64 run would fail where a model asks for float32 by name.
            with mock.patch.object(torch.Tensor, "float", lambda it: it.to(dtype)):
                return reference(inputs)

    for size in (2, 3):
        yield Trial(f"a batch of {size}", functools.partial(run, size))


def cases(dtypes, options):
    return [
        Case("export", case.name, case.dtype, functools.partial(_trials, *case.trials.args))
        for case in architecture_cases.cases(dtypes, options)
    ]
