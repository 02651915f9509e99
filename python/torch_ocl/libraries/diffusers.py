"""Needed until diffusers heeds a device's largest buffer, and lets a backend multiply by GGUF
weights, which it expands for each call."""

from types import ModuleType
from typing import Any

import torch

from torch_ocl._patching import Function, convert_argument, wrap
from torch_ocl.libraries.devices import without_ocl
from torch_ocl.libraries.registry import patch
from torch_ocl.packed import operators


@patch("diffusers.models.model_loading_utils", "_caching_allocator_warmup(expanded_device_map)")
def models_larger_than_one_buffer(module: ModuleType) -> None:
    convert_argument(module, "_caching_allocator_warmup", "expanded_device_map", without_ocl)


@patch("diffusers.quantizers.gguf.utils", "GGUFLinear.forward(inputs)", "GGUFParameter.as_tensor")
def packed_gguf_weights(module: ModuleType) -> None:
    @wrap(module.GGUFLinear, "forward")
    def _(original: Function, self: Any, inputs: torch.Tensor) -> Any:
        is_packed = isinstance(self.weight, module.GGUFParameter) and inputs.device.type == "ocl"
        format = self.weight.quant_type.name.lower() if is_packed else ""
        if format not in operators.BLOCKS:
            return original(self, inputs)
        return operators.linear(inputs, self.weight.as_tensor(), format, self.bias)
