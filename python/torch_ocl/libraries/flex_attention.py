"""Needed for the releases of PyTorch, such as 2.11, whose flex_attention has a closed list."""

from types import ModuleType
from typing import Any

import torch

from torch_ocl.libraries.registry import patch


@patch("torch.nn.attention.flex_attention", "_validate_device(query, key, value)")
def the_flex_attention_device(module: ModuleType) -> None:
    library: Any = module
    original = library._validate_device

    # Dynamo traces this, so it is a plain function.
    def validate(query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> None:
        if query.device.type != "ocl":
            original(query, key, value)

    library._validate_device = validate
