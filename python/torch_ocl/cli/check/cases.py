"""Calls from real models, which between them reach every schedule of every kernel family."""

import dataclasses
import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch.utils._pytree import tree_leaves

from torch_ocl import ocl
from torch_ocl.cli.check.comparison import difference, widened
from torch_ocl.packed.quantizing import PackedLinear

Tensor = torch.Tensor
# Where a shape has this, a GPU gets a batch of 8. One that is really a CPU gets 1.
N = -1
GPU_BATCH = 8


@dataclasses.dataclass(frozen=True)
class Case:
    """The function gets random tensors of the shapes."""

    function: Callable[..., Any]
    shapes: Sequence[tuple[int, ...]]
    dtype: torch.dtype = torch.float32
    has_gradients: bool = True
    has_channels_last: bool = False


forward = functools.partial(Case, has_gradients=False)


def _convolution(image: tuple[int, ...], weight: tuple[int, ...], stride: int = 1) -> Case:
    padding, groups = weight[-1] // 2, image[1] // weight[1]
    convolve = functools.partial(F.conv2d, stride=stride, padding=padding, groups=groups)
    return Case(convolve, [image, weight, weight[:1]])


def _numbers_below(limit: int, x: Tensor) -> Tensor:
    """Integers that follow from the bits of floats, and so are the same on every device."""
    return x.detach().float().view(torch.int32).long() % 1_000_003 % limit


def _int4_product(x: Tensor, bits: Tensor, scales: Tensor) -> Tensor:
    pairs = _numbers_below(256, bits)
    if x.device.type == "ocl":
        packed = torch._convert_weight_to_int4pack(pairs.byte(), 8)
        return torch._weight_int4pack_mm(x, packed, 128, scales)
    levels = torch.stack([pairs >> 4, pairs & 15], -1).view(len(pairs), -1, 128) - 8
    scale, zero = scales.permute(2, 1, 0).unsqueeze(-1)
    return F.linear(x, (levels * scale + zero).flatten(1))


def _packed_product(x: Tensor, weight: Tensor) -> Tensor:
    """The weights are whole numbers that Q4_K holds exactly."""
    weight = _numbers_below(16, weight).to(x.dtype)
    weight[:, ::32], weight[:, 1::32] = 0, 15
    if x.device.type != "ocl":
        return F.linear(x, weight * 63 / 1024)
    return PackedLinear(weight * 63 / 1024, None, "q4_k", x.device).forward(x)


def _adam_step(*tensors: Tensor) -> list[Tensor]:
    parameters = list(tensors[::2])
    for parameter, gradient in zip(parameters, tensors[1::2], strict=True):
        parameter.grad = gradient
    torch.optim.AdamW(parameters, lr=0.1, foreach=True).step()
    return parameters


def _recur(inputs: Tensor, weights: Tensor) -> Tensor:
    first = inputs.new_zeros(1, *inputs.shape[1:])
    layer = list(weights / 16)
    return torch.lstm(inputs, (first, first), layer, False, 1, 0, True, False, False)[0]


def _solve(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    positive = a @ a.T + len(a) * torch.eye(len(a), dtype=a.dtype, device=a.device)
    return torch.linalg.solve_ex(positive, b)[0], torch.linalg.cholesky_ex(positive)[0]


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    is_square = query.size(2) == key.size(2)
    return F.scaled_dot_product_attention(query, key, value, is_causal=is_square, enable_gqa=True)


def _normalize_batch(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return F.batch_norm(x, None, None, weight, bias, training=True)


def _normalize_groups(x: Tensor) -> Tensor:
    """Of an image that is large for this device."""
    groups = ocl.get_device_properties().multi_processor_count
    return F.group_norm(x.repeat(1, groups, 1, 1), groups)


INT4_WEIGHTS = [(1024, 1024), (16, 1024, 2)]
CASES = {
    "pointwise": Case(lambda x, bias: F.gelu(x + bias) * x.sin(), [(N, 197, 3072), (3072,)]),
    "pointwise in bfloat16": Case(F.silu, [(N, 77, 5631)], torch.bfloat16),
    "integer division": forward(
        lambda x: (_numbers_below(251, x).char() // 7, _numbers_below(2**20, x) // 1009),
        [(N, 99_991)],
    ),
    "transposition": forward(lambda x: x.mT.contiguous(), [(N, 1000, 769)]),
    "concatenation": forward(lambda *parts: torch.cat(parts, 1), [(N, 32, 56, 56)] * 5),
    "optimizer step": forward(_adam_step, [(768, 768)] * 2 + [(768,)] * 2 + [(1001, 3)] * 2),
    "sums": forward(lambda x: (x.sum(), x.sum(0), x.sum(1), x[:64].sum(0)), [(4096, 1000)]),
    "sums of few columns": forward(
        lambda x: (x.sum(0), x.view(-1, 16).sum(0), x.argmax(0)), [(300_000, 4)]
    ),
    "softmax": Case(lambda x: x.softmax(-1), [(N, 12, 512, 512)]),
    "cross entropy": Case(
        lambda x: F.cross_entropy(x, _numbers_below(50257, x[:, 0])), [(64, 50257)]
    ),
    "layer norm": Case(
        lambda x, *affine: F.layer_norm(x, (768,), *affine), [(N, 512, 768), (768,), (768,)]
    ),
    "batch norm": Case(_normalize_batch, [(N, 64, 112, 112), (64,), (64,)]),
    "group norm": forward(_normalize_groups, [(1, 2, 256, 256)]),
    "matrix product": Case(F.linear, [(N, 197, 768), (768, 768), (768,)]),
    "matrix product in float16": Case(torch.matmul, [(N, 256, 512), (512, 1000)], torch.float16),
    "deep matrix product": forward(torch.matmul, [(48, 65_536), (65_536, 48)]),
    "matrix-vector product": forward(F.linear, [(1, 2048), (5632, 2048)]),
    "int4 matrix-vector product": forward(_int4_product, [(1, 2048), *INT4_WEIGHTS]),
    "the same in bfloat16": forward(_int4_product, [(2, 2048), *INT4_WEIGHTS], torch.bfloat16),
    "int4 matrix product": forward(_int4_product, [(96, 2048), *INT4_WEIGHTS]),
    "GGUF matrix-vector product": forward(_packed_product, [(1, 2048), (5632, 2048)]),
    "GGUF matrix product": forward(_packed_product, [(96, 2048), (2048, 2048)]),
    "first convolution": _convolution((N, 3, 224, 224), (64, 3, 7, 7), stride=2),
    "wide convolution": _convolution((N, 256, 32, 32), (256, 256, 3, 3)),
    "strided convolution": _convolution((N, 64, 56, 56), (128, 64, 3, 3), stride=2),
    "depthwise convolution": _convolution((N, 96, 56, 56), (96, 1, 7, 7)),
    "depthwise, channels last": dataclasses.replace(
        _convolution((N, 96, 112, 112), (96, 1, 3, 3), stride=2), has_channels_last=True
    ),
    "convolution in float16": dataclasses.replace(
        _convolution((N, 64, 32, 32), (64, 64, 3, 3)), dtype=torch.float16
    ),
    "pooling": Case(lambda x: (F.max_pool2d(x, 3, 2, 1), F.avg_pool2d(x, 2)), [(N, 64, 112, 112)]),
    "resizing": Case(lambda x: F.interpolate(x, (128, 128), mode="bilinear"), [(N, 32, 64, 64)]),
    "attention": Case(_attend, [(N, 4, 512, 64), (N, 2, 512, 64), (N, 2, 512, 64)]),
    "attention in float16": forward(_attend, [(N, 2, 300, 128)] * 3, torch.float16),
    "attention for decoding": forward(_attend, [(1, 2, 1, 128), *[(1, 1, 4099, 128)] * 2]),
    "embedding": Case(
        lambda table: F.embedding(_numbers_below(500, table[:, 0]), table), [(8000, 384)]
    ),
    "scatter": forward(lambda x: x.index_add(0, _numbers_below(999, x[:, 0]), x), [(20_000, 16)]),
    "running sums": forward(
        lambda x: (x.flatten().cumsum(0), x.cumsum(1), x[:, :100].cumsum(1), x.cumsum(0)),
        [(600, 2000)],
    ),
    "sort": forward(
        lambda x: [it for n in (9, 40, None) for it in x[:, :n].sort(stable=True)], [(N, 50257)]
    ),
    "sort of a million": forward(lambda x: x.half().sort(stable=True), [(1_000_003,)]),
    "nonzero": forward(lambda x: (x > 1).nonzero(), [(N, 301, 4099)]),
    "LSTM": Case(_recur, [(12, 9, 256), (2, 1024, 256)]),
    "top k": forward(lambda x: x.topk(50).values, [(N, 151_936)]),
    "Fourier transform": forward(lambda x: torch.fft.rfft(x), [(N, 3000, 400)]),
    "the same of 1,024 points": forward(lambda x: torch.fft.rfft(x), [(N, 501, 1024)]),
    "linear systems": forward(_solve, [(300, 300), (300, 16)]),
}


def _run(case: Case, batch: int, device: str, least: torch.dtype | None) -> list[Tensor]:
    generator = torch.Generator().manual_seed(0)

    def draw(shape: tuple[int, ...]) -> Tensor:
        drawn = torch.randn([batch if it == N else it for it in shape], generator=generator)
        if case.has_channels_last and drawn.dim() == 4:
            drawn = drawn.contiguous(memory_format=torch.channels_last)
        return drawn.to(case.dtype).to(widened(case.dtype, least)).to(device)

    inputs = [draw(shape).requires_grad_(case.has_gradients) for shape in case.shapes]
    results: list[Tensor] = tree_leaves(case.function(*inputs))
    if case.has_gradients:
        results += torch.autograd.grad(results, inputs, [draw(it.shape) for it in results])
    return results


def run_case(name: str, device: str) -> Callable[[str, torch.dtype | None], list[Tensor]]:
    """The case at the size for that device, as a function of where it runs and in what type."""
    batch = 1 if ocl.get_device_properties(device).kind == "CPU" else GPU_BATCH
    return functools.partial(_run, CASES[name], batch)


def judge(name: str, device: str) -> str | None:
    """What is wrong, if anything. A fallback raises."""
    os.environ["TORCH_OCL_FALLBACK"] = "error"
    found = difference(run_case(name, device), device)
    ocl.synchronize(device)
    ocl.empty_cache()
    return found and f"wrong: {found}"
