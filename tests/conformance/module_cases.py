"""Cases from PyTorch's ModuleInfo database: each module's results, gradients and buffers."""

import copy
import functools

import torch
from torch.testing._internal.common_modules import module_db
from trials import Case, Trial, gradients, spread_out


def _step(module, inputs, place):
    module = copy.deepcopy(module)
    # `double()` would leave complex parameters as they are.
    module._apply(lambda tensor: tensor.to(place.dtype(tensor.dtype))).to(place.device)
    args, kwargs = place((inputs.args, inputs.kwargs))
    results = module(*args, **kwargs)
    grads = gradients(results, (args, kwargs, list(module.parameters())))
    return results, grads, list(module.buffers())


def _trials(info, dtype, most):
    for training in (True, False) if info.train_and_eval_differ else (True,):
        torch.manual_seed(0)
        samples = info.module_inputs_func(
            info, device="cpu", dtype=dtype, requires_grad=True, training=training
        )
        for i, sample in spread_out(samples, most):
            made, inputs = sample.constructor_input, sample.forward_input
            if inputs is None:
                continue
            module = info.module_cls(*made.args, **made.kwargs).to(dtype).train(training)
            if info.is_lazy:  # the first call draws the parameters, which both runs must share
                module(*inputs.args, **inputs.kwargs)
            label = f"sample {i} {sample.desc} ({'training' if training else 'evaluating'})"
            yield Trial(label, functools.partial(_step, module, inputs))


def cases(dtypes, options):
    return [
        Case("module", info.name, dtype, functools.partial(_trials, info, dtype, options.samples))
        for dtype in dtypes
        for info in module_db
        if dtype in info.dtypes
    ]
