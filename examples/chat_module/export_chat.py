"""Exports a chat model with quantized weights, and with its cache of keys and values as state.

python export_chat.py chat.oclm "What is the capital of France?"
"""

import argparse
import inspect

import torch
import transformers
from torch import Tensor, nn

import torch_ocl


class LayerCache(nn.Module):
    def __init__(self, *shape: int, dtype: torch.dtype) -> None:
        super().__init__()
        self.stored_keys = nn.Buffer(torch.zeros(shape, dtype=dtype))
        self.stored_values = nn.Buffer(torch.zeros(shape, dtype=dtype))


class Chat(nn.Module):
    """Each method takes the tokens that follow those it has seen, and gives the likeliest next."""

    def __init__(self, model: transformers.PreTrainedModel, length: int) -> None:
        super().__init__()
        self.model = model
        config = model.config
        shape = 1, config.num_key_value_heads, length, config.head_dim
        self.caches = nn.ModuleList(
            LayerCache(*shape, dtype=model.dtype) for _ in range(config.num_hidden_layers)
        )
        self.length = length
        self.seen = nn.Buffer(torch.zeros((), dtype=torch.long))
        is_renamed = "cache" in inspect.signature(model.forward).parameters
        self.cache_argument = "cache" if is_renamed else "past_key_values"

    def positions(self, count: int) -> Tensor:
        return self.seen + torch.arange(count, device=self.seen.device)

    def update(
        self, keys: Tensor, values: Tensor, layer: int, *_: object, **__: object
    ) -> tuple[Tensor, Tensor]:
        """As each attention layer calls it on its cache."""
        cache, at = self.caches[layer], self.positions(keys.size(2))
        assert isinstance(cache, LayerCache)
        cache.stored_keys.index_copy_(2, at, keys)
        cache.stored_values.index_copy_(2, at, values)
        return cache.stored_keys, cache.stored_values

    def prefill(self, tokens: Tensor) -> Tensor:
        at = self.positions(tokens.size(1))
        is_visible = torch.arange(self.length, device=at.device) <= at[:, None]
        logits: Tensor = self.model(
            tokens,
            position_ids=at[None],
            attention_mask=is_visible[None, None],
            logits_to_keep=1,
            **{self.cache_argument: self},
        ).logits
        self.seen.add_(tokens.size(1))
        return logits.argmax(-1)

    # With one token for certain, a layer's products and their neighbours share launches.
    decode = prefill


def load(name: str, format: str, dtype: torch.dtype) -> transformers.PreTrainedModel:
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype).eval()
    model.lm_head.weight = nn.Parameter(model.lm_head.weight.clone())  # a tied one stays as it is
    return torch_ocl.quantize(model, format)


def export(model: transformers.PreTrainedModel, length: int, path: str) -> None:
    tokens = torch.zeros(1, 8, dtype=torch.long)
    torch_ocl.export(
        Chat(model, length),
        {"prefill": (tokens,), "decode": (tokens[:, :1],)},
        path,
        dynamic_shapes={"prefill": ({1: torch.export.Dim.DYNAMIC},)},
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output")
    parser.add_argument("prompt")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="like Llama")
    parser.add_argument("--format", default="q8_0")
    parser.add_argument("--length", type=int, default=512, help="the most tokens in all")
    options = parser.parse_args()
    export(load(options.model, options.format, torch.float32), options.length, options.output)

    tokenizer = transformers.AutoTokenizer.from_pretrained(options.model)
    messages = [{"role": "user", "content": options.prompt}]
    prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    print(options.output, tokenizer.eos_token_id, *prompt)  # the arguments of generate


if __name__ == "__main__":
    main()
