"""What the libraries' tests share."""

import subprocess
import sys

import torch
import transformers

GPT = "distilbert/distilgpt2"
CHAT = "HuggingFaceTB/SmolLM2-135M-Instruct"
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = ["The cat sat down.", "It rained all day.", "We sold the house.", "Time for tea."]


def agrees_with_cpu(run, **tolerances):
    actual, expected = run("ocl"), run("cpu")
    if isinstance(expected, str):
        assert actual == expected != ""
    else:
        torch.testing.assert_close(actual, expected, check_device=False, **tolerances)


def small_llama(**settings):
    torch.manual_seed(0)
    sizes = {"vocab_size": 64, "hidden_size": 32, "intermediate_size": 64}
    config = transformers.LlamaConfig(
        **sizes, num_hidden_layers=2, num_attention_heads=2, **settings
    )
    return transformers.LlamaForCausalLM(config)


def token_data(count=8):
    tokens = torch.randint(64, (count, 16), generator=torch.Generator().manual_seed(0))
    return [{"input_ids": row, "labels": row} for row in tokens]


def losses_of(trainer):
    return [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]


def run_two_ranks(script, *arguments):
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    command += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    done = subprocess.run([*command, script, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
