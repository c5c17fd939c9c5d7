"""Executing notebooks with papermill, side by side, in kernels of the running interpreter."""

import logging
import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from funcspace.publish.book.chapters import Chapter
from funcspace.publish.book.nursery import CAN_FORK, Nursery
from funcspace.publish.book.ties import compare_formulas
from funcspace.publish.outputs import records

# Failures are reported here, with their place; papermill need not print them too.
logging.getLogger("papermill").addHandler(logging.NullHandler())
_PROBE = "__import__('importlib').import_module('funcspace.publish.book.probe')"
_IN_A_BUILD = [
    # Imports and plots make millions of objects, which the collector would otherwise keep walking.
    "--IPKernelApp.exec_lines=__import__('gc').set_threshold(100_000)",
    f"--IPKernelApp.exec_lines={_PROBE}.note_reads()",
]
_CLOSING = "funcspace-closing"  # the id of the cell that we add for the probe, and take away again
_JUDGEMENT = ("verdict", "missed", "says", "evidence", "used", "controls")


@dataclass(frozen=True)
class Failure:
    summary: str  # one line, which names the place
    traceback: str = ""


def rechecking() -> bool:
    """Whether each verdict's cell runs once more after the last cell, from the last verdict up."""
    return os.environ.get("FUNCSPACE_RECHECK", "") not in {"", "0"}


def execute_all(
    notebooks: Mapping[Chapter, NotebookNode],
    *,
    cwd: Path,
    workers: int = 1,
    environment: Mapping[str, str] | None = None,
    hurry: bool = False,
) -> Iterator[tuple[Chapter, NotebookNode | Failure]]:
    """Yield each chapter's outcome as it finishes. No kernel outlives an interruption.

    `hurry` is for a build, whose `cwd` is scratch: its kernels share their imports, note what they
    read, and are killed, not asked to leave. The metadata `funcspace` of an outcome holds its
    `seconds`, `read` and `loose_formulas`, and `unsteady`, which is None unless `rechecking`.
    """
    settings = {**(environment or {}), **({"TMPDIR": str(cwd)} if hurry else {})}
    forking = hurry and CAN_FORK and len(notebooks) > 1
    nursery = Nursery(_common_imports(notebooks.values()), cwd, settings) if forking else None
    processes: list[Any] = []
    stopped = False

    def manager(complaints: Path) -> type:
        class Kernel(AsyncKernelManager):
            # With no folders to search, "python3" is this interpreter, not a registered namesake.
            kernel_spec_manager: Any = KernelSpecManager(kernel_dirs=[])

            async def _async_launch_kernel(self, kernel_cmd: list[str], **options: Any) -> None:
                command = kernel_cmd + _IN_A_BUILD * hurry
                provisioner: Any = self.provisioner
                if nursery:
                    provisioner.process = nursery.launch(command[command.index("-f") :], complaints)
                else:
                    # What a kernel writes while a cell runs also reaches that cell's output.
                    with complaints.open("wb") as stderr:
                        options.update(cwd=cwd, stdout=subprocess.DEVNULL, stderr=stderr)
                        options["env"] = {**options["env"], **settings}
                        await super()._async_launch_kernel(command, **options)
                processes.append(provisioner.process)
                if stopped:
                    provisioner.process.kill()

        return Kernel

    with ThreadPoolExecutor(workers) as pool:
        try:
            jobs = {pool.submit(_execute, c, nb, manager, hurry): c for c, nb in notebooks.items()}
            for job in as_completed(jobs):
                yield jobs[job], job.result()
        finally:
            stopped = True
            pool.shutdown(wait=False, cancel_futures=True)
            for process in processes:
                process.kill()
            pool.shutdown()
            if nursery:
                nursery.close()


def _common_imports(notebooks: Iterable[NotebookNode]) -> list[str]:
    codes = ("\n".join(c.source for c in nb.cells if c.cell_type == "code") for nb in notebooks)
    imports = (set(re.findall(r"^(?:import|from) ([\w.]+)", code, re.M)) for code in codes)
    counts = Counter(name for names in imports for name in names)
    return sorted(name for name in counts if counts[name] > 1)


def _execute(
    chapter: Chapter, source: NotebookNode, manager: Callable[[Path], type], hurry: bool
) -> NotebookNode | Failure:
    started, source = time.perf_counter(), deepcopy(source)
    done: list[NotebookNode] = []
    source.cells.append(new_code_cell(id=_CLOSING))

    def before(cell: NotebookNode, **_: Any) -> None:
        if cell.get("id") == _CLOSING:
            verdicts = [c.source for c in done[::-1] if rechecking() and _records(c, "claim")]
            cell.source = f"{_PROBE}.close({verdicts!r})"
        done.append(cell)

    with tempfile.TemporaryDirectory() as folder:
        (complaints := Path(folder, "complaints")).touch()
        try:
            notebook = papermill.execute_notebook(
                source,
                None,
                progress_bar=False,
                kernel_manager_class=manager(complaints),
                shutdown_kernel="immediate" if hurry else "graceful",
                on_cell_start=before,
            )
        except papermill.PapermillExecutionError as error:
            traceback = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(error.traceback))
            line = re.search(rf"In\[{error.exec_count}\], line (\d+)", traceback)
            place = chapter.place(error.source, int(line[1]) - 1 if line else 0)
            return Failure(f"{place}: {error.ename}: {' '.join(error.evalue.split())}", traceback)
        except RuntimeError as error:
            said = complaints.read_text(encoding="utf-8", errors="replace").strip()
            if isinstance(error, DeadKernelError):
                reason = "died; it may have run out of memory, or a cell has ended it."
            else:
                reason = f"did not start: {(said or str(error)).splitlines()[-1]}"
            return Failure(f"{chapter.file}: the kernel {reason}", said)
    closing = notebook.cells.pop()
    if not (reports := _records(closing, "closing")):  # papermill takes sys.exit() for success
        place = chapter.place(done[-1].source)
        return Failure(f"{place}: this cell stops the notebook early. Take its exit out.")
    for part in [notebook, *notebook.cells]:
        part.metadata.pop("papermill", None)
        part.metadata.pop("execution", None)
    notebook.metadata["funcspace"] = {
        "seconds": time.perf_counter() - started,
        "read": reports[0]["read"],
        "unsteady": reports[0]["errors"] + _changed(notebook, closing) if rechecking() else None,
        "loose_formulas": compare_formulas(notebook),
    }
    return notebook


def _changed(notebook: NotebookNode, closing: NotebookNode) -> list[str]:
    """How the verdicts of the second time differ from those of the first."""
    again = {claim["name"]: claim for claim in _records(closing, "claim")}
    return [
        f"{claim['name']}: `{field}` was {claim[field]!r}, then {second.get(field)!r}."
        for claim in records(notebook, "claim")
        for second in [again.get(claim["name"], {})]
        for field in (_JUDGEMENT if second else ["verdict"])
        if claim[field] != second.get(field)
    ]


def _records(cell: NotebookNode, kind: str) -> list[dict[str, Any]]:
    return records(NotebookNode(cells=[cell]), kind)
