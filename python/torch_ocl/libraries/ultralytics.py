"""Needed until ultralytics treats any of PyTorch's accelerators as it does "npu" and "xpu"."""

import re
from types import ModuleType
from typing import Any

import torch

from torch_ocl import ocl
from torch_ocl._patching import Function, replace_everywhere, wrap
from torch_ocl.libraries.devices import is_ocl, is_the_default
from torch_ocl.libraries.registry import patch


@patch("ultralytics.utils.torch_utils", "select_device(device)", "autocast(enabled, device)")
def the_choice_of_device(module: ModuleType) -> None:
    select, autocast = module.select_device, module.autocast

    def select_device(device: Any = "", *arguments: Any, **named: Any) -> Any:
        name = "" if device is None else str(device)
        if re.fullmatch(r"ocl:.*,.*", name):
            raise ValueError(f"device={name}: for several devices, set TORCH_OCL_AS_CUDA=1.")
        if not name.startswith("ocl") and not (re.fullmatch(r"\d*", name) and is_the_default()):
            return select(device, *arguments, **named)
        ocl.set_device(int(name) if name.isdigit() else name or None)
        return torch.device("ocl", ocl.current_device())

    def autocast_on_any_device(enabled: Any, device: str = "cuda") -> Any:
        if enabled is torch.bfloat16 and is_ocl(device):
            return torch.autocast("ocl", torch.bfloat16)
        return autocast(enabled, device)

    replace_everywhere("select_device", select, select_device)
    replace_everywhere("autocast", autocast, autocast_on_any_device)


@patch("ultralytics.engine.trainer", "BaseTrainer._build_train_pipeline")
def loss_scaling(module: ModuleType) -> None:
    """The trainer makes a scaler for CUDA, which switches itself off, while autocast stays on."""

    @wrap(module.BaseTrainer, "_build_train_pipeline")
    def _(original: Function, self: Any) -> None:
        if (
            is_ocl(self.device)
            and self.amp
            and self.args.amp != "bf16"
            and not self.scaler.is_enabled()
        ):
            self.scaler = torch.amp.GradScaler("ocl")
        original(self)
