import lightning
import pytest
import pytorch_lightning
import torch
from library_checks import agrees_with_cpu, run_two_ranks

import torch_ocl  # noqa: F401

QUIET = {"logger": False, "enable_progress_bar": False, "enable_checkpointing": False}


def fit(library, **settings):
    class Model(library.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(4, 2)

        def training_step(self, batch):
            y = self.layer(batch)
            self.computed_in = (y.device.type, y.dtype)
            return y.float().square().mean()

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    torch.manual_seed(0)
    model, trainer = Model(), library.Trainer(max_epochs=2, **QUIET, **settings)
    data = torch.arange(16.0).view(4, 4) / 16
    trainer.fit(model, torch.utils.data.DataLoader(data, batch_size=4))
    return model, trainer


@pytest.mark.parametrize("library", [lightning, pytorch_lightning], ids=lambda it: it.__name__)
@pytest.mark.parametrize("accelerator", ["auto", "gpu", "ocl"])
def test_training(library, accelerator):
    def run(device):
        model, _ = fit(library, accelerator=accelerator if device == "ocl" else "cpu", devices=1)
        assert model.computed_in == (device, torch.float32)
        return model.state_dict()

    agrees_with_cpu(run)


@pytest.mark.parametrize(
    ("precision", "dtype"), [("16-mixed", torch.float16), ("bf16-mixed", torch.bfloat16)]
)
def test_mixed_precision(precision, dtype):
    model, trainer = fit(lightning, precision=precision, devices=1)
    assert model.computed_in == ("ocl", dtype)
    assert dtype == torch.bfloat16 or trainer.precision_plugin.scaler.is_enabled()
    expected, _ = fit(lightning, accelerator="cpu")
    torch.testing.assert_close(model.state_dict(), expected.state_dict(), rtol=0, atol=2e-3)


def test_fabric():
    fabric = lightning.Fabric(precision="bf16-mixed", devices=1)
    layer = torch.nn.Linear(4, 2)
    layer.register_forward_hook(lambda _, __, y: seen.append((y.device.type, y.dtype)))
    seen = []
    fabric.backward(fabric.setup(layer)(fabric.to_device(torch.ones(1, 4))).sum())
    assert seen == [("ocl", torch.bfloat16)]
    assert layer.weight.grad.tolist() == [[1] * 4] * 2


@pytest.mark.launches_nothing
def test_two_processes():
    run_two_ranks(__file__)


if __name__ == "__main__":
    model, trainer = fit(lightning, devices=[0, 0], strategy="ddp")
    assert (trainer.world_size, model.computed_in[0]) == (2, "ocl")
    torch.distributed.destroy_process_group()
    weight = model.layer.weight
    torch.manual_seed(0)
    layer = torch.nn.Linear(4, 2)
    for _ in range(2):
        layer.zero_grad()
        layer(torch.arange(16.0).view(4, 4) / 16).square().mean().backward()
        torch.optim.SGD(layer.parameters(), 0.1).step()
    torch.testing.assert_close(weight, layer.weight)
