"""Finds a model, checks that it fits, and loads it."""

import struct
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
import transformers

from torch_ocl import ocl
from torch_ocl.libraries.transformers_gguf import bytes_on_device
from torch_ocl.packed import operators, quantizing

GIB = 2**30
# For the prompt's activations and the allocator's gaps.
SPARE_BYTES = GIB // 4


def _gguf_file(name: str) -> Path | None:
    """`name` may also be owner/repository/file.gguf on the hub."""
    if not name.lower().endswith(".gguf"):
        return None
    path = Path(name).expanduser()
    if path.is_file():
        return path.absolute()
    if path.is_absolute() or path.parent.is_dir() or len(path.parts) < 3:
        raise FileNotFoundError("there is no such file")
    return Path(huggingface_hub.hf_hub_download("/".join(path.parts[:2]), "/".join(path.parts[2:])))


def _weight_bytes(config: Any, dtype: torch.dtype, format: str | None) -> int:
    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=dtype)
    total: float = sum(weight.nbytes for weight in model.parameters())
    for name, own in (quantizing.plan(model, format) if format else {}).items():
        weight, (weights, size) = model.get_submodule(name).weight, operators.BLOCKS[own]
        total += weight.numel() * (size / weights + (own == "nf4") / 16) - weight.nbytes
    return int(total)


def _cache_bytes(config: Any, dtype: torch.dtype, length: int) -> int:
    heads = config.num_attention_heads
    width = getattr(config, "head_dim", None) or config.hidden_size // heads
    per_token = 2 * (getattr(config, "num_key_value_heads", None) or heads) * width * dtype.itemsize
    return int(config.num_hidden_layers * length * per_token)


def _require_room(weights: int, cache: int) -> None:
    free = ocl.mem_get_info()[0]
    if weights + cache + SPARE_BYTES > free:
        raise RuntimeError(
            f"The model will not fit. It needs {weights / GIB:.1f} GiB for its weights and "
            f"{(cache + SPARE_BYTES) / GIB:.1f} GiB to work in, and {ocl.get_device_name()} has "
            f"{free / GIB:.1f} GiB. Try a smaller GGUF file, --quantize q4_k or a lower --length."
        )


def _default_dtype(config: Any) -> torch.dtype:
    if ocl.get_device_properties().kind == "CPU":
        return torch.float32
    return torch.bfloat16 if config.dtype == torch.bfloat16 else torch.float16


def _load(
    name: str, dtype: torch.dtype | None, format: str | None, length: int
) -> tuple[Any, Any, int]:
    file = _gguf_file(name)
    if file and format:
        raise RuntimeError("A GGUF file is quantized already, so leave out --quantize.")
    source: Any = file.parent if file else name
    options = {"gguf_file": file.name} if file else {}
    config = transformers.AutoConfig.from_pretrained(source, **options)
    text = config.get_text_config()
    dtype = dtype or _default_dtype(config)
    length = min(length, getattr(text, "max_position_embeddings", length))
    weights = bytes_on_device(str(file), dtype) if file else _weight_bytes(config, dtype, format)
    _require_room(weights, _cache_bytes(text, dtype, length))

    tokenizer = transformers.AutoTokenizer.from_pretrained(source, **options)
    load = transformers.AutoModelForCausalLM.from_pretrained
    if not format:
        return load(source, **options, dtype=dtype, device_map="ocl"), tokenizer, length
    model = load(source, dtype="auto")  # mapped from its files, and read a layer at a time
    quantizing.pack_layers(model, quantizing.plan(model, format), torch.device("ocl"))
    for weight in model.parameters():  # not the buffers, some of which need float32
        weight.data = weight.data.to(dtype)
    return model.to("ocl"), tokenizer, length


def load(
    name: str, dtype: torch.dtype | None, format: str | None, length: int
) -> tuple[Any, Any, int]:
    """The model, its tokenizer, and the most tokens that a chat may have."""
    try:
        return _load(name, dtype, format, length)
    except (OSError, ValueError, IndexError, KeyError, struct.error) as error:
        cause = str(error).partition("\n")[0]
        path = Path(name).expanduser()
        is_unexplained = path.is_file() and path.name not in cause
        hint = " The file may be damaged or cut short." if is_unexplained else ""
        raise RuntimeError(f"Could not load {name}: {cause.rstrip('.')}.{hint}") from error
