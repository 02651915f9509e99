"""GGUF files with the shapes of real Llama models, and seeded weights."""

from dataclasses import dataclass
from pathlib import Path

import gguf
import torch

from torch_ocl.packed.encoders import ENCODERS
from torch_ocl.packed.operators import BLOCKS

MIXES = ("q4_0", "q4_k_m")
_DISTINCT_ROWS = 509


@dataclass
class Shape:
    width: int
    hidden: int
    layers: int
    key_heads: int
    vocabulary: int
    heads: int = 32


SHAPES = {
    "1b": Shape(2048, 5632, 22, 4, 32_000),  # TinyLlama
    "7b": Shape(4096, 11008, 32, 32, 32_000),  # Llama 2
    "8b": Shape(4096, 14336, 32, 8, 128_256),  # Llama 3
}


def _matrices(shape: Shape, mix: str) -> dict[str, tuple[int, int, str]]:
    """Each one's rows, columns and format."""
    width, keys = shape.width, shape.width // shape.heads * shape.key_heads
    usual = mix.removesuffix("_m")
    found = {
        "token_embd": (shape.vocabulary, width, usual),
        "output": (shape.vocabulary, width, "q6_k"),
    }
    for i in range(shape.layers):
        # Q4_K_M spends more bits on the first and last eighth, and on every third layer between.
        eighth = shape.layers // 8
        is_finer = not eighth <= i < 7 * shape.layers // 8 or (i - eighth) % 3 == 2
        finer = "q6_k" if mix == "q4_k_m" and is_finer else usual
        layer = {
            "attn_q": (width, width, usual),
            "attn_k": (keys, width, usual),
            "attn_v": (keys, width, finer),
            "attn_output": (width, width, usual),
            "ffn_gate": (shape.hidden, width, usual),
            "ffn_up": (shape.hidden, width, usual),
            "ffn_down": (width, shape.hidden, finer),
        }
        found |= {f"blk.{i}.{name}": matrix for name, matrix in layer.items()}
    return found


def write(path: Path, shape: Shape, mix: str) -> None:
    writer = gguf.GGUFWriter(path, "llama", use_temp_file=True)
    writer.add_name("seeded")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(shape.vocabulary)
    writer.add_context_length(4096)
    writer.add_embedding_length(shape.width)
    writer.add_feed_forward_length(shape.hidden)
    writer.add_block_count(shape.layers)
    writer.add_head_count(shape.heads)
    writer.add_head_count_kv(shape.key_heads)
    writer.add_layer_norm_rms_eps(1e-5)
    norms = [f"blk.{i}.{it}_norm" for i in range(shape.layers) for it in ("attn", "ffn")]
    for name in ("output_norm", *norms):
        writer.add_tensor(f"{name}.weight", torch.ones(shape.width).numpy())
    torch.manual_seed(0)
    encoded = {}
    for name, (rows, columns, format) in _matrices(shape, mix).items():
        if (columns, format) not in encoded:
            weights = torch.randn(_DISTINCT_ROWS * columns).view(-1, BLOCKS[format][0])
            blocks = ENCODERS[format](weights / columns**0.5)
            encoded[columns, format] = blocks.view(_DISTINCT_ROWS, -1)
        blocks = encoded[columns, format][torch.randint(_DISTINCT_ROWS, (rows,))]
        kind = gguf.GGMLQuantizationType[format.upper()]
        writer.add_tensor(f"{name}.weight", blocks.numpy(), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
