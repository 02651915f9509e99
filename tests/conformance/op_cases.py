"""Cases from PyTorch's OpInfo database."""

import contextlib
import functools

import torch
import torch.testing._utils
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_utils import noncontiguous_like
from torch.testing._internal.opinfo.core import BinaryUfuncInfo, UnaryUfuncInfo
from torch.utils._pytree import tree_leaves, tree_map_only
from trials import Case, Trial, gradients, spread_out
from unique_forms import BREAK_TIES_FREELY, UNIQUE_FORMS, in_order_of_eigenvalues, totals_by_value

# OpInfo would put the generator's state back, and so hide that an operator drew from it.
torch.testing._utils.freeze_rng_state = contextlib.nullcontext

# The checks of other layouts and forms take this many of an operator's samples.
SAMPLES_FOR_FORMS = 4
# Every backend wants this operator's tensor of indices on the host.
KEEPS_ARGUMENTS_ON_HOST = {"tensor_split"}
# It takes no tensors, yet is no factory.
TAKES_NO_DEVICE = {"broadcast_shapes"}
# As on CUDA, their statistics are float32, where the CPU's may have the input's type.
RETURN_STATISTICS = {"native_batch_norm", "native_group_norm", "native_layer_norm"}
RETURN_STATISTICS |= {"_native_batch_norm_legit", "_batch_norm_with_update"}


def _tensors(values):
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor)]


def _call(op, function, sample, place, **more):
    first, args, kwargs = place((sample.input, sample.args, sample.kwargs | more))
    if op.name in KEEPS_ARGUMENTS_ON_HOST:
        args = sample.args
    if not _tensors((first, args)) and op.name not in TAKES_NO_DEVICE:
        kwargs["device"] = place.device
    results = function(first, *args, **kwargs)
    devices = {result.device.type for result in _tensors(results)}
    assert devices <= {place.device}, f"a result is on {devices}"
    return results, (first, args, kwargs)


def _values(op, function, sample, place, **more):
    """The results, and the arguments afterwards."""
    results, (first, args, kwargs) = _call(op, function, sample, place, **more)
    if "out" in more:
        results = kwargs.pop("out")
    if op.name in RETURN_STATISTICS:
        results = [it.to(results[0].dtype) if it.is_floating_point() else it for it in results]
    if op.name in UNIQUE_FORMS:
        results = tree_map_only(torch.Tensor, lambda t: t.cpu(), results)
        results = UNIQUE_FORMS[op.name](results, sample)
    return results, _tensors((first, args, kwargs))


def _gradients(op, sample, place):
    results, inputs = _call(op, op, sample, place)
    if op.name in ("linalg.eig", "linalg.eigvals"):
        results = in_order_of_eigenvalues(results)
    found = gradients(sample.output_process_fn_grad(results), inputs)
    if op.name in BREAK_TIES_FREELY and not sample.kwargs.get("stable"):
        return totals_by_value(*found, sample.input)
    return found


def _into(op, sample, make_out, place):
    like, _ = _call(op, op, sample, type(place)("cpu"))
    out = make_out(like) if isinstance(like, torch.Tensor) else tuple(map(make_out, like))
    if op.name in ("fft.ihfft2", "fft.ihfftn") and place.device == "cpu":
        # For one dimension PyTorch's own code leaves `out` unset, on any device.
        assert _values(op, op, sample, place, out=OUTS["empty out="](like))[0].shape == like.shape
    written = _values(op, op, sample, place, out=out)
    # Some of the CPU's kernels ignore the strides of `out`, so its plain result is the reference.
    return _values(op, op, sample, place) if place.device == "cpu" else written


OUTS = {
    "empty out=": lambda like: torch.empty(0, dtype=like.dtype),
    "non-contiguous out=": lambda like: noncontiguous_like(
        torch.ones(like.shape, dtype=like.dtype)
    ),
}


def trials_of(op, dtype, options):
    def trial(check, number, sample, run):
        # The gradient of an input that is broadcast.
        is_sum = (
            "gradients" in check
            and len({t.shape for t in _tensors((sample.input, sample.args))}) > 1
        )
        return Trial(
            f"{check} of sample {number} {sample.summary()[len('SampleInput') :][:300]}",
            run,
            elementwise=isinstance(op, UnaryUfuncInfo | BinaryUfuncInfo) and not is_sum,
            # torch 2.11 does not say which operators leave their results unset.
            has_values=not getattr(op, "has_nondeterministic_output", "empty" in op.name),
        )

    bind = functools.partial
    most = options.samples
    few = 0 if options.no_forms else min(most or SAMPLES_FOR_FORMS, SAMPLES_FOR_FORMS)
    samples = list(op.sample_inputs("cpu", dtype))
    # A sparse tensor has no strides, and its out= must have its layout.
    if any(it.layout != torch.strided for sample in samples for it in _tensors(sample.input)):
        few = 0
    for i, sample in spread_out(samples, most):
        yield trial("values", i, sample, bind(_values, op, op, sample))
    for i, sample in spread_out(samples, few):
        yield trial("non-contiguous", i, sample, bind(_values, op, op, sample.noncontiguous()))
        if op.inplace_variant and not sample.broadcasts_input:
            yield trial("in-place", i, sample, bind(_values, op, op.inplace_variant, sample))
        for check, make_out in OUTS.items() if op.supports_out else ():
            yield trial(check, i, sample, bind(_into, op, sample, make_out))

    if (dtype.is_floating_point or dtype.is_complex) and dtype in op.supported_backward_dtypes(
        "cpu"
    ):
        samples = list(op.sample_inputs("cpu", dtype, requires_grad=True))
        for i, sample in spread_out(samples, most):
            yield trial("gradients", i, sample, bind(_gradients, op, sample))
        for i, sample in spread_out(samples, few // 2):
            run = bind(_gradients, op, sample.noncontiguous())
            yield trial("non-contiguous gradients", i, sample, run)

    if dtype == torch.float32 and op.error_inputs_func:  # these choose their own types
        for i, bad in enumerate(op.error_inputs("cpu")):
            run = bind(_call, op, op, bad.sample_input)
            yield Trial(f"error input {i}", run, raises=(bad.error_type, bad.error_regex))


def cases(dtypes, options):
    return [
        Case("operator", op.full_name, dtype, functools.partial(trials_of, op, dtype, options))
        for dtype in dtypes
        for op in op_db
        if dtype in op.supported_dtypes("cpu")
    ]
