"""The order and nesting of a book's pages: from book/_toc.yml, or else from its files' names."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from funcspace.publish.book.chapters import Chapter
from funcspace.publish.book.edition import read_yaml
from funcspace.publish.book.ledger import Inventory
from funcspace.publish.markup import BIBLIOGRAPHY

# What these pages hold in a book that does not write them itself.
SUPPLIED = {
    "book/scoreboard": "# Scoreboard\n\n{glue:text}`generated::verdicts`\n\n"
    "{glue:text}`generated::scoreboard`\n",
    "book/errata": "# Errata\n\n{glue:text}`generated::false`\n\n{glue:text}`generated::errata`\n",
    "book/bibliography": "# Bibliography\n\n```{bibliography}\n```\n",
}


@dataclass(frozen=True)
class Page:
    name: str  # its path in the book's folder, less the suffix
    part: str = ""
    parents: tuple[str, ...] = ()  # the pages that it is nested under, outermost first


def table_of_contents(root: Path, chapters: Sequence[Chapter], inventory: Inventory) -> Any:
    if table := read_yaml(root / "book" / "_toc.yml"):
        return {"format": "jb-book"} | table
    prose = [path.relative_to(root).as_posix()[:-3] for path in sorted(root.glob("book/**/*.md"))]
    names = [name for name in prose if name == "book/intro"] + ["book/scoreboard", "book/errata"]
    names += prose + ["book/bibliography"] * (root / BIBLIOGRAPHY).exists()
    front, *others = dict.fromkeys(names)
    parts = {"At a glance": others}
    for chapter in chapters:
        parts.setdefault(inventory.title_of(chapter), []).append(chapter.name)
    listed = [{"caption": c, "chapters": [{"file": name} for name in parts[c]]} for c in parts]
    return {"format": "jb-book", "root": front, "parts": listed}


def reading_order(table: Mapping[str, Any]) -> list[Page]:
    def walk(entries: Any, part: str, parents: tuple[str, ...]) -> Iterator[Page]:
        for entry in entries:
            yield Page(entry["file"], part, parents)
            yield from walk(entry.get("sections", []), part, (*parents, entry["file"]))

    try:
        parts = [walk(p["chapters"], p.get("caption", ""), ()) for p in table.get("parts", [table])]
        return [Page(table["root"]), *(page for part in parts for page in part)]
    except (KeyError, TypeError, AttributeError):
        raise ValueError(
            "book/_toc.yml needs a `root`, and `chapters` or `parts` with `chapters`. Each of "
            "those is a `file` without its suffix, and may have `sections` of the same form."
        ) from None


def neighbours(pages: Sequence[Page], page: Page) -> dict[str, str | None]:
    """Where "previous" and "next" lead: never down into the sections of a chapter."""

    def is_passed(other: Page) -> bool:
        unentered = set(other.parents) - set(page.parents)
        return any(name.startswith("notebooks/") for name in unentered)

    line = [None, *(other.name for other in pages if not is_passed(other)), None]
    place = line.index(page.name)
    return {"prev": line[place - 1], "next": line[place + 1]}
