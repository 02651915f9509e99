"""Random numbers of other types than float32, with eager mode's ranges and precision.

Inductor draws float32 and casts it. So a 16-bit draw may round up to the end of its range, dropout
compares a rounded draw, and a float64 has only 24 random bits.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch._decomp.decompositions_for_rng import extra_random_decomps
from torch._inductor.decomposition import fast_random_decomps

aten = torch.ops.aten
Tensor = torch.Tensor


def _rounded_below(values: Tensor, low: float, high: float, dtype: torch.dtype) -> Tensor:
    rounded = values.to(dtype)
    return rounded.masked_fill(rounded == values.new_full((), high).to(dtype), low)


def _rand(usual: Any, size: Any, *, dtype: torch.dtype | None = None, **options: Any) -> Any:
    dtype = dtype or torch.get_default_dtype()
    if dtype == torch.float32 or not dtype.is_floating_point:
        return NotImplemented
    draw = functools.partial(torch.rand, size, dtype=torch.float32, **options)
    if dtype == torch.float64:
        return draw().double() + draw().double() * 2**-24
    return _rounded_below(draw(), 0, 1, dtype)


def _randn(usual: Any, size: Any, *, dtype: torch.dtype | None = None, **options: Any) -> Any:
    if (dtype or torch.get_default_dtype()) != torch.float64:
        return NotImplemented
    first, second = (torch.rand(size, dtype=torch.float64, **options) for _ in range(2))
    return (-2 * torch.log1p(-first)).sqrt() * torch.cos(2 * math.pi * second)


def _uniform(usual: Any, x: Tensor, low: float = 0, high: float = 1, **options: Any) -> Any:
    if not x.is_floating_point():
        return usual(x, low, high, **options)
    unit = torch.rand_like(x, dtype=torch.promote_types(x.dtype, torch.float32))
    return _rounded_below(unit * (high - low) + low, low, high, x.dtype)


def _normal(usual: Any, x: Tensor, *arguments: Any, **options: Any) -> Any:
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    return usual(wide, *arguments, **options).to(x.dtype)


def _dropout(usual: Any, x: Tensor, probability: float, trains: bool | None) -> Any:
    if x.dtype == torch.float32 or not (x.is_floating_point() and trains and 0 < probability < 1):
        return usual(x, probability, trains)
    kept = torch.rand_like(x, dtype=torch.float32) > probability
    return kept * x * (1 / (1 - probability)), kept


def _multinomial(usual: Any, weights: Tensor, samples: int, *_: Any, **options: Any) -> Any:
    """One sample is the largest of weight / exponential noise. This way it replays."""
    if samples != 1 or weights.dtype == torch.float64:
        return NotImplemented
    weights = weights.float()
    shares = weights / weights.amax(-1, keepdim=True)
    is_valid = ((weights >= 0) & (shares <= 1)).all()
    torch._assert_async(is_valid, "probability tensor contains either `inf`, `nan` or element < 0")
    noise = -torch.log1p(-torch.rand_like(weights).clamp(min=2**-25))
    return (shares / noise).argmax(-1, keepdim=True)


def _on_device(ours: Callable[..., Any], usual: Any, *arguments: Any, **options: Any) -> Any:
    first = arguments[0]
    device = first.device if isinstance(first, Tensor) else options.get("device")
    if device is not None and device.type == "ocl" and options.get("generator") is None:
        return ours(usual, *arguments, **options)
    return usual(*arguments, **options) if usual else NotImplemented


def draw_as_eager_mode_does() -> None:
    draws: dict[Any, Callable[..., Any]] = {
        aten.rand.default: _rand,
        aten.randn.default: _randn,
        aten.uniform.default: _uniform,
        aten.normal_functional.default: _normal,
        aten.native_dropout.default: _dropout,
        aten.multinomial.default: _multinomial,
    }
    for operator, ours in draws.items():
        usual = fast_random_decomps().get(operator)
        extra_random_decomps[operator] = functools.partial(_on_device, ours, usual)
    fast_random_decomps.cache_clear()
