"""Compiles flex_attention as its definition: Inductor's templates for it serve only known devices.

The scores are stored, and a block mask hides its blocks without skipping them.
"""

from typing import Any

import torch
from torch._higher_order_ops.flex_attention import (
    flex_attention,
    flex_attention_autograd,
    sdpa_dense,
)
from torch._subclasses.fake_tensor import is_fake


def _flex_attention(query: torch.Tensor, *arguments: Any, **named: Any) -> Any:
    attend = sdpa_dense if is_fake(query) else flex_attention_autograd
    return attend(query, *arguments, **named)


def trace_flex_attention() -> None:
    flex_attention.py_impl(torch._C.DispatchKey.AutogradPrivateUse1)(_flex_attention)
