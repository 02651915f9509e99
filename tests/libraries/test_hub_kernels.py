"""Hugging Face's `kernels`, which has no binaries for this device."""

import torch
from library_checks import agrees_with_cpu

import kernels


@kernels.use_kernel_forward_from_hub("DoubledSilu")
class DoubledSilu(torch.nn.Module):
    def forward(self, x):
        return 2 * torch.nn.functional.silu(x)


def test_a_layer_keeps_its_own_forward():
    model, x = torch.nn.Sequential(torch.nn.Linear(8, 4), DoubledSilu()), torch.randn(3, 8)

    def run(device):
        kernels.kernelize(model.to(device), mode=kernels.Mode.INFERENCE, device=device)
        return model(x.to(device)).detach()

    agrees_with_cpu(run)
