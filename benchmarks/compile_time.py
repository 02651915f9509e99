"""Times models' first calls in two processes each: with empty caches, and with what those left."""

import argparse
import multiprocessing
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import torch
import torch.nn.functional as F
import transformers
from diffusion_cases import TOKENS, unet_1_5
from model_cases import classification, generation, gpt2, t5, training
from torchvision.models import resnet18

from torch_ocl import ocl

sys.path.append(str(Path(__file__).parents[1] / "examples"))

# Drivers have caches of their own.
CACHES = ("TORCH_OCL_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", "XDG_CACHE_HOME", "CUDA_CACHE_PATH")

Call = Callable[[], object]


def demo_step() -> Call:
    from mnist import Network

    def task(device: str) -> tuple[torch.nn.Module, Callable[[], torch.Tensor]]:
        model = Network().to(device)
        images, labels = torch.rand(64, 1, 28, 28).to(device), torch.randint(10, (64,)).to(device)
        return model, lambda: F.cross_entropy(model(images), labels)

    return training(task)("ocl").step


def compiled_gpt2() -> Call:
    model = torch.compile(gpt2().eval().requires_grad_(False).to("ocl"))
    tokens = torch.randint(30_000, (1, 64)).to("ocl")
    return lambda: model(tokens, use_cache=False)


def unet_step() -> Call:
    unet = unet_1_5("ocl")
    latents, text = (torch.randn(it).half().to("ocl") for it in ((1, 4, 64, 64), (1, TOKENS, 768)))
    return lambda: unet(latents, 500, text)


CASES: dict[str, Callable[[], Call]] = {
    "training step of the demo's CNN": demo_step,
    "training step of ResNet-18": lambda: training(classification(resnet18, 4))("ocl").step,
    "T5-small generate": lambda: generation(t5)("ocl").step,
    "GPT-2 generate": lambda: generation(gpt2)("ocl").step,
    "Stable Diffusion 1.5's UNet": unet_step,
    "compiled GPT-2": compiled_gpt2,
}


def first_call(name: str) -> str:
    transformers.logging.set_verbosity_error()
    call = CASES[name]()
    ocl.synchronize()
    start = time.perf_counter()
    call()
    ocl.synchronize()
    return f"{time.perf_counter() - start:.1f} s, {ocl.compile_count()} kernels built"


def in_new_process(name: str) -> str:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(first_call, name).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression on the names")
    pattern = re.compile(parser.parse_args().pattern)
    print(f"Device: {ocl.get_device_name()}")
    for name in filter(pattern.search, CASES):
        with tempfile.TemporaryDirectory() as folder:
            os.environ.update({cache: os.path.join(folder, cache) for cache in CACHES})
            print(f"{name}: cold {in_new_process(name)}; warm {in_new_process(name)}", flush=True)


if __name__ == "__main__":
    main()
