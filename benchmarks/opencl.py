"""A queue of its own on an OpenCL device, through ctypes, for rivals that are not PyTorch."""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_char_p, c_int, c_size_t, c_uint, c_uint64, c_void_p

import torch

ALL_DEVICES, DEVICE_NAME, PLATFORM_NAME = 0xFFFFFFFF, 0x102B, 0x0902
COPY_HOST_MEMORY = 1 << 5
MOST_HANDLES = 64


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


class Queue:
    """On the device with these names. It synchronizes and frees memory as torch.cuda does."""

    def __init__(self, platform_name: str, device_name: str) -> None:
        self.opencl = cl = ctypes.CDLL("libOpenCL.so.1", ctypes.RTLD_GLOBAL)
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

    def download(self, buffer: c_void_p, tensor: torch.Tensor) -> torch.Tensor:
        place = c_size_t(0), c_size_t(tensor.nbytes), c_void_p(tensor.data_ptr())
        status = self.opencl.clEnqueueReadBuffer(self.queue, buffer, True, *place, 0, None, None)
        check(status, "clEnqueueReadBuffer")
        return tensor

    def kernel(self, source: str, *buffers: c_void_p) -> c_void_p:
        """Builds the kernel `plain`, and sets its arguments."""
        text = c_char_p(source.encode())
        program = self.create("clCreateProgramWithSource", self.context, 1, byref(text), None)
        check(self.opencl.clBuildProgram(program, 0, None, b"", None, None), "clBuildProgram")
        kernel = self.create("clCreateKernel", program, b"plain")
        for position, buffer in enumerate(buffers):
            size = c_size_t(ctypes.sizeof(buffer))
            check(self.opencl.clSetKernelArg(kernel, position, size, byref(buffer)), "an argument")
        return kernel

    def synchronize(self) -> None:
        check(self.opencl.clFinish(self.queue), "clFinish")

    def empty_cache(self) -> None:
        while self.buffers:
            self.opencl.clReleaseMemObject(self.buffers.pop())
