"""Kernels for the operators of bitsandbytes. Its entry point for backends would also run in
programs that never import torch_ocl, so they are registered here."""

import math
from collections.abc import Sequence
from types import ModuleType

import torch
from torch import Tensor

from torch_ocl.libraries.registry import patch
from torch_ocl.packed import operators

_BLOCK_WEIGHTS, _BLOCK_BYTES = operators.BLOCKS["nf4"]


def _dequantize_blockwise(
    codes: Tensor, scales: Tensor, values: Tensor, per_scale: int, dtype: torch.dtype
) -> Tensor:
    each = scales.reshape(-1, 1).expand(-1, per_scale).reshape(-1)[: codes.numel()]
    return (values[codes.int()] * each.view(codes.shape)).to(dtype)


def _bytes_of(packed: Tensor, count: int) -> Tensor:
    """Of `count` weights, in whole blocks."""
    flat = packed.reshape(-1).view(torch.uint8)
    missing = -(-count // _BLOCK_WEIGHTS) * _BLOCK_BYTES - len(flat)
    return torch.nn.functional.pad(flat, (0, missing)) if missing else flat


def _dequantize_4bit(
    packed: Tensor,
    scales: Tensor,
    per_scale: int,
    format: str,
    shape: Sequence[int],
    dtype: torch.dtype,
) -> Tensor:
    count = math.prod(shape)
    blocks = _bytes_of(packed, count)[None]
    weights = operators.unpack(blocks, format, dtype, None, [scales], per_scale)
    return weights[0, :count].view(*shape)


def _gemm_4bit(
    x: Tensor,
    packed: Tensor,
    shape: Sequence[int],
    scales: Tensor,
    per_scale: int,
    format: str,
    bias: Tensor | None = None,
    *nested: Tensor | None,
) -> Tensor:
    parts = [scales, *(it for it in nested if it is not None)]
    if shape[1] % _BLOCK_WEIGHTS == 0:
        blocks = _bytes_of(packed, math.prod(shape)).view(shape[0], -1)
        return operators.linear(x, blocks, format, bias, parts, per_scale)
    if len(parts) > 1:
        _, codes, values, offset = parts
        scales = _dequantize_blockwise(codes, scales, values, 256, torch.float32) + offset
    weights = _dequantize_4bit(packed, scales, per_scale, format, shape, x.dtype)
    return torch.nn.functional.linear(x, weights, bias)


@patch(
    "bitsandbytes",
    "supported_torch_devices",
    "torch.ops.bitsandbytes.gemm_4bit",
    "backends.cpu.ops._optimizer_update_8bit_blockwise_cpu",
)
def four_bit_layers_and_optimizers(module: ModuleType) -> None:
    module.supported_torch_devices.add("ocl")
    portable = module.backends.cpu.ops
    kernels = {
        "gemm_4bit": _gemm_4bit,
        "dequantize_4bit": _dequantize_4bit,
        "dequantize_blockwise": _dequantize_blockwise,
        # Despite its name, it is made of PyTorch's operators, and so runs on the device.
        "optimizer_update_8bit_blockwise": portable._optimizer_update_8bit_blockwise_cpu,
    }
    for name, kernel in kernels.items():
        torch.library.register_kernel(f"bitsandbytes::{name}", "ocl", kernel)
