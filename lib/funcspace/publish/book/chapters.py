"""The book's notebooks, read from their jupytext sources."""

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import jupytext
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from funcspace.publish.book.parameters import with_values
from funcspace.publish.live import literal
from funcspace.publish.outputs import records

ADDED = "funcspace"  # the key in a cell's metadata that says what we added it for
MARKED = "funcspace_marked"  # in a download's metadata: its Markdown, with the marks of its ties
FORMATS = {".py": "py:percent", ".ipynb": "ipynb"}
# Code matches first, with no name, so that what it quotes is left alone.
_GLUE = re.compile(r"^```\w+\n.*?^```$|(?<!`)``[^`\n][^\n]*?``|\{glue:text\}`([^`]+)`", re.M | re.S)


@dataclass(frozen=True)
class Chapter:
    root: Path
    name: str  # the path from the root, less its suffix: notebooks/stability/theorem_4_1
    suffix: str = ".py"

    @property
    def stem(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def file(self) -> str:
        return self.name + self.suffix

    @property
    def source(self) -> str:
        return read_source(self.root / self.file)

    def read(self, values: Mapping[str, str] | None = None) -> NotebookNode:
        """The unexecuted notebook, with the reader's `values` in its parameters cell."""
        try:
            notebook = jupytext.reads(self.source, fmt=FORMATS[self.suffix])
            cell = parameters_cell(notebook) or NotebookNode(source="")
            if values:
                cell.source = with_values(cell.source, values)
        except (ValueError, SyntaxError) as error:
            raise ValueError(f"{self.stem}: {error}") from None
        kernel = NotebookNode(name="python3", language="python", display_name="Python 3")
        marked = notebook.metadata.get(MARKED, "")
        notebook.metadata = NotebookNode({"kernelspec": kernel, MARKED: marked})
        _quote_variables(notebook)
        return notebook

    def place(self, text: str, lines_on: int = 0) -> str:
        """The file and line where `text` begins, or the file alone if it is not there."""
        before, found, _ = self.source.partition(text)
        line = before.count("\n") + 1 + lines_on
        return f"{self.file}:{line}" if found else self.file


def read_source(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8. Save it in that encoding.") from None


def prose_of(notebook: NotebookNode) -> str:
    return "\n\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def _quote_variables(notebook: NotebookNode) -> None:
    """End with a cell that hands the prose the variables that it names."""
    if slots := list(dict.fromkeys(filter(None, _GLUE.findall(prose_of(notebook))))):
        source = "# Put this run's numbers into the text\nimport funcspace.publish.live\n\n"
        source += f"funcspace.publish.live.quote({slots!r}, globals())"
        metadata = {ADDED: "numbers", "tags": ["remove-cell"], "jupyter": {"source_hidden": True}}
        notebook.cells.append(new_code_cell(source, metadata=metadata))


def all_chapters(root: Path) -> list[Chapter]:
    """Every notebook, by name."""
    paths = sorted(root.glob("notebooks/[!._]*/[!._]*.py"))
    return [Chapter(root, path.relative_to(root).with_suffix("").as_posix()) for path in paths]


def find_chapter(root: Path, name: str) -> Chapter:
    """One of the book's chapters by its stem, or any chapter by its path."""
    path = Path(name).expanduser()
    if path.suffix in FORMATS:
        if not path.is_file():
            raise ValueError(f"There is no file {path}. Give a chapter's path, or its stem alone.")
        return Chapter(path.parent, path.stem, path.suffix)
    chapters = {chapter.stem: chapter for chapter in all_chapters(root)}
    if name not in chapters:
        raise ValueError(
            f"There is no notebook {name!r}. Give the path of a .py or .ipynb file, or choose "
            f"from: {', '.join(chapters)}."
        )
    return chapters[name]


def parameters_cell(notebook: NotebookNode) -> NotebookNode | None:
    return next((c for c in notebook.cells if "parameters" in c.metadata.get("tags", [])), None)


def title_of(notebook: NotebookNode) -> str:
    title = re.search(r"^# (.+)", notebook.cells[0].source, re.MULTILINE)
    return title[1] if title else "Untitled"


def with_absolute_links(text: str, chapter: Chapter) -> str:
    folder = "/" + posixpath.dirname(chapter.name)
    return re.sub(
        r"(?<=\]\()[\w./-]+\.(ipynb|md)",
        lambda link: posixpath.normpath(posixpath.join(folder, link[0])),
        text,
    )


def glued(notebook: NotebookNode) -> dict[str, str]:
    return {record["name"]: literal(record["text"]) for record in records(notebook, "glue")}


def fill(prose: str, values: Mapping[str, str]) -> tuple[str, list[str]]:
    """`prose` with its glued values in place, and the names that have none.

    >>> fill("$x={glue:text}`x`$, {glue:text}`y`", {"x": "2"})
    ('$x=2$, ??', ['y'])
    >>> fill("Write ``{glue:text}`n` ``.", {})
    ('Write ``{glue:text}`n` ``.', [])
    """
    missing = [name for name in _GLUE.findall(prose) if name and name not in values]
    return _GLUE.sub(
        lambda match: values.get(match[1], "??") if match[1] else match[0], prose
    ), missing
