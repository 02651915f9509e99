"""Cases from PyTorch's OptimizerInfo database: the parameters after a few steps."""

import copy
import functools

import torch
from torch.testing._internal.common_optimizers import optim_db
from trials import Case, Trial, spread_out

STEPS = 3


def _train(info, options, initial, place):
    parameters = place(initial)
    optimizer = info.optim_cls(parameters, **copy.deepcopy(options))

    def closure():
        optimizer.zero_grad()
        loss = sum(((p - 1) ** 2 + p.sin()).sum() for p in parameters)
        loss.backward()
        for p in parameters if info.only_supports_sparse_grads else ():
            p.grad = p.grad.to_sparse()
        return loss

    return [optimizer.step(closure) for _ in range(STEPS)], parameters


def _trials(info, dtype, most):
    torch.manual_seed(0)
    matrices = torch.randn(5, 3, dtype=dtype), torch.randn(4, 6, dtype=dtype).T
    initial = [matrix.requires_grad_() for matrix in matrices]
    ways = [{"foreach": False}, {"foreach": True}] if "foreach" in info.supported_impls else [{}]
    for i, sample in spread_out(info.optim_inputs_func(device="cpu"), most):
        for way in ways:
            run = functools.partial(_train, info, sample.kwargs | way, initial)
            yield Trial(f"sample {i} {sample.desc} {way}", run)


def cases(dtypes, options):
    return [
        Case(
            "optimizer", info.name, dtype, functools.partial(_trials, info, dtype, options.samples)
        )
        for dtype in dtypes
        for info in optim_db
        if dtype in (torch.float32, torch.float64)
    ]
