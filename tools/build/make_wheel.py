"""Builds one manylinux wheel for this Python that serves many releases of torch, in dist/."""

import argparse
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "wheel"
RELEASES = ["2.11.0", "2.12.0", "2.12.1", "2.13.0", "2.14.0", "2.14.1", "2.15.0", "2.16.0"]
TORCH_LIBRARIES = ["libc10.so", "libtorch_cpu.so", "libtorch_python.so"]
# The loader must be the system's, which knows its drivers.
LEFT_OUT = [*TORCH_LIBRARIES, "libOpenCL.so.1"]


def run(module: str, *arguments: object) -> None:
    subprocess.run([sys.executable, "-m", module, *map(str, arguments)], check=True)


def unpack_torch(release: str) -> Path:
    """Keeps only what the build reads."""
    folder = BUILD / release
    if not folder.exists():
        wanted = (
            "torch/include/",
            "torch/version.py",
            *(f"torch/lib/{it}" for it in TORCH_LIBRARIES),
        )
        with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
            run("pip", "download", "--quiet", "--no-deps", "--dest", scratch, f"torch=={release}")
            with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
                names = [it for it in wheel.namelist() if it.startswith(wanted)]
                wheel.extractall(Path(scratch, release), names)
            Path(scratch, release).rename(folder)
    return folder / "torch"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("releases", nargs="*", default=RELEASES, help="of torch, oldest first")
    BUILD.mkdir(parents=True, exist_ok=True)
    roots = ";".join(str(unpack_torch(it)) for it in parser.parse_args().releases)
    settings = [f"build-dir={BUILD}/{{wheel_tag}}", f"cmake.define.TORCH_OCL_TORCH_ROOTS={roots}"]
    with tempfile.TemporaryDirectory() as scratch:
        options = ["--no-deps", "--no-build-isolation", *(f"-C{it}" for it in settings)]
        run("pip", "wheel", *options, "--wheel-dir", scratch, ROOT)
        exclusions = (f"--exclude={it}" for it in LEFT_OUT)
        run("auditwheel", "repair", *exclusions, "-w", ROOT / "dist", *Path(scratch).glob("*.whl"))


if __name__ == "__main__":
    main()
