"""What the manual's shell snippets print. `make manual` runs them."""

from doc_pages import PAGES, snippets

# It stands for the reader's own, and takes `--device NAME`.
SCRIPT = (
    "import sys, torch\nprint(torch.ones(3, device=(sys.argv[2:] or ['cuda'])[0]).sum().item())"
)

_PASSED = r"\d+ passed"
# For each page, in order: a pattern that the snippet's output has.
_BY_PAGE = {
    "README": [
        rf"Test accuracy: [89]\d.*German: .*CPU fallbacks: 0.*{_PASSED}",
        r"^3\.0\nSaved image\.png.*Paris",
    ],
    "CONTRIBUTING": [
        "Building torch-ocl",
        rf"{_PASSED}.*test-default\.log.*{_PASSED}",
        r"memory-bound.*all \d+ cases",
        _PASSED,
    ],
    "conformance": [r"cumsum.*On the device", _PASSED],
    "drivers": [r"\b(\d+) of \1 checks passed", r"mesa26\.navi31: .* 0 faults.*intel\.a770: "],
    # " Paris" is token 7042.
    "export": [r" 7042 "],
    "migrating": [r"^3\.0$", r"^3\.0$", r"Saved image\.png.*Saved the adapter.*Once"],
    "mlir": [r"result\[0\]: 2x2xf32=14 0 7 3", "Stopped where an infinity was first made"],
    "performance": [
        r"float32 matmul.*all \d+ cases",
        r"\| float32 matmul",
        r"tiny add.*generate.*all \d+ cases",
    ],
    "quantization": [r"Paris.*Paris"],
    "tuning": [r"Stored the winners.*Stored the winners.*uses the default schedules"],
}
OUTCOMES = {f"{page}-{i}": it for page, each in _BY_PAGE.items() for i, it in enumerate(each)}


def shell_snippets():
    """Each one, with its key in OUTCOMES."""
    return [
        (commands, f"{page.stem}-{i}")
        for page in PAGES
        for i, commands in enumerate(snippets(page, "sh"))
    ]
