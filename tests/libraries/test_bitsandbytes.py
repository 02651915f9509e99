import copy
import os
import subprocess
import sys

import bitsandbytes as bnb
import peft
import pytest
import torch
import transformers
from library_checks import agrees_with_cpu, losses_of, small_llama, token_data


@pytest.mark.parametrize(
    ("format", "is_nested", "per_scale", "width"),
    [
        ("nf4", False, 64, 320),
        ("nf4", True, 64, 1024),
        ("fp4", False, 128, 96),
        ("nf4", True, 64, 35),
    ],
)
def test_four_bit_products(format, is_nested, per_scale, width):
    packed, state = bnb.functional.quantize_4bit(
        torch.randn(41, width),
        blocksize=per_scale,
        compress_statistics=is_nested,
        quant_type=format,
    )
    weights = bnb.functional.dequantize_4bit(packed, state)
    (state := copy.deepcopy(state)).to("ocl")
    torch.testing.assert_close(
        bnb.functional.dequantize_4bit(packed.ocl(), state).cpu(), weights, rtol=2e-7, atol=0
    )
    for rows in (1, 3, 40):
        x, bias = torch.randn(rows, width), torch.randn(41)
        actual = bnb.matmul_4bit(x.ocl(), packed.ocl().t(), state, bias=bias.ocl())
        torch.testing.assert_close(actual.cpu(), x @ weights.T + bias, rtol=0, atol=1e-4)


def test_qlora_with_an_eight_bit_optimizer(tmp_path):
    small_llama().save_pretrained(tmp_path)

    def run(device):
        settings = transformers.BitsAndBytesConfig(load_in_4bit=True, bnb_4bit_quant_type="nf4")
        model = transformers.AutoModelForCausalLM.from_pretrained(
            tmp_path, quantization_config=settings, device_map=device
        )
        model = peft.get_peft_model(model, peft.LoraConfig(r=128, task_type="CAUSAL_LM"))
        torch.manual_seed(0)
        for name, weight in model.named_parameters():
            if "lora_A" in name:
                weight.data.copy_(torch.randn(weight.shape) / 8)
        arguments = transformers.TrainingArguments(
            tmp_path, max_steps=4, logging_steps=1, learning_rate=1e-2, optim="adamw_bnb_8bit",
            use_cpu=device == "cpu", save_strategy="no",
        )  # fmt: skip
        trainer = transformers.Trainer(model, arguments, train_dataset=token_data())
        trainer.train()
        states = trainer.optimizer.optimizer.state.values()
        assert {(it["state1"].dtype, it["state1"].device.type) for it in states} == {
            (torch.uint8, device)
        }
        assert losses_of(trainer)[-1] < losses_of(trainer)[0]
        return losses_of(trainer)

    agrees_with_cpu(run, rtol=1e-3, atol=0)


@pytest.mark.launches_nothing
def test_a_program_for_cuda():
    code = """if True:
        import torch, bitsandbytes as bnb
        layer = bnb.nn.LinearNF4(64, 2, bias=False)
        torch.nn.init.ones_(layer.weight)
        print(layer.cuda()(torch.ones(1, 64).cuda()).tolist())
    """
    environment = os.environ | {"TORCH_OCL_AS_CUDA": "1"}
    done = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert done.stdout == "[[64.0, 64.0]]\n", done.stderr
