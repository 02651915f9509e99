"""`torch-ocl chat`, and its decoder."""

import itertools
import os
import subprocess
import sys

import pytest
import torch
import transformers
from library_checks import CHAT

from torch_ocl.cli.chat.decoder import Decoder

SIZES = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 4, "vocab_size": 96}
SIZES |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.3}
SIZES |= {"bos_token_id": None, "eos_token_id": None, "pad_token_id": None}


def model_of(architecture, **settings):
    config = transformers.AutoConfig.for_model(architecture, **SIZES | settings)
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def greedy(model, prompt, count):
    tokens = list(prompt)
    for _ in range(count):
        tokens.append(int(model(torch.tensor([tokens]), use_cache=False).logits[0, -1].argmax()))
    return tokens[len(prompt) :]


@pytest.mark.parametrize(
    ("architecture", "settings", "compiles", "is_replayed"),
    [
        ("llama", {}, True, True),
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True}, False, True),
        (
            "gemma2",
            {"sliding_window": 6, "head_dim": 16, "tie_word_embeddings": False},
            False,
            True,
        ),
        (
            "deepseek_v3",
            {
                "num_key_value_heads": 4,
                "first_k_dense_replace": 4,
                "q_lora_rank": 8,
                "kv_lora_rank": 8,
            },
            True,
            False,
        ),
    ],
)
@torch.no_grad()
def test_turns_give_the_cpus_tokens(architecture, settings, compiles, is_replayed):
    model = model_of(architecture, **settings)
    first = [5, 9, 3]
    answer = greedy(model, first, 10)
    second = [*first, *answer[:7], 1, 2]
    turns = [(first, answer), (second, greedy(model, second, 10)), (first, answer)]
    graphs = torch._dynamo.utils.counters["stats"]["unique_graphs"]
    decoder, calls = Decoder(model.to("ocl"), 32, 0, compiles), []
    model.register_forward_hook(lambda *_: calls.append(1))
    for prompt, expected in turns:
        assert list(itertools.islice(decoder.continuation(prompt), 10)) == expected
    if is_replayed:
        assert len(calls) <= 6
        # One for all layers, one for the rotary angles and one for the last norm.
        assert torch._dynamo.utils.counters["stats"]["unique_graphs"] - graphs == 3 * compiles


def chat(*arguments, **environment):
    command = [sys.executable, "-m", "torch_ocl", "chat", *arguments]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.launches_nothing
def test_chat_says_before_loading_that_a_model_will_not_fit(tmp_path):
    transformers.LlamaConfig(hidden_size=2**17).save_pretrained(tmp_path)
    assert "The model will not fit. It needs" in chat(tmp_path, "Hello").stderr


@pytest.mark.downloads
@pytest.mark.launches_nothing
@pytest.mark.parametrize("options", [["--eager"], ["--quantize", "q6_k"]], ids=str)
def test_chat(options):
    done = chat(
        CHAT, "What is the capital of France?", "--tokens", "12", "--length", "128", *options
    )
    assert "Paris" in done.stdout, done.stderr
