"""Runs clang-tidy on every C++ file of a build folder, and on all headers together."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# 22 passes over system headers, which makes it several times faster than 19.
VERSIONS = [22, 19]
GCC_ONLY = re.compile(r" -Winvalid-pch| -Werror| --param \S+")
PRECOMPILED = re.compile(r" -include (\S*cmake_pch\.hxx)")

Entry = dict[str, str]


def precompile(entry: Entry, version: int, result: Path) -> str:
    """Clang cannot read GCC's precompiled header. Returns the flag that uses its own."""
    compiler = shutil.which(f"clang++-{version}")
    if compiler is None:
        return ""
    flags = shlex.split(GCC_ONLY.sub("", entry["command"]).split(" -x c++-header")[0])[1:]
    header = entry["file"].removesuffix(".cxx")
    output = ["-w", "-fpch-instantiate-templates", "-x", "c++-header", header, "-o", str(result)]
    subprocess.run([compiler, *flags, *output], cwd=entry["directory"], check=True)
    return f" -include-pch {result}"


def for_clang(entries: list[Entry], version: int, folder: Path) -> list[Entry]:
    flags = {
        entry["file"].removesuffix(".cxx"): precompile(entry, version, folder / f"{number}.pch")
        for number, entry in enumerate(entries)
        if "cmake_pch" in entry["file"]
    }

    def convert(command: str) -> str:
        # From a name like x86_64-linux-gnu-g++, Clang would take another target than the header's.
        command = "c++ " + command.split(" ", 1)[1]
        return PRECOMPILED.sub(lambda match: flags[match[1]], GCC_ONLY.sub("", command))

    return [
        entry | {"command": convert(entry["command"])}
        for entry in entries
        if "cmake_pch" not in entry["file"]
    ]


def all_headers(entries: list[Entry], folder: Path) -> Entry:
    """Two headers may define one name differently. The linker would silently keep either."""
    model = next(entry for entry in entries if entry["file"].endswith("/joined/src_torch.cpp"))
    headers = sorted(set(ROOT.glob("src/**/*.h")) - set(ROOT.glob("src/python/*.h")))
    file = folder / "all_headers.cpp"
    file.write_text("".join(f'#include "{header}"\n' for header in headers))
    shutil.copy(ROOT / ".clang-tidy", folder)
    command = model["command"].replace(model["file"], str(file))
    return model | {"file": str(file), "command": command}


def main(build: Path) -> int:
    entries = json.loads((build / "compile_commands.json").read_text())
    version = next((v for v in VERSIONS if shutil.which(f"run-clang-tidy-{v}")), VERSIONS[-1])
    with tempfile.TemporaryDirectory() as folder:
        commands = for_clang(entries, version, Path(folder))
        commands.append(all_headers(commands, Path(folder)))
        (Path(folder) / "compile_commands.json").write_text(json.dumps(commands))
        jobs = str(len(os.sched_getaffinity(0)))
        tidy = [f"run-clang-tidy-{version}", "-quiet", "-j", jobs, "-p", folder]
        done = subprocess.run(tidy, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout, done.stderr)
    return done.returncode


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
