"""Convolutions from ResNet and MobileNetV2, and their gradients."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch.nn.grad import conv2d_input, conv2d_weight
from workload import Case, kernel


@dataclass(frozen=True)
class Layer:
    in_channels: int
    out_channels: int
    size: int
    taps: int
    stride: int = 1
    groups: int = 1

    @property
    def name(self) -> str:
        channels = " to ".join(map(str, dict.fromkeys([self.in_channels, self.out_channels])))
        name = f"{self.taps}x{self.taps}, {channels} channels, {self.size}x{self.size}"
        return name + f"/{self.stride}" * (self.stride > 1) + ", depthwise" * (self.groups > 1)

    def cases(self, batch: int) -> Iterator[Case]:
        side = self.size // self.stride
        images = (batch, self.in_channels, self.size, self.size)
        weight = (self.out_channels, self.in_channels // self.groups, self.taps, self.taps)
        out = (batch, self.out_channels, side, side)
        geometry = self.stride, self.taps // 2, 1, self.groups

        def forward(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
            return F.conv2d(x, w, None, *geometry)

        passes = {
            "convolution": kernel(forward, images, weight),
            "convolution's input gradient": kernel(
                lambda w, grad: conv2d_input(images, w, grad, *geometry), weight, out
            ),
            "convolution's weight gradient": kernel(
                lambda x, grad: conv2d_weight(x, weight, grad, *geometry), images, out
            ),
        }
        flops = 2 * batch * side * side * math.prod(weight)
        size = 4 * sum(math.prod(shape) for shape in (images, weight, out))
        for group, build in passes.items():
            yield Case(group, self.name, build, 1e-4, flops, size)


LAYERS = [
    Layer(64, 64, 56, 3),
    Layer(256, 256, 14, 3),
    Layer(512, 512, 28, 1),
    Layer(144, 144, 56, 3, groups=144),
    Layer(96, 96, 112, 3, stride=2, groups=96),
    Layer(3, 64, 224, 7, stride=2),
    Layer(3, 32, 224, 3, stride=2),
    Layer(64, 3, 96, 3),  # the last layer of an image generator
]


def convolution_cases(on_gpu: bool) -> Iterator[Case]:
    for layer in LAYERS:
        yield from layer.cases(64 if on_gpu else 4)
