"""What the patches ask about devices."""

from typing import Any

import torch

from torch_ocl import cuda_alias, ocl


def is_ocl(device: Any) -> bool:
    """Of whatever a library takes for a device. A bare number means PyTorch's accelerator."""
    if isinstance(device, int):
        return device >= 0 and (is_the_default() or cuda_alias.is_active())
    try:
        return torch.device(device).type == "ocl"
    except (RuntimeError, TypeError):
        return False


def is_the_default() -> bool:
    """Whether a library should choose ocl where it would otherwise fall back to the CPU."""
    return ocl.is_available() and not torch.cuda.is_available()


def without_ocl(device_map: dict[str, Any]) -> dict[str, Any]:
    return {name: device for name, device in device_map.items() if not is_ocl(device)}
