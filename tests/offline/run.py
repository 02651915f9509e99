"""Has the real drivers and compilers of AMD's and Intel's GPUs build our kernels."""

import argparse
import os
import re
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from gpus import GPUS, ROOT, CompilerOnly, unpack_drivers_for

GROUPS = [
    "operators",
    "models",
    "real_sizes",
    "packed_weights",
    "flex_and_nested",
    "triton_kernels",
]


def refused_sources(gpu, cache):
    for source in gpu.sources(cache) if isinstance(gpu, CompilerOnly) else ():
        try:
            gpu.assembly(source)
        except RuntimeError:
            yield source


def builds_everything(name, groups):
    target, cache = GPUS[name], ROOT / "build/offline" / name
    shutil.rmtree(cache, ignore_errors=True)
    started = time.monotonic()
    # With the probe, a crash or a hang is one failed build.
    done = target.python(
        cache, Path(__file__).with_name("workloads.py"), *groups, TORCH_OCL_PROBE=1
    )
    found = dict(re.findall(r"(?m)^(device|built): (.*)", done.stdout))
    faults = re.findall(r"(?m)^error: .*", done.stdout)
    refused = [*sorted(cache.glob("failed-*.cl")), *refused_sources(target, cache)]
    faults += [f"failed to build: {file}" for file in refused]
    if target.part_of_name not in found.get("device", "") or not int(found.get("built", 0)):
        faults.append(f"the run did not end on that GPU:\n{done.stderr[-2000:]}")
    summary = f"{found.get('built')} kernels in {time.monotonic() - started:.0f} s"
    lines = [f"{name}: {found.get('device')}: {summary}, {len(faults)} faults", *faults]
    print("\n    ".join(lines), flush=True)
    return not faults


def lists_a_radeon_once():
    """Debian 13's package has Clover beside rusticl."""
    target = GPUS["mesa25.polaris10"]
    vendors = ROOT / "build/drivers/mesa25/etc/OpenCL/vendors"
    code = "import torch, torch_ocl; torch.ones(9, device='ocl').sin()"
    code += "; print(torch.ocl.device_count())"
    settings = {"TORCH_OCL_LOG": "devices", "TORCH_OCL_FALLBACK": "error"}
    done = target.python(
        ROOT / "build/offline/clover", "-c", code, OCL_ICD_VENDORS=vendors, **settings
    )
    print(done.stderr, end="")
    return done.stdout == "1\n" and "(Clover)" in done.stderr


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=["*"], help=f"patterns of: {' '.join(GPUS)}")
    parser.add_argument("--group", action="append", choices=GROUPS, help="default: all")
    options = parser.parse_args()
    names = unpack_drivers_for(options.targets, parser)

    passed = [lists_a_radeon_once()] if "mesa25.polaris10" in names else []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed += pool.map(lambda name: builds_everything(name, options.group or GROUPS), names)
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
