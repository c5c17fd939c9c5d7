"""What a book rests on: ties, run times, versions, and stored runs with their studies."""

import platform
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

from nbformat import NotebookNode

from funcspace.publish.book.boxes import ASSERTING, boxes
from funcspace.publish.book.chapters import Chapter
from funcspace.publish.formulas import ties
from funcspace.publish.layout import grid, inline
from funcspace.publish.outputs import records
from funcspace.sweeps import store
from funcspace.sweeps.catalogue import sweeps_in

PACKAGES = ("funcspace", "numpy", "scipy", "torch", "numba", "sympy", "matplotlib", "jupyter-book")


def untied(notebooks: Mapping[Chapter, NotebookNode]) -> list[tuple[Chapter, str, str]]:
    """The statements with no tied formula: where, which and why."""
    return [
        (chapter, box.heading, box.options.get("untied", "No reason is given."))
        for chapter, notebook in notebooks.items()
        for box in boxes(notebook)
        if box.kind in ASSERTING and not any(ties(box.body))
    ]


def untied_boxes(notebooks: Mapping[Chapter, NotebookNode]) -> str:
    rows = [
        [f"[{inline(name)}](/{c.name}.ipynb)", inline(why)] for c, name, why in untied(notebooks)
    ]
    total = sum(box.kind in ASSERTING for each in notebooks.values() for box in boxes(each))
    count = f"{total - len(rows)} of the book's {total} statements are tied."
    return "\n\n".join([count, *[grid([["Not tied", "Why"], *rows])] * bool(rows)])


def run_times(notebooks: Mapping[Chapter, NotebookNode]) -> str:
    rows = [
        (f"[`{c.stem}`](/{c.name}.ipynb)", len(records(n, "claim")), n.metadata.funcspace.seconds)
        for c, n in notebooks.items()
    ]
    rows.append(("**All**", sum(row[1] for row in rows), sum(row[2] for row in rows)))
    body = [[name, str(claims), f"{seconds:.0f}"] for name, claims, seconds in rows]
    return grid([["Notebook", "Claims", "Seconds"], *body])


def versions() -> str:
    python = f"{platform.python_version()} on {platform.system()} {platform.machine()}"
    packages = ([name, version(name)] for name in PACKAGES)
    return grid([["Package", "Version"], ["Python", python], *packages])


def studies_of(chapter: Chapter, executed: NotebookNode) -> list[str]:
    """The study files whose stored runs the chapter read, by their paths in the book."""
    data, read = chapter.root / "data", map(Path, executed.metadata.funcspace["read"])
    runs = (path for path in read if path.suffix == ".npz" and path.parent.parent == data)
    sweeps = {run.parent.name.partition(".")[0] for run in runs}
    return [f"data/{path.name}" for path in sorted(data.glob("*.py")) if sweeps & sweeps_in(path)]


def stored_runs(data: Path) -> str:
    """One row for each sweep, from the record that each of its files holds."""
    rows = [["Sweep", "Runs", "Diverged", "MB", "CPU minutes", "Setup"]]
    setups: dict[str, int] = {}
    for folder in sorted({path.parent for path in data.glob("*/*.npz")}):
        if not (held := dict(store.runs_in(folder))):  # a data set, not a sweep
            continue
        paths, runs = held.keys(), held.values()
        seconds, diverged = sum(run.cpu_seconds for run in runs), sum(run.diverged for run in runs)
        tools = {f"{name} {at}" for run in runs for name, at in run.record["versions"].items()}
        tools |= {f"{run.record['machine']} ({run.record['device']})" for run in runs}
        megabytes = sum(path.stat().st_size for path in paths) / 1e6
        numbers = [str(len(paths)), str(diverged), f"{megabytes:.2f}", f"{seconds / 60:.1f}"]
        setup = setups.setdefault(", ".join(sorted(tools)), len(setups) + 1)
        rows.append([f"`{folder.name}`", *numbers, str(setup)])
    return "\n\n".join([grid(rows), *(f"Setup {n}: {text}." for text, n in setups.items())])
