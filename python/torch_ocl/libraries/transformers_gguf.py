"""Keeps GGUF weights packed when `device_map` puts a model on ocl.

Needed until transformers lets a backend supply its GGUF kernels, and its new loader knows Llama
and Qwen.
"""

import functools
import importlib
import math
import os
import warnings
from types import ModuleType, SimpleNamespace
from typing import Any

import torch

from torch_ocl._patching import Function, wrap
from torch_ocl.libraries.devices import is_ocl
from torch_ocl.libraries.registry import patch
from torch_ocl.packed import operators

# They differ only in their norms, their biases and the order of a head's features.
_DENSE_ARCHITECTURES = ("llama", "qwen2", "qwen3")
_NORMS = {
    r"^output_norm\.": "model.norm.",
    r"\.attn_norm\.": ".input_layernorm.",
    r"\.ffn_norm\.": ".post_attention_layernorm.",
    r"\.attn_q_norm\.": ".self_attn.q_norm.",
    r"\.attn_k_norm\.": ".self_attn.k_norm.",
}
_FORMATS = {
    2: "q4_0", 3: "q4_1", 6: "q5_0", 7: "q5_1", 8: "q8_0", 10: "q2_k", 11: "q3_k", 12: "q4_k",
    13: "q5_k", 14: "q6_k", 20: "iq4_nl", 23: "iq4_xs", 39: "mxfp4",
}  # fmt: skip


def _dense_conversions(architecture: str, config: Any) -> list[Any]:
    library = importlib.import_module("transformers.integrations.gguf.gguf_conversion_mapping")
    conversions = [library.WeightRenaming(*names) for names in _NORMS.items()]
    conversions += library.DENSE_DECODER_RENAMINGS
    if architecture != "llama":
        return conversions
    # llama.cpp rotates neighbouring features of a head, and transformers its two halves.
    for layer, heads in (("q", config.num_attention_heads), ("k", config.num_key_value_heads)):
        width = (
            getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        )
        order = torch.arange(heads * width, device="cpu").view(heads, -1, 2).mT.flatten()
        for name in (f"self_attn.{layer}_proj.weight", f"self_attn.{layer}_proj.bias"):
            conversions.append(library.WeightConverter(name, name, [library.PermuteRows(order)]))
    return conversions


def _loader() -> ModuleType:
    return importlib.import_module("transformers.quantizers.quantizer_gguf")


def _stays_packed(header: Any) -> bool:
    has_experts = any("_exps" in tensor.name for tensor in header.tensors)
    is_dense = header.architecture in _DENSE_ARCHITECTURES and not has_experts
    is_known = is_dense or _loader().is_gguf_arch_supported(header.architecture)
    return bool(is_known and header.has_quantized_weights)


def bytes_on_device(path: str, dtype: torch.dtype) -> int:
    header = _loader().GgufHeader.from_file(path)
    packed = _FORMATS if _stays_packed(header) else {}
    return sum(
        it.nbytes if it.ggml_type in packed else math.prod(it.shape) * dtype.itemsize
        for it in header.tensors
    )


def _warn_of_expansion(header: Any) -> None:
    names = importlib.import_module("transformers.integrations.gguf.dequant").GGML_NAME
    causes = sorted(names[it] for it in set(header.ggml_types.values()) & names.keys() - _FORMATS)
    if header.has_quantized_weights and not _stays_packed(header):
        causes = [f"the architecture {header.architecture}"]
    if causes:
        message = f"torch-ocl cannot keep {' or '.join(causes)} packed, and expands those weights."
        warnings.warn(f"{header.path}: {message}", stacklevel=1)


def _require_whole(header: Any) -> None:
    needed = header.data_start + max(it.offset + it.nbytes for it in header.tensors)
    if (size := os.path.getsize(header.path)) < needed:
        raise ValueError(f"{header.path} is cut short: it has {size:,} bytes of {needed:,}.")


def _scale_rotary_frequencies(model: Any, header: Any) -> None:
    """Files of Llama 3.1 and later have these divisors, which transformers does not read."""
    for stored in header.tensors:
        if stored.name == "rope_freqs.weight":
            with open(header.path, "rb") as file:
                file.seek(header.data_start + stored.offset)
                divisors = torch.frombuffer(
                    bytearray(file.read(stored.nbytes)), dtype=torch.float32
                )
            model.base_model.rotary_emb.inv_freq /= divisors.to(model.device)


def _goes_to_ocl(device_map: Any) -> bool:
    if isinstance(device_map, dict):
        return all(map(is_ocl, device_map.values()))
    return is_ocl(0 if device_map in ("auto", "balanced", "sequential") else device_map)


@patch("transformers.integrations.gguf.dequant", "GGML_BLOCK", "GGML_NAME", "_DEQUANT")
def more_gguf_formats(module: ModuleType) -> None:
    """Where rows are not whole blocks of 256, llama.cpp's Q4_K_M has Q5_0."""

    def expand(format: str, blocks: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
        return operators.unpack(blocks.to("ocl"), format, dtype).to(blocks.device)

    for number, format in _FORMATS.items():
        if number not in module.GGML_BLOCK:
            module.GGML_BLOCK[number] = operators.BLOCKS[format]
            module.GGML_NAME[number] = format.upper()
            module._DEQUANT[number] = functools.partial(expand, format)


@patch(
    "transformers.integrations.gguf.utils",
    "GgufLinear",
    "GgufEmbedding",
    "mul_mat_id(ids, ggml_type)",
)
def products_with_gguf_weights(module: ModuleType) -> None:
    @wrap(module.GgufLinear, "forward")
    def _(original: Function, self: Any, x: torch.Tensor) -> Any:
        if not getattr(self, "is_for_ocl", False):
            return original(self, x)
        if self.input_permutation is not None:
            x = x.index_select(-1, self.input_permutation)
        return operators.linear(x, self.weight, _FORMATS[self.ggml_type], self.bias)

    @wrap(module.GgufEmbedding, "forward")
    def _(original: Function, self: Any, tokens: torch.Tensor) -> Any:
        if not getattr(self, "is_for_ocl", False):
            return original(self, tokens)
        return operators.unpack(self.weight, _FORMATS[self.ggml_type], self.compute_dtype, tokens)

    @wrap(module, "mul_mat_id")
    def _(original: Function, blocks: Any, x: Any, ids: Any, ggml_type: int, width: int) -> Any:
        if blocks.device.type != "ocl":
            return original(blocks, x, ids, ggml_type, width)
        rows = x[:, None].expand(-1, ids.shape[1], -1).flatten(0, 1)
        products = operators.expert_linear(rows, blocks, _FORMATS[ggml_type], ids.flatten())
        return products.view(*ids.shape, width)


@patch(
    "transformers.quantizers.auto",
    "AUTO_QUANTIZER_MAPPING",
    "GgufHfQuantizer.read_header(gguf_file)",
    "GgufHfQuantizer.update_device_map(device_map)",
    "GgufHfQuantizer.update_weight_conversions(model)",  # as new as the plan that is used below
    "GgufHfQuantizer._process_model_before_weight_loading",
    "GgufHfQuantizer._process_model_after_weight_loading",
)
def packed_gguf_files(module: ModuleType) -> None:
    library = _loader()

    class GgufQuantizer(module.GgufHfQuantizer):  # type: ignore[name-defined, misc]
        packs = False

        def update_device_map(self, device_map: Any) -> Any:
            self.packs = _goes_to_ocl(device_map) and not self.quantization_config.dequantize
            return super().update_device_map(device_map)

        def read_header(self, gguf_file: str) -> None:
            if self.packs:
                self.header = library.GgufHeader.from_file(gguf_file)
                _require_whole(self.header)
                _warn_of_expansion(self.header)
                self.packs = _stays_packed(self.header)
            if self.packs:
                self.supported = True
            else:
                super().read_header(gguf_file)

        def update_dtype(self, dtype: Any) -> Any:
            if not self.packs:
                return super().update_dtype(dtype)
            self.dtype = dtype or torch.float32
            return self.dtype

        def _process_model_before_weight_loading(self, model: Any, **named: Any) -> None:
            if not self.packs:
                super()._process_model_before_weight_loading(model, **named)
                return
            is_known = library.is_gguf_arch_supported(self.header.architecture)
            conversions = library.get_gguf_conversion_mapping if is_known else _dense_conversions
            self.mapping = conversions(self.header.architecture, model.config)
            self.quantized, plan, self.input_permutations = library.get_gguf_plan(
                self.header, self.mapping
            )
            kernel = SimpleNamespace(supports=_FORMATS.__contains__)
            self.packed_modules = library.replace_with_gguf_modules(model, plan, kernel, self.dtype)
            for layer in self.packed_modules.values():
                layer.is_for_ocl = True

        def _process_model_after_weight_loading(self, model: Any, **named: Any) -> Any:
            if not self.packs:
                return super()._process_model_after_weight_loading(model, **named)
            # The library would also fetch kernels for other devices.
            for name, order in self.input_permutations.items():
                if name in self.packed_modules:
                    self.packed_modules[name].input_permutation = order.to(model.device)
            _scale_rotary_frequencies(model, self.header)
            model._weight_conversions = None
            return model

    module.AUTO_QUANTIZER_MAPPING["gguf"] = GgufQuantizer
