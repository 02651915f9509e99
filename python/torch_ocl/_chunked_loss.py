"""PyTorch's chunked `linear_cross_entropy` sums in float32 only on the devices that it lists.

Elsewhere a bfloat16 gradient is off by a third. This can go once float32 is its default.
"""

import sys
from typing import Any

import torch

_OPTIONS = "torch.nn.modules.linear_cross_entropy_options"


def sum_chunks_in_float32() -> None:
    if _OPTIONS not in sys.modules:  # torch.nn imports it, in the releases that have it
        return
    options: Any = sys.modules[_OPTIONS].LinearCrossEntropyOptions
    usual = options._adjust

    def adjust(self: Any, *arguments: Any, **named: Any) -> Any:  # noqa: ANN401
        def as_cpu(value: object) -> object:
            is_ours = isinstance(value, torch.device) and value.type == "ocl"
            return torch.device("cpu") if is_ours else value

        return usual(self, *map(as_cpu, arguments), **{k: as_cpu(v) for k, v in named.items()})

    options._adjust = adjust
