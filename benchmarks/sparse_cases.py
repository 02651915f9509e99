"""Work that skips most of a matrix: sparse products, and attention with a block mask."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from workload import Case, Workload, dtype_of, random_tensor, tolerance_for

Tensor = torch.Tensor
ENTRIES_A_ROW, FEATURES = 32, 128


def sparse_product(size: int, power: int) -> Callable[[str], Workload]:
    """With a power above 1, the rows' lengths follow a power law."""

    def build(device: str) -> Workload:
        count = size * ENTRIES_A_ROW
        rows = (torch.rand(count, dtype=torch.float64) ** power * size).long()
        places = torch.stack([rows, torch.randint(size, (count,))])
        entries = torch.sparse_coo_tensor(places, torch.randn(count), (size, size))
        matrix = entries.coalesce().to_sparse_csr().to(device)
        x = random_tensor((size, FEATURES), device, torch.float32)
        return Workload(lambda: matrix @ x, lambda: [matrix @ x])

    return build


def sliding_window(
    shape: tuple[int, ...], window: int, precision: str, is_flex: bool, device: str
) -> Workload:
    """Without flex attention, the window is a mask of booleans."""

    def is_visible(_batch: object, _head: object, query: Tensor, key: Tensor) -> Tensor:
        return (query >= key) & (query - key < window)

    query, key, value = (random_tensor(shape, device, dtype_of(precision)) for _ in range(3))
    length = shape[2]
    if is_flex:
        blocks = create_block_mask(is_visible, None, None, length, length, device)
        attend: Callable[..., Any] = functools.partial(
            torch.compile(flex_attention), query, key, value, block_mask=blocks
        )
    else:
        places = torch.arange(length, device=device)
        mask = is_visible(None, None, places[:, None], places)
        attend = functools.partial(F.scaled_dot_product_attention, query, key, value, mask)
    return Workload(attend, lambda: [attend()])


def sparse_cases(on_gpu: bool) -> Iterator[Case]:
    size = 1 << (18 if on_gpu else 14)
    for name, power in (("uniform", 1), ("power-law", 4)):
        label = f"{name} rows, {size} x {ENTRIES_A_ROW} x {FEATURES}"
        yield Case("sparse times dense", label, sparse_product(size, power), 1e-4)
    shape, window = ((4, 16, 8192, 64), 1024) if on_gpu else ((1, 4, 2048, 64), 256)
    precision = "bfloat16" if on_gpu else "float32"
    build = functools.partial(sliding_window, shape, window, precision)
    yield Case(
        "flex attention",
        f"window of {window} in {shape[2]}, {precision}",
        functools.partial(build, False),
        2 * tolerance_for(precision),
        precision=precision,
        compiled=functools.partial(build, True),
    )
