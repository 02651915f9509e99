"""Needed until diffusers lets a backend multiply by GGUF weights. It expands them for each call."""

from types import ModuleType
from typing import Any

import torch

from torch_ocl._patching import Function, wrap
from torch_ocl.libraries.registry import patch
from torch_ocl.packed import operators


@patch("diffusers.quantizers.gguf.utils", "GGUFLinear.forward(inputs)", "GGUFParameter.as_tensor")
def packed_gguf_weights(module: ModuleType) -> None:
    @wrap(module.GGUFLinear, "forward")
    def _(original: Function, self: Any, inputs: torch.Tensor) -> Any:
        is_packed = isinstance(self.weight, module.GGUFParameter) and inputs.device.type == "ocl"
        format = self.weight.quant_type.name.lower() if is_packed else ""
        if format not in operators.BLOCKS:
            return original(self, inputs)
        return operators.linear(inputs, self.weight.as_tensor(), format, self.bias)
