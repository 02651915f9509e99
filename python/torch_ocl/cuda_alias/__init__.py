"""Makes "cuda" and `torch.cuda` mean the ocl device, so that programs for CUDA run unedited.

src/python/cuda_alias.h explains how device names work. This package covers the functions of
PyTorch that are about CUDA itself, or that compare a name in Python.
"""

import os

_is_active = False


def is_active() -> bool:
    return _is_active


def as_cuda() -> None:
    """As TORCH_OCL_AS_CUDA=1. It lasts as long as the process, and passes to its children."""
    global _is_active
    if _is_active:
        return
    from torch_ocl import _C
    from torch_ocl.cuda_alias import compilers, distributed, module, names, tensors

    _C.alias_cuda()
    _is_active = True
    os.environ["TORCH_OCL_AS_CUDA"] = "1"
    for part in (module, tensors, names, distributed, compilers):
        part.install()
