"""Finds the binary for the torch that is running. The package has one for each that it serves."""

import json
import re
import shlex
import sys
from importlib.machinery import EXTENSION_SUFFIXES
from importlib.metadata import distribution
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

import torch


def _source() -> str:
    """What to give pip to build this package again, from where it came."""
    origin = json.loads(distribution("torch-ocl").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin:
        return f"{origin['vcs_info']['vcs']}+{origin['url']}@{origin['vcs_info']['commit_id']}"
    if "dir_info" in origin:
        return unquote(urlparse(str(origin["url"])).path)
    return "PATH_OR_GIT_URL_OF_TORCH_OCL"


def _binaries() -> dict[str, Path]:
    """By torch's release and commit, which its builds for the CPU and for each GPU share."""
    ending = EXTENSION_SUFFIXES[0]
    folders = sys.modules["torch_ocl"].__path__
    files = (it for folder in folders for it in Path(folder).glob(f"_C-*{ending}"))
    return {it.name.removeprefix("_C-").removesuffix(ending): it for it in files}


def _refusal(running: str, served: list[str]) -> str:
    pip = [sys.executable, "-m", "pip", "install"]
    rebuild = shlex.join([*pip, "--force-reinstall", "--no-deps", "--no-cache-dir", _source()])
    served.sort(key=lambda build: [int(it) for it in re.findall(r"\d+", build)[:3]])
    restore = shlex.join([*pip, f"torch=={served[-1].split('-')[0]}"])
    return (
        f"torch-ocl was built for torch {', '.join(served)}, but this is torch {running}.\n"
        f"Build it from source for this torch:\n    {rebuild}\n"
        f"or change to one of those:\n    {restore}"
    )


def load_extension() -> None:
    """Loads `torch_ocl._C`. A binary for another torch would crash."""
    running = f"{torch.__version__.split('+')[0]}-{torch.version.git_version[:10]}"
    binaries = _binaries()
    if not binaries:
        raise ImportError("torch-ocl has no binary for this Python. Install it with pip.")
    if running not in binaries:
        raise ImportError(_refusal(running, list(binaries)))
    spec: Any = spec_from_file_location("torch_ocl._C", binaries[running])
    try:
        extension = sys.modules[spec.name] = module_from_spec(spec)
    except ImportError as error:
        if "libOpenCL" not in str(error):
            raise
        hint = "torch-ocl needs the OpenCL loader (Debian and Ubuntu: ocl-icd-libopencl1)"
        raise ImportError(f"{hint}: {error}") from None
    spec.loader.exec_module(extension)
    vars(sys.modules["torch_ocl"])["_C"] = extension
