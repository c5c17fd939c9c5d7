"""Reading runs from a notebook: the published ones first, then the reader's own."""

import os
import shlex
import warnings
from typing import Any

from funcspace.sweeps import catalogue, store
from funcspace.sweeps.catalogue import Name
from funcspace.sweeps.progress import estimate
from funcspace.sweeps.runfile import Run, key
from funcspace.sweeps.runs import Runs, rising
from funcspace.sweeps.sweep import SweepError, values_of


class MissingRun(SweepError):
    """A run that no store holds. The message gives the command that makes it, and the cost."""


def load_all(name: Name, /, **filters: Any) -> Runs:
    """The stored runs of a sweep, in the order of its grid, diverged ones included.

    `name` is one of the book's sweeps, the path of a study's `.py` file, which is executed, or else
    the name of a folder in a store. `filters` choose runs as `-p` does, and a list asks for several
    values. If a run is missing, or was made by other code or from other files than the study's
    present ones, the error gives the command that computes it.

    A run gives its results as `run["name"]`, and has `.settings` and `.diverged`. The list has
    `.where(**settings)`, `.values(setting)` and `.column(result, by=settings)`.

    >>> load_all("table1", n=128, d=100).values("seed")
    [0, 1, 2, 3, 4]
    """
    try:
        study = catalogue.study(name)
    except catalogue.UnknownSweep:
        if not (kept := _without_study(os.fspath(name))):
            raise
        if not (chosen := kept.where(**filters)):
            raise MissingRun(f"None of the stored runs of {name} has {filters}.") from None
        return chosen
    sweep, shelf = study.sweep, store.Shelf(study, store.default_stores(study))
    rows = sweep.select(**filters)
    runs = [shelf.fetch(row, warnings.warn) for row in rows]
    if missing := [row for row, run in zip(rows, runs, strict=True) if run is None]:
        words = ["funcspace", "sweep", os.fspath(name)]
        for setting, values in filters.items():
            words += [word for value in values_of(values) for word in ("-p", setting, str(value))]
        hint = "\nIf they are in a folder made with --store, set FUNCSPACE_STORE to it."
        # The build of a reader's book looks only beside the study.
        if not study.program.published and shelf.stores[-1] in shelf.beside:
            words, hint = [*words, "--store", os.path.dirname(name) or "."], ""
        takes = estimate(sum(map(sweep.cost, missing)), "This takes {}") or "Compute them with"
        raise MissingRun(
            f"{shelf.outdated(missing)}"
            f"{len(missing)} of the {len(rows)} run(s) asked of {name} are not stored, the first "
            f"being {sweep.label(missing[0])}. {takes}:\n    {shlex.join(words)}{hint}"
        )
    return Runs(run for run in runs if run is not None)


def _without_study(name: str) -> Runs:
    """The runs in the stores' folders of this name, in the order of their settings."""
    runs: list[Run] = []
    for folder in store.default_stores():
        known = {key(run.settings) for run in runs}
        held = store.runs_in(folder / name, warnings.warn)
        runs += [run for _, run in held if key(run.settings) not in known]
    return Runs(sorted(runs, key=lambda run: [rising(value) for value in run.settings.values()]))
