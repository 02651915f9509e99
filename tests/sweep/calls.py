"""An operator call as plain data, which any release of torch can repeat.

A call is a dict: `operator`, its `arguments` by name, the `models` that make it, and its `work`.
An operator that the device takes whole, though others take it apart, also has the layouts of its
results' `gradients`. A tensor is stored as its layout alone."""

import gzip
import json
import math

import torch

NAMED = (torch.dtype, torch.memory_format, torch.layout)


def encode(value):
    if isinstance(value, torch.Tensor):
        if value.device.type == "cpu" and value.dim() == 0:
            return {"number": value.item(), "dtype": encode(value.dtype)}
        layout = {"shape": [*value.shape], "strides": [*value.stride()]}
        # Only an offset's alignment can matter to a schedule.
        return layout | {"offset": value.storage_offset() % 64, "dtype": encode(value.dtype)}
    if isinstance(value, NAMED):
        return {"torch": str(value).removeprefix("torch.")}
    if isinstance(value, torch.device):
        return {"device": True}
    return [*map(encode, value)] if isinstance(value, list | tuple) else value


def is_tensor(value):
    return isinstance(value, dict) and "shape" in value


def tensors_in(value):
    if is_tensor(value):
        return [value]
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [tensor for part in parts for tensor in tensors_in(part)]
    return []


def dtype_of(tensor):
    return getattr(torch, tensor["dtype"]["torch"])


def key_of(call):
    return json.dumps([call["operator"], call["arguments"], call.get("gradients")])


def _text(value):
    if is_tensor(value):
        dense = list(torch.empty(value["shape"], device="meta").stride())
        strides = f" strides {value['strides']}" * (value["strides"] != dense)
        offset = f" offset {value['offset']}" * (value["offset"] > 0)
        return f"{value['dtype']['torch']}{value['shape']}{strides}{offset}"
    if isinstance(value, dict):
        return str(next(iter(value.values())))
    return f"[{', '.join(map(_text, value))}]" if isinstance(value, list) else str(value)


def describe(call):
    arguments = ", ".join(f"{name}={_text(value)}" for name, value in call["arguments"].items())
    return f"{call['operator']}({arguments[:400]}) of {call['models'][0]}"


def _outline(value, of_size):
    if is_tensor(value):
        steps = [
            (stride, size) for stride, size in zip(value["strides"], value["shape"], strict=True)
        ]
        order = sorted(range(len(steps)), key=lambda dim: steps[dim])
        is_spread = [stride == 0 or size == 1 for stride, size in steps]
        is_aligned = not steps or (value["offset"] % 4 == 0 and value["shape"][-1] % 4 == 0)
        sizes = [*map(of_size, value["shape"])]
        return [value["dtype"]["torch"], order, is_spread, is_aligned, sizes]
    if isinstance(value, list):
        return [_outline(part, of_size) for part in value[:3]]
    if type(value) is int:
        return value if abs(value) < 4 else of_size(abs(value))
    return None if isinstance(value, float) else value


def in_covering_order(calls):
    """First a call of each operator and type, then of each layout and geometry, then of each rough
    size, which is what schedules are chosen by; then the rest. Each round starts with the
    least work."""

    def outline(of_size):
        return lambda call: [_outline(value, of_size) for value in call["arguments"].values()]

    rounds = [
        lambda call: [tensor["dtype"] for tensor in tensors_in(call["arguments"])[:1]],
        outline(lambda size: min(size, 8)),
        outline(lambda size: min(size, 8) + int(math.log(max(size, 1), 8))),
    ]
    ordered, left = [], sorted(calls, key=lambda call: call["work"])
    for class_of in rounds:
        seen = {repr((call["operator"], class_of(call))) for call in ordered}
        later = []
        for call in left:
            key = repr((call["operator"], class_of(call)))
            (later if key in seen else ordered).append(call)
            seen.add(key)
        left = later
    return ordered + left


def save(calls, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(json.dumps(calls).encode()))


def load(path):
    return json.loads(gzip.decompress(path.read_bytes()))
