"""A progress bar on standard error."""

import sys
from collections.abc import Iterator, Sequence
from typing import TypeVar

Item = TypeVar("Item")

WIDTH = 30


def with_progress(items: Sequence[Item]) -> Iterator[Item]:
    """A terminal gets one line that is redrawn, and a log a line for each item."""
    end = "\r" if sys.stderr.isatty() else "\n"
    for done in range(len(items) + 1):
        bar = "#" * (WIDTH * done // max(len(items), 1))
        is_last = done == len(items)
        print(f"[{bar:{WIDTH}}] {done}/{len(items)}", end="\n" if is_last else end, file=sys.stderr)
        if not is_last:
            yield items[done]
