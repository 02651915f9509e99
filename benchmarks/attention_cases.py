"""scaled_dot_product_attention: training, prompts and decoding."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from workload import Case, dtype_of, kernel, tolerance_for, with_gradients


@dataclass(frozen=True)
class Attention:
    precision: str
    batch: int
    heads: int
    length: int
    head_size: int
    is_causal: bool = False

    def attend(self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
        return F.scaled_dot_product_attention(query, key, value, is_causal=self.is_causal)

    def case(self, group: str, queries: int, backward: bool = False) -> Case:
        dtype = dtype_of(self.precision)
        query = (self.batch, self.heads, queries, self.head_size)
        memory = (self.batch, self.heads, self.length, self.head_size)
        line = self.batch * self.heads * self.head_size
        # Two products forward and five backward; a causal mask halves them.
        flops = (14 if backward else 4) * line * queries * self.length // (1 + self.is_causal)
        size = (6 if backward else 2) * line * (queries + self.length) * dtype.itemsize
        name = f"{self.batch} x {self.heads} x {self.length} x {self.head_size}"
        return Case(
            f"{self.precision} {group}",
            name + ", causal" * self.is_causal,
            (with_gradients if backward else kernel)(
                self.attend, query, memory, memory, dtype=dtype
            ),
            2 * tolerance_for(self.precision),
            flops,
            size,
            self.precision,
        )


LARGE = [
    *(
        Attention("bfloat16", 4, 2048 // head_size, 2048, head_size, is_causal)
        for head_size in (64, 128)
        for is_causal in (False, True)
    ),
    Attention("float32", 8, 12, 1024, 64, is_causal=True),  # GPT-2
    Attention("float32", 64, 12, 197, 64),  # ViT-B/16
]
LARGE_DECODING = [
    Attention("bfloat16", 1, 32, 2048, 128),
    Attention("bfloat16", 16, 32, 2000, 128),
    Attention("float32", 1, 12, 1000, 64),
]
SMALL = [Attention("float32", 1, 12, 512, 64, is_causal=True), Attention("float32", 2, 12, 197, 64)]
SMALL_DECODING = [Attention("float32", 1, 12, 1000, 64)]


def attention_cases(on_gpu: bool) -> Iterator[Case]:
    for shape in LARGE if on_gpu else SMALL:
        yield shape.case("attention forward", shape.length)
        yield shape.case("attention forward and backward", shape.length, backward=True)
    for shape in LARGE_DECODING if on_gpu else SMALL_DECODING:
        yield shape.case("attention decoding", 1)
