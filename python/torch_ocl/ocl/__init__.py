"""`torch.ocl`, the counterpart of `torch.cuda`."""

from torch import OutOfMemoryError

from torch_ocl._C import (
    compile_count,
    empty_host_cache,
    fallback_counts,
    host_memory_stats,
    launch_count,
    reset_accumulated_host_memory_stats,
    reset_peak_host_memory_stats,
)
from torch_ocl._C import is_in_bad_fork as _is_in_bad_fork
from torch_ocl.ocl import amp
from torch_ocl.ocl._devices import (
    DeviceProperties,
    _lazy_init,
    _synchronize_all,
    can_device_access_peer,
    current_device,
    device,
    device_count,
    device_of,
    get_amp_supported_dtype,
    get_device_name,
    get_device_properties,
    init,
    is_available,
    is_bf16_supported,
    is_initialized,
    set_device,
    synchronize,
)
from torch_ocl.ocl._memory import (
    empty_cache,
    get_per_process_memory_fraction,
    max_memory_allocated,
    max_memory_reserved,
    mem_get_info,
    memory_allocated,
    memory_reserved,
    memory_stats,
    memory_summary,
    reset_accumulated_memory_stats,
    reset_peak_memory_stats,
    set_per_process_memory_fraction,
)
from torch_ocl.ocl._profiling import enable_profiling, profile
from torch_ocl.ocl._random import (
    get_rng_state,
    get_rng_state_all,
    initial_seed,
    manual_seed,
    manual_seed_all,
    seed,
    seed_all,
    set_rng_state,
    set_rng_state_all,
)
from torch_ocl.ocl._streams import (
    Event,
    Stream,
    StreamContext,
    current_stream,
    default_stream,
    is_current_stream_capturing,
    set_stream,
    stream,
)
from torch_ocl.ocl._tracing import Dispatch, DispatchError, DispatchTrace, trace_dispatches

__all__ = [
    "DeviceProperties",
    "Dispatch",
    "DispatchError",
    "DispatchTrace",
    "Event",
    "OutOfMemoryError",
    "Stream",
    "StreamContext",
    "_is_in_bad_fork",
    "_lazy_init",
    "_synchronize_all",
    "amp",
    "can_device_access_peer",
    "compile_count",
    "current_device",
    "current_stream",
    "default_stream",
    "device",
    "device_count",
    "device_of",
    "empty_cache",
    "empty_host_cache",
    "enable_profiling",
    "fallback_counts",
    "get_amp_supported_dtype",
    "get_device_name",
    "get_device_properties",
    "get_per_process_memory_fraction",
    "get_rng_state",
    "get_rng_state_all",
    "host_memory_stats",
    "init",
    "initial_seed",
    "is_available",
    "is_bf16_supported",
    "is_current_stream_capturing",
    "is_initialized",
    "launch_count",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "memory_summary",
    "profile",
    "reset_accumulated_host_memory_stats",
    "reset_accumulated_memory_stats",
    "reset_peak_host_memory_stats",
    "reset_peak_memory_stats",
    "seed",
    "seed_all",
    "set_device",
    "set_per_process_memory_fraction",
    "set_rng_state",
    "set_rng_state_all",
    "set_stream",
    "stream",
    "synchronize",
    "trace_dispatches",
]


def __getattr__(name: str) -> bool:
    # Without this, torch.utils.checkpoint would recompute dropout with other random numbers.
    if name == "_initialized":
        return is_initialized()
    raise AttributeError(f"module 'torch.ocl' has no attribute {name!r}")
