"""Runs clang-tidy on every C++ file of a build folder."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

# 22 passes over system headers, which makes it several times faster than 19.
RUNNERS = ["run-clang-tidy-22", "run-clang-tidy-19"]
# GCC's precompiled header, and flags that only GCC knows.
GCC_ONLY = re.compile(r" -include \S*cmake_pch\.hxx| -Winvalid-pch| -Werror")


def main(build: Path) -> int:
    commands = [
        entry | {"command": GCC_ONLY.sub("", entry["command"])}
        for entry in json.loads((build / "compile_commands.json").read_text())
        if "cmake_pch" not in entry["file"]
    ]
    runner = next(filter(shutil.which, RUNNERS), RUNNERS[-1])
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "compile_commands.json").write_text(json.dumps(commands))
        jobs = str(len(os.sched_getaffinity(0)))
        tidy = [runner, "-quiet", "-j", jobs, "-p", folder]
        done = subprocess.run(tidy, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        print(done.stdout, done.stderr)
    return done.returncode


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
