"""Finding a study: one of the book's by its name, or a reader's by its path."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import ModuleType

from funcspace.paths import DATA
from funcspace.sweeps.study import Study, StudyFile
from funcspace.sweeps.sweep import Sweep, SweepError

Name = str | os.PathLike[str]
# PATH.py, or PATH.py:NAME for one of several sweeps.
FILE_NAME = re.compile(r"(.*\.py)(?::([^\\/]*))?", re.IGNORECASE | re.DOTALL)


class UnknownSweep(SweepError):
    """A name that none of the book's studies has."""


def load_study(name: Name, /) -> ModuleType:
    """A study's file as a module, to use its definitions.

    `name` is the stem of a file in the book's `data/`, the name of one of the book's sweeps, or
    the path of a `.py` file. The book's files are executed once a process, and others every time.
    """
    stems = {path.stem: path for path in _paths()}
    return (_published(stems[name]) if name in stems else _file(name)[0]).module


def study(name: Name) -> Study:
    file, chosen = _file(name)
    return file.study(chosen)


def sweeps() -> Iterator[Sweep]:
    for path in _paths():
        yield from _published(path).sweeps.values()


def sweeps_in(study: Path) -> set[str]:
    """The names that a study file seems to give. Executing it to ask may take seconds."""
    return set(re.findall(r"""(?:Sweep\(\s*|\bname=)["']([\w-]+)""", study.read_text("utf-8")))


def _paths() -> list[Path]:
    return sorted(DATA.glob("[a-z]*.py"))


@cache
def _published(path: Path) -> StudyFile:
    return StudyFile(path, published=True)


def _file(name: Name) -> tuple[StudyFile, str | None]:
    if not isinstance(name, str | os.PathLike):
        raise TypeError('Give the name of a sweep or the path of its file, such as "my_study.py".')
    name = os.fspath(name)
    if file := FILE_NAME.fullmatch(name):
        path = Path(file[1]).expanduser().resolve()
        if not path.is_file():
            raise SweepError(f"There is no file {path}. Give the study's path from {Path.cwd()}.")
        return StudyFile(path, published=False), file[2]
    for path in sorted(_paths(), key=lambda path: name not in sweeps_in(path)):
        if any(sweep.name == name for sweep in _published(path).sweeps.values()):
            return _published(path), name
    names = ", ".join(sorted(sweep.name for sweep in sweeps()))
    raise UnknownSweep(
        f"There is no sweep called {name!r}. Choose from: {names}. "
        "For a study of your own, give the path of its .py file."
    )
