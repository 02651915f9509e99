"""GGUF files through transformers and diffusers."""

import diffusers
import gguf
import pytest
import torch
import transformers

from torch_ocl.cli.chat.loading import load
from torch_ocl.packed.encoders import ENCODERS
from torch_ocl.packed.operators import BLOCKS


def write(writer, tensors, format_of):
    for name, tensor in tensors.items():
        if format := format_of(name, tensor):
            kind = gguf.GGMLQuantizationType[format.upper()]
            if format in ENCODERS:
                blocks = ENCODERS[format](tensor.reshape(-1, BLOCKS[format][0])).numpy()
            else:
                blocks = gguf.quantize(tensor.numpy(), kind)
            writer.add_tensor(name, blocks.reshape(len(tensor), -1), raw_dtype=kind)
        else:
            writer.add_tensor(name, tensor.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_language_model(path, architecture, is_tied=False, more=(), up_format="q5_0"):
    sizes = {"hidden_size": 256, "intermediate_size": 512, "num_hidden_layers": 2}
    sizes |= {"vocab_size": 96, "num_attention_heads": 4, "num_key_value_heads": 2}
    sizes |= {"head_dim": 128} if architecture == "qwen3" else {}
    config = transformers.AutoConfig.for_model(architecture, **sizes)
    state = transformers.AutoModelForCausalLM.from_config(config).state_dict()
    writer = gguf.GGUFWriter(path, architecture)
    writer.add_name("test")
    writer.add_vocab_size(96)
    writer.add_embedding_length(256)
    writer.add_feed_forward_length(512)
    writer.add_block_count(2)
    writer.add_head_count(4)
    writer.add_head_count_kv(2)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[architecture.upper()], 2)
    tensors = {
        names.get_name(name, (".weight", ".bias")): tensor + 0.05 * torch.randn_like(tensor)
        for name, tensor in state.items()
        if not (is_tied and name.startswith("lm_head"))
    }
    tensors.update(more)
    formats = {"token_embd": "q8_0", "attn_v": "q6_k", "ffn_down": "q5_k", "attn_k": "q4_0"}
    formats |= {"ffn_up": up_format, "attn_output": "mxfp4"}
    write(
        writer, tensors, lambda name, it: it.dim() == 2 and formats.get(name.split(".")[-2], "q4_k")
    )


@pytest.mark.parametrize(
    ("architecture", "is_tied"),
    [("llama", False), ("llama", True), ("qwen2", False), ("qwen3", True)],
)
@torch.no_grad()
def test_a_language_model_stays_packed(tmp_path, architecture, is_tied):
    write_language_model(file := tmp_path / "model.gguf", architecture, is_tied)
    read = transformers.AutoModelForCausalLM.from_pretrained
    packed, expanded = (read(tmp_path, gguf_file=file.name, device_map=it) for it in ("ocl", None))
    assert sum(weight.nbytes for weight in packed.parameters()) < file.stat().st_size
    assert expanded.lm_head.weight.is_floating_point()
    for length in (3, 40):
        tokens = torch.randint(96, (1, length))
        expected = expanded(tokens).logits
        torch.testing.assert_close(packed(tokens.ocl()).logits.cpu(), expected, rtol=0, atol=1e-4)


@torch.no_grad()
def test_stored_rotary_frequencies_are_used(tmp_path):
    divisors, tokens = torch.linspace(1, 8, 32), torch.randint(96, (1, 20))
    write_language_model(tmp_path / "model.gguf", "llama", more={"rope_freqs.weight": divisors})
    read = transformers.AutoModelForCausalLM.from_pretrained
    packed, expanded = (
        read(tmp_path, gguf_file="model.gguf", device_map=it) for it in ("ocl", None)
    )
    expanded.model.rotary_emb.inv_freq = 10_000 ** -(torch.arange(32) / 32) / divisors
    torch.testing.assert_close(
        packed(tokens.ocl()).logits.cpu(), expanded(tokens).logits, rtol=0, atol=1e-4
    )


def test_a_diffusion_model_stays_packed(tmp_path):
    sizes = {"num_layers": 1, "num_single_layers": 1, "num_attention_heads": 2}
    sizes |= {"joint_attention_dim": 32, "pooled_projection_dim": 32}
    model = diffusers.FluxTransformer2DModel(**sizes)
    model.save_config(tmp_path)
    writer = gguf.GGUFWriter(file := tmp_path / "model.gguf", "flux")
    write(
        writer,
        model.state_dict(),
        lambda _, it: it.dim() == 2 and ("q4_0" if it.shape[1] % 256 else "q4_k"),
    )
    inputs = {
        "hidden_states": torch.randn(1, 24, 64),
        "encoder_hidden_states": torch.randn(1, 4, 32),
        "pooled_projections": torch.randn(1, 32),
        "timestep": torch.tensor([0.5]),
        "img_ids": torch.rand(24, 3),
        "txt_ids": torch.zeros(4, 3),
    }
    expanded = {
        it.name: torch.tensor(gguf.dequantize(it.data, it.tensor_type))
        for it in gguf.GGUFReader(file).tensors
    }
    model.load_state_dict(expanded)
    packed = diffusers.FluxTransformer2DModel.from_single_file(
        str(file), config=str(tmp_path), quantization_config=diffusers.GGUFQuantizationConfig()
    ).to("ocl")
    with torch.no_grad(), torch.profiler.profile() as profile:
        actual = packed(**{name: it.ocl() for name, it in inputs.items()}).sample
    assert "aten::linear" not in {event.key for event in profile.key_averages()}
    torch.testing.assert_close(actual.cpu(), model(**inputs).sample, rtol=0, atol=1e-4)


@pytest.mark.launches_nothing
def test_an_unknown_format_is_named(tmp_path):
    write_language_model(file := tmp_path / "model.gguf", "llama", up_format="tq2_0")
    with pytest.raises(RuntimeError, match=r"model\.gguf holds tensors of ggml type 35"):
        load(str(file), None, None, 64)


@pytest.mark.launches_nothing
@pytest.mark.parametrize("length", [0, 100, -1000])
def test_a_damaged_file_is_named(tmp_path, length):
    write_language_model(file := tmp_path / "model.gguf", "llama")
    file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(
        RuntimeError, match=r"Could not load .*model\.gguf: .*(cut short|not a GGUF)"
    ):
        load(str(file), None, None, 64)
