"""Needed until torchao's int4 weights accept any device that has PyTorch's operators for them, and
its int8 weights use `_weight_int8pack_mm` in place of an expanded copy."""

import dataclasses
from types import ModuleType
from typing import Any
from unittest import mock

import torch
import torch.nn.functional as F

from torch_ocl._patching import Function, wrap
from torch_ocl.libraries.devices import is_ocl
from torch_ocl.libraries.registry import patch


@patch(
    "torchao.quantization.quant_api",
    "_int4_weight_only_quantize_tensor(weight, config)",
    "Int4PackingFormat.TILE_PACKED_TO_4D",
)
def int4_weights(module: ModuleType) -> None:
    @wrap(module, "_int4_weight_only_quantize_tensor")
    def _(original: Function, weight: torch.Tensor, config: Any) -> Any:
        if not is_ocl(weight.device):
            return original(weight, config)
        # The other layouts belong to vendors' libraries. This one asks for an NVIDIA generation.
        layout = module.Int4PackingFormat.TILE_PACKED_TO_4D
        with mock.patch.object(torch.cuda, "get_device_capability", return_value=(8, 0)):
            return original(weight, dataclasses.replace(config, int4_packing_format=layout))


@patch(
    "torchao.quantization.quantize_.workflows.int8.int8_tensor",
    "Int8Tensor._TORCH_FN_TABLE",
    "Int8Tensor.implements_torch_function",
)
def int8_weights(module: ModuleType) -> None:
    original = module.Int8Tensor._TORCH_FN_TABLE[module.Int8Tensor][F.linear]

    def linear(function: Any, types: Any, arguments: Any, named: Any) -> Any:
        x, weight, bias = [*arguments, None, None][:3]
        if (
            named
            or torch.compiler.is_compiling()  # which fuses the expansion into the product
            or type(x) is not torch.Tensor
            or not is_ocl(x.device)
            or x.dtype == torch.float64
            or (x.requires_grad and torch.is_grad_enabled())
            or torch.is_autocast_enabled("ocl")
            or not isinstance(weight, module.Int8Tensor)
            or (weight.act_quant_kwargs, weight.act_pre_scale) != (None, None)
            or list(weight.block_size) != [1, x.shape[-1]]
        ):
            return original(function, types, arguments, named)
        y = torch._weight_int8pack_mm(x.reshape(-1, x.shape[-1]), weight.qdata, weight.scale[:, 0])
        y = y.view(*x.shape[:-1], len(weight))
        return y if bias is None else y.add_(bias)

    module.Int8Tensor.implements_torch_function(F.linear)(linear)
