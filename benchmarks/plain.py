"""Plain OpenCL on the same driver: what the driver allows, whatever the vendor's stack reaches.

Each case has several variants, and the fastest is the rival.
"""

import ctypes
import itertools
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from ctypes import c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path

import torch
from opencl import Queue, check
from workload import Product, Workload, random_tensor

LABELS = ("launch: one tiny add", "float32 square matmul: 4096^3")
TILE = 128

ADD = """kernel void plain(global const float* a, global const float* b, global float* out) {
  out[get_global_id(0)] = a[get_global_id(0)] + b[get_global_id(0)];
}"""


def gemm_source(side: int, item_rows: int, depth: int, unrolled: int, contraction: str) -> str:
    """For one size, with no edges. Its inner loop has `unrolled` steps of the depth written out.

    A group has a tile of 128 x 128, and each work-item `item_rows` x 8 of its sums.
    """
    items = TILE * TILE // (item_rows * 8)
    loads = range(TILE * depth // 4 // items)
    sums = list(itertools.product(range(item_rows), range(2)))
    apart = TILE * 4 // item_rows  # between a work-item's blocks of four rows
    a_rows, b_rows = items // (depth // 4), items // (TILE // 4)

    def fetch() -> Iterator[str]:
        for n in loads:
            yield f"next_a{n} = *(global const float4*)(a + {n * a_rows * side});"
            yield f"next_b{n} = *(global const float4*)(b + {n * b_rows * side});"
        yield f"a += {depth}, b += {depth * side};"

    def publish() -> Iterator[str]:
        for n in loads:
            for e in range(4):
                yield f"tile_a[turn][a_depth + {e}][a_row + {n * a_rows}] = next_a{n}.s{e};"
            yield f"*(local float4*)&tile_b[turn][b_depth + {n * b_rows}][b_column] = next_b{n};"
        yield "barrier(CLK_LOCAL_MEM_FENCE);"

    def multiply() -> Iterator[str]:
        yield f"for (int first = 0; first < {depth}; first += {unrolled}) {{"
        for step in range(unrolled):
            d = f"first + {step}"
            yield "{"
            for i in range(item_rows // 4):
                yield f"const float4 x{i} = *(local float4*)&tile_a[turn][{d}][row + {i * apart}];"
            for j in range(2):
                yield f"const float4 y{j} = *(local float4*)&tile_b[turn][{d}][column + {j * 64}];"
            yield from (f"s{i}_{j} += x{i // 4}.s{i % 4} * y{j};" for i, j in sums)
            yield "}"
        yield "}"

    def store() -> Iterator[str]:
        for i, j in sums:
            yield f"*(global float4*)(out + {(i // 4 * apart + i % 4) * side + j * 64}) = s{i}_{j};"

    return f"""{contraction}
kernel __attribute__((reqd_work_group_size({items}, 1, 1)))
void plain(global const float* a, global const float* b, global float* out) {{
  local float tile_a[2][{depth}][{TILE + 4}] __attribute__((aligned(16)));
  local float tile_b[2][{depth}][{TILE}] __attribute__((aligned(16)));
  const int item = get_local_id(0), group = get_group_id(0);
  const int top = group / {side // TILE} * {TILE}, left = group % {side // TILE} * {TILE};
  const int a_row = item / {depth // 4}, a_depth = item % {depth // 4} * 4;
  const int b_depth = item / {TILE // 4}, b_column = item % {TILE // 4} * 4;
  const int column = 4 * (item / 32 % 2 * 8 + item % 16 / 2);
  const int row = 4 * (item / 64 * 4 + item % 32 / 16 * 2 + item % 2);
  a += (top + a_row) * {side} + a_depth;
  b += b_depth * {side} + left + b_column;
  out += (top + row) * {side} + left + column;
  float4 {", ".join(f"s{i}_{j} = 0" for i, j in sums)};
  float4 {", ".join(f"next_a{n}, next_b{n}" for n in loads)};
  int turn = 0;
  {" ".join([*fetch(), *publish()])}
  for (int k = {depth}; k < {side}; k += {depth}) {{
    {" ".join([*fetch(), *multiply(), "turn ^= 1;", *publish()])}
  }}
  {" ".join([*multiply(), *store()])}
}}"""


@dataclass(frozen=True)
class Variant:
    kernel: c_void_p
    items: int
    group_size: int
    launches_per_flush: int


class Plain(Queue):
    def __init__(self, platform_name: str, device_name: str) -> None:
        super().__init__(platform_name, device_name)
        with tempfile.TemporaryDirectory() as folder:
            source, library = Path(__file__).with_name("launch_loop.cpp"), f"{folder}/loop.so"
            compiler = os.environ.get("CXX", "c++")
            subprocess.run([compiler, "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
            self.launch_loop = ctypes.CDLL(library).launch_loop

    def time(self, repeats: int, variant: Variant | None = None) -> float:
        variant = variant or self.fastest
        sizes = c_size_t(variant.items), c_size_t(variant.group_size)
        start = time.perf_counter()
        status = self.launch_loop(
            self.queue, variant.kernel, *sizes, repeats, variant.launches_per_flush
        )
        check(status, "a launch")
        return (time.perf_counter() - start) / repeats

    def gemm_variants(self, side: int, buffers: list[c_void_p]) -> Iterator[Variant]:
        contractions = "", "#pragma clang fp contract(fast)"
        for rows, depth, unrolled, contraction in itertools.product(
            (8, 16), (8, 16), (1, 8), contractions
        ):
            try:
                kernel = self.kernel(
                    gemm_source(side, rows, depth, unrolled, contraction), *buffers
                )
            except RuntimeError:
                continue  # too large for the device, or its compiler is not Clang
            yield Variant(kernel, side * side // (rows * 8), TILE * TILE // (rows * 8), 1)

    def build(self, product: Product | None) -> Workload:
        """The square product, or else the tiny add."""
        shapes = product.shapes() if product else ((16,), (16,))
        a, b = (random_tensor(shape, "cpu", torch.float32) for shape in shapes)
        out = torch.zeros_like(a)
        buffers = [self.upload(tensor) for tensor in (a, b, out)]
        if product:
            variants, repeats = list(self.gemm_variants(product.rows, buffers)), 3
        else:
            add = self.kernel(ADD, *buffers)
            variants, repeats = [Variant(add, 16, 16, n) for n in (16, 64, 256, 4096)], 4096
        self.fastest = min(variants, key=lambda it: min(self.time(repeats, it) for _ in range(3)))

        def results() -> list[torch.Tensor]:
            self.time(1)
            return [self.download(buffers[-1], out)]

        return Workload(list, results)
