"""Products with int4 and int8 weights."""

import itertools
from collections.abc import Callable, Iterator

import torch
from workload import Case, Workload, dtype_of, random_tensor, tolerance_for

# name, depth, columns
CHATGLM_LAYERS = [
    ("ChatGLM-6B query, key and value", 4096, 12288),
    ("ChatGLM-6B attention output", 4096, 4096),
    ("ChatGLM-6B feed-forward up", 4096, 16384),
    ("ChatGLM-6B feed-forward down", 16384, 4096),
]
GROUP_SIZE = 128
INNER_K_TILES = 8
# Calls go round copies of the weights that are this large in all, so that no cache holds them.
ROTATED_BYTES = 256 << 20

Multiply = Callable[[torch.Tensor, torch.Tensor, torch.Tensor], torch.Tensor]


def int4_layer(
    depth: int, columns: int, device: str, dtype: torch.dtype
) -> tuple[Multiply, torch.Tensor, torch.Tensor]:
    pairs = torch.randint(256, (columns, depth // 2), dtype=torch.uint8)
    scales = random_tensor((depth // GROUP_SIZE, columns, 2), device, dtype)
    if device == "cpu":
        levels = torch.stack([pairs >> 4, pairs & 15], 2).flatten(1).int()
        packed = torch._convert_weight_to_int4pack_for_cpu(levels, INNER_K_TILES)
    else:
        packed = torch._convert_weight_to_int4pack(pairs.to(device), INNER_K_TILES)
    multiply = torch._weight_int4pack_mm_for_cpu if device == "cpu" else torch._weight_int4pack_mm
    return lambda x, w, s: multiply(x, w, GROUP_SIZE, s), packed, scales


def int8_layer(
    depth: int, columns: int, device: str, dtype: torch.dtype
) -> tuple[Multiply, torch.Tensor, torch.Tensor]:
    weight = torch.randint(-128, 128, (columns, depth), dtype=torch.int8).to(device)
    return torch._weight_int8pack_mm, weight, random_tensor((columns,), device, dtype)


def product(group: str, bits: int, rows: int, name: str, depth: int, columns: int) -> Case:
    precision = "bfloat16"  # CUDA's int4 kernel takes no other
    dtype = dtype_of(precision)
    scale_count = 2 * columns * depth // GROUP_SIZE if bits == 4 else columns
    weight_bytes = depth * columns * bits // 8 + scale_count * dtype.itemsize

    def build(device: str) -> Workload:
        x = random_tensor((rows, depth), device, dtype)
        make = int4_layer if bits == 4 else int8_layer
        multiply, weight, scales = make(depth, columns, device, dtype)
        count = -(-ROTATED_BYTES // weight_bytes)
        copies = itertools.cycle([(weight.clone(), scales.clone()) for _ in range(count)])
        return Workload(lambda: multiply(x, *next(copies)), lambda: [multiply(x, *next(copies))])

    size = weight_bytes + rows * (depth + columns) * dtype.itemsize
    flops = 2 * rows * depth * columns
    return Case(f"int{bits} {group}", name, build, tolerance_for(precision), flops, size, precision)


def quantized_cases(on_gpu: bool) -> Iterator[Case]:
    for bits in (4, 8):
        for layer in CHATGLM_LAYERS:
            yield product("matrix-vector", bits, 1, *layer)
        for rows in (4, 32, 2048) if on_gpu else (4, 128):
            yield product("matmul", bits, rows, f"{rows} rows, 4096 x 4096", 4096, 4096)
