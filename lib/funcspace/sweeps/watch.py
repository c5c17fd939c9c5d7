"""Noting which of the user's files and environment variables a run reads."""

import json
import os
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import source_from_cache
from pathlib import Path
from traceback import walk_stack
from typing import Any

import platformdirs

from funcspace.cores import THREAD_SETTINGS
from funcspace.paths import DATA
from funcspace.sweeps.inputs import (
    VARIABLE,
    WHOLE,
    Digests,
    Origin,
    of_code,
    of_listing,
    of_variable,
    present,
    state,
)
from funcspace.sweeps.sources import Sources
from funcspace.sweeps.spelling import spelt_files

INSTALLED = [sys.prefix, sys.base_prefix, Path(__file__).parents[1], DATA]
SYSTEM = ["/dev", "/etc", "/proc", "/sys", "/usr/lib", "/usr/share", platformdirs.user_cache_dir()]
LIBRARY_FOLDERS = (".", "__pycache__", "site-packages", "dist-packages")
EVENTS = {"open", "os.listdir", "os.scandir", "os.rename", "sqlite3.connect"}

_watches: list["Watch"] = []
_thread = threading.local()
# A module from afar stays imported, and may remember for later runs what it has read.
_remembered: Digests = {}


class Watch:
    """Sees what Python opens, also in forked processes, which append to the same log.

    Compiled libraries open files unseen, so a file also counts if `words` can spell its path.
    """

    def __init__(self, sources: Sources, words: Iterable[str]) -> None:
        self.sources, self.study, self.cwd = sources, sources.path, Path.cwd()
        self.words = set(words)
        roots = [root for root in INSTALLED + SYSTEM if not self.study.is_relative_to(str(root))]
        self.foreign = tuple(f"{root}{os.sep}" for root in roots)
        with unseen():  # by the watch of a run on another thread
            named = spelt_files(self.words, self.study.parent)
            self.named = {name: state(Path(name)) for name in named if self._yours(name)}
        self.earlier = dict(_remembered)
        self.seen: dict[str, dict[str, Any]] = defaultdict(dict)
        self.absorbed = 0

    @contextmanager
    def watching(self) -> Iterator["Watch"]:
        _install()
        with tempfile.TemporaryDirectory() as folder, open(f"{folder}/log", "ab", 0) as self.log:
            _watches.append(self)
            try:
                yield self
            finally:
                _watches.remove(self)
                read = self._read()
                _remembered.update(read if _remembered or self.seen["imported"] else {})

    def origin(self) -> Origin:
        with unseen():
            # A named file that changes during a run is one of its outputs.
            named = {n: was for n, was in self.named.items() if was == state(self.cwd / n)}
            copied = {file: of_code(text) for file, text in self.sources.files.values()}
            files = named | self.earlier | self._read() | copied
            outputs = {self.study, *(self.cwd / name for name in self.seen["written"])}
            files = {name: was for name, was in files.items() if self.cwd / name not in outputs}
            return present({"study": str(self.study), "cwd": str(self.cwd), "files": files})

    def notice(self, event: str, arguments: tuple[Any, ...], caller: str) -> None:
        given = arguments[1 if event == "os.rename" else 0] or "."
        if not isinstance(given, str | bytes | os.PathLike) or caller.startswith("numba"):
            return
        name, importing = os.fsdecode(given), caller.startswith("importlib._bootstrap")
        with suppress(ValueError):
            if importing and name.endswith(".pyc") and self._yours(source_from_cache(name)):
                raise OSError  # Python then reads the source, which its cache may lag behind
        if not self._yours(name):
            return
        if event == "os.rename" or (event == "open" and arguments[2] & (os.O_CREAT | os.O_TRUNC)):
            kind = "written"
        elif event in {"open", "sqlite3.connect"}:
            kind = "imported" if importing else "read"
        elif os.path.isdir(name) and not caller.startswith("importlib"):
            kind = "listed"
        else:
            return
        key = os.path.normpath(name) if os.path.isabs(name) else os.path.relpath(name, self.cwd)
        if key not in self.seen[kind]:
            found = os.listdir(name) if kind == "listed" else kind == "written" or state(Path(name))
            self._note(kind, key, found)

    def notice_variable(self, name: str, being_set: bool) -> None:
        """One counts if the user's code spells its name, and reads it before setting it."""
        key = VARIABLE + name
        if key in self.seen["variable"] or key in self.seen["set"] or name in THREAD_SETTINGS:
            return  # The worker sets the thread counts.
        if being_set:
            self._note("set", key, True)
        elif name in self.words or self._spelt_by_a_caller(name):
            self._note("variable", key, of_variable(key, os.environ.get(name)))

    def _spelt_by_a_caller(self, name: str) -> bool:
        codes = (frame.f_code for frame, _ in walk_stack(sys._getframe()))
        files = (code.co_filename for code in codes if name in code.co_consts)
        return any(os.path.isfile(file) and self._yours(file) for file in files)

    def _note(self, kind: str, key: str, found: Any) -> None:
        self.seen[kind][key] = found
        self.log.write(json.dumps([kind, key, found]).encode() + b"\n")

    def absorb(self) -> None:
        """Take in what forked processes have logged."""
        with unseen(), open(self.log.name, "rb") as log:
            log.seek(self.absorbed)
            for line in log.read().split(b"\n")[:-1]:
                kind, key, found = json.loads(line)
                self.seen[kind].setdefault(key, found)
                self.absorbed += len(line) + 1

    def _yours(self, name: str) -> bool:
        path = Path(os.path.abspath(name))
        folders = set(path.parts if os.path.isdir(path) else path.parent.parts)
        in_library = any(f.startswith(LIBRARY_FOLDERS) for f in folders - set(self.study.parts))
        return not (in_library or f"{path}{os.sep}".startswith(self.foreign))

    def _read(self) -> Digests:
        self.absorb()
        outputs: dict[Path, set[str]] = defaultdict(set)  # the kinds of file written in each folder
        for name in self.seen["written"]:
            outputs[(self.cwd / name).parent.resolve()].add(Path(name).suffix)
        listings: Digests = {}
        for name, names in self.seen["listed"].items():
            folder = (self.cwd / name).resolve()
            for pattern in self._patterns(folder, names, outputs[folder]):
                listings[os.path.join(name, pattern)] = of_listing(names, pattern)
        return listings | self.seen["read"] | self.seen["imported"] | self.seen["variable"]

    def _patterns(self, folder: Path, names: list[str], outputs: set[str]) -> list[str]:
        """A listed folder counts whole. Where outputs land too, only the kinds of input count."""
        if not outputs and folder not in (self.cwd, self.study.parent):
            return [WHOLE]
        read = [n for n in self.seen["read"] if (self.cwd / n).resolve().is_relative_to(folder)]
        # If Python read none, compiled code may have read any.
        kinds = {"", *(Path(name).suffix for name in read or names)}
        return [f"*{suffix}" for suffix in kinds - outputs]


@contextmanager
def unseen() -> Iterator[None]:
    """Within the block, what this thread opens is our business and no run's input."""
    before, _thread.unseen = getattr(_thread, "unseen", False), True
    try:
        yield
    finally:
        _thread.unseen = before


def _tell(notice: Callable[..., None], *what: Any) -> None:
    if _watches and not getattr(_thread, "unseen", False):
        with unseen():
            for watch in _watches:
                notice(watch, *what)


@cache
def _install() -> None:
    lookup = os._Environ.__getitem__

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if _watches and event in EVENTS:
            _tell(Watch.notice, event, arguments, sys._getframe(1).f_globals.get("__name__", ""))
        elif event == "os.putenv":
            _tell(Watch.notice_variable, os.fsdecode(arguments[0]), True)

    def watched_lookup(environment: Any, name: Any) -> Any:  # Python has no audit event for this.
        _tell(Watch.notice_variable, os.fsdecode(name), False)
        return lookup(environment, name)

    def absorb() -> None:  # so that each epoch's loaders do not hash every file again
        for watch in _watches:
            watch.absorb()

    os._Environ.__getitem__ = watched_lookup  # type: ignore[method-assign, assignment]
    sys.addaudithook(hook)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=absorb)
