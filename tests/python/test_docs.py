"""The docs' links resolve, and the code that they quote is the project's."""

import functools
import re

import pytest
from doc_pages import FENCED, PAGES, ROOT, snippets

pytestmark = pytest.mark.launches_nothing


def prose_of(page):
    return re.sub(FENCED, "", page.read_text())


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w\- ]", "", it.lower()).replace(" ", "-") for it in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda it: it.name)
def test_links_resolve(page):
    prose = re.sub(r"`[^`\n]*`", "", prose_of(page))
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        assert not anchor or anchor in anchors_of(target), link


def without_spaces(code):
    return "".join(code.split())


@functools.cache
def all_code():
    files = [it for folder in ("src", "python", "tests") for it in (ROOT / folder).rglob("*")]
    return without_spaces(
        "".join(it.read_text() for it in files if it.suffix in (".cpp", ".h", ".cl", ".py"))
    )


@pytest.mark.parametrize("page", ["CONTRIBUTING.md", "docs/architecture.md"])
def test_worked_examples_quote_real_code(page):
    quoted = snippets(page, "c", "cpp", "python")
    assert quoted
    assert [it for it in quoted if without_spaces(it) not in all_code()] == []
