"""PEFT and TRL."""

import subprocess
import sys
from pathlib import Path

import datasets
import peft
import pytest
import torch
import transformers
import trl
from library_checks import GPT, SENTENCES, agrees_with_cpu, losses_of, small_llama


@torch.no_grad()
def test_an_adapter_loads_on_either_device(tmp_path):
    tuned = peft.get_peft_model(small_llama(), peft.LoraConfig(init_lora_weights=False))
    tuned.save_pretrained(tmp_path)
    tokens = torch.arange(8)[None]
    for device in ("cpu", "ocl"):
        loaded = peft.PeftModel.from_pretrained(small_llama().to(device), tmp_path)
        assert {parameter.device.type for parameter in loaded.parameters()} == {device}
        for model in (loaded, loaded.merge_and_unload()):
            torch.testing.assert_close(model(tokens.to(device)).logits.cpu(), tuned(tokens).logits)


def fine_tune(folder, resume=None, **settings):
    settings |= {"max_steps": 4, "save_steps": 2, "logging_steps": 1, "learning_rate": 1e-2}
    still = dict.fromkeys(("attn_pdrop", "embd_pdrop", "resid_pdrop"), 0.0)
    model = transformers.AutoModelForCausalLM.from_pretrained(GPT, **still)
    torch.manual_seed(0)
    trainer = trl.SFTTrainer(
        peft.get_peft_model(model, peft.LoraConfig(task_type="CAUSAL_LM", fan_in_fan_out=True)),
        trl.SFTConfig(folder, **settings),
        train_dataset=datasets.Dataset.from_dict({"text": SENTENCES}),
    )
    trainer.train(resume_from_checkpoint=resume)
    return trainer


@pytest.mark.downloads
def test_supervised_fine_tuning(tmp_path):
    def run(device):
        return losses_of(fine_tune(tmp_path, bf16=False, use_cpu=device == "cpu"))

    agrees_with_cpu(run, rtol=1e-3, atol=0)


@pytest.mark.downloads
def test_the_default_configuration_resumes(tmp_path):
    whole = fine_tune(tmp_path)
    assert (whole.model.device.type, whole.args.bf16) == ("ocl", True)
    assert losses_of(whole)[-1] < losses_of(whole)[0]
    resumed = fine_tune(tmp_path, str(tmp_path / "checkpoint-2"))
    adapters = (peft.get_peft_model_state_dict(it.model) for it in (resumed, whole))
    torch.testing.assert_close(*adapters, rtol=0, atol=0)


@pytest.mark.downloads
@pytest.mark.launches_nothing
def test_the_example(tmp_path):
    (tmp_path / "text.txt").write_text("\n".join(SENTENCES))
    command = [sys.executable, Path(__file__).parents[2] / "examples/lora.py", "text.txt"]
    command += ["--model", GPT, "--steps", "30", "--rate", "1e-2", "--prompt", "We sold"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "We sold the house." in done.stdout, done.stderr
    assert (tmp_path / "adapter/adapter_model.safetensors").exists()
