"""The manual's pages, and the code in them."""

import linecache
import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCED = r"(?ms)^ *```(\w*)\n(.*?)^ *```"


def snippets(page, *languages):
    blocks = re.findall(FENCED, (ROOT / page).read_text())
    return [textwrap.dedent(code) for language, code in blocks if language in languages]


def run(snippet, names):
    """Runs Python in `names`, which hold what the page takes for granted, and returns them."""
    file = f"snippet_{abs(hash(snippet))}.py"
    linecache.cache[file] = (len(snippet), None, snippet.splitlines(True), file)
    names.setdefault("__name__", "snippet")
    exec("import torch, torch_ocl", names)
    exec(compile(snippet, file, "exec"), names)
    return names
