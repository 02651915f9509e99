"""CLBlast's float32 matrix product, through ctypes."""

import ctypes
import ctypes.util
import math
from collections.abc import Callable
from ctypes import byref, c_float, c_int, c_size_t, c_uint, c_uint64, c_void_p

import torch
from workload import Product, Workload, random_tensor

ALL_DEVICES, DEVICE_NAME, PLATFORM_NAME = 0xFFFFFFFF, 0x102B, 0x0902
COPY_HOST_MEMORY = 1 << 5
ROW_MAJOR, AS_IT_IS, TRANSPOSED = 101, 111, 112
MOST_HANDLES = 64


def is_installed() -> bool:
    return ctypes.util.find_library("clblast") is not None


def check(status: int, what: str) -> None:
    if status != 0:
        raise RuntimeError(f"{what} failed with status {status}")


def list_handles(function: Callable[..., int], *arguments: object) -> list[c_void_p]:
    """A platform without devices answers with an error, and leaves the count at 0."""
    handles, count = (c_void_p * MOST_HANDLES)(), c_uint()
    function(*arguments, MOST_HANDLES, handles, byref(count))
    return [c_void_p(handle) for handle in handles[: count.value]]


def name_of(function: Callable[..., int], handle: c_void_p, field: int) -> str:
    text = ctypes.create_string_buffer(1024)
    check(function(handle, field, c_size_t(len(text)), text, None), "asking for a name")
    return text.value.decode().strip()


class Clblast:
    """A queue of its own on the OpenCL device with these names."""

    def __init__(self, platform_name: str, device_name: str) -> None:
        self.opencl = cl = ctypes.CDLL(ctypes.util.find_library("OpenCL"))
        self.library = ctypes.CDLL(ctypes.util.find_library("clblast"))
        devices = [
            device
            for platform in list_handles(cl.clGetPlatformIDs)
            if name_of(cl.clGetPlatformInfo, platform, PLATFORM_NAME) == platform_name
            for device in list_handles(cl.clGetDeviceIDs, platform, c_uint64(ALL_DEVICES))
            if name_of(cl.clGetDeviceInfo, device, DEVICE_NAME) == device_name
        ]
        if not devices:
            raise RuntimeError(f"the system's OpenCL loader does not list {device_name}")
        self.context = self.create("clCreateContext", None, 1, byref(devices[0]), None, None)
        self.queue = self.create("clCreateCommandQueue", self.context, devices[0], c_uint64(0))
        self.buffers: list[c_void_p] = []

    def create(self, name: str, *arguments: object) -> c_void_p:
        function, status = self.opencl[name], c_int()
        function.restype = c_void_p
        handle = function(*arguments, byref(status))
        check(status.value, name)
        return c_void_p(handle)

    def upload(self, tensor: torch.Tensor) -> c_void_p:
        memory = c_size_t(tensor.nbytes), c_void_p(tensor.data_ptr())
        self.buffers.append(
            self.create("clCreateBuffer", self.context, c_uint64(COPY_HOST_MEMORY), *memory)
        )
        return self.buffers[-1]

    def synchronize(self) -> None:
        check(self.opencl.clFinish(self.queue), "clFinish")

    def empty_cache(self) -> None:
        while self.buffers:
            self.opencl.clReleaseMemObject(self.buffers.pop())

    def build(self, product: Product) -> Workload:
        is_batched = product.batch > 1
        a, b = (random_tensor(shape, "cpu", torch.float32) for shape in product.shapes())
        out = torch.zeros(product.batch, product.rows, product.columns)

        def matrix(tensor: torch.Tensor) -> list[object]:
            layout = [0, tensor.shape[-1]] + [math.prod(tensor.shape[-2:])] * is_batched
            return [self.upload(tensor), *map(c_size_t, layout)]

        result = matrix(out)
        arguments = [
            ROW_MAJOR,
            *(TRANSPOSED if factor in product.transposed else AS_IT_IS for factor in "ab"),
            *map(c_size_t, (product.rows, product.columns, product.depth)),
            *(c_float(1), *matrix(a), *matrix(b), c_float(0), *result),
            *[c_size_t(product.batch)] * is_batched,
        ]
        name = "CLBlastSgemmStridedBatched" if is_batched else "CLBlastSgemm"
        multiply = self.library[name]

        def step() -> None:
            check(multiply(*arguments, byref(self.queue), None), name)

        def results() -> list[torch.Tensor]:
            step()
            place = c_size_t(0), c_size_t(out.nbytes), c_void_p(out.data_ptr())
            status = self.opencl.clEnqueueReadBuffer(
                self.queue, result[0], True, *place, 0, None, None
            )
            check(status, "clEnqueueReadBuffer")
            return [out]

        return Workload(step, results)
