"""The operators on packed weights, with their gradients and their shapes for tracing."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from torch_ocl import _C

# The weights and the bytes of each format's block.
BLOCKS = _C.weight_formats()

_MATMUL = torch.ops.ocl.packed_matmul.default
_EXPERT_MATMUL = torch.ops.ocl.packed_expert_matmul.default
_UNPACK = torch.ops.ocl.unpack.default


def _width(blocks: Tensor, format: str) -> int:
    weights, size = BLOCKS[format]
    return blocks.shape[-1] // size * weights


class _Product(torch.autograd.Function):
    """Takes _MATMUL's arguments. The weights have no gradient."""

    @staticmethod
    def forward(
        context: Any,
        x: Tensor,
        blocks: Tensor,
        format: str,
        scales: Sequence[Tensor],
        weights_per_scale: int,
        transposed: bool,
    ) -> Any:
        context.save_for_backward(blocks, *scales)
        context.options = format, weights_per_scale, transposed
        return _MATMUL(x, blocks, format, scales, weights_per_scale, transposed)

    @staticmethod
    def backward(context: Any, grad_out: Tensor) -> Any:
        blocks, *scales = context.saved_tensors
        format, weights_per_scale, transposed = context.options
        grad_x = _Product.apply(grad_out, blocks, format, scales, weights_per_scale, not transposed)
        return grad_x, *[None] * 5


class _ExpertProduct(torch.autograd.Function):
    """The same for _EXPERT_MATMUL."""

    @staticmethod
    def forward(
        context: Any, x: Tensor, blocks: Tensor, format: str, experts: Tensor, transposed: bool
    ) -> Any:
        context.save_for_backward(blocks, experts)
        context.options = format, transposed
        return _EXPERT_MATMUL(x, blocks, format, experts, transposed)

    @staticmethod
    def backward(context: Any, grad_out: Tensor) -> Any:
        (blocks, experts), (format, transposed) = context.saved_tensors, context.options
        return _ExpertProduct.apply(grad_out, blocks, format, experts, not transposed), *[None] * 4


def _require_device(blocks: Tensor) -> None:
    if blocks.is_cpu and not torch.compiler.is_exporting():
        raise RuntimeError('Packed weights compute only on an ocl device. Call model.to("ocl").')


def linear(
    x: Tensor,
    blocks: Tensor,
    format: str,
    bias: Tensor | None = None,
    scales: Sequence[Tensor] = (),
    weights_per_scale: int = 0,
) -> Tensor:
    """As torch.nn.functional.linear. `blocks` is uint8, with a row for each output."""
    _require_device(blocks)
    if torch.is_autocast_enabled("ocl"):
        x = x.to(torch.get_autocast_dtype("ocl"))
    multiply = _Product.apply if x.requires_grad and torch.is_grad_enabled() else _MATMUL
    y: Tensor = multiply(x, blocks, format, scales, weights_per_scale, False)
    return y if bias is None else y + bias.to(y.dtype)


def expert_linear(x: Tensor, blocks: Tensor, format: str, experts: Tensor) -> Tensor:
    """Row i of `x` goes through the layer blocks[experts[i]]."""
    _require_device(blocks)
    has_gradient = x.requires_grad and torch.is_grad_enabled()
    multiply = _ExpertProduct.apply if has_gradient else _EXPERT_MATMUL
    return multiply(x, blocks, format, experts, False)  # type: ignore[no-any-return]


def unpack(
    blocks: Tensor,
    format: str,
    dtype: torch.dtype,
    rows: Tensor | None = None,
    scales: Sequence[Tensor] = (),
    weights_per_scale: int = 0,
) -> Tensor:
    """All rows, or as an embedding those that `rows` names."""
    _require_device(blocks)
    chosen = None if rows is None else rows.reshape(-1)
    out: Tensor = _UNPACK(blocks, format, scales, weights_per_scale, chosen, dtype)
    return out if rows is None else out.view(*rows.shape, out.shape[1])


def _fake_packed_matmul(
    x: Tensor, blocks: Tensor, format: str, _scales: object, _count: int, transposed: bool
) -> Tensor:
    return x.new_empty(*x.shape[:-1], _width(blocks, format) if transposed else blocks.shape[0])


def _fake_fused_packed_matmul(
    x: Tensor,
    blocks: list[Tensor],
    _formats: object,
    _weights: object,
    _epsilon: float,
    is_gated: bool,
    _addend: object,
) -> Tensor:
    return x.new_empty(*x.shape[:-1], sum(it.shape[0] for it in blocks[is_gated:]))


def _fake_packed_expert_matmul(
    x: Tensor, blocks: Tensor, format: str, _experts: Tensor, transposed: bool
) -> Tensor:
    return x.new_empty(x.shape[0], _width(blocks, format) if transposed else blocks.shape[1])


def _fake_unpack(
    blocks: Tensor,
    format: str,
    _scales: object,
    _count: int,
    rows: Tensor | None,
    dtype: torch.dtype,
) -> Tensor:
    count = (blocks if rows is None else rows).shape[0]
    return blocks.new_empty(count, _width(blocks, format), dtype=dtype)


torch.library.register_fake("ocl::packed_matmul", _fake_packed_matmul)
torch.library.register_fake("ocl::fused_packed_matmul", _fake_fused_packed_matmul)
torch.library.register_fake("ocl::packed_expert_matmul", _fake_packed_expert_matmul)
torch.library.register_fake("ocl::unpack", _fake_unpack)
