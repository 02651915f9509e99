"""PyTorch on any OpenCL device. Importing this package adds the device "ocl" and `torch.ocl`."""

import atexit
import os
from importlib.metadata import version

import torch

from torch_ocl._compatibility import load_extension
from torch_ocl._printing import format_on_host

# All that follows imports torch_ocl._C.
load_extension()

from torch_ocl import inductor, libraries, ocl  # noqa: E402
from torch_ocl import triton as triton  # noqa: E402
from torch_ocl._chunked_loss import sum_chunks_in_float32  # noqa: E402
from torch_ocl._data_parallel import run_data_parallel_on_one_device  # noqa: E402
from torch_ocl._distributed import register_backend  # noqa: E402
from torch_ocl._environment import change_environment_between_builds  # noqa: E402
from torch_ocl._exit import finish_devices  # noqa: E402
from torch_ocl._int4 import register_packed_shape  # noqa: E402
from torch_ocl._int4 import repack_int4 as repack_int4  # noqa: E402
from torch_ocl._jagged import attend_to_jagged_tensors  # noqa: E402
from torch_ocl._saving import protect_checkpoints  # noqa: E402
from torch_ocl.cuda_alias import as_cuda as as_cuda  # noqa: E402
from torch_ocl.exporting import export as export  # noqa: E402
from torch_ocl.modules import CompiledModule as CompiledModule  # noqa: E402
from torch_ocl.packed.quantizing import quantize as quantize  # noqa: E402
from torch_ocl.triton._isolation import isolate_llvm  # noqa: E402
from torch_ocl.user_kernels.kernel import Kernel as Kernel  # noqa: E402

__version__ = version("torch-ocl")

torch.utils.rename_privateuse1_backend("ocl")
torch._register_device_module("ocl", ocl)
torch.utils.generate_methods_for_privateuse1_backend()
format_on_host()
protect_checkpoints()
register_packed_shape()
attend_to_jagged_tensors()
sum_chunks_in_float32()
run_data_parallel_on_one_device()
change_environment_between_builds()

atexit.register(finish_devices)
register_backend()
inductor.register()
isolate_llvm()
libraries.register()
if os.environ.get("TORCH_OCL_AS_CUDA") == "1":
    as_cuda()
