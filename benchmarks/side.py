"""One side of the comparison. Each side runs in a process of its own."""

import importlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import torch
from clblast import Clblast
from compiled_cases import compiled_cases
from diffusion_cases import diffusion_cases
from kernel_cases import kernel_cases
from long_tail_cases import long_tail_cases
from model_cases import model_cases
from plain import Plain
from roofline import probes
from sparse_cases import sparse_cases
from triton_cases import triton_cases
from workload import HALF_SUMS, TF32, Case, Workload

SAMPLES_FOR_CHECK = 10_007


def all_cases(on_gpu: bool) -> list[Case]:
    return [
        *kernel_cases(on_gpu),
        *long_tail_cases(on_gpu),
        *sparse_cases(on_gpu),
        *triton_cases(on_gpu),
        *model_cases(on_gpu),
        *diffusion_cases(on_gpu),
        *compiled_cases(on_gpu),
    ]


class Side(ABC):
    """`module` synchronizes and frees memory, as torch.cuda does."""

    def __init__(self, on_gpu: bool, module: Any) -> None:  # noqa: ANN401 - device modules have no type
        self.module = module
        self.cases = {case.label: case for case in (*all_cases(on_gpu), *probes(on_gpu))}
        self.workload = Workload(list, list)

    @abstractmethod
    def build(self, case: Case) -> Workload: ...

    def prepare(self, label: str) -> list[list[float]]:
        """Builds and warms up a case, and returns evenly spaced elements of its results."""
        self.release()
        torch.manual_seed(0)
        self.workload = self.build(self.cases[label])
        results = [result.detach().flatten() for result in self.workload.results()]
        samples = [result[:: len(result) // SAMPLES_FOR_CHECK + 1].tolist() for result in results]
        del results
        self.time(2)
        self.ask("reset_peak_memory_stats")
        return samples

    def time(self, repeats: int) -> float:
        """Seconds a step."""
        self.module.synchronize()
        start = time.perf_counter()
        for _ in range(repeats):
            self.workload.step()
        self.module.synchronize()
        return (time.perf_counter() - start) / repeats

    def release(self) -> None:
        self.workload = Workload(list, list)
        self.ask("empty_cache")

    def ask(self, function: str) -> object:
        """None if the module lacks that function, as torch.cpu lacks most."""
        return getattr(self.module, function, lambda: None)()


class TorchSide(Side):
    def __init__(self, on_gpu: bool, device: str, compiles: bool) -> None:
        if device == "ocl":
            importlib.import_module("torch_ocl")
        super().__init__(on_gpu, torch.get_device_module(device))
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        self.device = device
        self.compiles = compiles

    def name(self) -> str:
        if self.device == "cpu":
            return f"PyTorch's CPU kernels on {torch.get_num_threads()} threads"
        return str(self.module.get_device_name())

    def build(self, case: Case) -> Workload:
        torch.backends.cuda.matmul.allow_tf32 = case.precision == TF32
        torch.backends.cuda.matmul.allow_fp16_accumulation = case.precision == HALF_SUMS
        if self.compiles and case.compiled:
            torch.compiler.reset()
            return case.compiled(self.device)
        return case.build(self.device)


class ClblastSide(Side):
    def __init__(self, on_gpu: bool, platform: str, device: str) -> None:
        self.library = Clblast(platform, device)
        super().__init__(on_gpu, self.library)

    def build(self, case: Case) -> Workload:
        assert case.product is not None
        return self.library.build(case.product)


class PlainSide(Side):
    def __init__(self, on_gpu: bool, platform: str, device: str) -> None:
        self.plain = Plain(platform, device)
        super().__init__(on_gpu, self.plain)

    def build(self, case: Case) -> Workload:
        return self.plain.build(case.product)

    def time(self, repeats: int) -> float:
        return self.plain.time(repeats)  # the loop is in C


_sides: list[Side] = []


def start(make: Callable[..., Side], *arguments: object) -> None:
    _sides.append(make(*arguments))


def call(method: str, *arguments: object) -> Any:  # noqa: ANN401 - whatever the method returns
    return getattr(_sides[0], method)(*arguments)
