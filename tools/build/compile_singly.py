"""Parses each C++ file of the core by itself, as a joined build could hide a missing include."""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Most of a file's time would go to these.
PRECOMPILED = "algorithm atomic chrono filesystem functional future map memory mutex fmt/format.h"


def compile_as(entry: dict[str, str], *more: object) -> str:
    """Returns the compiler's complaints."""
    command = re.sub(r" -W\S+| -include \S+| -o .*", "", entry["command"])
    arguments = [*shlex.split(command), "-w", *map(str, more)]
    done = subprocess.run(arguments, cwd=entry["directory"], capture_output=True, text=True)
    return done.stderr


def main(build: Path) -> int:
    jobs = [
        (entry, ROOT / "src" / name)
        for entry in json.loads((build / "compile_commands.json").read_text())
        if re.search(r"/joined/src_(?!torch|python)", entry["file"])
        for name in re.findall(r"#include <(.*)>", Path(entry["file"]).read_text())
    ]
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(cores) as pool:
        header = Path(folder, "libraries.h")
        header.write_text("".join(f"#include <{it}>\n" for it in PRECOMPILED.split()))
        complaints = compile_as(jobs[0][0], "-x", "c++-header", header)
        options = "-fsyntax-only", "-include", header
        complaints += "".join(pool.map(lambda job: compile_as(job[0], *options, job[1]), jobs))
    print(complaints or f"Each of {len(jobs)} files compiles by itself.")
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
