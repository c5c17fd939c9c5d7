"""All the chapters as a folder of plain notebooks, linked to one another."""

import itertools
import json
import posixpath
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import nbformat
from nbformat.v4 import new_markdown_cell, new_notebook

from funcspace.files import theirs, write_ours
from funcspace.publish.book.chapters import Chapter, read_source
from funcspace.publish.book.edition import Edition
from funcspace.publish.book.notebooks import for_readers, relinked
from funcspace.publish.book.plain import paragraphs

_NOTATION = "notebooks/notation.ipynb"


def notebook_files(
    root: Path, notebooks: Mapping[Chapter, nbformat.NotebookNode], edition: Edition
) -> dict[str, str]:
    """Each file's text, by its path in the folder."""

    notation = root / "book" / "notation.md"

    def relink(target: str, folder: str, here: str) -> str:
        path, _, fragment = target.partition("#")
        path = posixpath.normpath(posixpath.join("/", folder, path))[1:]
        if root / path == notation:
            return posixpath.relpath(_NOTATION, here) if notation.is_file() else ""
        if path.endswith(".ipynb"):
            return posixpath.relpath(path, here)
        return edition.source(path) and edition.source(path) + (fragment and f"#{fragment}")

    exercises, made = itertools.count(1), {}
    for chapter, executed in notebooks.items():
        folder = posixpath.dirname(chapter.name)
        links = partial(relink, folder=folder, here=folder)
        made[f"{chapter.name}.ipynb"] = for_readers(executed, edition, links, exercises)
    if notation.is_file():
        links = partial(relink, folder="book", here="notebooks")
        blocks = paragraphs(relinked(read_source(notation), links))
        cell = new_markdown_cell("\n\n".join(blocks), id="notation")
        kernel = {"kernelspec": next(iter(made.values())).metadata.kernelspec}
        made[_NOTATION] = new_notebook(cells=[cell], metadata=kernel)
    return {name.removeprefix("notebooks/"): nbformat.writes(made[name]) for name in made}


def binder_files(edition: Edition) -> dict[str, str]:
    """What Binder needs beside the notebooks. conda-forge has the small build of torch."""
    if not edition.requirement:
        return {}
    packages = ["python=3.11", "pytorch-cpu", "numba", "pip", {"pip": [edition.requirement]}]
    return {"environment.yml": json.dumps({"channels": ["conda-forge"], "dependencies": packages})}


def write_notebooks(out: Path, files: Mapping[str, str]) -> None:
    """Write the files, except over one that the reader made or has changed."""
    kept = theirs(out, files)
    for name in kept:
        print(f"Kept your {out / name}. Delete it to get the book's again.", file=sys.stderr)
    write_ours(out, {name: text for name, text in files.items() if name not in kept})
