"""Decodes one token at a time."""

import itertools
from collections.abc import Iterator
from typing import Any

import torch

from torch_ocl import ocl
from torch_ocl.cli.chat.steps import steps_for


class Decoder:
    """Greedy, or sampling if the temperature is above 0."""

    def __init__(self, model: Any, length: int, temperature: float, compiles: bool) -> None:
        self.model = model
        self.length = length
        self._temperature = temperature
        self._steps = steps_for(model, length, compiles)
        self._cached: list[int] = []

    def _choose(self, logits: torch.Tensor) -> torch.Tensor:
        if self._temperature == 0:
            return logits.argmax(-1, keepdim=True)
        return torch.multinomial((logits.float() / self._temperature).softmax(-1), 1)

    @torch.no_grad()
    def continuation(self, prompt: list[int]) -> Iterator[int]:
        """A chat's earlier turns are in the cache already."""
        pairs = zip(self._cached, prompt[:-1], strict=False)
        kept = self._steps.rewind(
            sum(1 for _ in itertools.takewhile(lambda it: it[0] == it[1], pairs))
        )
        self._cached = prompt[:kept]
        logits = self._steps.logits(torch.tensor([prompt[kept:]], device=self.model.device))
        self._cached = list(prompt)
        while len(self._cached) < self.length:
            token = self._choose(logits)
            # The device starts the next step while the host still waits for this token. But the
            # first token must not wait for that step to compile.
            if is_first := len(self._cached) == len(prompt):
                yield int(token)
            on_host = token.to("cpu", non_blocking=True)
            arrival = ocl.current_stream(token.device).record_event()
            logits = self._steps.step(token)
            arrival.synchronize()
            self._cached.append(int(on_host))
            if not is_first:
                yield self._cached[-1]
