"""Runs models on tensors without data, and notes the calls that the device would get."""

import torch
import torch.nn.functional as F
from calls import encode, key_of
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.flop_counter import flop_registry

aten = torch.ops.aten

# Work counts the elements that a call reads and writes, and so many operations as one more.
OPERATIONS_PER_ELEMENT = 64
LAUNCH_NOTHING = ("empty", "new_empty", "_unsafe_view", "lift_fresh", "unsafe_split")
# The device has a forward and a backward pass of its own for these.
TAKEN_WHOLE = {
    F.scaled_dot_product_attention: aten.scaled_dot_product_attention.default,
    torch.rms_norm: aten.rms_norm.default,
    F.rms_norm: aten.rms_norm.default,
    torch.lstm: aten.lstm.input,
    torch.gru: aten.gru.input,
    F.embedding: aten.embedding.default,
}


def _tensors(values):
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor)]


def _named(operator, args, kwargs):
    return dict(zip((it.name for it in operator._schema.arguments), args, strict=False)) | kwargs


def _operations(operator, args, kwargs, results):
    if operator is aten.scaled_dot_product_attention.default:
        return 14 * results.numel() * _named(operator, args, kwargs)["key"].size(-2)
    count = flop_registry.get(operator.overloadpacket)
    return count(*args, **kwargs, out_val=results) if count else 0


def _call_of(operator, args, kwargs, results):
    elements = sum(tensor.numel() for tensor in _tensors((args, kwargs, results)))
    return {
        "operator": str(operator).removeprefix("aten."),
        "arguments": {name: encode(it) for name, it in _named(operator, args, kwargs).items()},
        "work": elements + _operations(operator, args, kwargs, results) // OPERATIONS_PER_ELEMENT,
    }


def _as_on_the_device(operator, args, results):
    """A convolution's result has its channels last if its input or its weight does."""
    if operator is aten.convolution.default:
        decide, first = args[:2], results
    elif operator is aten.convolution_backward.default:
        decide, first = args[1:3], results[0]
    else:
        return results
    formats = [torch._prims_common.suggest_memory_format(tensor) for tensor in decide]
    if first is not None:
        layout = formats[formats[0] == torch.contiguous_format]
        first = first.contiguous(memory_format=layout)
    return first if operator is aten.convolution.default else (first, *results[1:])


class _Operators(TorchDispatchMode):
    def __init__(self, calls):
        super().__init__()
        self.calls = calls

    def __torch_dispatch__(self, operator, _types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if operator is aten._local_scalar_dense.default and args[0].is_meta:
            return torch.zeros((), dtype=args[0].dtype, device="cpu").item()
        results = _as_on_the_device(operator, args, operator(*args, **kwargs))
        is_free = operator.is_view or torch.Tag.inplace_view in operator.tags
        is_on_device = any(tensor.is_meta for tensor in _tensors(results))
        if is_on_device and not is_free and not operator.__name__.startswith(LAUNCH_NOTHING):
            self.calls.append(_call_of(operator, args, kwargs, results))
        return results


class _Whole(torch.autograd.Function):
    """Stands for such an operator in the graph, and notes the gradients that reach it."""

    @staticmethod
    def forward(context, call, results, *inputs):
        context.call, context.inputs = call, [tensor.detach() for tensor in inputs]
        context.set_materialize_grads(False)
        return tuple(result.detach() for result in results)

    @staticmethod
    def backward(context, *gradients):
        wanted = context.needs_input_grad[2:]
        context.call["gradients"] = {"given": encode(gradients), "wanted": [*wanted]}
        pairs = zip(context.inputs, wanted, strict=True)
        return None, None, *(torch.empty_like(it) if is_wanted else None for it, is_wanted in pairs)


class _Functions(TorchFunctionMode):
    """Where PyTorch decomposes a function in one way for this device, and another for `meta`."""

    def __init__(self, calls):
        super().__init__()
        self.calls = calls

    def __torch_function__(self, function, _types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function is F.dropout and kwargs["training"] and kwargs["p"] and not kwargs["inplace"]:
            return torch.native_dropout(args[0], kwargs["p"], True)[0]
        if function is F.multi_head_attention_forward:  # it calls some of the others
            with self:
                return torch.overrides.redispatch_function(function, _types, args, kwargs)
        if function not in TAKEN_WHOLE:
            return function(*args, **kwargs)
        if function is F.embedding:
            padding = kwargs["padding_idx"]
            args, kwargs = (args[1], args[0], -1 if padding is None else padding), {}
        return self._take_whole(TAKEN_WHOLE[function], args, kwargs)

    def _take_whole(self, operator, args, kwargs):
        with _disable_current_modes(), torch.no_grad():
            query = _named(operator, args, kwargs).get("query")
            results = operator(*args, **kwargs)
            if query is not None and query.shape == results.shape:
                results = torch.empty_like(query)
        self.calls.append(_call_of(operator, args, kwargs, results))
        outputs = iter(_Whole.apply(self.calls[-1], _tensors(results), *_tensors((args, kwargs))))
        return tree_map_only(torch.Tensor, lambda _: next(outputs), results)


def calls_of(step):
    """`step` runs a model whose tensors are on the `meta` device."""
    calls = []
    with _Operators(calls), _Functions(calls):
        step()
    return calls


def merge(calls_by_model):
    distinct = {}
    for model, calls in calls_by_model:
        for call in calls:
            models = distinct.setdefault(key_of(call), call | {"models": []})["models"]
            if model not in models:
                models.append(model)
    return list(distinct.values())
