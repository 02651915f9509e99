"""Chat with a language model in the terminal."""

import argparse
import importlib.util

import torch

from torch_ocl import ocl
from torch_ocl.packed.encoders import ENCODERS

_PACKAGES = ("transformers", "accelerate", "gguf")


def add_command(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="a name on the Hugging Face hub, a folder, or a GGUF file")
    add("messages", nargs="*", help="without any, it reads them from the terminal")
    add("--device", type=int, default=0, help="its number in `torch-ocl devices`")
    add("--dtype", choices=["float32", "float16", "bfloat16"], help="default: 16 bits on a GPU")
    add("--quantize", choices=list(ENCODERS), help="store the layers' weights in this format")
    add("--length", type=int, default=2048, help="the most tokens that the model sees")
    add("--tokens", type=int, default=400, help="the most tokens in an answer")
    add("--temperature", type=float, default=0, help="0 always takes the likeliest token")
    add("--eager", action="store_true", help="do not compile: it starts sooner, and is slower")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    if min(arguments.length, arguments.tokens) < 1 or not arguments.temperature >= 0:
        raise RuntimeError("--length and --tokens must be positive, and --temperature not negative")
    if missing := [name for name in _PACKAGES if importlib.util.find_spec(name) is None]:
        raise RuntimeError(f"chat needs more packages: pip install {' '.join(missing)}")
    from torch_ocl.cli.chat.conversation import converse
    from torch_ocl.cli.chat.decoder import Decoder
    from torch_ocl.cli.chat.loading import load

    ocl.get_device_properties(arguments.device)  # names the valid ones
    ocl.set_device(arguments.device)
    dtype = arguments.dtype and getattr(torch, arguments.dtype)
    model, tokenizer, length = load(arguments.model, dtype, arguments.quantize, arguments.length)
    decoder = Decoder(model.eval(), length, arguments.temperature, not arguments.eager)
    converse(decoder, tokenizer, arguments.messages, arguments.tokens)
