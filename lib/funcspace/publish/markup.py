"""The marks inside a chapter's sentences, as plain Markdown for notebooks and one-page reports."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from funcspace.paths import ROOT

BOOK_RUN = "[book's run]"  # what follows it in a paragraph was seen with the default parameters
BIBLIOGRAPHY = "book/references.bib"
_REFERENCES = ContextVar("references", default=ROOT / BIBLIOGRAPHY)


@contextmanager
def citing(root: Path) -> Iterator[None]:
    """Within the block, citations come from the book in this folder."""
    before = _REFERENCES.set(root / BIBLIOGRAPHY)
    try:
        yield
    finally:
        _REFERENCES.reset(before)


def about_the_book(text: str, *, say_so: bool) -> str:
    """
    >>> [about_the_book("[book's run] It falls.", say_so=say) for say in (False, True)]
    ['It falls.', "*In the book's run:* It falls."]
    """
    mark = r"\s+".join(map(re.escape, BOOK_RUN.split())) + r"\s*"
    return re.sub(mark, "*In the book's run:* " if say_so else "", text)


def without_roles(text: str) -> str:
    """Citations written out, glued names in ⟦brackets⟧, and any other MyST role as its text.

    >>> without_roles("{cite:t}`giryes2020` has {glue:text}`n` {doc}`cases <x>`")
    'Giryes (2020) has ⟦n⟧ cases'
    """
    return re.sub(r"(?<![`\w\\])\{([a-z][a-z:]+)\}`([^`]+)`|\{(glue:text)\}`([^`]+)`", _role, text)


def _role(match: re.Match[str]) -> str:
    name, content = match[1] or match[3], match[2] or match[4]
    if name == "glue:text":
        return f"⟦{content}⟧"
    if not name.startswith("cite"):
        return f"${content}$" if name == "math" else re.sub(r"\s*<.*>$", "", content)
    keys = [key.strip() for key in re.sub(r"\{.*?\}", "", content).split(",")]
    works = [_citations(_REFERENCES.get()).get(key, (key, "")) for key in keys]
    if name == "cite:t":
        return ", ".join(f"{who} ({year})" if year else who for who, year in works)
    return f"({'; '.join(', '.join(filter(None, work)) for work in works)})"


@cache
def _citations(path: Path) -> dict[str, tuple[str, str]]:
    """Each key of the bibliography, with its authors and year."""
    from pybtex.database import parse_file
    from pybtex.exceptions import PybtexError
    from pybtex.richtext import Text

    found = {}
    try:
        entries = parse_file(path, encoding="utf-8").entries if path.exists() else {}
    except PybtexError as error:
        raise ValueError(f"{path}: {error}") from None
    for key, entry in entries.items():
        names = [" ".join(person.last_names) for person in entry.persons.get("author", [])]
        who = f"{names[0]} et al." if len(names) > 2 else " and ".join(names) or key
        found[key] = str(Text.from_latex(who)), entry.fields.get("year", "")
    return found
