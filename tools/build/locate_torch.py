"""Finds the torch that will run the package, and prints what the build needs to know as JSON.

Given folders of torch, it prints a line for each of those instead.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

OLDEST_SUPPORTED = (2, 11)
_INSTALLER = "_TORCH_OCL_INSTALLER_PYTHON"

# Reads version.py alone: importing torch takes seconds, and needs all of its dependencies.
_PROBE = """
import importlib.util, json, os, runpy, sys
root, = sys.argv[1:] or importlib.util.find_spec("torch").submodule_search_locations
facts = runpy.run_path(os.path.join(root, "version.py"))
print(json.dumps({
    "root": root,
    "prefix": sys.prefix,
    "python": "%d.%d" % sys.version_info[:2],
    "version": facts["__version__"],
    "build": "%s-%s" % (facts["__version__"].split("+")[0], facts["git_version"][:10]),
}))
"""


def remember_installer() -> None:
    """Notes the Python that started this process, for CMake's later call of this file too."""
    command_line = Path(f"/proc/{os.getppid()}/cmdline")
    program = os.fsdecode(command_line.read_bytes()).split("\0")[0] if command_line.exists() else ""
    if Path(program).name.startswith("python"):
        os.environ[_INSTALLER] = program


def _ask(python: str, environment: dict[str, str], *root: str) -> dict[str, str] | None:
    if not Path(python).exists():
        return None
    command = [python, "-c", _PROBE, *root]
    probe = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if probe.returncode != 0:
        return None
    facts: dict[str, str] = json.loads(probe.stdout.splitlines()[-1])
    release = tuple(int(part) for part in facts["version"].split(".")[:2])
    same_python = facts["python"] == f"{sys.version_info.major}.{sys.version_info.minor}"
    return facts if same_python and release >= OLDEST_SUPPORTED else None


def locate_torch() -> dict[str, str] | None:
    """The first supported torch in the installing environment, or else in the build's own."""
    isolated = dict(os.environ)
    unisolated = dict(isolated)
    if "pip-build-env" in isolated.get("PYTHONPATH", ""):
        # pip runs the installing environment's Python, and hides its packages with these.
        del unisolated["PYTHONPATH"]
        unisolated.pop("PYTHONNOUSERSITE", None)
        candidates = [(sys.executable, unisolated), (sys.executable, isolated)]
    else:
        # Otherwise a build has an environment of its own. The user's is the installer's, or active.
        prefixes = [isolated[name] for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if name in isolated]
        pythons = [sys.executable, isolated.get(_INSTALLER, sys.executable)]
        pythons += [f"{prefix}/bin/python" for prefix in prefixes]
        candidates = [(python, isolated) for python in pythons]
    return next(filter(None, (_ask(*candidate) for candidate in candidates)), None)


if __name__ == "__main__":
    given = [_ask(sys.executable, dict(os.environ), root) for root in sys.argv[1:]]
    for found in given or [locate_torch()]:
        if found is None:
            sys.exit("torch-ocl needs torch {}.{} or later.".format(*OLDEST_SUPPORTED))
        print(json.dumps(found))
