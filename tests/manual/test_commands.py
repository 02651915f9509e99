"""Runs the manual's shell snippets in order, in a copy of the project, as a reader would.

Small files stand in for the reader's own. The copy shares this checkout's build and `.venv`.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import gguf
import huggingface_hub
import pytest
import torch
import transformers
from doc_pages import ROOT
from library_checks import CHAT, SENTENCES
from shell_outcomes import OUTCOMES, SCRIPT, shell_snippets
from test_diffusers import save_pipeline
from test_gguf import write

POCL = "/etc/OpenCL/vendors/pocl.icd"
# Setting up in the copy would move the editable install there. CI runs the two suites whole, so
# here a few of their tests stand for them.
MAKE = f"""make() {{
  case $* in
    setup) command make -C {ROOT} setup ;;
    test | 'test test-long')
      PYTEST_ADDOPTS="-k 'test_torchscript or test_public_names'" command make -o setup "$@" \\
        ARGS=tests/python/test_public_names.py ;;
    *) command make -o setup "$@" ;;
  esac
}}
"""
ENDS_IN_AN_ERROR = {"mlir-1"}


def write_chat_model(path):
    """A real model with its tokenizer, laid out as llama.cpp's converter does it."""
    model = transformers.AutoModelForCausalLM.from_pretrained(CHAT, dtype=torch.float32)
    tokenizer, sizes = transformers.AutoTokenizer.from_pretrained(CHAT), model.config
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_name("chat")
    writer.add_vocab_size(sizes.vocab_size)
    writer.add_context_length(sizes.max_position_embeddings)
    writer.add_embedding_length(sizes.hidden_size)
    writer.add_feed_forward_length(sizes.intermediate_size)
    writer.add_block_count(sizes.num_hidden_layers)
    writer.add_head_count(sizes.num_attention_heads)
    writer.add_head_count_kv(sizes.num_key_value_heads)
    writer.add_layer_norm_rms_eps(sizes.rms_norm_eps)
    writer.add_rope_freq_base(sizes.rope_parameters["rope_theta"])

    tokens = tokenizer.convert_ids_to_tokens(range(sizes.vocab_size))
    kinds, special = gguf.TokenType, tokenizer.added_tokens_decoder
    merges = Path(huggingface_hub.hf_hub_download(CHAT, "merges.txt")).read_text()
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [kinds.CONTROL if i in special else kinds.NORMAL for i in range(len(tokens))]
    )
    writer.add_token_merges(merges.splitlines()[1:])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_chat_template(tokenizer.chat_template)

    names, tensors = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, sizes.num_hidden_layers), {}
    for name, tensor in model.model.state_dict(prefix="model.").items():
        if "q_proj" in name or "k_proj" in name:  # GGUF has each rotary pair side by side
            tensor = tensor.unflatten(0, (-1, 2, sizes.head_dim // 2)).transpose(1, 2).flatten(0, 2)
        tensors[names.get_name(name, (".weight",))] = tensor
    write(writer, tensors, lambda _, it: it.dim() == 2 and ("q8_0" if it.size(1) % 256 else "q4_k"))


@pytest.fixture(scope="module")
def copy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    shared = (".venv", "build")
    ignored = shutil.ignore_patterns(".git", "__pycache__")
    for entry in ROOT.iterdir():
        if entry.name in shared:
            (folder / entry.name).symlink_to(entry)
        elif entry.is_file():
            shutil.copy(entry, folder)
        elif entry.name == ".ci" or not entry.name.startswith("."):
            shutil.copytree(entry, folder / entry.name, ignore=ignored)
    for script in ("main.py", "train.py"):
        (folder / script).write_text(SCRIPT)
    (folder / "my_text.txt").write_text("\n".join(SENTENCES))
    # A folder comes before the hub's model of the same name.
    save_pipeline(folder / "stable-diffusion-v1-5/stable-diffusion-v1-5")
    write_chat_model(folder / "model-Q4_K_M.gguf")
    return folder


@pytest.mark.parametrize(
    ("commands", "key"), [pytest.param(*it, id=it[1]) for it in shell_snippets()]
)
def test_commands(copy, commands, key):
    environment = os.environ | {
        "PATH": f"{ROOT}/.venv/bin:{os.environ['PATH']}",
        "OCL_ICD_VENDORS": POCL,
        "TORCH_OCL_TUNING_DIR": str(copy / "tuning"),
        "MAKEFLAGS": "",  # or this run's ARGS would reach the snippet's targets
        "ARGS": "",
    }
    if "--device 1\n" in commands:
        environment["POCL_DEVICES"] = "pthread pthread"
    commands = commands.replace("/etc/OpenCL/vendors/nvidia.icd", POCL)
    commands += "".join(f"cat {file}\n" for file in re.findall(r"> (\S+\.md)", commands))
    done = subprocess.run(
        ["bash", "-ec", MAKE + commands],
        cwd=copy,
        env=environment,
        input="What is the capital of France?\n",
        capture_output=True,
        text=True,
    )
    fails = key in ENDS_IN_AN_ERROR
    assert (done.returncode != 0) == fails, done.stdout[-4000:] + done.stderr[-4000:]
    assert re.search(OUTCOMES[key], done.stderr if fails else done.stdout, re.S | re.M)
