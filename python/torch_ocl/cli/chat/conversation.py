"""The turns of a chat in the terminal."""

import sys
import time
from collections.abc import Iterator
from typing import Any

import torch
import transformers

from torch_ocl.cli.chat.decoder import Decoder


def _encode(tokenizer: Any, chat: list[dict[str, str]]) -> list[int]:
    """A model that was not trained to chat continues the last message."""
    if tokenizer.chat_template is None:
        return list(tokenizer.encode(chat[-1]["content"]))
    return list(tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_dict=False))


def _answer(decoder: Decoder, tokenizer: Any, prompt: list[int], most: int) -> str:
    """Prints the text as it comes."""
    streamer = transformers.TextStreamer(tokenizer, skip_special_tokens=True)
    ends = decoder.model.generation_config.eos_token_id
    ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
    tokens, times = [], []
    for token in decoder.continuation(prompt):
        times.append(time.perf_counter())
        tokens.append(token)
        streamer.put(torch.tensor([token]))
        if len(tokens) == most or token in ends:
            break
    streamer.end()
    if timed := len(times[3:]):  # the first steps compile and record
        print(f"[{timed / (times[-1] - times[2]):.1f} tokens a second]", file=sys.stderr)
    return str(tokenizer.decode(tokens, skip_special_tokens=True))


def _typed_messages() -> Iterator[str]:
    try:
        while True:
            if line := input("> ").strip():
                yield line
    except EOFError:
        print()


def converse(decoder: Decoder, tokenizer: Any, messages: list[str], most_tokens: int) -> None:
    chat: list[dict[str, str]] = []
    for message in messages or _typed_messages():
        chat.append({"role": "user", "content": message})
        # The oldest turns make room.
        while (
            len(prompt := _encode(tokenizer, chat)) + most_tokens > decoder.length and len(chat) > 1
        ):
            del chat[:2]
        if not 0 < len(prompt) < decoder.length:
            raise RuntimeError(
                f"The message has {len(prompt)} tokens, and needs from 1 to {decoder.length - 1}."
            )
        chat.append(
            {"role": "assistant", "content": _answer(decoder, tokenizer, prompt, most_tokens)}
        )
