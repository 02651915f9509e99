"""Checks an exported chat model's tokens against the CPU's, and times it beside torch.compile."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor

import torch_ocl
from torch_ocl.cli.chat.steps import steps_for
from torch_ocl.packed import operators
from torch_ocl.packed.quantizing import PackedLinear

sys.path.append(str(Path(__file__).parents[1] / "examples" / "chat_module"))
import export_chat

LENGTH = 512
PROMPT = "Why is the sky blue?"
Step = Callable[[Tensor], Any]


def tokens_on_cpu(name: str, packed: torch.nn.Module, prompt: Tensor, count: int) -> list[int]:
    """Of transformers' own model and cache, with the weights that the blocks stand for."""
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    for place, layer in packed.named_modules():
        if isinstance(layer, PackedLinear):
            blocks = layer.get_buffer(layer.format).to("ocl")
            weight = operators.unpack(blocks, layer.format, torch.float32).cpu()
            model.get_submodule(place).weight = torch.nn.Parameter(weight)
    made: Tensor = model.generate(
        prompt,
        attention_mask=torch.ones_like(prompt),
        max_new_tokens=count,
        do_sample=False,
        eos_token_id=None,
    )
    return made[0, prompt.size(1) :].tolist()


def decode(prefill: Step, step: Step, prompt: Tensor, count: int) -> tuple[list[int], float, float]:
    """The tokens, and the milliseconds that each takes on the clock and of this process's CPUs."""
    token = prefill(prompt.to("ocl"))
    tokens = [int(token)]
    start = time.perf_counter(), time.process_time()
    while len(tokens) < count:
        token = step(token)
        tokens.append(int(token))
    spent = time.perf_counter() - start[0], time.process_time() - start[1]
    return tokens, 1e3 * spent[0] / (count - 1), 1e3 * spent[1] / (count - 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--format", default="q8_0")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--tokens", type=int, default=64)
    options = parser.parse_args()
    model = export_chat.load(options.model, options.format, getattr(torch, options.dtype))
    prompt = transformers.AutoTokenizer.from_pretrained(options.model).apply_chat_template(
        [{"role": "user", "content": PROMPT}], add_generation_prompt=True, return_tensors="pt"
    )["input_ids"]
    expected = tokens_on_cpu(options.model, model, prompt, options.tokens)
    with tempfile.TemporaryDirectory() as folder:
        export_chat.export(model, LENGTH, f"{folder}/chat.oclm")
        module = torch_ocl.CompiledModule(f"{folder}/chat.oclm")
    steps = steps_for(model.to("ocl"), LENGTH, compiles=True)

    def likeliest(logits_of: Step) -> Step:
        return lambda tokens: logits_of(tokens).argmax(-1, keepdim=True)

    sides = {
        "module": (module.reset, module["prefill"], module["decode"]),
        "compiled": (
            lambda: steps.rewind(0),
            likeliest(steps.logits),
            likeliest(lambda it: steps.step(it)),
        ),
    }
    for is_warm in (False, True, True, True):
        for name, (rewind, prefill, step) in sides.items():
            tokens, clock, cpu = decode(prefill, step, prompt, options.tokens if is_warm else 4)
            rewind()
            if is_warm:
                same = sum(a == b for a, b in zip(tokens, expected, strict=True))
                times = f"{clock:.2f} ms a token ({cpu:.2f} ms of CPU time)"
                print(f"{name}: {times}; {same} of {len(tokens)} tokens are the CPU's", flush=True)


if __name__ == "__main__":
    with torch.no_grad():
        main()
