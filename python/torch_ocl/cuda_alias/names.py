"""Where PyTorch's Python code takes "cuda" as a word, and not as a device."""

from collections.abc import Iterable
from typing import Any

import torch
from torch.profiler import ProfilerActivity

from torch_ocl._patching import Function, convert_argument, wrap

_BEFORE_CUDAS_LOADER = 19


def own_name(name: object) -> object:
    return "ocl" if name == "cuda" else name


def _own_activities(activities: Iterable[Any] | None) -> list[Any] | None:
    if activities is None:
        return None
    return [
        ProfilerActivity.PrivateUse1 if it == ProfilerActivity.CUDA else it for it in activities
    ]


def _tag(storage: Any) -> str | None:
    """A checkpoint then loads on CUDA, and suits the program's own `map_location`."""
    return f"cuda:{storage.device.index}" if storage.device.type == "ocl" else None


def _restore(storage: Any, location: str) -> Any:
    if not location.startswith("cuda"):
        return None
    return torch.serialization.default_restore_location(storage, location.replace("cuda", "ocl"))


def _install_for_profiler() -> None:
    profiler = torch.profiler.profiler
    convert_argument(profiler._KinetoProfile, "__init__", "activities", _own_activities)
    convert_argument(
        profiler._KinetoProfile, "toggle_collection_dynamic", "activities", _own_activities
    )

    @wrap(profiler, "supported_activities")
    def _(original: Function) -> set[Any]:
        return set(_own_activities(original()) or ())

    @wrap(torch.autograd.profiler.profile, "__init__")
    def _(original: Function, *arguments: Any, **named: Any) -> None:
        if named.pop("use_cuda", False) or named.get("use_device") == "cuda":
            named.update(use_device="ocl", use_kineto=True)
        original(*arguments, **named)


def install() -> None:
    torch.serialization.register_package(_BEFORE_CUDAS_LOADER, _tag, _restore)
    convert_argument(torch.amp.autocast_mode, "_cast", "device_type", own_name)

    @wrap(torch.amp.GradScaler, "__init__")
    def _(original: Function, self: Any, *arguments: Any, **named: Any) -> None:
        original(self, *arguments, **named)
        self._device = own_name(self._device)

    _install_for_profiler()
