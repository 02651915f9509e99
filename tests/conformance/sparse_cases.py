"""OpInfo's samples in the sparse COO and CSR layouts."""

import functools
import unittest

import torch
from op_cases import op_db
from trials import Case, Trial, spread_out

LAYOUTS = {"coo": torch.sparse_coo, "csr": torch.sparse_csr}


def _samples(op, layout, dtype):
    """An operator without sparse samples gets its dense ones, with half of the input left out."""
    try:
        return list(op.sample_inputs_sparse(layout, "cpu", dtype))
    except (NotImplementedError, unittest.SkipTest):
        samples = [
            it
            for it in op.sample_inputs("cpu", dtype)
            if isinstance(it.input, torch.Tensor)
            and (layout == torch.sparse_coo or it.input.dim() == 2)
        ]
    for it in samples:
        is_absent = torch.arange(it.input.numel()).view(it.input.shape) % 2 == 1
        it.input = it.input.masked_fill(is_absent, 0).to_sparse(layout=layout)
    return samples


def _values(op, sample, place):
    first, args, kwargs = place((sample.input, sample.args, sample.kwargs))
    result = op(first, *args, **kwargs)
    return result, str(getattr(result, "layout", ""))


def _trials(op, layout, dtype, most):
    for i, sample in spread_out(_samples(op, layout, dtype), most):
        label = f"sample {i} {sample.summary()[len('SampleInput') :][:300]}"
        yield Trial(
            label, functools.partial(_values, op, sample), has_values="empty" not in op.name
        )


def cases(dtypes, options):
    return [
        Case(
            "sparse operator",
            f"{op.full_name}.{name}",
            dtype,
            functools.partial(_trials, op, layout, dtype, options.samples),
        )
        for dtype in dtypes
        for op in op_db
        for name, layout in LAYOUTS.items()
        if dtype in op.supported_dtypes("cpu") and op.supports_sparse_layout(layout)
    ]
