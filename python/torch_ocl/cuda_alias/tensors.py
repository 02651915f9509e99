"""`Tensor.cuda`, and tensor types such as `torch.cuda.FloatTensor`."""

from typing import Any

import torch

from torch_ocl._patching import Function, wrap
from torch_ocl.ocl._devices import DeviceLike, device_index

_ELEMENTS = ("BFloat16", "Bool", "Byte", "Char", "Double", "Float", "Half", "Int", "Long", "Short")


class _TensorType(type):
    dtype: torch.dtype
    on_host: Any
    is_cuda = True

    def __call__(cls, *arguments: object, device: DeviceLike = None) -> torch.Tensor:
        given = arguments[0] if len(arguments) == 1 else None
        tensor = given if isinstance(given, torch.Tensor) else cls.on_host(*arguments)
        return tensor.to(torch.device("ocl", device_index(device)), cls.dtype)

    def __instancecheck__(cls, it: object) -> bool:
        return isinstance(it, torch.Tensor) and it.device.type == "ocl" and it.dtype == cls.dtype


def _tensor_type(named: object) -> _TensorType | None:
    if isinstance(named, str) and named.startswith("torch.cuda."):
        named = getattr(torch.cuda, named.removeprefix("torch.cuda."), None)
    return named if isinstance(named, _TensorType) else None


def _cuda(
    self: torch.Tensor,
    device: DeviceLike = None,
    non_blocking: bool = False,
    memory_format: torch.memory_format = torch.preserve_format,
) -> torch.Tensor:
    target = torch.device("ocl", device) if isinstance(device, int) else device or "ocl"
    if torch.device(target).type not in ("ocl", "cuda"):
        raise RuntimeError("Invalid device, must be cuda device")
    return self.to(target, non_blocking=non_blocking, memory_format=memory_format)


def install() -> None:
    for element in _ELEMENTS:
        name = f"{element}Tensor"
        on_host = getattr(torch, name)
        members = {"dtype": on_host.dtype, "on_host": on_host, "__module__": "torch.cuda"}
        setattr(torch.cuda, name, _TensorType(name, (), members))
    torch.Tensor.cuda = _cuda  # type: ignore[assignment]

    @wrap(torch.Tensor, "type")
    def _(
        original: Function, self: torch.Tensor, dtype: object = None, *rest: Any, **named: Any
    ) -> Any:
        if dtype is None:
            return original(self).replace("torch.ocl.", "torch.cuda.")
        if wanted := _tensor_type(dtype):
            self, dtype = self if self.device.type == "ocl" else self.to("ocl"), wanted.dtype
        return original(self, dtype, *rest, **named)

    @wrap(torch, "set_default_tensor_type")
    def _(original: Function, named: object) -> None:
        wanted = _tensor_type(named)
        original(wanted.on_host if wanted else named)
        torch.set_default_device("ocl" if wanted else None)
