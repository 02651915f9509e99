"""Needed until accelerate takes its distributed backend from torch.distributed, and lets a backend
say which of its devices belong together."""

import os
from types import ModuleType
from typing import Any

import torch

from torch_ocl import ocl
from torch_ocl._patching import Function, replace_everywhere, wrap
from torch_ocl.libraries.devices import is_the_default
from torch_ocl.libraries.registry import patch
from torch_ocl.ocl._devices import peer_count


@patch(
    "accelerate.state",
    "DistributedType.MULTI_GPU",
    "PartialState._prepare_backend(cpu, sagemaker_dp, backend)",
    "PartialState.set_device",
)
def several_processes(module: ModuleType) -> None:
    @wrap(module.PartialState, "_prepare_backend")
    def _(
        original: Function,
        self: Any,
        cpu: bool = False,
        sagemaker_dp: bool = False,
        backend: str | None = None,
    ) -> Any:
        if int(os.environ.get("LOCAL_RANK", -1)) != -1 and not cpu and is_the_default():
            return backend or "ocl", module.DistributedType.MULTI_GPU
        return original(self, cpu, sagemaker_dp, backend)

    @wrap(module.PartialState, "set_device")
    def _(original: Function, self: Any) -> None:
        is_several = self.distributed_type == module.DistributedType.MULTI_GPU
        if self.device is None and is_several and is_the_default():
            self.device = torch.device("ocl", self.local_process_index % peer_count())
            ocl.set_device(self.device)
            if self.device.index != self.local_process_index:
                # Processes share a device, and DDP must not take this one's number for a device's.
                os.environ["ACCELERATE_BYPASS_DEVICE_MAP"] = "true"
        original(self)


@patch("accelerate.utils.modeling", "get_max_memory(max_memory)")
def device_maps_over_like_devices(module: ModuleType) -> None:
    original = module.get_max_memory

    def get_max_memory(max_memory: dict[Any, Any] | None = None) -> Any:
        sizes = original(max_memory)
        if max_memory is not None or not is_the_default():
            return sizes
        others = range(peer_count(), ocl.device_count())
        return {device: size for device, size in sizes.items() if device not in others}

    replace_everywhere("get_max_memory", original, get_max_memory)
