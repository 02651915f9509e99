"""What a benchmark is made of."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

TF32 = "TF32"
HALF_SUMS = "float16 sums"


@dataclass(frozen=True)
class Workload:
    step: Callable[[], object]
    # Results that must agree between the two devices.
    results: Callable[[], Sequence[torch.Tensor]]


@dataclass(frozen=True)
class Product:
    """A batch of matrix products."""

    batch: int
    rows: int
    depth: int
    columns: int
    # Which of the factors "a" and "b" are stored transposed.
    transposed: str = ""

    def shapes(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        lead = (self.batch,) if self.batch > 1 else ()
        a, b = (self.rows, self.depth), (self.depth, self.columns)
        return (
            lead + (a[::-1] if "a" in self.transposed else a),
            lead + (b[::-1] if "b" in self.transposed else b),
        )

    def multiply(self, a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return (a.mT if "a" in self.transposed else a) @ (b.mT if "b" in self.transposed else b)

    def case(self, group: str, name: str, precision: str) -> "Case":
        dtype = dtype_of(precision)
        elements = self.depth * (self.rows + self.columns) + self.rows * self.columns
        return Case(
            group,
            name,
            kernel(self.multiply, *self.shapes(), dtype=dtype),
            tolerance_for(precision),
            2 * self.batch * self.rows * self.depth * self.columns,
            self.batch * elements * dtype.itemsize,
            precision,
            self,
        )


@dataclass(frozen=True)
class Case:
    group: str
    name: str
    # Makes the workload on a device, from the CPU's seeded generator.
    build: Callable[[str], Workload]
    # Of each result: |ours - theirs| / |theirs|.
    tolerance: float
    flops: int = 0
    bytes: int = 0
    # What the flops are done in: the name of a type, or TF32 or HALF_SUMS, which both sides are
    # then allowed.
    precision: str = "float32"
    # If it is no more than this, a BLAS library can run it too.
    product: Product | None = None
    # The same work under torch.compile. Then ocl runs this, and the rival both.
    compiled: Callable[[str], Workload] | None = None

    @property
    def label(self) -> str:
        return f"{self.group}: {self.name}"


def dtype_of(precision: str) -> torch.dtype:
    name = {TF32: "float32", HALF_SUMS: "float16"}.get(precision, precision)
    dtype: torch.dtype = getattr(torch, name)
    return dtype


def tolerance_for(precision: str) -> float:
    # Each of 2,048 additions rounds to 11 bits.
    return {"float32": 1e-4, HALF_SUMS: math.sqrt(2048) * 2**-10}.get(precision, 1e-2)


def random_tensor(shape: tuple[int, ...], device: str, dtype: torch.dtype) -> torch.Tensor:
    """Repeats a long run of the CPU's numbers, as drawing hundreds of millions there is slow."""
    count, period = math.prod(shape), 1_000_003
    numbers = torch.randn(min(count, period)).to(device, dtype)
    return numbers.repeat(count // period + 1)[:count].view(shape)


def kernel(
    function: Callable[..., torch.Tensor],
    *shapes: tuple[int, ...],
    dtype: torch.dtype = torch.float32,
) -> Callable[[str], Workload]:
    """One call on random tensors of these shapes."""

    def build(device: str) -> Workload:
        inputs = [random_tensor(shape, device, dtype) for shape in shapes]
        return Workload(lambda: function(*inputs), lambda: [function(*inputs)])

    return build


def with_gradients(
    function: Callable[..., torch.Tensor],
    *shapes: tuple[int, ...],
    dtype: torch.dtype = torch.float32,
) -> Callable[[str], Workload]:
    """The same, and the backward pass to every input."""

    def build(device: str) -> Workload:
        inputs = [random_tensor(shape, device, dtype).requires_grad_() for shape in shapes]
        grad_out = random_tensor(function(*inputs).shape, device, dtype)

        def step() -> Sequence[torch.Tensor]:
            return torch.autograd.grad(function(*inputs), inputs, grad_out)

        return Workload(step, step)

    return build
