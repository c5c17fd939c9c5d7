"""Running Jupyter Book on a staged folder, and tracing its complaints back to the sources."""

import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

import yaml
from nbformat import NotebookNode

from funcspace.publish.book import fonts
from funcspace.publish.book.chapters import Chapter
from funcspace.publish.book.contents import neighbours
from funcspace.publish.book.edition import read_yaml
from funcspace.publish.book.staging import EXTRAS, Book, write
from funcspace.publish.layout import Record, static
from funcspace.publish.markup import BIBLIOGRAPHY

_STATIC = Path(__file__).with_name("static")
# The collector would keep walking every page's tree, and take seconds to free them at the end.
_COLLECT_LESS = "import atexit, gc; gc.set_threshold(100_000); atexit.register(gc.freeze)"
_MAIN = "from jupyter_book.cli.main import main; main()"
_JUPYTER_BOOK = [sys.executable, "-P", "-c", f"{_COLLECT_LESS}; {_MAIN}"]
_LINES_PER_CELL = 10_000  # MyST-NB reports line 3 of the second cell as line 20003


def render(book: Book, notebooks: Mapping[Chapter, NotebookNode], folder: Path) -> list[str]:
    """Write folder/_build/html, and return every warning."""
    _configure(book, folder)
    result = subprocess.run(
        [*_JUPYTER_BOOK, "build", ".", "--all", "-W", "-n", "--keep-going", "-q"],
        cwd=folder,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if result.returncode == 0:
        fonts.write_fonts(folder / "_build" / "html")
        return []
    output = re.sub(r"\x1b\[[\d;]*m", "", result.stderr).replace(f"{folder.resolve()}/", "")
    for chapter, notebook in notebooks.items():
        for found in set(re.findall(rf"{re.escape(chapter.name)}\.ipynb:(\d+):", output)):
            place = _source_of(int(found), chapter, notebook)
            output = output.replace(f"{chapter.name}.ipynb:{found}:", f"{place}:")
    warnings = re.findall(r".*\b(?:WARNING|ERROR|CRITICAL): .*", output)
    return list(dict.fromkeys(warnings)) or [output.strip()]


def _configure(book: Book, folder: Path) -> None:
    """Give `folder` the settings, template, styles and scripts that every book shares."""
    edition, settings = book.edition, read_yaml(_STATIC / "sphinx.yml")
    settings["bibtex_bibfiles"] = [BIBLIOGRAPHY] * (book.root / BIBLIOGRAPHY).exists()
    settings["funcspace"] = _facts(book)
    settings |= read_yaml(book.root / "_config.yml").get("sphinx", {}).get("config") or {}
    config = {"title": edition.title, "author": edition.author, "copyright": edition.copyright}
    sphinx = {"recursive_update": True, "config": settings}
    write(folder / "_config.yml", yaml.safe_dump(config | {"sphinx": sphinx}))
    write(folder / "_toc.yml", yaml.safe_dump(book.table))
    write(folder / "_templates" / "layout.html", (_STATIC / "layout.html").read_bytes())
    write(folder / EXTRAS / "_static" / "lookup.js", (_STATIC / "lookup.js").read_bytes())
    # Jupyter Book gives every page the scripts and styles that it finds here.
    write(folder / "_static" / "funcspace.js", (_STATIC / "book.js").read_bytes())
    styles = [(_STATIC / name).read_bytes() for name in ("book.css", "print.css")]
    write(folder / "_static" / "funcspace.css", b"".join([static("outputs.css").encode(), *styles]))


def _facts(book: Book) -> Record:
    """What hooks.py puts around each page."""
    pages = {
        page.name: neighbours(book.pages, page)
        | {"sections": [other.name for other in book.pages if other.parents[-1:] == (page.name,)]}
        for page in book.pages
    }
    return {
        "edition": book.edition.label,
        "licence": book.edition.licence,
        "sources": {name: (f, book.edition.source(f)) for name, f in book.sources.items()},
        "pages": pages,
    }


def _source_of(line: int, chapter: Chapter, notebook: NotebookNode) -> str:
    number, line = divmod(line, _LINES_PER_CELL)
    if not 1 <= number <= len(notebook.cells):
        return f"{chapter.name}.py"
    cell = notebook.cells[number - 1]
    if cell.cell_type == "code":
        return chapter.place(cell.source)
    commented = "\n".join(f"# {text}" if text else "#" for text in cell.source.split("\n"))
    return chapter.place(commented, max(line - 2, 0))
