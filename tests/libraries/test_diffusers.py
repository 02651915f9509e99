import string
import subprocess
import sys
from pathlib import Path

import diffusers
import PIL.Image
import pytest
import torch
import transformers
from library_checks import agrees_with_cpu


def save_pipeline(folder):
    """Stable Diffusion in small, with seeded weights."""
    torch.manual_seed(0)
    words = [*string.ascii_lowercase, *(f"{it}</w>" for it in string.ascii_lowercase)]
    words += ["<|startoftext|>", "<|endoftext|>"]
    vocabulary = {word: number for number, word in enumerate(words)}
    text = transformers.CLIPTextConfig(
        vocab_size=len(words), hidden_size=32, intermediate_size=64, num_hidden_layers=2,
        num_attention_heads=2, bos_token_id=len(words) - 2, eos_token_id=len(words) - 1,
    )  # fmt: skip
    pipeline = diffusers.StableDiffusionPipeline(
        vae=diffusers.AutoencoderKL(
            down_block_types=("DownEncoderBlock2D",) * 2,
            up_block_types=("UpDecoderBlock2D",) * 2,
            block_out_channels=(32, 64),
        ),
        text_encoder=transformers.CLIPTextModel(text),
        tokenizer=transformers.CLIPTokenizer(vocabulary, [], model_max_length=77),
        unet=diffusers.UNet2DConditionModel(
            sample_size=16,
            down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
            up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
            block_out_channels=(32, 64),
            layers_per_block=1,
            cross_attention_dim=32,
        ),
        scheduler=diffusers.EulerDiscreteScheduler(steps_offset=1),
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    )
    pipeline.save_pretrained(folder)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    save_pipeline(folder := tmp_path_factory.mktemp("diffusion"))
    return folder


def image_from(pipeline, *prompt):
    generator = torch.Generator().manual_seed(0)
    return pipeline(*prompt, num_inference_steps=3, generator=generator, output_type="np").images


def by_groups(pipeline):
    pipeline.enable_group_offload(torch.device("ocl"), offload_type="leaf_level", use_stream=True)


@pytest.mark.parametrize(
    "place",
    [
        lambda pipeline: pipeline.to("ocl"),
        diffusers.DiffusionPipeline.enable_model_cpu_offload,
        diffusers.DiffusionPipeline.enable_sequential_cpu_offload,
        by_groups,
    ],
    ids=["to", "by models", "by layers", "by groups"],
)
def test_text_to_image(saved, place):
    def run(device):
        pipeline = diffusers.DiffusionPipeline.from_pretrained(saved)
        if device == "ocl":
            place(pipeline)
        return image_from(pipeline, "a cat")

    agrees_with_cpu(run, rtol=0, atol=1e-4)


@pytest.mark.parametrize("device_map", ["ocl", "balanced"])
def test_float16_through_a_device_map(saved, device_map):
    def run(device):
        options = {"device_map": device_map, "dtype": torch.float16} if device == "ocl" else {}
        pipeline = diffusers.DiffusionPipeline.from_pretrained(saved, **options)
        assert pipeline.unet.device.type == device
        return image_from(pipeline, "a cat")

    agrees_with_cpu(run, rtol=0, atol=2e-2)


def test_float8_weights(saved):
    def run(device):
        pipeline = diffusers.DiffusionPipeline.from_pretrained(saved)
        pipeline.unet.enable_layerwise_casting(torch.float8_e4m3fn, torch.float32)
        return image_from(pipeline.to(device), "a cat")

    agrees_with_cpu(run, rtol=0, atol=1e-4)


@pytest.mark.downloads
def test_real_weights():
    pipeline = diffusers.DDIMPipeline.from_pretrained("google/ddpm-cifar10-32")
    agrees_with_cpu(lambda device: image_from(pipeline.to(device)), rtol=0, atol=1e-3)


@pytest.mark.launches_nothing
def test_the_example(saved, tmp_path):
    command = [sys.executable, Path(__file__).parents[2] / "examples/text_to_image.py", "a cat"]
    command += ["--model", saved, "--steps", "2", "--output", tmp_path / "cat.png"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert PIL.Image.open(tmp_path / "cat.png").size == (32, 32)
