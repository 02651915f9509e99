"""torch_ocl.quantize, and the layer that it makes."""

from collections import Counter
from typing import TypeVar

import torch
from torch import Tensor, nn

from torch_ocl.packed import operators
from torch_ocl.packed.encoders import ENCODERS, NF4_WEIGHTS_PER_SCALE, nf4_scales

Model = TypeVar("Model", bound=nn.Module)

# For rows that are not whole blocks of 256.
_WITH_SHORT_BLOCKS = {"q4_k": "q4_0", "q5_k": "q8_0", "q6_k": "q8_0"}
# Bounds the encoders' temporaries.
_WEIGHTS_AT_ONCE = 1 << 22


class PackedLinear(nn.Module):
    """Its blocks are a buffer that is named after their format, so that a checkpoint cannot be
    loaded as another format of the same size."""

    scales: Tensor | None

    def __init__(
        self, weight: Tensor, bias: Tensor | None, format: str, device: torch.device
    ) -> None:
        super().__init__()
        self.out_features, self.in_features = weight.shape
        self.format = format
        self.bias = bias
        blocks, scales = [], []
        for rows in weight.detach().split(max(_WEIGHTS_AT_ONCE // self.in_features, 1)):
            x = rows.to(device).float().reshape(-1, operators.BLOCKS[format][0])
            blocks.append(ENCODERS[format](x).reshape(len(rows), -1))
            scales += [nf4_scales(x)] if format == "nf4" else []
        self.register_buffer(format, torch.cat(blocks))
        # As integers, so that `half()` leaves them alone.
        self.register_buffer("scales", torch.cat(scales).view(torch.int32) if scales else None)

    @property
    def weight(self) -> Tensor:
        """Models look at its device, and cast inputs to its type unless that is int8."""
        return self.get_buffer(self.format).view(torch.int8)

    def forward(self, x: Tensor) -> Tensor:
        scales = [] if self.scales is None else [self.scales.view(torch.float32)]
        blocks = getattr(self, self.format)
        return operators.linear(x, blocks, self.format, self.bias, scales, NF4_WEIGHTS_PER_SCALE)

    def extra_repr(self) -> str:
        return f"{self.in_features}, {self.out_features}, format={self.format}"


def _weight_of(layer: nn.Module) -> Tensor | None:
    """As (outputs, inputs). A subclass of Linear may use its weight in other ways."""
    if type(layer) is nn.Linear:
        return layer.weight
    is_gpt2s = (type(layer).__module__, type(layer).__name__) == (
        "transformers.pytorch_utils",
        "Conv1D",
    )
    return layer.get_parameter("weight").T if is_gpt2s else None


def plan(model: nn.Module, format: str) -> dict[str, str]:
    """The layers that can be packed, each with its format."""
    if format not in ENCODERS:
        raise ValueError(f"{format!r} is not valid. Valid formats: {', '.join(ENCODERS)}.")
    uses = Counter(id(it) for _, it in model.named_parameters(remove_duplicate=False))
    planned = {}
    for name, layer in model.named_modules():
        weight = _weight_of(layer)
        # A tied weight would stay in memory beside its blocks.
        if weight is None or weight.numel() == 0 or uses[id(layer.weight)] > 1:
            continue
        width = weight.shape[1]
        own = format if width % 256 == 0 else _WITH_SHORT_BLOCKS.get(format, format)
        if width % (NF4_WEIGHTS_PER_SCALE if own == "nf4" else operators.BLOCKS[own][0]) == 0:
            planned[name] = own
    return planned


def pack_layers(
    model: nn.Module, planned: dict[str, str], device: torch.device | None = None
) -> None:
    def weight_at(name: str) -> Tensor:
        weight = _weight_of(model.get_submodule(name))
        assert weight is not None
        return weight

    for name in planned:  # before anything is changed
        if (
            not weight_at(name).is_meta
            and not weight_at(name).abs().amax() <= torch.finfo(torch.half).max
        ):
            raise ValueError(f"The weights of {name} are not finite, or too large for float16.")
    for name, format in planned.items():
        weight, layer = weight_at(name), model.get_submodule(name)
        packed = PackedLinear(weight, layer.bias, format, device or weight.device)  # type: ignore[arg-type]
        model.set_submodule(name, packed.train(layer.training))


def quantize(model: Model, format: str) -> Model:
    """Replaces the model's linear layers with quantized ones, and returns it.

    Layers whose weight is tied to another, or whose rows are not whole blocks, stay as they are.
    """
    planned = plan(model, format)
    if "" in planned:
        raise ValueError("A lone layer cannot be replaced in place. Put it in an nn.Sequential.")
    pack_layers(model, planned)
    return model
