"""Needed until safetensors hands device names that it does not know to PyTorch."""

import abc
from types import ModuleType
from typing import Any

import torch

from torch_ocl._patching import replace_everywhere
from torch_ocl.libraries.devices import is_ocl
from torch_ocl.libraries.registry import patch


class _Uploading:
    """A file or a slice that was opened for the CPU. Tensors move as they are read."""

    def __init__(self, source: Any, device: torch.device) -> None:
        self._source = source
        self._device = device

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    def __enter__(self) -> "_Uploading":
        self._source.__enter__()
        return self

    def __exit__(self, *exception: object) -> None:
        self._source.__exit__(*exception)

    def __getitem__(self, index: object) -> Any:
        return self._source[index].to(self._device)

    def get_slice(self, name: str) -> "_Uploading":
        return _Uploading(self._source.get_slice(name), self._device)

    def get_tensor(self, name: str) -> Any:
        return self._source.get_tensor(name).to(self._device)

    def get_tensors(self) -> dict[str, Any]:
        return {name: self.get_tensor(name) for name in self._source.offset_keys()}


@patch("safetensors", "safe_open(framework, device)", "safe_open.offset_keys")
def loading_to_the_device(module: ModuleType) -> None:
    original = module.safe_open

    class safe_open(abc.ABC):  # noqa: B024, N801 - it stands for the library's class
        def __new__(cls, filename: object, framework: str, device: Any = "cpu", **rest: Any) -> Any:
            if framework not in ("pt", "torch", "pytorch") or not is_ocl(device):
                return original(filename, framework, device, **rest)
            return _Uploading(original(filename, framework, "cpu", **rest), torch.device(device))

    safe_open.register(original)
    safe_open.register(_Uploading)
    replace_everywhere("safe_open", original, safe_open)
