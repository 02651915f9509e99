"""Whole images from Stable Diffusion in float16, with real sizes and seeded weights."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
import transformers
from workload import Case, Workload, random_tensor

STEPS = 20
TOKENS = 77


def seeded(make: Callable[[], torch.nn.Module], device: str) -> Any:  # noqa: ANN401 - the library's model
    """Each layer keeps the size of its input, so that float16 neither overflows nor vanishes."""
    with torch.device("meta"):
        model = make().half().eval().requires_grad_(False)
    model.to_empty(device=device)
    numbers = random_tensor((1 << 26,), device, torch.float16)
    for name, weight in model.named_parameters():
        start = int(torch.randint(1 << 10, ()))
        noise = numbers[start : start + weight.numel()].view(weight.shape)
        if weight.dim() > 1:
            weight.copy_(noise * weight[0].numel() ** -0.5)
        else:
            weight.copy_(noise * 0.02 + name.endswith("weight"))
    for positions in model.buffers():
        positions.copy_(torch.arange(TOKENS))
    return model


def text_encoder(width: int, layers: int, device: str) -> Any:  # noqa: ANN401
    config = transformers.CLIPTextConfig(
        hidden_size=width,
        intermediate_size=4 * width,
        num_hidden_layers=layers,
        num_attention_heads=width // 64,
        projection_dim=width,
    )
    return seeded(lambda: transformers.CLIPTextModelWithProjection(config), device)


def shared_parts(device: str) -> dict[str, Any]:
    import diffusers

    def autoencoder() -> Any:  # noqa: ANN401
        return diffusers.AutoencoderKL(
            down_block_types=("DownEncoderBlock2D",) * 4,
            up_block_types=("UpDecoderBlock2D",) * 4,
            block_out_channels=(128, 256, 512, 512),
            layers_per_block=2,
        )

    return {
        "vae": seeded(autoencoder, device),
        "text_encoder": text_encoder(768, 12, device),
        "tokenizer": None,
        "scheduler": diffusers.EulerDiscreteScheduler(
            beta_start=0.00085, beta_end=0.012, beta_schedule="scaled_linear", steps_offset=1
        ),
    }


def images(pipeline: Any, encode: Callable[[torch.Tensor], dict[str, Any]]) -> Workload:  # noqa: ANN401
    """With a prompt and a negative one, as guidance needs."""
    tokens = torch.randint(49_000, (2, TOKENS)).to(pipeline.device)
    pipeline.set_progress_bar_config(disable=True)

    def make(steps: int) -> list[torch.Tensor]:
        prompts = {}
        for name, both in encode(tokens).items():
            prompts[name], prompts[f"negative_{name}"] = both.chunk(2)
        generator = torch.Generator().manual_seed(0)
        output = pipeline(
            **prompts, num_inference_steps=steps, generator=generator, output_type="pt"
        )
        return [output.images.cpu()]

    return Workload(lambda: make(STEPS), lambda: make(2))


def unet_1_5(device: str) -> Any:  # noqa: ANN401
    import diffusers

    return seeded(lambda: diffusers.UNet2DConditionModel(64, cross_attention_dim=768), device)


def version_1_5(device: str) -> Workload:
    import diffusers

    unet = unet_1_5(device)
    pipeline = diffusers.StableDiffusionPipeline(
        **shared_parts(device),
        unet=unet,
        safety_checker=None,
        feature_extractor=None,
        requires_safety_checker=False,
    )
    return images(
        pipeline, lambda it: {"prompt_embeds": pipeline.text_encoder(it).last_hidden_state}
    )


def extra_large(device: str) -> Workload:
    """Its pipeline decodes the image in float32."""
    import diffusers

    def unet() -> Any:  # noqa: ANN401
        return diffusers.UNet2DConditionModel(
            sample_size=128,
            down_block_types=("DownBlock2D", "CrossAttnDownBlock2D", "CrossAttnDownBlock2D"),
            up_block_types=("CrossAttnUpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"),
            block_out_channels=(320, 640, 1280),
            transformer_layers_per_block=(1, 2, 10),
            attention_head_dim=(5, 10, 20),
            cross_attention_dim=2048,
            use_linear_projection=True,
            addition_embed_type="text_time",
            addition_time_embed_dim=256,
            projection_class_embeddings_input_dim=2816,
        )

    pipeline = diffusers.StableDiffusionXLPipeline(
        **shared_parts(device),
        unet=seeded(unet, device),
        text_encoder_2=text_encoder(1280, 32, device),
        tokenizer_2=None,
        add_watermarker=False,
    )

    def encode(tokens: torch.Tensor) -> dict[str, Any]:
        encoders = (pipeline.text_encoder, pipeline.text_encoder_2)
        outputs = [encoder(tokens, output_hidden_states=True) for encoder in encoders]
        return {
            "prompt_embeds": torch.cat([output.hidden_states[-2] for output in outputs], -1),
            "pooled_prompt_embeds": outputs[1].text_embeds,
        }

    return images(pipeline, encode)


def diffusion_cases(on_gpu: bool) -> Iterator[Case]:
    if on_gpu:
        yield Case("image", f"Stable Diffusion 1.5, 512^2, {STEPS} steps", version_1_5, 2e-2)
        yield Case("image", f"SDXL, 1024^2, {STEPS} steps", extra_large, 2e-2)
