"""torch.compile for ocl tensors: Inductor decides what to fuse, and its loops become kernels."""

import warnings
from collections.abc import Callable

from torch_ocl._imports import after_import


def _register_device() -> None:
    from torch._dynamo.device_interface import register_interface_for_device

    from torch_ocl.inductor.attention import trace_fused_attention
    from torch_ocl.inductor.current_device import guard_current_device
    from torch_ocl.inductor.flex import trace_flex_attention
    from torch_ocl.inductor.interface import Interface
    from torch_ocl.inductor.resizing import resize_as_eager_mode_does
    from torch_ocl.triton._tracing import let_dynamo_trace_kernels

    register_interface_for_device("ocl", Interface)
    let_dynamo_trace_kernels()
    trace_fused_attention()
    trace_flex_attention()
    guard_current_device()
    resize_as_eager_mode_does()


def _register_checkpoints() -> None:
    from torch_ocl.inductor.checkpoints import save_random_draws

    save_random_draws()


def _register_backend() -> None:
    from torch._inductor import lowering
    from torch._inductor.codegen import common
    from torch._inductor.codegen.cpu_device_op_overrides import CpuDeviceOpOverrides

    from torch_ocl.inductor import attention
    from torch_ocl.inductor.casts import keep_rounding
    from torch_ocl.inductor.division import divide_by_constants
    from torch_ocl.inductor.draws import draw_as_eager_mode_does
    from torch_ocl.inductor.flex import lower_flex_attention
    from torch_ocl.inductor.graph_pass import GraphPass
    from torch_ocl.inductor.propagation import propagate_only_exactly
    from torch_ocl.inductor.scheduling import Scheduling
    from torch_ocl.inductor.wrapper import Wrapper

    common.get_device_op_overrides("cpu")  # torch 2.11 loads its own only into an empty table
    common.register_device_op_overrides("ocl", CpuDeviceOpOverrides())
    common.register_backend_for_device("ocl", Scheduling, Wrapper, device_custom_pass=GraphPass())
    keep_rounding()
    divide_by_constants()
    draw_as_eager_mode_does()
    propagate_only_exactly()
    lower_flex_attention()
    for operator in (attention.FORWARD, attention.BACKWARD, *attention.IN_SEQUENCES):
        lowering.make_fallback(operator, warn=False)


def _attempt(step: Callable[[], None]) -> None:
    """These lean on PyTorch's internals, and a failure must not break the import that it is in."""
    try:
        step()
    except Exception as error:
        warnings.warn(f"torch.compile cannot serve ocl in this torch: {error!r}", stacklevel=1)


def register() -> None:
    """PyTorch's compiler takes seconds to import, so this waits until a program does."""
    after_import("torch._dynamo", lambda: _attempt(_register_device))
    after_import("torch._functorch.partitioners", lambda: _attempt(_register_checkpoints))
    after_import("torch._inductor.compile_fx", lambda: _attempt(_register_backend))
