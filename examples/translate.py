"""Translates a sentence from English to German with T5, and checks the tokens against the CPU's."""

import argparse
import sys
import time

import huggingface_hub as hub
import torch
import transformers

import torch_ocl  # noqa: F401


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="google-t5/t5-small", help="a hub name or a folder")
    parser.add_argument("--text", default="The old graphics card in my computer still works well.")


def hub_has(model: str) -> bool:
    """Asks once. Left to itself, transformers retries for a minute when the hub is out of reach."""
    try:
        hub.get_hf_file_metadata(hub.hf_hub_url(model, "config.json"), timeout=15)
    except Exception:  # whatever the HTTP library of the day raises
        return False
    return True


def run(arguments: argparse.Namespace) -> bool:
    """Returns whether the model could be had."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    source = {"local_files_only": not hub_has(arguments.model)}
    try:
        model = transformers.AutoModelForSeq2SeqLM.from_pretrained(arguments.model, **source)
        tokenizer = transformers.AutoTokenizer.from_pretrained(arguments.model, **source)
    except OSError:
        print(
            f"No translation: {arguments.model} is not here, and the model hub did not supply it."
        )
        return False

    prompt = tokenizer(f"translate English to German: {arguments.text}", return_tensors="pt")

    def generate() -> torch.Tensor:
        tokens: torch.Tensor = model.generate(**prompt.to(model.device), max_new_tokens=64)
        return tokens[0].cpu()

    expected = generate()
    model.to(arguments.device)
    generate()  # compiles the kernels, or loads them from the cache
    start = time.perf_counter()
    tokens = generate()
    seconds = time.perf_counter() - start

    print(f"English: {arguments.text}")
    print(f"German:  {tokenizer.decode(tokens, skip_special_tokens=True)}")
    if not torch.equal(tokens, expected):
        sys.exit(f"The CPU's tokens differ: {tokenizer.decode(expected, skip_special_tokens=True)}")
    print(f"{(len(tokens) - 1) / seconds:.1f} tokens a second, and the same tokens as on the CPU")
    return True


if __name__ == "__main__":
    command_line = argparse.ArgumentParser(description=__doc__)
    command_line.add_argument("--device", default="ocl")
    add_arguments(command_line)
    sys.exit(0 if run(command_line.parse_args()) else 1)
