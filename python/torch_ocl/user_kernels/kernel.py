"""Checks a call's arguments, and launches."""

import math
import operator
import struct
from collections.abc import Sequence

import torch

from torch_ocl import _C, ocl
from torch_ocl.user_kernels.source import TYPES, Parameter, Source

_USUAL_GROUP_SIZE = 256
_MOST_GROUPS = 2**31 - 1

Argument = torch.Tensor | int | float
Size = int | Sequence[int]


def _dimensions(name: str, size: Size, least: int) -> tuple[int, ...]:
    sizes = tuple(map(operator.index, size if isinstance(size, Sequence) else [size]))
    if not 1 <= len(sizes) <= 3 or min(sizes) < least:
        raise ValueError(f"{name} must be one to three numbers of at least {least}, not {size}.")
    return sizes


def _dividing_group(sizes: tuple[int, ...]) -> tuple[int, ...]:
    group: list[int] = []
    for size in sizes:
        group.append(math.gcd(size, _USUAL_GROUP_SIZE // math.prod(group)))
    return tuple(group)


def _bits(parameter: Parameter, value: Argument) -> int:
    dtype = TYPES[parameter.type]
    if not isinstance(value, int | float if dtype.is_floating_point else int):
        raise TypeError(f"`{parameter.declaration}` cannot take a {type(value).__name__}.")
    if dtype.is_floating_point:
        return int.from_bytes(struct.pack("<f" if dtype.itemsize == 4 else "<d", value), "little")
    if not torch.iinfo(dtype).min <= value <= torch.iinfo(dtype).max:
        raise OverflowError(f"`{parameter.declaration}` cannot hold {value}.")
    return int(value) % 2**64


def _pointer(parameter: Parameter, value: Argument, device: torch.device) -> torch.Tensor:
    if not isinstance(value, torch.Tensor) or value.device != device:
        raise TypeError(f"`{parameter.declaration}` needs a tensor on {device}.")
    # Other types, such as void or a struct, take any tensor.
    if TYPES.get(parameter.type, value.dtype) != value.dtype:
        raise TypeError(f"`{parameter.declaration}` cannot take a tensor of {value.dtype}.")
    if value.layout != torch.strided or value.is_conj() or value.is_neg():
        raise TypeError(f"`{parameter.declaration}` needs a dense tensor that holds its values.")
    return value


class Kernel:
    """The kernel `name` of an OpenCL C 1.2 program. It is built at its first call."""

    def __init__(self, source: str, name: str) -> None:
        self.name = name
        self._source = Source(source, name)
        self._variants: dict[tuple[tuple[int, ...], int], _C.UsersKernel] = {}

    def __call__(self, *arguments: Argument, size: Size, group_size: Size | None = None) -> None:
        """Queues `size` work-items on the current stream."""
        parameters = self._source.parameters
        if len(arguments) != len(parameters):
            raise TypeError(f"{self.name} takes {len(parameters)} arguments, not {len(arguments)}.")
        given = _dimensions("size", size, 0)
        wanted = group_size if group_size is not None else self._source.required_group
        group = (
            _dimensions("group_size", wanted, 1) if wanted is not None else _dividing_group(given)
        )
        sizes, group = ((*it, 1, 1)[:3] for it in (given, group))
        if any(map(operator.mod, sizes, group)):
            raise ValueError(f"size {size} is not a multiple of group_size {wanted}.")
        if group != (self._source.required_group or group):
            raise ValueError(f"{self.name} requires groups of {self._source.required_group}.")
        groups = list(map(operator.floordiv, sizes, group))
        if math.prod(groups) > _MOST_GROUPS:
            raise ValueError(f"size {size} makes more than {_MOST_GROUPS} groups.")

        indices = (it.device.index for it in arguments if isinstance(it, torch.Tensor))
        device = torch.device(
            "ocl", next((it for it in indices if it is not None), ocl.current_device())
        )
        passed = [
            (_pointer(it, value, device), it.is_written) if it.is_pointer else _bits(it, value)
            for it, value in zip(parameters, arguments, strict=True)
        ]
        if 0 in groups:
            return
        if (key := (group, len(given))) not in self._variants:
            self._variants[key] = _C.UsersKernel(self.name, self._source.for_launches(*key))
        self._variants[key].launch(
            device.index, math.prod(groups), math.prod(group), [*passed, *groups]
        )
        torch.autograd.graph.increment_version(
            it[0] for it in passed if isinstance(it, tuple) and it[1]
        )
