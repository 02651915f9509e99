"""Listing, choosing and waiting for devices."""

import itertools
from dataclasses import dataclass

import torch

from torch_ocl import _C

DeviceLike = torch.device | str | int | None

_LARGEST_INDEX = 127  # PyTorch would wrap a larger one round


def device_index(device: DeviceLike) -> int:
    if isinstance(device, int):
        if device > _LARGEST_INDEX:
            valid = ", ".join(f"ocl:{index}" for index in range(device_count()))
            raise RuntimeError(f"There is no device ocl:{device}. Valid devices: {valid}.")
        return device
    named = torch.device("ocl" if device is None else device)
    if named.type != "ocl":
        raise ValueError(f"Expected an ocl device, but got: {named}")
    return _C.current_device() if named.index is None else named.index


@dataclass(frozen=True)
class DeviceProperties:
    name: str
    vendor: str
    platform: str
    driver_version: str
    kind: str
    total_memory: int
    max_allocation: int
    multi_processor_count: int
    has_fp64: bool
    has_tensor_cores: bool = False
    opencl_version: str = ""
    architecture: str = "unknown"
    subgroup_width: int = 0


def _lazy_init() -> None:
    """PyTorch calls this before the first tensor. Without it, torch.accelerator takes the device
    for unused, and its `synchronize` returns without waiting."""
    _C.device_count()


def init() -> None:
    _lazy_init()


def device_count() -> int:
    return _C.device_count()


def peer_count() -> int:
    """How many devices, from the first on, are of one kind. A library that spreads work over all
    that it finds must not pair a graphics card with an integrated GPU or a CPU."""
    kinds = (get_device_properties(index).kind for index in range(device_count()))
    return next((len(list(run)) for _, run in itertools.groupby(kinds)), 0)


def is_available() -> bool:
    return device_count() > 0


def is_initialized() -> bool:
    return _C.is_initialized()


def current_device() -> int:
    return _C.current_device()


def set_device(device: DeviceLike) -> None:
    """Makes `device` what plain "ocl" means on this thread. A negative index does nothing."""
    if (index := device_index(device)) >= 0:
        _C.exchange_device(index)


class device:  # noqa: N801 - the name in torch.cuda
    """Makes a device the current one for the length of a `with` block."""

    def __init__(self, device: DeviceLike) -> None:
        self.idx = device_index(device)
        self.prev_idx = -1

    def __enter__(self) -> None:
        self.prev_idx = current_device()
        set_device(self.idx)

    def __exit__(self, *exception: object) -> None:
        set_device(self.prev_idx)


class device_of(device):  # noqa: N801 - the name in torch.cuda
    """The same for a tensor's or a storage's device. It does nothing if that is not an ocl one."""

    def __init__(self, obj: torch.Tensor | torch.UntypedStorage) -> None:
        super().__init__(obj.device if obj.device.type == "ocl" else -1)


def can_device_access_peer(device: DeviceLike, peer_device: DeviceLike) -> bool:
    """Copies between devices go through the host."""
    for either in (device, peer_device):
        get_device_properties(either)
    return False


def get_device_properties(device: DeviceLike = None) -> DeviceProperties:
    return DeviceProperties(**_C.device_properties(device_index(device)))


def get_device_name(device: DeviceLike = None) -> str:
    return get_device_properties(device).name


def synchronize(device: DeviceLike = None) -> None:
    """Waits for the device, and raises what its kernels found wrong, such as a bad index."""
    torch.accelerator.synchronize(device_index(device))


def _synchronize_all() -> None:
    for index in _C.opened_devices():
        synchronize(index)


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


def is_bf16_supported(including_emulation: bool = True) -> bool:
    """Every device stores bfloat16 and computes on it in float32."""
    return including_emulation
