"""How Triton finds the device, loads a kernel and launches it."""

import sys
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import TYPE_CHECKING, Any

from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase

from _torch_ocl_entry.triton_backend.compiler import BACKEND, WARPS_NOTE, Options

if TYPE_CHECKING:
    import torch

    from torch_ocl._C import TritonKernel

# Larger than a last-level cache, so that filling it empties that.
FLUSH_BYTES = {"CPU": 32 << 20, "discrete GPU": 256 << 20}
# A program that asks for more work-items than the device has gets by with fewer.
NO_LIMIT = sys.maxsize
# The words of a compute unit's register file on most GPUs. OpenCL has no query for it.
REGISTERS = 1 << 16


def _run_time_values(values: Iterable[Any], types: Iterable[Any]) -> Iterator[Any]:
    for value, kind in zip(values, types, strict=True):
        if isinstance(kind, tuple):
            yield from _run_time_values(value, kind)
        elif kind != "constexpr":
            yield value


class Launcher:
    def __init__(self, source: Any, metadata: object) -> None:  # noqa: ANN401 - Triton has no types
        from torch_ocl.triton import _launching

        self._launching = _launching
        self._types = list(source.signature.values())
        self._has_descriptors = "tensordesc" in str(self._types)

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: int,
        kernel: "TritonKernel",
        warps: int,
        metadata: object,
        on_enter: Callable[[object], None] | None,
        on_exit: Callable[[object], None] | None,
        *arguments: object,
    ) -> None:
        values = list(_run_time_values(arguments, self._types))
        if self._has_descriptors:
            values = self._launching.flattened(values)
        if on_enter is not None:
            on_enter(metadata)
        self._launching.launch(kernel, (x, y, z), warps, values)
        if on_exit is not None:
            on_exit(metadata)


class Utilities:
    def get_device_properties(self, device: int) -> dict[str, int]:
        from torch_ocl import _C, ocl

        units = ocl.get_device_properties(device).multi_processor_count
        local_bytes, largest_group = _C.triton_limits(device)
        return {
            "max_shared_mem": local_bytes,
            "max_num_regs": REGISTERS,
            "max_threads_per_sm": largest_group,
            "multiprocessor_count": units,
            "warpSize": Options.warp_size,
        }

    def load_binary(
        self, name: str, text: bytes, shared: int, device: int
    ) -> tuple["TritonKernel", "TritonKernel", int, int, int]:
        """The module, the function, its registers and spills, and its most threads."""
        from torch_ocl._C import TritonKernel

        kernel = TritonKernel(text, f"{name}.ttir")
        warps = int(text.rpartition(WARPS_NOTE)[2])
        # Any kernel runs, so one program must seem to fit: an occupancy of 0 would launch nothing.
        most = max(REGISTERS // (warps * Options.warp_size), 1)
        return kernel, kernel, min(kernel.resources(device, warps)[0], most), 0, NO_LIMIT

    def unload_module(self, module: "TritonKernel") -> None:
        """It goes with its last reference."""


class OclDriver(DriverBase):  # type: ignore[misc]
    launcher_cls = Launcher
    utils = Utilities()

    def __init__(self) -> None:
        from torch_ocl import ocl

        self._ocl = ocl
        self.get_current_device = ocl.current_device
        self.set_current_device = ocl.set_device

    @classmethod
    def is_active(cls) -> bool:
        """Triton wants just one active driver, so this one gives way to any other."""
        from triton.backends import backends

        package = sys.modules.get("torch_ocl")
        others = (backend.driver for backend in backends.values() if backend.driver is not cls)
        if package is None or any(driver.is_active() for driver in others):
            return False
        return bool(package.ocl.is_available())

    def get_current_target(self) -> GPUTarget:
        return GPUTarget(BACKEND, BACKEND, Options.warp_size)

    def get_current_stream(self, device: int | None = None) -> int:
        """Launches go to the current stream, so it needs no handle."""
        return 0

    def get_active_torch_device(self) -> "torch.device":
        import torch

        return torch.device("ocl", self._ocl.current_device())

    def get_device_interface(self) -> ModuleType:
        return self._ocl

    def get_benchmarker(self) -> Callable[..., Any]:
        from triton.testing import do_bench

        return do_bench  # type: ignore[no-any-return]

    def get_empty_cache_for_benchmark(self) -> "torch.Tensor":
        import torch

        size = FLUSH_BYTES.get(self._ocl.get_device_properties().kind, FLUSH_BYTES["CPU"])
        return torch.empty(size // 4, dtype=torch.int32, device="ocl")

    def clear_cache(self, cache: "torch.Tensor") -> None:
        cache.zero_()

    def map_python_to_cpp_type(self, ty: str) -> str:
        raise NotImplementedError("Kernels for ocl devices have no C launchers.")
