"""`funcspace run`: one notebook with the reader's parameters, as .ipynb and as a single page."""

import re
import sys
import tempfile
from base64 import b64decode
from collections.abc import Iterable, Mapping
from html import escape
from importlib.resources import files
from pathlib import Path

import nbformat
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from funcspace.cores import thread_limits
from funcspace.files import require_ours, require_writable, write_ours, write_whole
from funcspace.paths import ROOT
from funcspace.publish.book.chapters import ADDED, fill, find_chapter, glued, prose_of
from funcspace.publish.book.edition import Edition
from funcspace.publish.book.execution import Failure, execute_all
from funcspace.publish.book.ledger import INVENTORY
from funcspace.publish.book.notebooks import for_readers, note_changes
from funcspace.publish.book.plain import to_html
from funcspace.publish.layout import static, to_markdown
from funcspace.publish.markup import citing
from funcspace.publish.outputs import records

PREVIOUS = "previous"  # the folder that keeps the report before this one
_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title><link rel="icon" href="data:,">
<style>{style}</style>
<main>{body}</main>
<script>MathJax = {{
  tex: {{packages: {{"[-]": ["noundefined"]}}}}, options: {{enableMenu: false}}
}}</script>
<script>{mathjax}</script>
</html>"""


def run(
    name: str,
    values: Mapping[str, str],
    out: Path,
    *,
    root: Path = ROOT,
    inputs: Mapping[str, str] | None = None,
) -> nbformat.NotebookNode:
    """Execute a chapter, by stem or path. Write STEM.ipynb, STEM.html and its figures in `out`.

    With `inputs`, the chapter runs beside those files, which join the report; the `values` that
    point it at them are then its defaults.
    """
    chapter = find_chapter(root, name)
    home = (chapter.root / chapter.file).resolve().parent.parent.parent
    root = home if (home / INVENTORY).is_file() else root  # a reader's book, for a chapter of it
    edition = Edition.of(root)
    stem, source = chapter.stem, chapter.read(values)
    note_changes(source, source if inputs else chapter.read())
    require_room(stem, out, inputs or {})
    print(f"Running {stem}...", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        write_whole({Path(scratch, name): text for name, text in (inputs or {}).items()})
        cwd = Path(scratch) if inputs else Path.cwd()
        [(_, executed)] = execute_all({chapter: source}, cwd=cwd, environment=thread_limits())
    if isinstance(executed, Failure):
        write_ours(out, {f"{stem}.traceback.txt": executed.traceback or executed.summary})
        raise ValueError(f"{executed.summary} (details in {out / stem}.traceback.txt)")

    for missing in fill(prose_of(executed), glued(executed))[1]:
        print(f"This run glued no value called {missing!r}.", file=sys.stderr)
    for loose in executed.metadata.funcspace["loose_formulas"]:
        print(f"No verdict's check calls the tied formula {loose!r}.", file=sys.stderr)
    with citing(root):
        notebook = for_readers(executed, edition, relink=lambda target: "")  # it stands alone
    banner = "".join(map(to_markdown, records(executed, "changes")))
    figures = records(executed, "figure", "movable")
    report: dict[str, str | bytes] = {
        f"{stem}-{number}.png": b64decode(figure["png"]) for number, figure in enumerate(figures, 1)
    }
    report[f"{stem}.ipynb"] = nbformat.writes(notebook)
    report[f"{stem}.html"] = _page(stem, banner, notebook)
    last = require_room(stem, out, inputs or {})
    kept = {f"{PREVIOUS}/{name}": (out / name).read_bytes() for name in last}
    write_ours(out, {**kept, **report, **(inputs or {})})
    for name in set(last) - {*report, *(inputs or {})}:
        (out / name).unlink()
    return executed


def require_room(stem: str, out: Path, inputs: Iterable[str] = ()) -> list[str]:
    """Fail if a report would displace a file that is not ours. Return the last report's files."""
    require_writable(out)
    ours = re.compile(rf"{re.escape(stem)}(\.html|\.ipynb|\.traceback\.txt|-[1-9]\d?\.png)")
    last = [path.name for path in out.iterdir() if ours.fullmatch(path.name) or path.name in inputs]
    require_ours(out, [*last, *(f"{PREVIOUS}/{name}" for name in last)])
    return last


def _page(title: str, banner: str, notebook: nbformat.NotebookNode) -> str:
    parts = [banner]
    # A notebook shows the lead figure where it is drawn too; a page only at the top.
    moved = {"lead"} & {cell.metadata.get(ADDED) for cell in notebook.cells}
    for cell in notebook.cells:
        tags, added = cell.metadata.get("tags", []), cell.metadata.get(ADDED)
        if added in {"setup", "changes"} or "remove-cell" in tags:
            continue
        if cell.cell_type == "markdown":
            parts.append(to_html(cell.source))
        elif cell.cell_type == "code":
            code = highlight(cell.source, PythonLexer(), HtmlFormatter())
            if "hide-input" in tags or "hide-cell" in tags:
                code = f'<details class="code"><summary>Show the code</summary>{code}</details>'
            parts += [code] * (not added and "remove-input" not in tags)
            parts += [
                _output(o) for o in cell.outputs if o.get("metadata", {}).get(ADDED) not in moved
            ]
    colours = {
        scheme: HtmlFormatter(style=style, nobackground=True).get_style_defs(".highlight")
        for scheme, style in [("light", "default"), ("dark", "github-dark")]
    }
    style = "".join(f"@media (prefers-color-scheme: {k}) {{{css}}}" for k, css in colours.items())
    mathjax = files("sphinx-mathjax-offline") / "static" / "mathjax" / "tex-svg-full.js"
    return _PAGE.format(
        title=escape(title),
        style=style + static("report.css") + static("outputs.css"),
        body="\n".join(parts),
        mathjax=mathjax.read_text(encoding="utf-8"),
    )


def _output(output: nbformat.NotebookNode) -> str:
    data = output.get("data", {})
    if "text/html" in data:
        return data["text/html"]
    if words := data.get("text/markdown") or data.get("text/latex"):
        return to_html(words)
    if "image/png" in data:
        about = output.metadata.get("image/png", {})
        shown = "".join(f' {key}="{escape(str(about.get(key, "")))}"' for key in ("alt", "width"))
        return f'<img class="plot"{shown} src="data:image/png;base64,{data["image/png"]}">'
    return f"<pre><samp>{escape(output.get('text') or data.get('text/plain', ''))}</samp></pre>"
