"""Compiled modules, called on `ocl` tensors."""

import functools
import os
from collections.abc import Callable

import torch

from torch_ocl import _C

Results = torch.Tensor | tuple[torch.Tensor, ...]

_DTYPES = {
    "i1": torch.bool,
    **{f"i{bits}": getattr(torch, f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": getattr(torch, f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": getattr(torch, f"float{bits}") for bits in (16, 32, 64)},
    "bf16": torch.bfloat16,
}
ELEMENT_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


class CompiledModule:
    """`module(x)` calls the only function, or `main`; `module["name"](x)` calls any.

    A function gives a tuple unless it has one result. Nothing is recorded for autograd.
    `weights` is a safetensors file, for the parameters that MLIR only names.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        device: torch.device | str = "ocl",
        weights: str | os.PathLike[str] | None = None,
    ) -> None:
        if torch.device(device).type != "ocl":
            raise ValueError(f"a module runs on an ocl device, and not on {device}")
        self.device = torch.empty(0, device=device).device
        self._executable = _C.Executable(
            os.fspath(path), self.device.index, None if weights is None else os.fspath(weights)
        )
        self.functions = self._executable.functions()

    def __call__(self, *inputs: torch.Tensor) -> Results:
        return self._run("", *inputs)

    def __getitem__(self, name: str) -> Callable[..., Results]:
        if name not in self.functions:
            raise KeyError(f"the module has no function {name!r}. It has: {self.functions}")
        return functools.partial(self._run, name)

    def reset(self) -> None:
        """Puts the module's state back as it was before the first call."""
        self._executable.reset()

    def _run(self, name: str, *inputs: torch.Tensor) -> Results:
        for i, tensor in enumerate(inputs):
            if not isinstance(tensor, torch.Tensor) or tensor.device != self.device:
                raise ValueError(f"input {i} must be a tensor on {self.device}")
            if tensor.dtype not in ELEMENT_NAMES:
                raise ValueError(f"input {i} has the wrong type: no module takes {tensor.dtype}")
        dense = [it.detach().resolve_neg().contiguous() for it in inputs]
        results: list[torch.Tensor] = []

        def make_output(element: str, shape: list[int]) -> int:
            results.append(torch.empty(shape, dtype=_DTYPES[element], device=self.device))
            return results[-1].data_ptr()

        described = [(ELEMENT_NAMES[it.dtype], list(it.shape), _C.address_of(it)) for it in dense]
        self._executable.run(name, described, make_output)
        return results[0] if len(results) == 1 else tuple(results)
