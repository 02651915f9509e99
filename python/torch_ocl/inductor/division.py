"""Divides as eager mode does. For Inductor, 3 // 0.3 is 10 and not 9, and 41 / 41 is below 1."""

import math
from typing import Any

import torch
from torch._inductor import lowering
from torch._inductor.virtualized import ops
from torch._prims_common import ELEMENTWISE_TYPE_PROMOTION_KIND

from torch_ocl.inductor.twins import define_twin, lowered_by

_NORMAL_EXPONENTS = 126


def _floor_divide(a: Any, b: Any, *, rounding_mode: str) -> Any:
    return lowering.make_pointwise(ops.floordiv)(a, b)


def _twin(operator: Any, name: str) -> Any:
    promotion = ELEMENTWISE_TYPE_PROMOTION_KIND.DEFAULT
    twin = define_twin(operator, name)
    return lowered_by(twin, _floor_divide, broadcast=True, type_promotion_kind=promotion)


_BY_TENSOR = _twin(torch.ops.aten.div.Tensor_mode, "floor_divide")
_BY_NUMBER = _twin(torch.ops.aten.div.Scalar_mode, "floor_divide_by_number")


def _is_tensor(argument: Any) -> bool:
    return isinstance(argument, torch.fx.Node) and isinstance(argument.meta["val"], torch.Tensor)


def divide_by_constants() -> None:
    """Inductor multiplies by a known divisor's reciprocal. Only that of a power of 2 is exact."""
    usual = lowering.get_constant_value

    def known_divisor(x: Any) -> Any:
        known = usual(x)
        if known is None or known.device is None or known.device.type != "ocl":
            return known
        fraction, exponent = math.frexp(known.value)
        return known if abs(fraction) == 0.5 and abs(exponent) < _NORMAL_EXPONENTS else None

    lowering.get_constant_value = known_divisor


def redirect(node: torch.fx.Node) -> None:
    a, b = node.args
    rounds_down = node.kwargs["rounding_mode"] == "floor"
    if rounds_down and node.meta["val"].is_floating_point() and _is_tensor(a):
        node.target = _BY_TENSOR if _is_tensor(b) else _BY_NUMBER
