"""nn.DataParallel would claim every ocl device, and then exchange tensors through CUDA.

Here it runs the module where it is, on the whole batch. DistributedDataParallel uses several.
"""

from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from torch_ocl import cuda_alias
from torch_ocl._patching import Function, wrap


def _ocl_device_of(module: torch.nn.Module) -> torch.device | None:
    first = next(module.parameters(), None)
    return first.device if first is not None and first.device.type == "ocl" else None


def run_data_parallel_on_one_device() -> None:
    @wrap(torch.nn.DataParallel, "__init__")
    def _(
        original: Function,
        self: Any,
        module: torch.nn.Module,
        device_ids: list[Any] | None = None,
        output_device: Any = None,
        dim: int = 0,
    ) -> None:
        if torch.cuda.is_available() and not (cuda_alias.is_active() or _ocl_device_of(module)):
            original(self, module, device_ids, output_device, dim)
            return
        torch.nn.Module.__init__(self)
        # As PyTorch leaves it without an accelerator.
        self.module, self.device_ids = module, []
        if cuda_alias.is_active() and torch.cuda.is_available():
            module.to(device_ids[0] if device_ids else "ocl:0")

    @wrap(torch.nn.DataParallel, "forward")
    def _(original: Function, self: Any, *inputs: Any, **named: Any) -> Any:
        device = _ocl_device_of(self)
        if device is None:
            return original(self, *inputs, **named)
        inputs, named = tree_map_only(torch.Tensor, lambda it: it.to(device), (inputs, named))
        return self.module(*inputs, **named)
