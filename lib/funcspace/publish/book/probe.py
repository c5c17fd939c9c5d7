"""What runs inside a chapter's kernel on our behalf: noting what it reads, and judging it again."""

import os
import site
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path
from typing import Any

from funcspace.files import digest
from funcspace.paths import DATA, PACKAGE
from funcspace.publish.outputs import emit, notebook_shell

# The cache knows these by their versions or sources.
INSTALLED = (
    PACKAGE,
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")),
    Path(site.getusersitepackages()),
)
_COMPILED = {".pyc", ".nbi", ".nbc"}
_read: dict[str, str] = {}


def state_of(path: str) -> str:
    """A digest of a file's bytes or a folder's names; empty if there is nothing to read."""
    with suppress(OSError):
        if os.path.isdir(path):
            return digest(*map(os.fsencode, sorted(set(os.listdir(path)) - {"__pycache__"})))
        if os.path.isfile(path):
            return digest(Path(path).read_bytes())
    return ""


def note_reads() -> None:
    """From now on, keep the state in which each file is first read, scratch in the cwd aside."""
    passing = [*INSTALLED, Path.cwd(), "/proc", "/sys"]
    ignored = tuple(f"{folder}{os.sep}" for folder in passing)
    link = Path.cwd() / "data"  # to a reader's own, whose linked folders the cache does not enter
    data = f"{link}{os.sep}", f"{link.resolve()}{os.sep}"

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event not in {"open", "os.listdir", "os.scandir", "funcspace.imported"}:
            return
        writing = event == "open" and arguments[2] & os.O_WRONLY
        if writing or not isinstance(arguments[0], str | bytes | os.PathLike):
            return
        path = os.path.abspath(os.fsdecode(arguments[0])).replace(*data, 1)
        known = f"{path}{os.sep}".startswith(ignored) and not path.startswith(str(DATA))
        if not (known or path in _read or os.path.splitext(path)[1] in _COMPILED):
            _read[path] = ""  # first, since the next line reads it too
            _read[path] = state_of(path)

    sys.addaudithook(hook)


def close(cells: list[str]) -> None:
    """Run the `cells` once more, and report their errors and what the chapter has read."""
    shell, errors = notebook_shell(), []
    for module in list(sys.modules.values()):  # one that was compiled earlier is not opened
        sys.audit("funcspace.imported", getattr(module, "__dict__", {}).get("__file__"))
    for source in map(shell.transform_cell, cells):
        try:
            exec(compile(source, shell.compile.cache(source), "exec"), shell.user_ns)
        except Exception as error:
            errors.append(f"{type(error).__name__}: {error}")
    emit("closing", "", read=_read, errors=errors)
