"""Folders of runs: STORE/SWEEP/KEY.npz, then KEY.1.npz and so on for runs from other files."""

import itertools
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import platformdirs

from funcspace.paths import DATA
from funcspace.sweeps import inputs, released, runfile
from funcspace.sweeps.runfile import DamagedRun, Run
from funcspace.sweeps.study import Study
from funcspace.sweeps.sweep import Settings
from funcspace.sweeps.watch import unseen

PUBLISHED = DATA
Report = Callable[[str], object]


def default_stores(study: Study | None = None) -> list[Path]:
    """Where runs are looked for. Those beside the study come first, and new ones go in the last."""
    beside = study.program.sources.path.parent if study and not study.program.published else None
    if chosen := os.environ.get("FUNCSPACE_STORE"):
        return [beside or PUBLISHED, Path(chosen).expanduser()]
    homes = platformdirs.user_cache_path("funcspace"), platformdirs.user_data_path("funcspace")
    return [beside or PUBLISHED, *(home / "runs" for home in homes)]


def path_of(folder: Path, settings: Settings, copy: int = 0) -> Path:
    return folder / f"{runfile.key(settings)}{f'.{copy}' if copy else ''}.npz"


def _ignore(message: str) -> None:
    pass


def runs_in(folder: Path, on_damage: Report = _ignore) -> Iterator[tuple[Path, Run]]:
    """Every intact run in a folder, whatever made it."""
    for path in sorted(folder.glob("*.npz")):
        try:
            yield path, runfile.read(path)
        except DamagedRun as error:
            on_damage(str(error))


class Shelf:
    """The runs in some stores that a study's present code and files would make."""

    def __init__(self, study: Study, stores: Sequence[Path]) -> None:
        self.study, self.stores, self.path = study, stores, study.program.sources.path
        self.target = stores[-1] / study.program.folder
        self.beside = [store for store in stores if store.resolve() == self.path.parent]
        # Each folder, with the origin of those of its runs that record none.
        self.folders: dict[Path, inputs.Origin | None]
        self.folders = dict.fromkeys(store / study.program.folder for store in stores)
        if not study.program.published:
            with unseen():  # by a run that loads these, to which the study's folder is no input
                self.folders |= released.adopted(stores, study)

    def fetch(self, row: Settings, on_damage: Report = _ignore) -> Run | None:
        copies = (c for folder in self.folders for c in self._copies(folder, row, on_damage))
        return next((run for _, run, change in copies if run and not change), None)

    def add(self, run: Run) -> None:
        """Store `run`, over no intact file, and delete its checkpoint."""
        if not self.fetch(run.settings):
            copies = self._copies(self.target, run.settings)
            runfile.write(next(path for path, held, _ in copies if not held), run)
        self.checkpoint(run.settings).unlink(missing_ok=True)

    def checkpoint(self, row: Settings) -> Path:
        paths = [f / f"{runfile.key(row)}.checkpoint" for f in [self.target, *self.folders]]
        return next(filter(Path.exists, paths), paths[0])

    def outdated(self, rows: Sequence[Settings]) -> str:
        """A line on those of the missing `rows` that other code or files made, if there are any."""
        pattern = f"{self.study.sweep.name}.*"
        others = [folder for store in self.stores for folder in store.glob(pattern)]
        changes: list[tuple[str, object]] = []
        for row in [] if self.study.program.published else rows:
            copies = (c for folder in self.folders for c in self._copies(folder, row))
            found: list[tuple[str, object]] = [change for _, _, change in copies if change]
            found += [("The code", f) for f in others if path_of(f, row).exists()]
            changes += found[:1]
        if not changes:
            return ""
        return (
            f"{changes[0][0]} has changed since {len(changes)} of these runs were stored "
            f"({changes[0][1]}): they are kept, not used.\n"
        )

    def _copies(
        self, folder: Path, row: Settings, on_damage: Report = _ignore
    ) -> Iterator[tuple[Path, Run | None, tuple[str, str] | None]]:
        """Each path for `row` up to the first free one, its run, and what has changed since."""
        beside = folder.parent in self.beside
        for number in itertools.count():
            path = path_of(folder, row, number)
            try:
                run = runfile.read(path)
                if (run.record["sweep"], run.settings) != (folder.name, row):
                    raise DamagedRun(f"{path} is damaged: it holds another run than its name says")
            except (FileNotFoundError, NotADirectoryError):
                yield path, None, None
                return
            except DamagedRun as error:
                on_damage(str(error))
                yield path, None, None
            else:
                origin = run.record.get("origin", self.folders[folder])
                yield path, run, inputs.change(origin, self.path, beside) if origin else None
