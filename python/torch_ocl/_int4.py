"""Packed int4 weights: their conversion from other layouts, and their shape where it is assumed."""

import functools
import sys
from typing import Any, Literal

import torch
from torch._subclasses.fake_impls import register_op_impl

from torch_ocl._imports import after_import

_TORCHAO_LAYERS = "torchao.quantization.linear_quant_modules"


def _packed_shape(blocks: int, depth: int) -> tuple[int, ...]:
    """For `blocks` times 8 rows of `depth` weights."""
    return blocks, 1, 8, depth // 8


def _bytes_from_cuda(packed: torch.Tensor) -> torch.Tensor:
    """CUDA gives each of a warp's 32 lanes its share of the second factor of an m16n8k16 product.

    Lane 4 * row + c has a word for every 16 bytes of that row, and in it bytes c, c + 4, c + 8 and
    c + 12: their high halves in its lower 16 bits, and their low halves in the upper.
    """
    blocks, steps, _, words = packed.shape
    high, low = packed.view(torch.uint8).view(blocks, steps, 8, 4, words, 2, 2).unbind(5)
    shares = torch.stack([high << 4 | low & 0x0F, high & 0xF0 | low >> 4], -1).flatten(5)
    return shares.permute(0, 2, 1, 4, 5, 3)  # block, row, step, word, place in the word, c


def repack_int4(
    packed: torch.Tensor, *, packed_by: Literal["cuda", "torch-ocl 0.1"]
) -> torch.Tensor:
    """Converts a result of `_convert_weight_to_int4pack` for use on `ocl` devices.

    The two layouts have the same shape, so only the caller can tell who packed it. The result is a
    new tensor on the same device, which may be the CPU. Leading dimensions (experts) are kept.
    """
    if packed_by not in ("cuda", "torch-ocl 0.1"):
        raise ValueError(f"packed_by must be 'cuda' or 'torch-ocl 0.1', but is {packed_by!r}")
    is_packed = packed.dtype == torch.int32 and packed.dim() >= 4
    if is_packed and packed.shape[-3:-1] == (1, 8):
        raise ValueError("These weights have today's layout already, and need no repacking.")
    if not is_packed or packed.shape[-2] != 32 or packed.shape[-1] not in (1, 2, 4):
        raise ValueError(
            "Expected int32 of the shape (n / 8, k / (16 * tiles), 32, tiles / 2), "
            f"but got {packed.dtype} of the shape {tuple(packed.shape)}"
        )
    *leading, blocks, steps, _, words = packed.shape
    source = packed.flatten(0, -4).contiguous()
    result = packed.new_empty(*leading, *_packed_shape(blocks, 32 * steps * words))
    if result.numel() > 0:
        ordered = _bytes_from_cuda(source) if packed_by == "cuda" else source
        result.view(ordered.dtype).view(ordered.shape).copy_(ordered)
    return result


def _pack_fake(_mode: object, _operator: object, pairs: torch.Tensor, _tiles: int) -> object:
    if pairs.device.type != "ocl":
        return NotImplemented
    rows, row_bytes = pairs.shape
    return pairs.new_empty(_packed_shape((rows + 7) // 8, 2 * row_bytes), dtype=torch.int32)


def _patch_torchao() -> None:
    """This layer makes a buffer of CUDA's shape for any device but the CPU, and loads packed
    weights into it. The patch can go once it asks the operator for the shape."""
    layer = getattr(sys.modules[_TORCHAO_LAYERS], "WeightOnlyInt4Linear", None)
    if layer is None:
        return
    initialize = layer.__init__

    @functools.wraps(initialize)
    def with_our_shape(self: Any, *arguments: object, **named: object) -> None:  # noqa: ANN401
        initialize(self, *arguments, **named)
        if self.weight.device.type == "ocl":
            self.weight = self.weight.view(_packed_shape(len(self.weight), self.in_features))

    layer.__init__ = with_our_shape


def register_packed_shape() -> None:
    register_op_impl(torch.ops.aten._convert_weight_to_int4pack.default)(_pack_fake)
    after_import(_TORCHAO_LAYERS, _patch_torchao)
