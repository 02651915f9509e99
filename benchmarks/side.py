"""One device's side of the comparison. Each side runs in a process of its own."""

import importlib
import time
from typing import Any

import torch
from kernel_cases import kernel_cases
from model_cases import model_cases
from workload import TF32, Case, Workload

SAMPLES_FOR_CHECK = 10_007


def all_cases(on_gpu: bool) -> dict[str, Case]:
    return {case.label: case for case in (*kernel_cases(on_gpu), *model_cases(on_gpu))}


class Side:
    def __init__(self, device: str, on_gpu: bool) -> None:
        if device == "ocl":
            importlib.import_module("torch_ocl")
        torch.backends.cudnn.allow_tf32 = False
        torch.backends.cudnn.benchmark = True
        self.device = device
        self.module = torch.get_device_module(device)
        self.cases = all_cases(on_gpu)
        self.workload = Workload(list, list)

    def name(self) -> str:
        if self.device == "cpu":
            return f"PyTorch's CPU kernels on {torch.get_num_threads()} threads"
        return str(self.module.get_device_name())

    def prepare(self, label: str) -> list[list[float]]:
        """Builds and warms up a case, and returns evenly spaced elements of its results."""
        self.release()
        torch.manual_seed(0)
        case = self.cases[label]
        torch.backends.cuda.matmul.allow_tf32 = case.precision == TF32
        self.workload = case.build(self.device)
        results = [result.detach().flatten() for result in self.workload.results()]
        samples = [result[:: len(result) // SAMPLES_FOR_CHECK + 1].tolist() for result in results]
        del results
        self.time(2)
        if self.device != "cpu":
            self.module.reset_peak_memory_stats()
        return samples

    def time(self, repeats: int) -> float:
        """Seconds a step."""
        self.module.synchronize()
        start = time.perf_counter()
        for _ in range(repeats):
            self.workload.step()
        self.module.synchronize()
        return (time.perf_counter() - start) / repeats

    def peak_memory(self) -> int:
        return 0 if self.device == "cpu" else int(self.module.max_memory_allocated())

    def release(self) -> None:
        self.workload = Workload(list, list)
        if self.device != "cpu":
            self.module.empty_cache()


_sides: list[Side] = []


def start(device: str, on_gpu: bool) -> None:
    _sides.append(Side(device, on_gpu))


def call(method: str, *arguments: object) -> Any:  # noqa: ANN401 - whatever the method returns
    return getattr(_sides[0], method)(*arguments)
