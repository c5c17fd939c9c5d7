"""Executed notebooks, kept until anything that could change their output changes."""

import json
import os
import sys
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.metadata import distributions
from pathlib import Path

import nbformat

from funcspace.files import digest, write_whole
from funcspace.paths import PACKAGE
from funcspace.publish.book.chapters import Chapter
from funcspace.publish.book.execution import rechecking
from funcspace.publish.book.probe import state_of

RUNNER = ("chapters", "execution", "nursery", "parameters", "probe", "tex_values", "ties")


def folder_digest(folder: Path, skip: Iterable[str] = (), *, follow: bool = True) -> str:
    """A digest of the names and contents of the files under `folder`, hidden ones aside."""
    skipped = {"__pycache__", *skip}
    paths = (Path(at, n) for at, _, files in os.walk(folder, followlinks=follow) for n in files)
    names = sorted(path.relative_to(folder) for path in paths if path.is_file())
    kept = (n for n in names if not any(p in skipped or p.startswith(".") for p in n.parts))
    return digest(*(digest(name.as_posix(), (folder / name).read_bytes()) for name in kept))


def package_versions() -> list[str]:
    return sorted({f"{package.name}=={package.version}" for package in distributions()})


class Cache:
    """STEM.ipynb is the executed notebook, and STEM.json says what it read."""

    def __init__(self, folder: Path, root: Path, chapters: Iterable[Chapter]) -> None:
        self.folder = folder
        folder.mkdir(exist_ok=True)
        # Of the site's builder, only what runs and judges a notebook can change its outputs.
        runner = (Path(__file__).with_name(f"{name}.py").read_bytes() for name in RUNNER)
        library = digest(folder_digest(PACKAGE, skip=["_book", "book"]), *runner)
        # A linked data set may be vast, so it counts only as far as a chapter reads it.
        data = digest(bytes(root.resolve()), folder_digest(root / "data", follow=False))
        shared = digest(library, data, sys.version, *package_versions())
        # Taken before anything runs, so that an edit made during a build is seen by the next.
        self._sources = {chapter: digest(chapter.source, shared) for chapter in chapters}
        self.keys, state = {}, cache(state_of)
        for chapter in self._sources:
            path = folder / f"{chapter.stem}.json"
            read, rechecked = json.loads(path.read_bytes()) if path.exists() else ([], False)
            now = {name: state(name) for name in read}
            self.keys[chapter] = self._key(chapter, now, rechecked or rechecking())

    def get(self, chapter: Chapter) -> nbformat.NotebookNode | None:
        try:
            notebook = nbformat.read(self.folder / f"{chapter.stem}.ipynb", as_version=4)
        except (FileNotFoundError, ValueError):  # never executed, or damaged
            return None
        return notebook if notebook.metadata["funcspace"]["key"] == self.keys[chapter] else None

    def put(self, chapter: Chapter, notebook: nbformat.NotebookNode) -> None:
        about = notebook.metadata["funcspace"]
        about["key"] = self.keys[chapter] = self._key(chapter, about["read"], rechecking())
        files = {
            "ipynb": nbformat.writes(notebook),
            "json": json.dumps([[*about["read"]], rechecking()]),
        }
        write_whole({self.folder / f"{chapter.stem}.{kind}": files[kind] for kind in files})

    def _key(self, chapter: Chapter, read: Mapping[str, str], rechecked: bool) -> str:
        return digest(self._sources[chapter], json.dumps([read, rechecked], sort_keys=True))
