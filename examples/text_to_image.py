"""Makes an image from a description. With the defaults it fits a card of 4 GB."""

import argparse
import sys

import diffusers
import torch

import torch_ocl  # noqa: F401

# What the layers need beside the weights, at 512 x 512.
WORKING_BYTES = 3 << 29


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("prompt")
    add(
        "--model",
        default="stable-diffusion-v1-5/stable-diffusion-v1-5",
        help="a hub name or a folder",
    )
    add("--output", default="image.png")
    add("--steps", type=int, default=25)
    add("--size", type=int, help="the side in pixels; by default the model's own")
    add("--seed", type=int, default=0)
    return parser.parse_args()


def weight_bytes(pipeline: diffusers.DiffusionPipeline) -> list[int]:
    models = [it for it in pipeline.components.values() if isinstance(it, torch.nn.Module)]
    return [sum(weight.nbytes for weight in model.parameters()) for model in models]


def place(pipeline: diffusers.DiffusionPipeline) -> None:
    """Keeps as much on the device as fits: all models, one at a time, or one layer at a time."""
    room = torch.ocl.mem_get_info()[0] - WORKING_BYTES  # type: ignore[attr-defined]
    if sum(weight_bytes(pipeline)) <= room:
        pipeline.to("ocl")
    elif max(weight_bytes(pipeline)) <= room:
        pipeline.enable_model_cpu_offload()
    else:
        pipeline.enable_sequential_cpu_offload()
    pipeline.vae.enable_tiling()  # for images above the model's own size


def main() -> None:
    arguments = parse_arguments()
    try:
        pipeline = diffusers.AutoPipelineForText2Image.from_pretrained(
            arguments.model, dtype=torch.float16
        )
    except OSError as error:
        sys.exit(f"Could not load {arguments.model}: {str(error).splitlines()[0]}")
    place(pipeline)
    (image,) = pipeline(
        arguments.prompt,
        num_inference_steps=arguments.steps,
        height=arguments.size,
        width=arguments.size,
        generator=torch.Generator().manual_seed(arguments.seed),
    ).images
    image.save(arguments.output)
    print(f"Saved {arguments.output}")


if __name__ == "__main__":
    main()
