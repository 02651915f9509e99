"""The models that the MLIR tests and benchmark export with torch-mlir."""

from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import torch
import torch.nn.functional as F
from torch import Tensor, nn

GROUP = 128


class Int4Linear(nn.Module):
    """Two weights to a byte, with a scale and a zero point for each group."""

    packed: Tensor
    scales: Tensor
    zeros: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        groups = (outputs, inputs // GROUP, 1)
        self.register_buffer(
            "packed", torch.randint(256, (outputs, inputs // 2), dtype=torch.uint8)
        )
        self.register_buffer("scales", (torch.rand(groups) + 0.5) / (5 * inputs**0.5))
        self.register_buffer("zeros", torch.rand(groups) + 7)

    def forward(self, x: Tensor) -> Tensor:
        shifts = torch.arange(2, dtype=torch.int32, device=x.device) * 4
        levels = torch.bitwise_right_shift(self.packed.int()[..., None], shifts).bitwise_and(15)
        levels = levels.view(len(self.packed), -1, GROUP)
        return F.linear(x, ((levels.to(x.dtype) - self.zeros) * self.scales).flatten(1))


@dataclass
class GlmSize:
    layers: int = 2
    width: int = 512
    heads: int = 8
    key_heads: int = 2
    hidden: int = 1408
    words: int = 4096


CHATGLM_6B = GlmSize(layers=28, width=4096, heads=32, key_heads=2, hidden=13696, words=65024)


def rotate(x: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
    """Turns the pairs in the first half of each head."""
    turned, kept = x.chunk(2, -1)
    even, odd = turned[..., ::2], turned[..., 1::2]
    pairs = torch.stack([even * cosines - odd * sines, odd * cosines + even * sines], -1)
    return torch.cat([pairs.flatten(-2), kept], -1)


class GlmLayer(nn.Module):
    def __init__(self, size: GlmSize) -> None:
        super().__init__()
        self.heads = [size.heads, size.key_heads, size.key_heads]
        self.attention_norm = nn.RMSNorm(size.width, 1e-5)
        self.project = Int4Linear(size.width, sum(self.heads) * size.width // size.heads)
        self.merge = Int4Linear(size.width, size.width)
        self.mlp_norm = nn.RMSNorm(size.width, 1e-5)
        self.up = Int4Linear(size.width, 2 * size.hidden)
        self.down = Int4Linear(size.hidden, size.width)

    def forward(self, x: Tensor, cosines: Tensor, sines: Tensor) -> Tensor:
        heads = self.project(self.attention_norm(x)).unflatten(-1, (sum(self.heads), -1))
        query, key, value = heads.transpose(1, 2).split(self.heads, 1)
        query, key = rotate(query, cosines, sines), rotate(key, cosines, sines)
        key, value = (
            it.repeat_interleave(self.heads[0] // self.heads[1], 1) for it in (key, value)
        )
        seen = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.merge(seen.transpose(1, 2).flatten(2))
        gate, signal = self.up(self.mlp_norm(x)).chunk(2, -1)
        return x + self.down(F.silu(gate) * signal)  # type: ignore[no-any-return]


class Glm(nn.Module):
    def __init__(self, size: GlmSize) -> None:
        super().__init__()
        self.pairs = size.width // size.heads // 4
        self.embed = nn.Embedding(size.words, size.width, dtype=torch.float16)
        self.layers = nn.ModuleList(GlmLayer(size) for _ in range(size.layers))
        self.norm = nn.RMSNorm(size.width, 1e-5)
        self.head = Int4Linear(size.width, size.words)

    def forward(self, tokens: Tensor) -> Tensor:
        speeds = 1 / 10000 ** (torch.arange(self.pairs, device=tokens.device) / self.pairs)
        angles = torch.outer(torch.arange(tokens.shape[1], device=tokens.device), speeds)
        cosines, sines = angles.cos(), angles.sin()
        x = self.embed(tokens).float()
        for layer in self.layers:
            x = layer(x, cosines, sines)
        return self.head(self.norm(x))  # type: ignore[no-any-return]


class Bert(nn.Module):
    def __init__(self) -> None:
        from transformers import BertConfig, BertModel

        super().__init__()
        self.model = BertModel(BertConfig(), add_pooling_layer=False)
        # torch-mlir finds only the buffers that a state dict has.
        self.model.embeddings._non_persistent_buffers_set.clear()

    def forward(self, tokens: Tensor) -> Tensor:
        return self.model(tokens).last_hidden_state  # type: ignore[no-any-return]


def make(name: str) -> tuple[nn.Module, Tensor]:
    """A model with seeded weights, and an input for it."""
    torch.manual_seed(0)
    if name == "resnet18":
        from torchvision.models import resnet18

        return resnet18().eval(), torch.randn(1, 3, 224, 224)
    if name == "bert":
        return Bert().eval(), torch.randint(30000, (1, 128))
    size = {"glm": GlmSize(), "chatglm-6b": CHATGLM_6B}[name]
    return Glm(size).eval(), torch.randint(size.words, (1, 32 if name == "glm" else 4))


def export(model: nn.Module, example: Tensor, path: Path) -> None:
    from torch_mlir import fx

    # It would make a list of each weight, which takes ten times the memory.
    with mock.patch.object(Tensor, "tolist", lambda tensor: tensor.detach().numpy()):
        module = fx.export_and_import(model, example, output_type="linalg-on-tensors")
    with path.open("w") as file:
        module.operation.print(file=file, enable_debug_info=True)
