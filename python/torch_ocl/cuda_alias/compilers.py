"""Dynamo, Triton, and code that is compiled for CUDA."""

import sys
from types import ModuleType
from typing import Any

import torch

from torch_ocl import _C
from torch_ocl._imports import after_import
from torch_ocl._patching import Function, wrap
from torch_ocl.cuda_alias.errors import refusal


def _trace_what_the_program_sees() -> None:
    """Dynamo reads attributes on the program's behalf, and would get PyTorch's answers."""
    from torch._dynamo.variables import ConstantVariable, TensorVariable

    def is_disguised(device: object, tracer: Any) -> bool:
        is_ocl = isinstance(device, torch.device) and device.type == "ocl"
        return is_ocl and _C.sees_cuda(tracer.f_globals)

    # Torch 2.11 has the first name.
    (reader,) = (
        it for it in dir(ConstantVariable) if it.endswith(("var_getattr", "getattro_impl"))
    )

    @wrap(ConstantVariable, reader)
    def _(original: Function, self: Any, tracer: Any, name: str) -> Any:
        if name == "type" and is_disguised(self.value, tracer):
            return ConstantVariable.create("cuda")
        return original(self, tracer, name)

    @wrap(TensorVariable, "method_attr_is_cuda")
    def _(original: Function, self: Any, tracer: Any) -> Any:
        if is_disguised(self.device, tracer):
            return ConstantVariable.create(True)
        return original(self, tracer)


def _hide_tritons_cuda_driver() -> None:
    from triton.backends.nvidia.driver import CudaDriver

    CudaDriver.is_active = staticmethod(lambda: False)


def _refuse_cuda_extensions() -> None:
    from torch.utils import cpp_extension

    cpp_extension._join_cuda_home = refusal("A CUDA extension")


def install() -> None:
    # Importing this would give "cuda" the kernels of bitsandbytes' CUDA binary.
    name = "bitsandbytes.backends.cuda.ops"
    sys.modules.setdefault(name, ModuleType(name))
    after_import("torch._dynamo", _trace_what_the_program_sees)
    after_import("triton.backends.nvidia.driver", _hide_tritons_cuda_driver)
    after_import("torch.utils.cpp_extension", _refuse_cuda_extensions)
