"""Needed until `kernels` treats a device that it does not know as one without hub kernels."""

from types import ModuleType
from typing import Any

from torch_ocl._patching import Function, convert_argument, wrap
from torch_ocl.libraries.devices import is_ocl
from torch_ocl.libraries.registry import patch


@patch(
    "kernels._internals.layer.kernelize",
    "Device",
    "_validate_device_type(device_type)",
    "kernelize_layer(device_type)",
)
def layers_without_hub_kernels(module: ModuleType) -> None:
    @wrap(module, "_validate_device_type")
    def _(original: Function, device_type: str) -> None:
        if device_type != "ocl":
            original(device_type)

    def without_disguise(device: Any) -> Any:
        """With TORCH_OCL_AS_CUDA, the library would download binaries for CUDA."""
        return module.Device(type="ocl") if is_ocl(device.type) else device

    convert_argument(module, "kernelize_layer", "device_type", without_disguise)
