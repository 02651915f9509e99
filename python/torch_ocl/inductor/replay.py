"""A compiled graph's launches are recorded, and then queued from C++."""

import collections
import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._logging._internal import getArtifactLogger

from torch_ocl import _C

hints = getArtifactLogger("torch._inductor", "perf_hints")

Tensors = list[torch.Tensor]

_MOST_RECORDINGS = 64
_MOST_UNASKED_RECORDINGS = 4
# The first call may set things up that the next one finds ready.
_MOST_FAILURES = 3


class _Seeds(threading.local):
    """Those that were drawn for the call that this thread is in."""

    def __init__(self) -> None:
        self.ahead: list[torch.Tensor] = []


_seeds = _Seeds()


def _draw(out: torch.Tensor) -> torch.Tensor:
    return torch.randint(-(2**63), 2**63 - 1, out.shape, out=out)


def fill_with_seeds(out: torch.Tensor) -> None:
    """A draw cannot be recorded, so a replayed graph gets its seeds as inputs."""
    if _seeds.ahead:
        out.copy_(_seeds.ahead.pop(0))
    else:
        _draw(out)


class Replayed:
    """Stands in for the function that Inductor generates, which empties its list of arguments."""

    def __init__(
        self, call: Callable[[list[Any]], Sequence[Any]], device: int, seed_counts: Sequence[int]
    ) -> None:
        self._generated = call
        self._seed_counts = seed_counts
        self._device = device
        self._failures = 0
        self._on_device: list[int] | None = None
        self._on_host: list[int] = []
        # Each with the host's numbers, and the results that are no tensors. The latest is first.
        self._recordings: collections.deque[tuple[list[Any], _C.Recording, dict[int, Any]]]
        self._recordings = collections.deque(maxlen=_MOST_RECORDINGS)

    def __call__(self, arguments: list[Any]) -> Sequence[Any]:
        if self._on_device is None:
            self._on_device = self._sort(arguments)
        seeds = [
            _draw(_C.empty_strided((count,), (1,), torch.int64, self._device))
            for count in self._seed_counts
        ]
        if self._failures >= _MOST_FAILURES or self._is_watched():
            return self._call(arguments, seeds)
        tensors = [arguments[i] for i in self._on_device] + seeds
        numbers = [_identify(arguments[i]) for i in self._on_host]
        for recorded_numbers, recording, others in tuple(self._recordings):
            if (
                recorded_numbers == numbers
                and (results := self._replay(recording, tensors)) is not None
            ):
                arguments.clear()
                for position, value in others.items():
                    results.insert(position, value)
                return results
        if not self._wants_recording(numbers):
            del tensors  # the generated function frees each after its last use
            return self._call(arguments, seeds)
        return self._record(lambda: self._call(arguments, seeds), tensors, numbers)

    def _is_watched(self) -> bool:
        return _C.is_tracing()

    def _wants_recording(self, numbers: list[Any]) -> bool:
        return True

    def _replay(self, recording: _C.Recording, tensors: Tensors) -> Tensors | None:
        return recording.replay(tensors)

    def _call(self, arguments: list[Any], seeds: list[torch.Tensor]) -> Sequence[Any]:
        _seeds.ahead = list(seeds)
        try:
            return self._generated(arguments)
        finally:
            _seeds.ahead = []

    def _sort(self, arguments: list[Any]) -> list[int]:
        device = torch.device("ocl", self._device)
        on_device = []
        for i, it in enumerate(arguments):
            is_tensor = isinstance(it, torch.Tensor)
            if is_tensor and it.device == device:
                on_device.append(i)
            elif (it.is_cpu and it.dim() == 0) if is_tensor else isinstance(it, int | float | None):
                self._on_host.append(i)
            else:
                self._failures = _MOST_FAILURES
        return on_device

    def _record(
        self, call: Callable[[], Sequence[Any]], tensors: list[torch.Tensor], numbers: list[Any]
    ) -> Sequence[Any]:
        results: list[Any] = []

        def run() -> list[torch.Tensor]:
            results.extend(call())
            return [it for it in results if isinstance(it, torch.Tensor)]

        recording = _C.record(self._device, tensors, run)
        self._failures = self._failures + 1 if recording is None else 0
        if self._failures == _MOST_FAILURES:
            hints.warning(
                "An ocl graph is not replayed: it calls an eager sampler, or uses the host."
            )
        if recording is not None:
            others = {i: it for i, it in enumerate(results) if not isinstance(it, torch.Tensor)}
            self._recordings.appendleft((numbers, recording, others))
        return results


class ReplayedIfCheap(Replayed):
    """For a program that did not ask for replays: they must cost it nothing that it would miss.

    A replay holds its inputs, results and temporaries from start to end, where the generated
    function frees them as it goes. So it is used only while it takes under half the spare memory.
    """

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._last_numbers: list[Any] | None = None

    def _is_watched(self) -> bool:
        return super()._is_watched() or torch._C._autograd._profiler_enabled()

    def _wants_recording(self, numbers: list[Any]) -> bool:
        repeats, self._last_numbers = numbers == self._last_numbers, numbers
        if not repeats or len(self._recordings) >= _MOST_UNASKED_RECORDINGS:
            return False
        # The last call fitted into what is reserved.
        spare, reserved = _C.spare_and_reserved_bytes(self._device)
        return 2 * reserved <= spare

    def _replay(self, recording: _C.Recording, tensors: Tensors) -> Tensors | None:
        if 2 * recording.bytes > _C.spare_and_reserved_bytes(self._device)[0]:
            return None
        return recording.replay(tensors)


def _identify(argument: Any) -> str:
    """Unlike ==, this tells 0.0 from -0.0, and finds a NaN again."""
    return repr(argument.item() if isinstance(argument, torch.Tensor) else argument)
