"""Fills `torch.cuda` with the functions of `torch.ocl`."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

import torch

from torch_ocl import _C, ocl
from torch_ocl.cuda_alias.errors import refusal
from torch_ocl.ocl._devices import DeviceLike, device_index, peer_count

# Programs ask for it to learn whether bfloat16 and fused attention work, and they do.
CAPABILITY = (8, 0)

# The last five ask NVIDIA's management library.
_REFUSED = (
    "cudart", "current_blas_handle", "caching_allocator_alloc", "graph_pool_handle",
    "get_stream_from_external", "memory_snapshot",
    "clock_rate", "memory_usage", "power_draw", "temperature", "utilization",
)  # fmt: skip
_REFUSED_CLASSES = ("CUDAGraph", "graph", "ExternalStream", "MemPool")


@dataclasses.dataclass(frozen=True)
class CudaProperties(ocl.DeviceProperties):
    major: int = CAPABILITY[0]
    minor: int = CAPABILITY[1]
    warp_size: int = 32

    @property
    def is_integrated(self) -> bool:
        return self.kind in ("integrated GPU", "CPU")

    @property
    def gcnArchName(self) -> str:  # noqa: N802 - the name in torch.cuda
        return self.name


class _DefaultGenerators:
    """A sequence that finds the devices only once it is used."""

    def __len__(self) -> int:
        return ocl.device_count()

    def __getitem__(self, index: int) -> torch.Generator:
        return _C.default_generator(range(len(self))[index])


def _get_device_properties(device: DeviceLike = None) -> CudaProperties:
    return CudaProperties(**_C.device_properties(device_index(device)))


def _get_device_capability(device: DeviceLike = None) -> tuple[int, int]:
    ocl.get_device_properties(device)  # checks the device
    return CAPABILITY


def _memory_stats(device: DeviceLike = None) -> dict[str, Any]:
    """They are empty until the device is opened, which on CUDA nearly any call does."""
    ocl.mem_get_info(device)
    return ocl.memory_stats(device)


def _manual_seed(seed: int) -> None:
    """Programs call it whether or not there is a device."""
    if ocl.is_available():
        ocl.manual_seed(seed)


def _as_they_are(callables: Any, *_arguments: object, **_named: object) -> Any:
    return callables


def _ignore(*_arguments: object, **_named: object) -> None:
    """For hints to NVIDIA's own tools, and for memory that processes share."""


@contextlib.contextmanager
def _ignored_range(*_arguments: object, **_named: object) -> Iterator[None]:
    yield


def _functions() -> dict[str, object]:
    same = {name: getattr(ocl, name) for name in ocl.__all__ if name not in ("amp", "_lazy_init")}
    return same | {
        "default_generators": _DefaultGenerators(),
        "device_count": peer_count,
        "get_allocator_backend": lambda: "native",
        "get_arch_list": list,
        "get_device_capability": _get_device_capability,
        "get_device_properties": _get_device_properties,
        "ipc_collect": _ignore,
        "is_tf32_supported": lambda: False,
        "make_graphed_callables": _as_they_are,
        "manual_seed": _manual_seed,
        "max_memory_cached": ocl.max_memory_reserved,
        "memory_cached": ocl.memory_reserved,
        "memory_stats": _memory_stats,
        "reset_max_memory_allocated": ocl.reset_peak_memory_stats,
        "reset_max_memory_cached": ocl.reset_peak_memory_stats,
        # Whatever is not replaced calls this first.
        "_lazy_init": refusal("This part of torch.cuda"),
        **{name: refusal(f"torch.cuda.{name}") for name in _REFUSED},
    }


def install() -> None:
    cuda = torch.cuda
    for name, value in _functions().items():
        for module in (cuda, cuda.memory, cuda.random, cuda.streams, cuda.graphs):
            if hasattr(module, name):
                setattr(module, name, value)
    for name in _REFUSED_CLASSES:
        getattr(cuda, name).__new__ = refusal(f"torch.cuda.{name}")
    vars(cuda.nvtx).update(
        dict.fromkeys(("mark", "range_push", "range_pop", "range_start", "range_end"), _ignore),
        range=_ignored_range,
    )
    vars(cuda.profiler).update(start=_ignore, stop=_ignore, profile=_ignored_range)

    # By these, libraries decide whether to load CUDA binaries of their own.
    torch.version.cuda = torch.version.hip = None
    vars(torch.backends.cuda)["is_built"] = lambda: True
    cudnn = torch.backends.cudnn.m  # type: ignore[attr-defined]
    vars(cudnn).update(is_available=lambda: False, version=lambda: None)
