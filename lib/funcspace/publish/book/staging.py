"""Laying out prose, executed notebooks and generated pages in one folder, for Jupyter Book."""

import itertools
import json
import shutil
from base64 import b64decode
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from funcspace.publish.book import contents, errata, exercises, ledger, scoreboard, search, status
from funcspace.publish.book.chapters import Chapter, fill, glued, prose_of, read_source
from funcspace.publish.book.edition import Edition
from funcspace.publish.book.export import notebook_files
from funcspace.publish.book.pages import Surroundings, as_page
from funcspace.publish.layout import Record, to_markdown
from funcspace.publish.markup import about_the_book
from funcspace.publish.outputs import records

EXTRAS = "_extras"  # copied into the site as it is; see html_extra_path in sphinx.yml
Notebooks = Mapping[Chapter, NotebookNode]
_ANSWER = (
    "*Dispute this verdict*, under each one, opens an issue that names the claim and the edition.",
    "This copy of the book was built without the address of a repository, so it cannot take your "
    "reply. Send it to whoever gave you the book, with the edition and the verdict's *Link*.",
)


@dataclass(frozen=True)
class Book:
    """What a book's own files say, apart from its pages."""

    root: Path
    edition: Edition
    inventory: ledger.Inventory
    table: Any  # of contents
    pages: list[contents.Page]
    chapters: list[Chapter]  # in reading order
    sources: dict[str, str]  # each page's file, unless the build supplies the page


def stage(book: Book, notebooks: Notebooks, folder: Path) -> list[str]:
    """Fill `folder`, and return what is wrong with the sources."""
    root, edition, extras = book.root, book.edition, folder / EXTRAS
    shutil.copytree(root / "book", folder / "book", copy_function=shutil.copyfile)
    if (folder / "book" / "_static").exists():
        shutil.move(folder / "book" / "_static", folder)
    names = [page.name for page in book.pages]
    prose = {name: text for name, text in contents.SUPPLIED.items() if name in names}
    prose |= {name: read_source(root / f) for name, f in book.sources.items() if f.endswith(".md")}

    claims = ledger.gather(notebooks, book.inventory)
    write(extras / "claims.json", ledger.as_json(claims))
    lookup = search.names(notebooks, claims, book.inventory, prose.get("book/notation", ""))
    write(extras / "_static" / "names.js", lookup)
    for name, text in notebook_files(root, notebooks, edition).items():
        write(extras / "notebooks" / name, text)
    shutil.make_archive(str(extras / "notebooks"), "zip", extras / "notebooks")
    for file in [] if edition.website else book.sources.values():
        write(extras / "sources" / file, (root / file).read_bytes())
    for study in root.glob("data/*.py"):
        write(extras / "data" / study.name, study.read_bytes())

    values, problems = _generated(book, notebooks, claims), []
    around = Surroundings(edition, claims, set(prose), itertools.count(1))
    for chapter, notebook in notebooks.items():
        mine = glued(notebook)
        values |= {f"{chapter.stem}::{name}": text for name, text in mine.items()}
        missing = fill(prose_of(notebook), mine)[1]
        problems += [f"{chapter.place(f'`{n}`')}: no value is glued as {n!r}." for n in missing]
        values |= _stage_figures(chapter, notebook, folder)
        write(folder / f"{chapter.name}.ipynb", nbformat.writes(as_page(chapter, notebook, around)))
    for name, text in prose.items():
        text, missing = fill(text, values)
        write(folder / f"{name}.md", text)
        problems += [f"{name}.md: no value is glued as {n!r}." for n in missing]
    return problems


def write(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def _generated(book: Book, notebooks: Notebooks, claims: list[Record]) -> dict[str, str]:
    """What the pages in book/ can name besides the chapters' numbers."""
    generated = {
        "verdicts": scoreboard.legend(claims),
        "scoreboard": scoreboard.rows(claims, book.inventory),
        "headlines": errata.headlines(claims, book.inventory),
        "false": errata.everything_false(claims, book.inventory),
        "errata": errata.entries(claims, book.inventory),
        "exercises": exercises.gathered(notebooks, book.inventory),
        "untied": status.untied_boxes(notebooks),
        "run_times": status.run_times(notebooks),
        "versions": status.versions(),
        "stored_runs": status.stored_runs(book.root / "data"),
        "edition": book.edition.label,
        "bibtex": f"```bibtex\n{book.edition.bibtex}\n```",
        "answer": _ANSWER[not book.edition.website],
    }
    if (book.root / "LICENSE").exists():
        generated["licence"] = read_source(book.root / "LICENSE")
    values = {f"generated::{k}": about_the_book(v, say_so=False) for k, v in generated.items()}
    return values | {f"claims::{name}": count for name, count in scoreboard.tally(claims).items()}


def _stage_figures(chapter: Chapter, notebook: NotebookNode, folder: Path) -> dict[str, str]:
    """Write the pictures and tell their records where. Return the named ones, for book/."""
    named = {}
    for number, figure in enumerate(records(notebook, "figure") + records(notebook, "movable"), 1):
        stem = f"figures/{chapter.stem}-{figure.get('name') or number}"
        views = {stem: figure} | ({f"{stem}-phone": figure["phone"]} if "phone" in figure else {})
        for name, view in views.items():
            view["url"] = f"../../{name}.png"
            write(folder / EXTRAS / f"{name}.png", b64decode(view["png"]))
            if "frames" in view:  # see movable.js
                held = json.dumps({key: view[key] for key in ("frames", "still")})
                script = f"Object.assign(document.currentScript.parentNode.dataset, {held});"
                write(folder / EXTRAS / f"{name}.js", script)
        if figure.get("name"):
            write(folder / f"{stem}.png", b64decode(figure["png"]))
            shown = to_markdown(figure | {"caption": ""}).replace('"../../figures', '"../figures')
            named[f"{chapter.stem}::figure-{figure['name']}"] = shown
    return named
