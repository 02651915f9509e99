"""What is run on a fake GPU, only for its kernels to be built: what it reads back means nothing."""

import argparse
import functools
import sys
from pathlib import Path

import torch

from torch_ocl.cli.check.cases import CASES, run_case
from torch_ocl.packed import operators as packed

TESTS = Path(__file__).parents[1]
sys.path += [str(TESTS / "conformance"), str(TESTS / "python"), str(TESTS.parent / "examples")]

DTYPES = "float32 float16 bfloat16 float64 complex64 int64 int32 int8 uint8 bool"
# With these a driver has failed before.
MORE_OPERATORS = "sin randn lgamma floor_divide remainder index_add scatter_reduce.amax"


def operators():
    import module_cases
    import op_cases
    import optimizer_cases
    from placement import Place

    quick = (TESTS / "conformance/quick.txt").read_text().split()
    names = {*quick, *MORE_OPERATORS.split()} - {"linalg.eig"}
    dtypes = [getattr(torch, name) for name in DTYPES.split()]
    options = argparse.Namespace(samples=1, no_forms=True)

    def run(case):
        for trial in case.trials():
            if not trial.raises:
                trial.run(Place("ocl"))

    for suite in (op_cases, module_cases, optimizer_cases):
        for case in suite.cases(dtypes, options):
            if case.name in names:
                yield f"{case.name}.{case.key[2]}", functools.partial(run, case)
    for dtype in (torch.float32, torch.complex64):
        yield "linalg.eig", functools.partial(eig, dtype)


def eig(dtype):
    """It asks the device whether its input is finite, and then whether it failed."""
    answers = iter([True])
    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("_local_scalar_dense", lambda _: next(answers, 0), "PrivateUse1")
        torch.linalg.eig(torch.empty(2, 9, 9, device="ocl", dtype=dtype))


def models():
    import zoo

    def train(build):
        model, batch = build()
        model.to("ocl").train()(**zoo.to_ocl(batch))["loss"].backward()
        torch.optim.AdamW(model.parameters()).step()

    for build in zoo.MODELS:
        yield build.__name__, functools.partial(train, build)


def real_sizes():
    for name in CASES:
        yield name, functools.partial(run_case(name, "ocl"), "ocl", None)


def packed_weights():
    def run(format, weights, size):
        x = torch.empty(64, 1024, device="ocl", dtype=torch.float16)
        blocks = torch.empty(256, 1024 // weights * size, device="ocl", dtype=torch.uint8)
        scales = [torch.empty(4096, device="ocl")] * (format in ("nf4", "fp4"))
        for rows in (1, 64):
            packed.linear(x[:rows], blocks, format, None, scales, 64)
        packed.unpack(blocks, format, x.dtype, None, scales, 64)
        if not scales:
            torch.ops.ocl.fused_packed_matmul(
                x[:1], [blocks] * 2, [format] * 2, x[0], 1e-5, True, None
            )

    for format, block in packed.BLOCKS.items():
        yield format, functools.partial(run, format, *block)


def flex_and_nested():
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention
    from torch.nn.functional import scaled_dot_product_attention

    def flex(dtype):
        x = torch.empty(1, 2, 512, 64, device="ocl", dtype=dtype, requires_grad=True)
        mask = create_block_mask(lambda b, h, q, k: q >= k, 1, 1, 512, 512, "cpu").to("ocl")
        attend = torch.compile(flex_attention)
        attend(x, x, x, lambda score, *_: score.tanh(), mask).sum().backward()

    def nested(dtype):
        x = torch.empty(2, 90, 64, device="ocl", dtype=dtype, requires_grad=True)
        heads = torch.nested.as_nested_tensor([x, x[:, :70]])
        scaled_dot_product_attention(heads, heads, heads).unbind()[1].sum().backward()

    for dtype in (torch.float32, torch.float16):
        yield "flex attention", functools.partial(flex, dtype)
        yield "nested attention", functools.partial(nested, dtype)


def triton_kernels():
    from triton_kernels import products, rows

    for dtype in (torch.float32, torch.float16, torch.bfloat16):
        x = torch.empty(256, 256, device="ocl", dtype=dtype)
        heads = x.view(4, 256, 64)
        yield "softmax", functools.partial(rows.softmax, x)
        yield "matmul", functools.partial(products.matmul, x, x)
        yield "attention", functools.partial(products.causal_attention, heads, heads, heads)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("groups", nargs="+")
    groups = parser.parse_args().groups
    print(f"device: {torch.ocl.get_device_name()}", flush=True)
    for group in (operators, models, real_sizes, packed_weights, flex_and_nested, triton_kernels):
        for name, work in group() if group.__name__ in groups else ():
            torch.manual_seed(0)
            try:
                work()
                torch.ocl.synchronize()
            except Exception as error:
                print(f"error: {name}: {error!r}"[:300], flush=True)
    print(f"built: {torch.ocl.compile_count()}", flush=True)


if __name__ == "__main__":
    main()
