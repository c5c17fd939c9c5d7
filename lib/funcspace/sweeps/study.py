"""A study file, executed: its sweeps, and the program that a worker needs for each."""

import ast
import inspect
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from funcspace.arrays import Array
from funcspace.errors import Diverged
from funcspace.sweeps import statements
from funcspace.sweeps.fingerprint import fingerprint
from funcspace.sweeps.inputs import Digests
from funcspace.sweeps.runfile import plain_arrays
from funcspace.sweeps.sources import Sources
from funcspace.sweeps.spelling import texts_in
from funcspace.sweeps.sweep import Settings, Sweep, SweepError
from funcspace.sweeps.watch import Watch


@dataclass(frozen=True)
class Program:
    """What makes a sweep's runs. They go in `folder`, which bears a reader's fingerprint."""

    sources: Sources
    tree: ast.Module
    folder: str
    published: bool

    def run(self, row: Settings, device: str) -> dict[str, Array]:
        """Execute the program afresh, so that no run depends on those before it."""
        return plain_arrays(self.sources.call(self._compute, row, device))

    def watched(self, rows: Iterable[Settings]) -> AbstractContextManager[Watch | None]:
        if self.published:
            return nullcontext()
        words = [str(value) for row in rows for value in row.values()]
        return Watch(self.sources, self.sources.words.union(texts_in(self.tree), words)).watching()

    def _compute(self, row: Settings, device: str) -> Any:
        space = vars(self.sources.new_module())
        exec(compile(self.tree, self.sources.path, "exec"), space)
        try:
            return space[statements.COMPUTE](dict(row), device)
        except Diverged as error:
            return {"diverged_at": error.step}


@dataclass(frozen=True)
class Study:
    """One sweep of a file, its variable there, and the files that executing the file read."""

    sweep: Sweep
    program: Program
    variable: str
    read: Digests


class StudyFile:
    def __init__(self, path: Path, *, published: bool) -> None:
        self.sources, self.published = Sources(path), published
        self.module = self.sources.new_module()
        tree = ast.parse(self.sources.files[self.sources.name][1])
        neighbours = self.sources.files.keys() - {self.sources.name}
        with nullcontext() if published else Watch(self.sources, []).watching() as watch:
            self.statements = self.sources.call(statements.execute, tree, self.module, neighbours)
            self.read = watch.origin()["files"] if watch else {}
        imported = {n.asname or n.name for n in ast.walk(tree) if isinstance(n, ast.alias)}
        found = {id(v): (k, v) for k, v in vars(self.module).items() if isinstance(v, Sweep)}
        # The sweeps that it imports count only if it builds none.
        self.sweeps = {k: v for k, v in found.values() if k not in imported} or dict(found.values())

    def study(self, name: str | None) -> Study:
        """The file's only sweep, or the one called `name`."""
        file = self.sources.path.name
        if not self.sweeps:
            raise SweepError(f"{file} builds no sweep. End it with `STUDY = fs.Sweep(...)`.")
        chosen = [(k, sweep) for k, sweep in self.sweeps.items() if name in (None, sweep.name)]
        if len(chosen) != 1:
            names = ", ".join(f"{file}:{sweep.name}" for sweep in self.sweeps.values())
            raise SweepError(f"Name one of the file's sweeps, whose names must differ: {names}.")
        variable, sweep = chosen[0]
        try:
            inspect.signature(sweep.compute).bind("settings", "device")
        except (TypeError, ValueError):
            raise SweepError(f"In {file}, compute must take (settings, device).") from None
        tree, folder = statements.computing(self.statements, sweep), sweep.name
        if not self.published:
            folder += f".{fingerprint(tree)}"
            check = sweep.check and partial(self.sources.call, sweep.check)
            sweep = replace(sweep, cost=partial(self.sources.call, sweep.cost), check=check)
        return Study(
            sweep, Program(self.sources, tree, folder, self.published), variable, self.read
        )
