"""The GPUs that the project can compile for without having them."""

import fnmatch
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).parents[2]
SHIM = "libamdgpu_noop_drm_shim.so"


@dataclass
class FakeGpu:
    """A real driver on a GPU that executes nothing."""

    folder: str  # of tools/setup/drivers.sh
    icd: str
    part_of_name: str
    settings: dict = field(default_factory=dict)

    def python(self, cache, *arguments, **more):
        settings = {
            "TORCH_OCL_CACHE_DIR": cache,
            "TORCH_OCL_FALLBACK": "quiet",
            "TORCH_OCL_SELF_TESTS": 0,  # they would fail, and take what is to be built with them
            "OMP_NUM_THREADS": 1,
            "OPENCL_LAYERS": ROOT / "build/libfault_layer.so",
            "LAYER_READS_ZEROS": 1,  # or stale memory would pass for a kernel's error report
        }
        return self.run(sys.executable, *arguments, **settings | self.settings | more)

    def run(self, *command, **settings):
        words = [f"{name}={value}" for name, value in settings.items()]
        prefix = [ROOT / "tools/with_driver.sh", self.folder, self.icd, *words]
        return subprocess.run([*prefix, *command], capture_output=True, text=True)


@dataclass
class CompilerOnly(FakeGpu):
    """PoCL passes for the GPU and collects its sources, which the vendor's compiler then builds."""

    def python(self, cache, *arguments, **more):
        (cache / "sources").mkdir(parents=True)
        more |= {"LAYER_SOURCES_DIR": cache / "sources", "TORCH_OCL_PROBE": 0}
        return super().python(
            cache, *arguments, OCL_ICD_VENDORS="/etc/OpenCL/vendors/pocl.icd", **more
        )

    def run(self, *command, **settings):
        if "LAYER_SOURCES_DIR" not in settings:
            return super().run(*command, **settings)
        words = [f"{name}={value}" for name, value in settings.items()]
        return subprocess.run(["env", *words, *command], capture_output=True, text=True)

    @staticmethod
    def sources(cache):
        return sorted((cache / "sources").glob("*.cl"), key=lambda path: int(path.stem))

    def assembly(self, source):
        """Raises RuntimeError if the source does not build."""
        options = source.with_suffix(".options").read_text()
        chip, out = self.settings["LAYER_DISGUISE"], source.with_suffix("")
        out.mkdir(exist_ok=True)
        if chip.startswith("gfx"):
            libraries = min((ROOT / "build/drivers" / self.folder).rglob("ockl.bc")).parent
            command = ["clang", "-target", "amdgcn-amd-amdhsa", f"-mcpu={chip}", "-O3", "-S"]
            command += [f"--rocm-device-lib-path={libraries}", *options.split()]
            done = self.run(*command, source, "-o", out / "kernel.asm")
        else:
            ocloc = max((ROOT / "build/drivers" / self.folder / "usr/bin").glob("ocloc*")).name
            command = [ocloc, "-q", "-device", "bmg", "-options", options, "-out_dir", out]
            done = self.run(*command, "-file", source, **intel_dumps_to(out))
        if done.returncode != 0:
            raise RuntimeError(f"{source} does not build: {done.stdout}{done.stderr}"[:1000])
        text = listings_in(out)[-1].read_text()
        # Clang also keeps a copy of the kernel, and of each function that it has inlined.
        kernel = re.search(r"(?ms)^(?!__clang)\w+_kernel: +; @.*?; ScratchSize: \d+", text)
        return f"; {chip}\n{kernel[0]}" if kernel else text


def listings_in(folder):
    """In the order of their making, without the empty program that Intel's compiler may add."""
    paths = sorted(folder.glob("*.asm"), key=lambda path: path.stat().st_mtime_ns)
    return [path for path in paths if "Symbol_Table" not in path.read_text()[:80]]


def intel_dumps_to(folder):
    return {"IGC_ShaderDumpEnable": 1, "IGC_DumpToCustomDir": folder, "NEO_CACHE_PERSISTENT": 0}


def radeon(folder, chip):
    settings = {"RUSTICL_ENABLE": "radeonsi", "AMDGPU_GPU_ID": chip, "LD_PRELOAD": SHIM}
    return FakeGpu(folder, "rusticl", chip, settings)


def intel(folder, icd, gpu, part_of_name):
    settings = {"FAKE_INTEL_GPU": gpu, "LD_PRELOAD": f"{ROOT}/build/libfake_intel_gpu.so:{SHIM}"}
    settings |= {"RUSTICL_ENABLE": "iris", "MESA_LOADER_DRIVER_OVERRIDE": "iris"}
    # Intel's driver would wait for the GPU to answer.
    settings |= {"NEOReadDebugKeys": 1, "EnableNullHardware": 1, "EnableDirectSubmission": 0}
    return FakeGpu(folder, icd, part_of_name, settings)


INTEL_GPUS = {"iris_xe": "Xe", "a770": "A770"}
GPUS = {}
for mesa in ("mesa25", "mesa26"):
    GPUS |= {f"{mesa}.{it}": radeon(mesa, it) for it in ("polaris10", "vega10", "navi21", "navi31")}
    GPUS |= {f"{mesa}.{it[0]}": intel(mesa, "rusticl", *it) for it in INTEL_GPUS.items()}
GPUS |= {f"intel.{it[0]}": intel("mesa26", "intel", *it) for it in INTEL_GPUS.items()}
GPUS["intel.battlemage"] = CompilerOnly("compilers", "", "B580", {"LAYER_DISGUISE": "battlemage"})
for chip in ("gfx1030", "gfx1100", "gfx1201", "gfx90a"):
    GPUS[f"rocm.{chip}"] = CompilerOnly("compilers", "", chip, {"LAYER_DISGUISE": chip})


def unpack_drivers_for(patterns, parser):
    """Returns the names of the GPUs that match."""
    names = [it for it in GPUS if any(fnmatch.fnmatch(it, pattern) for pattern in patterns)]
    if not names:
        parser.error(f"no such target; there are: {' '.join(GPUS)}")
    folders = sorted({GPUS[name].folder for name in names})
    subprocess.run([ROOT / "tools/setup/drivers.sh", *folders], check=True)
    return names
