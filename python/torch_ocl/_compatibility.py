"""Refuses to run under another torch than the one that the extension was built against."""

import json
import shlex
import sys
from importlib.metadata import distribution
from urllib.parse import unquote, urlparse

import torch

from torch_ocl._built_for import TORCH_BUILD


def _source() -> str:
    """What to give pip to build this package again, from where it came."""
    origin = json.loads(distribution("torch-ocl").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin:
        return f"{origin['vcs_info']['vcs']}+{origin['url']}@{origin['vcs_info']['commit_id']}"
    if "dir_info" in origin:
        return unquote(urlparse(str(origin["url"])).path)
    return "PATH_OR_GIT_URL_OF_TORCH_OCL"


def check_torch() -> None:
    running = f"{torch.__version__} ({torch.version.git_version[:10]})"
    if running == TORCH_BUILD:
        return
    pip = [sys.executable, "-m", "pip", "install"]
    rebuild = shlex.join([*pip, "--force-reinstall", "--no-deps", "--no-cache-dir", _source()])
    restore = shlex.join([*pip, f"torch=={TORCH_BUILD.split()[0].split('+')[0]}"])
    raise ImportError(
        f"torch-ocl was built for torch {TORCH_BUILD}, but this is torch {running}.\n"
        f"Build it for this torch:\n    {rebuild}\n"
        f"or go back to that one:\n    {restore}"
    )
