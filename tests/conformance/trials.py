"""Runs a case's trials on the CPU and on the device, and gives the verdict."""

import dataclasses
import functools
import math
import re
from collections.abc import Callable, Iterable

import torch
from comparison import difference
from placement import Place
from torch.utils._pytree import tree_leaves

# From best to worst. A case gets the worst of its trials.
VERDICTS = ["untested", "device", "fallback", "error", "wrong", "crash"]
# The seed that OpInfo sets before a random operator, so only a draw changes the generator's state.
SEED = 42
# What a kernel finds is raised later, in words of its own.
KERNEL_REPORT = re.compile(
    r"^\w+: (index \S+ is out of bounds for a dimension|ZeroDivisionError|the input holds a value)"
)


@dataclasses.dataclass
class Trial:
    label: str
    run: Callable[[Place], object]
    elementwise: bool = False
    has_values: bool = True
    raises: tuple[type, str] | None = None  # the error's type, and a pattern of its message


@dataclasses.dataclass
class Case:
    suite: str
    name: str
    dtype: torch.dtype
    trials: Callable[[], Iterable[Trial]]
    facts: dict = dataclasses.field(default_factory=dict)  # that the trials gather, for the record

    @property
    def key(self):
        return self.suite, self.name, str(self.dtype).removeprefix("torch.")


def spread_out(items, most):
    """At most `most` of the items, with their numbers, evenly spaced and ending with the last."""
    items = list(enumerate(items))
    if most is None or len(items) <= most:
        return items
    return [items[(i + 1) * len(items) // most - 1] for i in range(most)]


def gradients(results, inputs):
    """Of a weighted sum of the results. Every float type holds the weights exactly."""
    outputs = [
        r.to_dense()
        for r in tree_leaves(results)
        if isinstance(r, torch.Tensor) and r.requires_grad
    ]
    leaves = [t for t in tree_leaves(inputs) if isinstance(t, torch.Tensor) and t.requires_grad]
    seeded = torch.Generator().manual_seed(1)

    def draw(shape):
        return (torch.randint(-8, 8, shape, generator=seeded) + 0.5) / 8

    # Real weights would hide a missing conjugate.
    weights = [
        draw(r.shape) + 1j * draw(r.shape) if r.is_complex() else draw(r.shape) for r in outputs
    ]
    weights = [w.to(r.dtype).to(r.device) for w, r in zip(weights, outputs, strict=True)]
    return torch.autograd.grad(outputs, leaves, weights, allow_unused=True, materialize_grads=True)


def _results(trial, place):
    results = tree_leaves(trial.run(place))
    return [
        r.detach().cpu().to_dense().resolve_conj() if isinstance(r, torch.Tensor) else r
        for r in results
    ]


def _on_cpu(trial, widens=False):
    try:
        return _results(trial, Place("cpu", widens))
    except Exception:
        return None


def _describe(error):
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:300]}"


def _raised(trial, device):
    try:
        trial.run(Place(device))
        torch.ocl.synchronize()
    except Exception as error:
        return error
    return None


def _judge_error(trial):
    kind, pattern = trial.raises

    def is_expected(error):
        return isinstance(error, kind) and re.search(pattern, str(error))

    if not is_expected(_raised(trial, "cpu")):
        return "untested", ""
    error = _raised(trial, "ocl")
    if error is None:
        return "wrong", f"did not raise '{pattern}'"
    if is_expected(error) or KERNEL_REPORT.search(str(error)):
        return "untested", ""  # raising shows nothing of where an operator runs
    return "error", f"raised {_describe(error)}, not {kind.__name__}: {pattern}"


def _judge_values(trial, fallbacks):
    state = torch.default_generator.manual_seed(SEED).get_state()
    expected = _on_cpu(trial)
    if expected is None:
        return "untested", ""
    is_random = not torch.equal(state, torch.get_rng_state())
    before = torch.ocl.fallback_counts()
    try:
        actual = _results(trial, Place("ocl"))
        torch.ocl.synchronize()
    except Exception as error:
        return "error", _describe(error)
    made = {name for name, n in torch.ocl.fallback_counts().items() if n > before.get(name, 0)}
    fallbacks |= made
    found = difference(
        actual,
        expected,
        functools.cache(lambda: _on_cpu(trial, widens=True)),
        elementwise=trial.elementwise,
        values=trial.has_values and not is_random,
    )
    if found:
        return "wrong", found
    return ("fallback" if made else "device"), ""


def judge(case):
    verdict, fallbacks, faults, count = "untested", set(), [], 0
    sizes = []  # of each fault; one that is no difference of values has no bound
    for trial in case.trials():
        result, detail = _judge_error(trial) if trial.raises else _judge_values(trial, fallbacks)
        verdict = max(verdict, result, key=VERDICTS.index)
        count += result != "untested"
        if detail:
            faults.append(f"{trial.label}: {detail}")
            sizes.append(getattr(detail, "size", math.inf))
    found = {"verdict": verdict, "trials": count, "fallbacks": sorted(fallbacks), "faults": faults}
    return found | {"largest_error": max(sizes, default=0)} | case.facts
