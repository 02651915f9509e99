"""Has the real drivers of AMD's and Intel's GPUs build our kernels, on fake GPUs."""

import argparse
import fnmatch
import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
SHIM = "libamdgpu_noop_drm_shim.so"
GROUPS = ["operators", "models", "real_sizes"]


@dataclass
class Target:
    folder: str  # of tools/setup/drivers.sh
    icd: str
    part_of_name: str
    settings: dict


def radeon(folder, chip):
    settings = {"RUSTICL_ENABLE": "radeonsi", "AMDGPU_GPU_ID": chip, "LD_PRELOAD": SHIM}
    return Target(folder, "rusticl", chip, settings)


def intel(folder, icd, gpu, part_of_name):
    settings = {"FAKE_INTEL_GPU": gpu, "LD_PRELOAD": f"{ROOT}/build/libfake_intel_gpu.so:{SHIM}"}
    settings |= {"RUSTICL_ENABLE": "iris", "MESA_LOADER_DRIVER_OVERRIDE": "iris"}
    # Intel's driver would wait for the GPU to answer.
    settings |= {"NEOReadDebugKeys": 1, "EnableNullHardware": 1, "EnableDirectSubmission": 0}
    return Target(folder, icd, part_of_name, settings)


INTEL_GPUS = {"iris_xe": "Xe", "a770": "A770"}
TARGETS = {}
for mesa in ("mesa25", "mesa26"):
    TARGETS |= {
        f"{mesa}.{it}": radeon(mesa, it) for it in ("polaris10", "vega10", "navi21", "navi31")
    }
    TARGETS |= {f"{mesa}.{it[0]}": intel(mesa, "rusticl", *it) for it in INTEL_GPUS.items()}
TARGETS |= {f"intel.{it[0]}": intel("mesa26", "intel", *it) for it in INTEL_GPUS.items()}


def python_on(target, *arguments, **more):
    settings = [f"{name}={value}" for name, value in (target.settings | more).items()]
    command = [ROOT / "tools/with_driver.sh", target.folder, target.icd, *settings]
    return subprocess.run([*command, sys.executable, *arguments], capture_output=True, text=True)


def builds_everything(name, groups):
    target, cache = TARGETS[name], ROOT / "build/offline" / name
    shutil.rmtree(cache, ignore_errors=True)
    started = time.monotonic()
    done = python_on(
        target,
        Path(__file__).with_name("workloads.py"),
        *groups,
        TORCH_OCL_CACHE_DIR=cache,
        TORCH_OCL_PROBE=1,  # so that a crash or a hang is one failed build
        TORCH_OCL_FALLBACK="quiet",
        OMP_NUM_THREADS=1,
        OPENCL_LAYERS=ROOT / "build/libfault_layer.so",
        LAYER_READS_ZEROS=1,  # or stale memory would pass for a kernel's error report
    )
    found = dict(re.findall(r"(?m)^(device|built): (.*)", done.stdout))
    faults = re.findall(r"(?m)^error: .*", done.stdout)
    faults += [f"failed to build: {file}" for file in sorted(cache.glob("failed-*.cl"))]
    if target.part_of_name not in found.get("device", "") or not int(found.get("built", 0)):
        faults.append(f"the run did not end on that GPU:\n{done.stderr[-2000:]}")
    summary = f"{found.get('built')} kernels in {time.monotonic() - started:.0f} s"
    lines = [f"{name}: {found.get('device')}: {summary}, {len(faults)} faults", *faults]
    print("\n    ".join(lines), flush=True)
    return not faults


def lists_a_radeon_once():
    """Debian 13's package has Clover beside rusticl."""
    target = TARGETS["mesa25.polaris10"]
    vendors = ROOT / "build/drivers/mesa25/etc/OpenCL/vendors"
    code = "import torch, torch_ocl; torch.ones(9, device='ocl').sin()"
    code += "; print(torch.ocl.device_count())"
    settings = {"TORCH_OCL_LOG": "devices", "TORCH_OCL_FALLBACK": "error"}
    done = python_on(target, "-c", code, OCL_ICD_VENDORS=vendors, **settings)
    print(done.stderr, end="")
    return done.stdout == "1\n" and "(Clover)" in done.stderr


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "targets", nargs="*", default=["*"], help=f"patterns of: {' '.join(TARGETS)}"
    )
    parser.add_argument("--group", action="append", choices=GROUPS, help="default: all")
    options = parser.parse_args()
    names = [it for it in TARGETS if any(fnmatch.fnmatch(it, p) for p in options.targets)]
    if not names:
        parser.error(f"no such target; there are: {' '.join(TARGETS)}")
    folders = sorted({TARGETS[name].folder for name in names})
    subprocess.run([ROOT / "tools/setup/drivers.sh", *folders], check=True)

    passed = [lists_a_radeon_once()] if "mesa25.polaris10" in names else []
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed += pool.map(lambda name: builds_everything(name, options.group or GROUPS), names)
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
