"""Prints what AMD's and Intel's compilers make of the hottest kernels, and fails where one spills,
spends too little of its loop on multiply-adds, or lacks its GPU's matrix instruction."""

import argparse
import os
import re
import shutil
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gpus import GPUS, ROOT, CompilerOnly, intel_dumps_to, listings_in, unpack_drivers_for
from listing import hot_loop, spilled

DEFAULT_GPUS = ["mesa26.*", "intel.*", "rocm.*"]
# The others move data around these.
HOT_KERNELS = re.compile(
    r"matmul|addmm|convolution|winograd|attention(_\w+_gradient)?|quantized_matmul|packed_mat(vec|mul)"
)
LEAST_SHARES = {"matmul": 0.7, "strided convolution": 0.6}
# Mesa's compiler for Intel misses those; docs/hardware.md says why. It must not get worse.
IRIS_SHARES = {"matmul": 0.58, "strided convolution": 0.52}
KNOWN_MISSES = {"mesa26.a770": IRIS_SHARES, "mesa26.iris_xe": IRIS_SHARES}
MATRIX_INSTRUCTIONS = {"intel.a770": "dpas", "intel.battlemage": "dpas", "rocm.gfx1100": "wmma"}
MATRIX_INSTRUCTIONS |= {"rocm.gfx1201": "wmma", "rocm.gfx90a": "mfma"}
MESA_DUMPS = {"AMD_DEBUG": "cs,asm,stats", "INTEL_DEBUG": "cs", "MESA_SHADER_CACHE_DISABLE": 1}


def from_mesas_log(log):
    """Mesa prints each variant that it compiles, and uses the last."""
    variants = re.split(r"Shader main disassembly:|Native code for", log)[1:]
    return variants[-1]


def from_intels_dumps(folder):
    """By kernel name, in order. The compiler may try a program again, and then keeps the last."""
    programs = defaultdict(list)
    for path in {path.name.split("_")[1]: path for path in listings_in(folder)}.values():
        text = path.read_text()
        programs[text.split()[1].removesuffix("_kernel")].append(text)
    return programs


def listings(gpu, cache, cases):
    """Yields the case, the type, the kernel's name and its machine code."""
    dumps = cache / "dumps"
    # Dumps are matched to kernels by their order.
    in_turn = {"TORCH_OCL_LOG": "builds", "TORCH_OCL_PROBE": 0, "TORCH_OCL_BUILD_JOBS": 0}
    settings = MESA_DUMPS | intel_dumps_to(dumps) | in_turn
    done = gpu.python(cache, Path(__file__).with_name("hot_kernels.py"), *cases, **settings)
    if done.returncode != 0 or "warning: the driver" in done.stderr:
        sys.exit(done.stderr[-3000:])
    sources = iter(gpu.sources(cache) if isinstance(gpu, CompilerOnly) else ())
    programs = from_intels_dumps(dumps)
    start = 0
    for event in re.finditer(r"(?m)^case: (.*): (.*)|\] built (\w+) in", done.stderr):
        log, start = done.stderr[start : event.start()], event.end()
        if event[1]:
            case, dtype = event[1], event[2]
            continue
        source = next(sources, None)
        if not HOT_KERNELS.fullmatch(event[3]):
            continue
        if source:
            text = gpu.assembly(source)
        else:
            text = programs[event[3]].pop(0) if programs else from_mesas_log(log)
        (cache / f"{case} {dtype} {event[3]}.asm").write_text(text)
        yield case, dtype, event[3], text


def report(name, cases):
    cache = ROOT / "build/machine-code" / name
    shutil.rmtree(cache, ignore_errors=True)
    lines, faults = [name], []
    for case, dtype, kernel, text in listings(GPUS[name], cache, cases):
        label = " ".join([case, *re.findall(r"_(\w+)_gradient", kernel)])
        spills, loop = spilled(text), hot_loop(text)
        wanted = MATRIX_INSTRUCTIONS.get(name, "") if dtype == "float16" else ""
        problems = ["spills"] * (spills > 0) + ["has no hot loop"] * (loop.work == 0)
        if loop.matrix_name != wanted and "matvec" not in case:
            problems.append(f"has no {wanted}")
        misses = not loop.matrix_name and loop.share < LEAST_SHARES.get(case, 0)
        is_known = name in KNOWN_MISSES and loop.share >= KNOWN_MISSES[name].get(case, 0)
        remarks = (
            [f"is below {LEAST_SHARES[case]:.0%}" + ", as is known" * is_known] if misses else []
        )
        useful = loop.matrix_instructions or loop.multiply_adds
        lines.append(
            f"  {label:24} {dtype:8} {spills or 'none':>7} {useful:6} of {loop.instructions:<5}"
            f" {loop.share:4.0%}  {loop.matrix_name:5} {', '.join(problems + remarks)}".rstrip()
        )
        faults += problems + remarks * (not is_known)
    print("\n".join(lines) + "\n", end="", flush=True)  # in one write, beside other threads
    return len(lines) > 1 and not faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=DEFAULT_GPUS, help=f"of: {' '.join(GPUS)}")
    parser.add_argument("--case", action="append", default=[], help="such as matmul; default: all")
    options = parser.parse_args()
    names = unpack_drivers_for(options.targets, parser)
    print(
        f"  {'kernel':24} {'type':8} {'spills':>7}  multiply-adds in the hot loop, and their share"
    )
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda name: report(name, options.case), names))
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
