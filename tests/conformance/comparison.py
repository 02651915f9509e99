"""Says whether the device's results are the CPU's."""

import dataclasses
import math

import torch

# (relative, absolute): those of torch.testing.assert_close. Other types must be equal.
TOLERANCES = {
    torch.float16: (1e-3, 1e-5),
    torch.bfloat16: (1.6e-2, 1e-5),
    torch.float32: (1.3e-6, 1e-5),
    torch.float64: (1e-7, 1e-7),
    torch.complex32: (1e-3, 1e-5),
    torch.complex64: (1.3e-6, 1e-5),
    torch.complex128: (1e-7, 1e-7),
}
# Against float64, the device may be this many times as far off as the CPU is.
TIMES_THE_CPUS_ERROR = 4


def _wide(tensor):
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64)


def _finite_sizes(tensor):
    return tensor.abs().nan_to_num(0, 0, 0)


def _close(actual, expected, slack=0):
    if actual.dtype not in TOLERANCES:
        return actual == expected
    relative, absolute = TOLERANCES[actual.dtype]
    actual, expected = _wide(actual), _wide(expected)
    near = (actual - expected).abs() <= absolute + relative * _finite_sizes(expected) + slack
    return near | (actual == expected) | (actual.isnan() & expected.isnan())


def _close_to_exact(actual, expected, exact, elementwise, slack):
    slack = slack + TIMES_THE_CPUS_ERROR * _finite_sizes(_wide(expected) - exact)
    if not elementwise:
        # A sum's error follows the size of its terms, so it may land on any element.
        steps = 1 if actual.element_size() == 2 else 8
        slack = slack.max() + steps * torch.finfo(actual.dtype).eps * _finite_sizes(exact).max()
    return _close(actual, exact, slack) | (actual == exact.to(actual.dtype))


def _kind(value):
    if isinstance(value, torch.Tensor):
        return f"{value.dtype} {tuple(value.shape)}"
    return type(value).__name__


@dataclasses.dataclass
class Difference:
    description: str
    size: float = math.inf  # of the largest error, over the largest element of its result

    def __str__(self):
        return self.description


def _size(ours, theirs, right):
    if ours.dtype not in TOLERANCES:
        return math.inf
    errors = (_wide(ours) - _wide(theirs))[~right].abs().max() / _finite_sizes(_wide(theirs)).max()
    return errors.nan_to_num(math.inf, math.inf).item()


def difference(actual, expected, get_exact, *, elementwise=False, values=True, slacks=None):
    """The largest difference between two lists of results, or None.

    `get_exact` gives the float64 run's list, or None; it is called only if there is need.
    `slacks` widens each result's tolerance against that run."""
    if [*map(_kind, actual)] != [*map(_kind, expected)]:
        return Difference(f"got {[*map(_kind, actual)]}, expected {[*map(_kind, expected)]}")
    found = []
    for i, (ours, theirs) in enumerate(zip(actual, expected, strict=True) if values else ()):
        if isinstance(ours, float | complex):
            ours, theirs = torch.tensor(ours), torch.tensor(theirs)
        if not isinstance(ours, torch.Tensor):
            if ours != theirs:
                return Difference(f"result {i} is {ours}, expected {theirs}")
            continue
        right = _close(ours, theirs)
        if not right.all() and ours.dtype in TOLERANCES:
            exact = get_exact() or []
            if len(exact) == len(actual) and getattr(exact[i], "shape", None) == ours.shape:
                slack = slacks[i] if slacks else 0
                right |= _close_to_exact(ours, theirs, _wide(exact[i]), elementwise, slack)
        if not right.all():
            description = (
                f"result {i}, {_kind(ours)}: {int((~right).sum())} elements differ, such as "
                f"{ours[~right][:3].tolist()} for {theirs[~right][:3].tolist()}"
            )
            found.append(Difference(description, _size(ours, theirs, right)))
    return max(found, key=lambda it: it.size, default=None)
