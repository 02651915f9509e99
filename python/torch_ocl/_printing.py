"""Keeps float64 out of printing."""

import torch
import torch._tensor_str


class _HostFormatter(torch._tensor_str._Formatter):
    """PyTorch picks the number of digits with a dozen float64 operators on the tensor's device.

    The elements that it looks at are about to be printed, so they come to the host anyway.
    """

    def __init__(self, tensor: torch.Tensor) -> None:
        on_host = tensor.cpu() if tensor.device.type == "ocl" else tensor
        super().__init__(on_host)  # type: ignore[no-untyped-call]


def format_on_host() -> None:
    torch._tensor_str._Formatter = _HostFormatter  # type: ignore[misc]
