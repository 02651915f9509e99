"""Repeats a recorded call with random data, on the device and on the CPU."""

import functools
import math
import os
import zlib

import torch
from calls import dtype_of, is_tensor, key_of
from torch.utils._pytree import tree_leaves, tree_map_only

from torch_ocl.cli.check.comparison import difference, widened
from torch_ocl.cli.check.worker import describe

# Drawing each number would take longer than the operators. No size is a multiple of this period.
PERIOD = 1_000_003
POSITIVE_ARGUMENTS = {"running_var", "save_invstd", "rstd", "total_weight"}
POSITIVE_OPERATORS = {"log", "log2", "sqrt", "rsqrt", "reciprocal", "pow", "div", "remainder"}
POSITIVE_OPERATORS |= {"floor_divide", "_weight_norm_interface_backward"}


@functools.cache
def _noise():
    return torch.randn(PERIOD, generator=torch.Generator().manual_seed(0))


def _extent(layout):
    if 0 in layout["shape"]:
        return 0
    steps = zip(layout["shape"], layout["strides"], strict=True)
    return layout["offset"] + 1 + sum((size - 1) * stride for size, stride in steps)


def _view(memory, layout):
    return memory.as_strided(layout["shape"], layout["strides"], layout["offset"])


def _index_bounds(operator, name, arguments):
    """For each tensor of that argument, if its elements are indices."""
    match operator, name:
        case "embedding", "indices":
            return [arguments["weight"]["shape"][0]]
        case "index" | "index_put" | "_index_put_impl" | "_unsafe_index", "indices":
            return arguments["self"]["shape"]
        case _, "index" if is_tensor(arguments[name]):
            return [arguments["self"]["shape"][arguments["dim"]]]
        case _, "target" if operator.startswith("nll_loss"):
            return [arguments["self"]["shape"][1]]
    return None


class _Inputs:
    """The memory of each tensor of a call, on the host."""

    def __init__(self, call):
        self.call = call
        self.operator = call["operator"].partition(".")[0].rstrip("_")
        self.generator = torch.Generator().manual_seed(zlib.crc32(key_of(call).encode()))
        self.memory = {}
        arguments = call["arguments"]
        for name, value in arguments.items():
            bounds = _index_bounds(self.operator, name, arguments)
            for number, layout in enumerate(value if isinstance(value, list) else [value]):
                if is_tensor(layout):
                    self._draw(layout, name, bounds and bounds[number])
        for layout in call.get("gradients", {}).get("given", []):
            if layout:
                self._draw(layout, "gradient", None)
        if self.operator.endswith("with_indices_backward"):
            self._find_maxima()

    def _draw(self, layout, name, bound):
        dtype, extent = dtype_of(layout), _extent(layout)
        start = int(torch.randint(PERIOD, (), generator=self.generator))
        values = _noise()[start : start + extent]
        if len(values) < extent:
            values = _noise().roll(start)[:extent]
        is_positive = name in POSITIVE_ARGUMENTS or self.operator in POSITIVE_OPERATORS
        if bound:
            values = torch.randint(bound, values.shape, generator=self.generator)
        elif dtype == torch.bool:
            values = values > -0.5
        elif not dtype.is_floating_point:
            values = values.abs() * 30 + 1 if is_positive or not dtype.is_signed else values * 30
        elif is_positive:
            values = values.abs() + 0.5
        elif name == "params":  # larger weights make a recurrence chaotic
            values = values / math.sqrt(layout["shape"][-1]) / 2
        self.memory[id(layout)] = values.to(dtype).repeat(-(-extent // PERIOD))[:extent]

    def _find_maxima(self):
        arguments = self.arguments("cpu", torch.float32)
        del arguments["grad_output"], arguments["indices"]
        pool = getattr(torch.ops.aten, self.operator.removesuffix("_backward"))
        layout = self.call["arguments"]["indices"]
        _view(self.memory[id(layout)], layout).copy_(pool(*arguments.values())[1])

    def place(self, value, device, least):
        if isinstance(value, list):
            return [self.place(part, device, least) for part in value]
        if not isinstance(value, dict):
            return value
        if is_tensor(value):
            memory = self.memory[id(value)]
            return _view(memory.to(device, widened(memory.dtype, least), copy=True), value).detach()
        if "number" in value:
            return torch.tensor(value["number"], dtype=dtype_of(value))
        if "device" in value:
            return torch.device(device)
        named = getattr(torch, value["torch"])
        return widened(named, least) if isinstance(named, torch.dtype) else named

    def arguments(self, device, least):
        return {name: self.place(it, device, least) for name, it in self.call["arguments"].items()}


def _tensors(values):
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor)]


def _overload(call):
    return functools.reduce(getattr, call["operator"].split("."), torch.ops.aten)


def _run(inputs, device, least):
    call = inputs.call
    operator, arguments = _overload(call), inputs.arguments(device, least)
    if "dropout_p" in arguments:  # the two devices would draw different masks
        arguments["dropout_p"] = 0.0
    if device == "cpu" and inputs.operator.startswith("native_group_norm"):
        # In torch 2.11 these kernels ignore strides.
        arguments = tree_map_only(torch.Tensor, torch.Tensor.contiguous, arguments)
    gradients = call.get("gradients", {"wanted": []})
    pairs = zip(_tensors(arguments), gradients["wanted"], strict=False)
    leaves = [tensor.requires_grad_() for tensor, is_wanted in pairs if is_wanted]
    results = operator(**arguments)
    if "output_mask" in arguments:  # the CPU may return more than it is asked for
        pairs = zip(results, arguments["output_mask"], strict=True)
        results = [result for result, is_wanted in pairs if is_wanted]
    results = _tensors(results)
    if leaves:
        given = inputs.place(gradients["given"], device, least)
        used = [pair for pair in zip(results, given, strict=True) if pair[1] is not None]
        results += torch.autograd.grad([it for it, _ in used], leaves, [it for _, it in used])
    if inputs.operator in ("sort", "topk"):  # equal elements may come in any order
        results[1] = arguments["self"].cpu().gather(arguments.get("dim", -1), results[1].cpu())
    if inputs.operator == "native_batch_norm":  # in evaluation it saves nothing
        results = results[: 3 if arguments["training"] else 1]
        results += _tensors([arguments["running_mean"], arguments["running_var"]])
    return results


def _difference_of_draws(run, expected):
    """The devices draw different numbers, so only their means are compared."""
    for ours, theirs in zip(run("ocl", None), expected, strict=True):
        if ours.shape != theirs.shape:
            return f"got {ours.shape}, expected {theirs.shape}"
        ours, theirs = ours.cpu().float(), theirs.float()
        # Below some hundred draws the spread itself is uncertain.
        spread = max(ours.std(correction=0), theirs.std(correction=0), 10 / theirs.numel() ** 0.5)
        if not (ours.mean() - theirs.mean()).abs() <= 8 * spread / theirs.numel() ** 0.5:
            return f"the mean of the draws is {ours.mean():.5g} for {theirs.mean():.5g}"
    return None


def device_name():
    device = torch.ocl.get_device_properties()
    return f"{device.name} ({device.platform} {device.driver_version}), torch {torch.__version__}"


def judge(call):
    """The verdict and its details. What the device raises is left to the caller."""
    os.environ["TORCH_OCL_FALLBACK"] = "error"
    try:
        inputs = _Inputs(call)
        expected = _run(inputs, "cpu", torch.float32)
    except Exception as error:
        return "untested", f"the CPU refuses it: {describe(error)}"
    run = functools.partial(_run, inputs)
    draws = torch.Tag.nondeterministic_seeded in _overload(call).tags
    if draws and inputs.operator not in ("scaled_dot_product_attention", "lstm", "gru"):
        found = _difference_of_draws(run, expected)
    else:
        found = difference(run, "ocl", expected)
    torch.ocl.synchronize()
    if torch.ocl.memory_reserved() > 2**30:  # other workers share the device
        torch.ocl.empty_cache()
    return ("wrong", found) if found else ("right", "")
