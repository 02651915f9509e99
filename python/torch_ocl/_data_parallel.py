"""nn.DataParallel would claim every ocl device, and then exchange tensors through CUDA.

Here it runs the module where it is, on the whole batch. DistributedDataParallel uses several.
"""

from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from torch_ocl import cuda_alias
from torch_ocl._patching import Function, wrap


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
        if torch.cuda.is_available() and not cuda_alias.is_active():
            original(self, module, device_ids, output_device, dim)
            return
        torch.nn.Module.__init__(self)
        # As PyTorch leaves it without an accelerator.
        self.module, self.device_ids = module, []
        if torch.cuda.is_available():
            module.to(device_ids[0] if device_ids else "ocl:0")

    @wrap(torch.nn.DataParallel, "forward")
    def _(original: Function, self: Any, *inputs: Any, **named: Any) -> Any:
        first = next(self.parameters(), None)
        if first is not None and first.device.type == "ocl":
            inputs, named = tree_map_only(
                torch.Tensor, lambda it: it.to(first.device), (inputs, named)
            )
        return original(self, *inputs, **named)
