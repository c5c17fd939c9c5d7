"""Whether the user's files are still those that made a run.

A run's origin holds the path of its `study`, its working folder `cwd`, and `files`: a digest for
each path as it was opened, or None where there was no file. FOLDER/** stands for a listing,
FOLDER/*.SUFFIX for a part of one, and env://NAME for an environment variable.
"""

import ast
import hashlib
import os
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from funcspace.files import digest
from funcspace.sweeps.fingerprint import fingerprint

Origin = dict[str, Any]
Digests = dict[str, str | None]
VARIABLE, WHOLE = "env://", "**"


def present(origin: Origin) -> Origin:
    """Without what cannot be watched from here: temporary files, and those on a cluster's disks."""
    study, files = Path(origin["study"]), origin["files"].items()
    kept = {name: was for name, was in files if not was or _now(name, origin, study)}
    return origin | {"files": kept}


def change(origin: Origin, study: Path, beside: bool = False) -> tuple[str, str] | None:
    """What differs, and where, if `study` would not now make a run from the same files.

    A copy of a study has only the runs that lie `beside` it, as in a clone of a book.
    """
    maker = Path(origin["study"])
    if maker.parent != study.parent and os.path.exists(maker):
        if not beside:
            return "The study's folder", str(maker.parent)
        if found := change(origin, maker):  # The copy may still name the original's files.
            return found
    for name, was in origin["files"].items():
        now, temporary = _now(name, origin, study), tempfile.gettempdir()
        # A compiler's cache, or a job's copy of its data, is cleared away without being changed.
        cleared = not now and name.startswith(temporary) and not maker.is_relative_to(temporary)
        if now != was and name.startswith(VARIABLE):
            return "An environment variable", name.removeprefix(VARIABLE)
        if now != was and not cleared:
            return "The code" if name.endswith(".py") else "A file", name
    return None


def _now(name: str, origin: Origin, study: Path) -> str | None:
    """A file's state, as found from here, or else in the project if it has moved, or as it was."""
    if name.startswith(VARIABLE):
        return of_variable(name, os.environ.get(name.removeprefix(VARIABLE)))
    was = Path(origin["cwd"], name)
    # Every folder has a listing of ".", so that one is not looked for from here.
    places = [] if os.path.isabs(name) or name.startswith("./*") else [Path(name)]
    if (home := Path(origin["study"]).parent) != study.parent and was.drive == home.drive:
        places.append(Path(os.path.normpath(study.parent / os.path.relpath(was, home))))
        if was.is_relative_to(home) and os.path.exists(origin["study"]):
            was = places[-1]  # A copy must have the file itself.
    return next(filter(None, map(state, [*places, was])), None)


def state(path: Path) -> str | None:
    with suppress(OSError):
        if path.name.startswith("*"):
            return of_listing(os.listdir(path.parent), path.name)
        if path.is_file():
            # Opened even if its digest is known, so that a watch sees it.
            with path.open("rb") as file:
                about = os.fstat(file.fileno())
            stamp = about.st_ino, about.st_size, about.st_mtime_ns, about.st_ctime_ns
            return _content(path.absolute(), stamp)
    return None


@cache
def _content(path: Path, stamp: object) -> str:
    with path.open("rb") as file:
        if path.suffix == ".py":
            return of_code(file.read())
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@cache
def of_code(text: bytes) -> str:
    with suppress(SyntaxError, ValueError):
        return fingerprint(ast.parse(text))
    return digest(text)[:16]


@cache
def of_variable(key: str, value: str | None) -> str | None:
    """A digest that is slow to guess from, since the value may be a password."""
    if value is None:
        return None
    return hashlib.pbkdf2_hmac("sha256", os.fsencode(value), os.fsencode(key), 200_000, 8).hex()


def of_listing(names: Iterable[str], pattern: str) -> str:
    matching = (name for name in names if pattern in (WHOLE, f"*{Path(name).suffix}"))
    shown = [name for name in matching if not name.startswith((".", "__"))]
    return digest(*map(os.fsencode, sorted(shown)))[:16]
