"""Single operators."""

import math
from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from attention_cases import attention_cases
from convolution_cases import convolution_cases
from quantized_cases import quantized_cases
from workload import HALF_SUMS, TF32, Case, Product, Workload, dtype_of, kernel, random_tensor

MODEL_PRODUCTS = {
    "BERT-base projection": Product(1, 4096, 768, 768, "b"),
    "BERT-base feed-forward up": Product(1, 4096, 768, 3072, "b"),
    "BERT-base feed-forward down": Product(1, 4096, 3072, 768, "b"),
    "BERT-base weight gradient": Product(1, 3072, 4096, 768, "a"),
    "ViT-B/16 input gradient": Product(1, 12608, 2304, 768),
    "ViT-B/16 attention scores": Product(768, 197, 64, 197, "b"),
    "GPT-2 attention values": Product(96, 1024, 1024, 64),
    "GPT-2 logits": Product(1, 2048, 768, 50257, "b"),
    "Llama-7B feed-forward": Product(1, 2048, 4096, 11008, "b"),
    "Llama-7B decoding, batch 16": Product(1, 16, 4096, 4096, "b"),
    "Llama-7B decoding, batch 1": Product(1, 1, 4096, 11008, "b"),
    "ResNet-50 classifier": Product(1, 64, 2048, 1000, "b"),
}
SMALL_PRODUCTS = {
    "BERT-base projection": Product(1, 256, 768, 768, "b"),
    "GPT-2 decoding": Product(1, 1, 768, 3072),
    "T5-small logits": Product(1, 1, 512, 32128, "b"),
}


def memory_bound(rows: int, width: int) -> Iterator[Case]:
    matrix, line = (rows, width), (width,)
    ragged = (rows * width // 197, 197)
    images = (rows * width // (64 * 56 * 56), 64, 56, 56)

    def case(
        name: str, passes: int, function: Callable[..., torch.Tensor], *shapes: tuple[int, ...]
    ) -> Case:
        size = 4 * passes * math.prod(shapes[0])
        return Case("memory-bound", name, kernel(function, *shapes), 1e-4, bytes=size)

    yield case("add", 3, torch.add, matrix, matrix)
    yield case("add a bias", 2, torch.add, matrix, line)
    yield case("GELU", 2, F.gelu, matrix)
    yield case("transpose", 2, lambda x: x.t().contiguous(), matrix)
    yield case("cat", 4, lambda a, b: torch.cat([a, b], 1), matrix, matrix)
    yield case("sum of all", 1, torch.sum, matrix)
    yield case("sum of each row", 1, lambda x: x.sum(1), matrix)
    yield case("sum of each column", 1, lambda x: x.sum(0), matrix)
    yield case("sum of each of 1,100 columns", 1, lambda x: x.sum(0), (rows * 625 // 512, 1100))
    yield case("softmax", 2, lambda x: x.softmax(1), matrix)
    yield case("softmax over 197", 2, lambda x: x.softmax(1), ragged)
    yield case("layer norm", 2, lambda x, w, b: F.layer_norm(x, line, w, b), matrix, line, line)
    yield case("RMS norm", 2, lambda x, w: F.rms_norm(x, line, w), matrix, line)
    yield case("batch norm", 2, lambda x: F.batch_norm(x, None, None, training=True), images)
    yield Case("memory-bound", "embedding", embedding(rows, width), 0, bytes=8 * rows * width)
    # Reads parameters, gradients and two averages, and writes all but the gradients.
    yield Case("memory-bound", "fused AdamW", adamw(rows, width), 1e-4, bytes=28 * rows * width)


def matrix_vector_products(size: int, depth: int) -> Iterator[Case]:
    for precision in ("float32", "float16"):
        for name, transposed in (("a linear layer", "b"), ("its transpose", "")):
            product = Product(
                1, 1, depth, size // depth // dtype_of(precision).itemsize, transposed
            )
            yield product.case(f"{precision} matrix-vector", name, precision)


def embedding(rows: int, width: int) -> Callable[[str], Workload]:
    def build(device: str) -> Workload:
        table = random_tensor((rows, width), device, torch.float32)
        tokens = torch.randint(rows, (rows,)).to(device)
        return Workload(lambda: F.embedding(tokens, table), lambda: [F.embedding(tokens, table)])

    return build


def adamw(rows: int, width: int, tensors: int = 64) -> Callable[[str], Workload]:
    def build(device: str) -> Workload:
        values, gradients = (random_tensor((rows, width), device, torch.float32) for _ in range(2))
        parameters = [part.clone() for part in values.chunk(tensors)]
        for parameter, gradient in zip(parameters, gradients.chunk(tensors), strict=True):
            parameter.grad = gradient.clone()
        optimizer = torch.optim.AdamW(parameters, lr=0.1, fused=True)

        def results() -> list[torch.Tensor]:
            optimizer.step()
            return [torch.cat(parameters)]

        return Workload(optimizer.step, results)

    return build


def kernel_cases(on_gpu: bool) -> Iterator[Case]:
    side = 4096 if on_gpu else 1024
    yield Product(1, side, side, side).case("float32 square matmul", f"{side}^3", "float32")
    for precision in ("float16", HALF_SUMS) if on_gpu else ():
        yield Product(1, side, side, side).case(
            f"{precision} square matmul", f"{side}^3", precision
        )
    for precision in ("float32", TF32, "float16", "bfloat16") if on_gpu else ("float32",):
        for name, product in (MODEL_PRODUCTS if on_gpu else SMALL_PRODUCTS).items():
            yield product.case(f"{precision} matmul", name, precision)
    yield from quantized_cases(on_gpu)
    yield from matrix_vector_products(1 << (30 if on_gpu else 26), 4096)
    yield from memory_bound(65536 if on_gpu else 4096, 1536)
    yield from convolution_cases(on_gpu)
    yield from attention_cases(on_gpu)
    yield Case("launch", "one tiny add", kernel(torch.add, (16,), (16,)), 1e-6)
