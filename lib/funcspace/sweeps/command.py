"""`funcspace sweep`: list the sweeps, run what a store lacks, or verify what it holds."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from funcspace.cores import usable_cores
from funcspace.files import require_ours, require_writable
from funcspace.sweeps import catalogue, inputs, runfile, verify
from funcspace.sweeps import store as stores
from funcspace.sweeps.progress import duration
from funcspace.sweeps.runfile import Run
from funcspace.sweeps.running import compute_rows
from funcspace.sweeps.store import Shelf
from funcspace.sweeps.sweep import Settings, SweepError
from funcspace.sweeps.table import write_csv


def sweep_command(
    name: str | None = None,
    *,
    parameters: Iterable[Sequence[Any]] = (),
    store: str | Path | None = None,
    verify: bool = False,
    scheduler: str | None = None,
    device: str = "cpu",
    workers: int | None = None,
    csv: str | Path | None = None,
) -> int:
    """Carry out the command and return its exit status. `parameters` holds (name, text) pairs."""
    changes: dict[str, list[Any]] = {}
    for setting, value in parameters:
        changes.setdefault(setting, []).append(value)
    named = [] if store is None else [Path(store).expanduser()]
    try:
        if name is None:
            if changes or verify or scheduler or csv:
                raise SweepError("Name a sweep. `funcspace sweep` alone lists them.")
            return _list(named or stores.default_stores())
        if workers is not None and workers < 1:
            raise SweepError(f"--workers must be at least 1, not {workers}.")
        study = catalogue.study(name)
        rows = study.sweep.select(**changes)
        if table := csv and Path(csv).expanduser():
            require_ours(table.parent, [table.name], "--csv")
        shelf = Shelf(study, named or stores.default_stores(study))
        workers = workers or usable_cores()
        action = _verify if verify else _fill
        status = action(shelf, rows, workers=workers, scheduler=scheduler, device=device)
        if table:
            _export(table, shelf, rows)
        return status
    except (SweepError, OSError) as error:
        print(f"funcspace sweep: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped. Finished runs are kept; the same command resumes.", file=sys.stderr)
        return 130


def _list(folders: list[Path]) -> int:
    sweeps = sorted(catalogue.sweeps(), key=lambda sweep: sweep.name)
    width = max(len(sweep.name) for sweep in sweeps)
    print(f"{'sweep':{width}}  {'stored':>9}  {'CPU cost':>8}  {'to go':>7}  summary")
    for sweep in sweeps:
        shelf = Shelf(catalogue.study(sweep.name), folders)
        runs = [shelf.fetch(row, print) for row in sweep.grid]
        held = [run for run in runs if run]
        left = sum(sweep.cost(row) for row, run in zip(sweep.grid, runs, strict=True) if not run)
        cost = left + sum(run.cpu_seconds for run in held)
        diverged = sum(run.diverged for run in held)
        print(
            f"{sweep.name:{width}}  {f'{len(held)}/{len(runs)}':>9}  {duration(cost):>8}  "
            f"{duration(left) if len(held) < len(runs) else '-':>7}  {sweep.summary}"
            + (f" ({diverged} diverged)" if diverged else "")
        )
    return 0


def _fill(shelf: Shelf, rows: list[Settings], **where: Any) -> int:
    sweep, own = shelf.study.sweep, not shelf.study.program.published
    if shelf.target.parent.resolve() == stores.PUBLISHED and (
        own or set(map(runfile.key, rows)) - set(map(runfile.key, sweep.grid))
    ):
        raise SweepError(
            f"{shelf.target.parent} holds the published runs only. Leave out --store, or name "
            "another folder."
        )
    missing = []
    for row in rows:
        run = shelf.fetch(row, lambda why: print(f"{why}; not using it."))
        if run is None:
            missing.append(row)
        elif run.diverged:
            print(f"{sweep.label(row)}: {_outcome(run)}")
    print(shelf.outdated(missing), end="")
    print(f"{sweep.name}: {len(rows) - len(missing)} of {len(rows)} run(s) stored.", flush=True)
    if not missing:
        return 0
    require_writable(shelf.target, "--store")

    def save(run: Run) -> str:
        if own:
            run.record["origin"] = inputs.present(run.record["origin"])
        shelf.add(run)
        return _outcome(run)

    if begun := sum(shelf.checkpoint(row).exists() for row in missing) * (not where["scheduler"]):
        print(f"{begun} run(s) go on from a checkpoint.")
    if failures := compute_rows(shelf.study, missing, save, shelf, **where):
        print(f"{failures} run(s) failed and were not stored.", file=sys.stderr)
        return 1
    print(f"Done. The new runs are in {shelf.target}.")
    # A file may have been edited meanwhile, or differ on a cluster's workers.
    if own and (stale := [row for row in missing if not shelf.fetch(row)]):
        print(shelf.outdated(stale), end="", file=sys.stderr)
        return 1
    return 0


def _verify(shelf: Shelf, rows: list[Settings], **where: Any) -> int:
    damage: list[str] = []
    sweep, runs = shelf.study.sweep, [shelf.fetch(row, damage.append) for row in rows]
    stored = {runfile.key(run.settings): run for run in runs if run}
    for text in damage:
        print(f"{text}; run the sweep without --verify to replace it.")
    print(shelf.outdated([row for row, run in zip(rows, runs, strict=True) if not run]), end="")
    if not stored:
        raise SweepError(f"No such run of {sweep.name} is stored. Run it without --verify first.")
    print(f"Relative tolerances: {verify.stated_tolerances(sweep)}.")
    agreed = []

    def judge(run: Run) -> str:
        faults = verify.disagreements(sweep, stored[runfile.key(run.settings)], run)
        agreed.append(not faults)
        return "DIFFERS, " + "; ".join(faults) if faults else "agrees"

    compute_rows(shelf.study, [row for row in rows if runfile.key(row) in stored], judge, **where)
    absent = f"; {len(rows) - len(stored)} more are not stored" if len(stored) < len(rows) else ""
    print(f"{sum(agreed)} of {len(stored)} stored run(s) agree{absent}.")
    return 0 if sum(agreed) == len(stored) and not damage else 1


def _export(path: Path, shelf: Shelf, rows: list[Settings]) -> None:
    # A stored record sorts its settings; the columns keep the grid's order.
    runs = [Run(run.arrays, {"settings": row}) for row in rows if (run := shelf.fetch(row))]
    if runs:
        write_csv(path, runs)
        print(f"Wrote {len(runs)} of {len(rows)} run(s) to {path}.")


def _outcome(run: Run) -> str:
    if run.diverged:
        return f"DIVERGED at step {run['diverged_at']}, and recorded as such"
    return f"finished in {duration(run.cpu_seconds)} of CPU time"
