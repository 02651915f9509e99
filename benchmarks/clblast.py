"""CLBlast's float32 matrix product, through ctypes."""

import ctypes
import ctypes.util
import math
from ctypes import byref, c_float, c_size_t

import torch
from opencl import Queue, check
from workload import Product, Workload, random_tensor

ROW_MAJOR, AS_IT_IS, TRANSPOSED = 101, 111, 112


def is_installed() -> bool:
    return ctypes.util.find_library("clblast") is not None


class Clblast(Queue):
    def __init__(self, platform_name: str, device_name: str) -> None:
        super().__init__(platform_name, device_name)
        self.library = ctypes.CDLL(ctypes.util.find_library("clblast"))

    def build(self, product: Product) -> Workload:
        is_batched = product.batch > 1
        a, b = (random_tensor(shape, "cpu", torch.float32) for shape in product.shapes())
        out = torch.zeros(product.batch, product.rows, product.columns)

        def matrix(tensor: torch.Tensor, buffer: object) -> list[object]:
            layout = [0, tensor.shape[-1]] + [math.prod(tensor.shape[-2:])] * is_batched
            return [buffer, *map(c_size_t, layout)]

        target = self.upload(out)
        arguments = [
            ROW_MAJOR,
            *(TRANSPOSED if factor in product.transposed else AS_IT_IS for factor in "ab"),
            *map(c_size_t, (product.rows, product.columns, product.depth)),
            *(c_float(1), *matrix(a, self.upload(a)), *matrix(b, self.upload(b))),
            *(c_float(0), *matrix(out, target)),
            *[c_size_t(product.batch)] * is_batched,
        ]
        name = "CLBlastSgemmStridedBatched" if is_batched else "CLBlastSgemm"
        multiply = self.library[name]

        def step() -> None:
            check(multiply(*arguments, byref(self.queue), None), name)

        def results() -> list[torch.Tensor]:
            step()
            return [self.download(target, out)]

        return Workload(step, results)
