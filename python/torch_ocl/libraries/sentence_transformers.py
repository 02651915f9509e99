"""Needed until sentence-transformers asks `torch.accelerator` for its default device."""

from types import ModuleType

from torch_ocl import ocl
from torch_ocl._patching import replace_everywhere
from torch_ocl.libraries.devices import is_the_default
from torch_ocl.libraries.registry import patch


@patch("sentence_transformers.util.environment", "get_device_name")
def the_default_device(module: ModuleType) -> None:
    original = module.get_device_name

    def get_device_name() -> str:
        return f"ocl:{ocl.current_device()}" if is_the_default() else str(original())

    replace_everywhere("get_device_name", original, get_device_name)
