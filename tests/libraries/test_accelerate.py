import sys

import accelerate
import pytest
import torch
import transformers
from library_checks import run_two_ranks, small_llama, token_data

import torch_ocl  # noqa: F401


def step(model, optimizer, batch, backward):
    backward(model(batch).square().mean())
    optimizer.step()


def one_rank(folder):
    data = torch.arange(16.0).view(4, 4) / 16
    torch.manual_seed(0)
    expected, model = torch.nn.Linear(4, 2), torch.nn.Linear(4, 2)
    model.load_state_dict(expected.state_dict())
    step(expected, torch.optim.SGD(expected.parameters(), 0.1), data, torch.Tensor.backward)

    accelerator = accelerate.Accelerator()
    assert (accelerator.num_processes, accelerator.device.type) == (2, "ocl")
    loader = torch.utils.data.DataLoader(data, batch_size=2)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    model, optimizer, (batch,) = accelerator.prepare(model, optimizer, loader)
    step(model, optimizer, batch, accelerator.backward)
    torch.testing.assert_close(accelerator.gather(batch).cpu(), data)
    torch.testing.assert_close(accelerator.unwrap_model(model).weight.cpu(), expected.weight)

    arguments = transformers.TrainingArguments(folder, max_steps=2, per_device_train_batch_size=2)
    trainer = transformers.Trainer(small_llama(), arguments, train_dataset=token_data())
    trainer.train()
    first, second = accelerator.gather(trainer.model.lm_head.weight.detach()[None]).cpu()
    assert torch.equal(first, second)
    assert not torch.equal(first, small_llama().lm_head.weight)
    accelerator.end_training()


@pytest.mark.launches_nothing
def test_two_processes(tmp_path):
    run_two_ranks(__file__, tmp_path)


def test_saving_and_loading_the_state(tmp_path):
    accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)
    accelerator = accelerate.Accelerator(mixed_precision="bf16")
    model = accelerator.prepare(torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Dropout()))
    x = torch.ones(4, 8, device=accelerator.device)
    accelerator.save_state(tmp_path)
    expected = model(x)
    torch.nn.init.zeros_(model[0].weight)
    accelerator.load_state(tmp_path)
    assert torch.equal(model(x), expected)


if __name__ == "__main__":
    one_rank(sys.argv[1])
