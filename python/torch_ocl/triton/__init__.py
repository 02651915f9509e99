"""Triton kernels on ocl tensors. Only `activate` needs Triton to be installed."""

from torch_ocl.triton._stored import StoredKernel, from_ttir

__all__ = ["StoredKernel", "activate", "from_ttir"]


def activate() -> None:
    """Makes `@triton.jit` kernels run on ocl devices, also where Triton has another driver."""
    try:
        from triton.backends import backends
        from triton.runtime import driver
    except ImportError as error:
        raise ImportError('This needs Triton: pip install "torch-ocl[triton]"') from error
    driver.set_active(backends["ocl"].driver())
