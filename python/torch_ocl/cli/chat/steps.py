"""Two ways to run a model on tokens that follow those in its cache, which never moves or grows."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any

import torch
import transformers
from torch import Tensor
from transformers import cache_utils
from transformers.modeling_layers import GradientCheckpointingLayer

from torch_ocl.inductor.replay import Replayed


class WholeModelSteps:
    """Serves any model. Its step is one graph, which takes a second or two for each layer."""

    def __init__(self, model: Any, cache: Any, compiles: bool) -> None:
        self.model = model
        self.cache = cache
        # transformers 5 renames this argument.
        is_renamed = "cache" in inspect.signature(model.forward).parameters
        self._options = {"cache" if is_renamed else "past_key_values": cache}
        self.step: Callable[[Tensor], Tensor]
        self.step = torch.compile(self.logits, mode="reduce-overhead", disable=not compiles)

    def logits(self, tokens: Tensor) -> Tensor:
        """Of the token that follows."""
        output = self.model(tokens, **self._options, use_cache=True, logits_to_keep=1)
        return output.logits[:, -1]  # type: ignore[no-any-return]

    def rewind(self, length: int) -> int:
        """Forgets all tokens but at most the first `length`, and says how many are left."""
        self.cache.reset()
        return 0


class _StackedLayer(cache_utils.StaticLayer):  # type: ignore[misc]
    """Keys and values are one tensor, so that one launch stores both."""

    stacked: Tensor | None = None

    def lazy_initialization(self, keys: Tensor, values: Tensor) -> None:
        super().lazy_initialization(keys, values)
        if keys.shape == values.shape:
            self.stacked = keys.new_zeros(2, *self.keys.shape)
            self.keys: Tensor = self.stacked[0]
            self.values: Tensor = self.stacked[1]


class _OneLayersCache:
    """Has no layer's number, so that all layers get the same graph."""

    def __init__(self, stacked: Tensor | None, position: Tensor) -> None:
        self._stacked: Any = stacked
        self._position = position

    def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        self._stacked.index_copy_(3, self._position, torch.stack([keys, values]))
        return self._stacked[0], self._stacked[1]


def _run_layer(layer: Any, *arguments: Any, **named: Any) -> Any:
    return type(layer).forward(layer, *arguments, **named)


def _neighbours(model: Any, layer: Any) -> list[Any]:
    """The modules beside the layers that take several launches, such as a last norm."""
    single = torch.nn.Embedding | torch.nn.LayerNorm | torch.nn.Linear | torch.nn.Dropout
    return [
        it
        for parent in model.modules()
        if any(layer in child.children() for child in parent.children())
        for it in parent.children()
        if not (isinstance(it, single) or list(it.children()) or "forward" in vars(it))
    ]


class LayerwiseSteps(WholeModelSteps):
    """Compiles a repeated layer once, and replays the launches of a whole step.

    A replay would miss any state on the host, so each layer's cache is the plainest kind.
    """

    def __init__(self, model: Any, layers: list[Any], length: int, compiles: bool) -> None:
        cache = cache_utils.Cache(layers=[_StackedLayer(length) for _ in layers])
        super().__init__(model, cache, compiles)
        self._layers = layers
        self._run_layer = torch.compile(_run_layer, dynamic=False, disable=not compiles)
        self._neighbours = _neighbours(model, layers[0])
        self._replayed = Replayed(self._step_by_layers, model.device.index, [])
        self._whole_step, self.step = self.step, self._first_step

    def rewind(self, length: int) -> int:
        for layer in self.cache.layers:
            layer.cumulative_length.fill_(length)
        return length

    def _keep_lengths(self, lengths: Iterable[Tensor]) -> None:
        for layer, length in zip(self.cache.layers, lengths, strict=True):
            layer.cumulative_length = length

    def _first_step(self, token: Tensor) -> Tensor:
        own_lengths = [layer.cumulative_length for layer in self.cache.layers]
        # In one tensor, so that one launch advances all of them.
        self._lengths = torch.stack(own_lengths)
        self._keep_lengths(self._lengths.unbind())
        try:
            logits = self._replayed_step(token)
            self.step = self._replayed_step
        except AttributeError:  # its layers want more of a cache; the lengths are as they were
            self._keep_lengths(own_lengths)
            self.step = self._whole_step
            logits = self.step(token)
        return logits

    def _replayed_step(self, token: Tensor) -> Tensor:
        return self._replayed([token])[0]  # type: ignore[no-any-return]

    def _forward(self, index: int, *arguments: Any, **named: Any) -> Any:
        own = _OneLayersCache(self.cache.layers[index].stacked, self._lengths[:1])
        return self._run_layer(
            self._layers[index],
            *(own if it is self.cache else it for it in arguments),
            **{name: own if it is self.cache else it for name, it in named.items()},
        )

    def _step_by_layers(self, arguments: list[Tensor]) -> list[Tensor]:
        for index, layer in enumerate(self._layers):
            layer.forward = functools.partial(self._forward, index)
        for module in self._neighbours:
            module.forward = functools.partial(self._run_layer, module)
        try:
            logits = self.logits(arguments[0])
        finally:
            for layer in (*self._layers, *self._neighbours):
                del layer.forward
        self._lengths.add_(1)
        return [logits]


def steps_for(model: Any, length: int, compiles: bool) -> WholeModelSteps:
    cache = transformers.StaticCache(model.config, max_cache_len=length)
    layers = [it for it in model.modules() if isinstance(it, GradientCheckpointingLayer)]
    # A model's mask keeps a sliding window's queries from the older keys.
    plain = cache_utils.StaticLayer, cache_utils.StaticSlidingWindowLayer
    if (
        len(layers) == len(cache.layers)
        and all(type(it) in plain for it in cache.layers)
        and not any("forward" in vars(it) for it in layers)
    ):
        return LayerwiseSteps(model, layers, length, compiles)
    return WholeModelSteps(model, cache, compiles)
