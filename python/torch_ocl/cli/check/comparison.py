"""Compares large results with the CPU's, in a few passes over memory."""

import functools
from collections.abc import Callable, Sequence

import torch

# The error that is allowed, as a share of the result's largest element. Other types must be equal.
TOLERANCES = {
    torch.float16: 2 * 2**-10,
    torch.bfloat16: 2 * 2**-7,
    torch.float32: 128 * 2**-23,
    torch.float64: 1e-12,
}
# Against float64, the device may also be this many times as far off as the CPU is in float32.
TIMES_THE_CPUS_ERROR = 4

# Computes the results on a device. If it is given a type, all floats are widened to at least that.
Run = Callable[[str, torch.dtype | None], Sequence[torch.Tensor]]


def widened(dtype: torch.dtype, least: torch.dtype | None) -> torch.dtype:
    is_inexact = dtype.is_floating_point or dtype.is_complex
    return torch.promote_types(dtype, least) if least and is_inexact else dtype


def _real(tensor: torch.Tensor) -> torch.Tensor:
    tensor = tensor.detach().cpu().resolve_conj()
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def _largest(tensor: torch.Tensor) -> float:
    low, high = tensor.min(), tensor.max()
    return float(torch.maximum(-low, high))


def _errors(actual: torch.Tensor, expected: torch.Tensor) -> tuple[torch.Tensor, float]:
    """The differences, and the size that they are measured against."""
    errors, size = expected - actual, _largest(expected)
    huge = torch.finfo(actual.dtype).max / 2
    if size < huge:
        return errors, size
    # NaN, infinities and the values of masks would hide all else, so they are compared one by one.
    is_ordinary = expected.abs() < huge
    agrees = actual.isclose(expected.to(actual.dtype), TOLERANCES[actual.dtype], equal_nan=True)
    errors = errors.where(is_ordinary, torch.where(agrees, 0, torch.inf))
    return errors, _largest(expected.where(is_ordinary, 0))


def _find_wrong(
    actual: torch.Tensor, expected: torch.Tensor, get_exact: Callable[[], torch.Tensor]
) -> torch.Tensor | None:
    if actual.dtype not in TOLERANCES:
        return None if torch.equal(actual, expected) else actual != expected
    kind = torch.finfo(actual.dtype)
    errors, size = _errors(actual, expected)
    limit = TOLERANCES[actual.dtype] * max(size, kind.smallest_normal)
    if _largest(errors) <= limit:
        return None
    exact = get_exact()
    limit += TIMES_THE_CPUS_ERROR * _largest((exact - expected).nan_to_num(0, 0, 0))
    wrong = ~(_errors(actual, exact)[0].abs() <= limit)
    return wrong if wrong.any() else None


def difference(run: Run, device: str, expected: Sequence[torch.Tensor] | None = None) -> str | None:
    """Describes the first of the device's results that is wrong. `expected` is the CPU's run in
    float32, where it has been made already: a CPU is slow in 16 bits."""
    results = run(device, None)
    expected = run("cpu", torch.float32) if expected is None else expected
    in_float64 = functools.cache(lambda: run("cpu", torch.float64))
    kinds = [
        [(widened(it.dtype, torch.float32), tuple(it.shape)) for it in side]
        for side in (results, expected)
    ]
    if kinds[0] != kinds[1]:
        return f"got {kinds[0]}, expected {kinds[1]}"

    def exact(number: int) -> torch.Tensor:
        return _real(in_float64()[number])

    for number, pair in enumerate(zip(results, expected, strict=True)):
        ours, theirs = map(_real, pair)
        if ours.numel() == 0:
            continue
        wrong = _find_wrong(ours, theirs, functools.partial(exact, number))
        if wrong is not None:
            first = wrong.flatten().byte().argmax()
            at = tuple(map(int, torch.unravel_index(first, wrong.shape))) if wrong.dim() else ()
            return (
                f"result {number} {list(ours.shape)}: {int(wrong.sum())} elements differ, the "
                f"first at {list(at)} is {ours[at].item():.7g} for {theirs[at].item():.7g}"
            )
    return None
