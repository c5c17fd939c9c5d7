import json
import os
import re
import signal
import subprocess
import sys
import time
from functools import partial
from html import unescape

import psutil
import pytest

from funcspace.cli import MISSED, main
from funcspace.paths import ROOT
from funcspace.publish.book.cache import folder_digest
from funcspace.publish.book.chapters import all_chapters
from funcspace.publish.book.parameters import with_values
from funcspace.publish.book.report import run
from funcspace.publish.outputs import records


def test_a_rerun_shows_a_missed_verdict_and_runs_on(book, tmp_path, monkeypatch):
    impostor = tmp_path / "kernels" / "python3"
    impostor.mkdir(parents=True)
    (impostor / "kernel.json").write_text(json.dumps({"argv": ["false"], "display_name": "Other"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))
    note = "<img src=x> it's {braced}"
    notebook = run("squares", {"x": "1", "note": note}, tmp_path / "out", root=book)
    assert [bool(claim["missed"]) for claim in records(notebook, "claim")] == [True, True]
    page = (tmp_path / "out" / "squares.html").read_text(encoding="utf-8").split("</main>")[0]
    for text in ["The square is 1.0", "Tukey (1975)", "Lemma: Positivity", ">missed<", "&lt;img"]:
        assert text in page
    assert sys.executable in page and "<img src=x>" not in page
    assert (tmp_path / "out" / "squares-1.png").read_bytes().startswith(b"\x89PNG")
    assert page.index("<code>x = 1</code> (default <code>3</code>)") < page.index("<h1>")


def test_a_chapter_of_another_book_has_that_books_edition_and_references(book, tmp_path):
    (book / "_config.yml").write_text("edition: Seventh")
    (book / "book/references.bib").write_text("@book{tukey1975, author={A. Other}, year={2001}}")
    run(str(book / "notebooks/sampling/squares.py"), {}, tmp_path / "out")
    notebook = (tmp_path / "out/squares.ipynb").read_text(encoding="utf-8")
    assert "Edition Seventh" in notebook and "Other (2001)" in notebook


OWN = """# %% [markdown]
# # Mine
#
# File: {glue:text}`name`.

# %% tags=["parameters"]
shift = 1.0
name = "a"

# %%
import warnings

from funcspace.publish import claim, table

warnings.warn("Not converged")
table([["shift"], [shift]], caption="Shifts. [book's run] It is one.")
claim("beyond", "Mine", "reproduced", says="S.", passed=shift > 0, evidence="λ ≤ 2.")
"""


def test_a_readers_own_chapter_runs_and_its_last_report_is_kept(tmp_path, capsys):
    (chapter := tmp_path / "mine.py").write_text(OWN, encoding="utf-8-sig")
    command = ["run", str(chapter), "--out", str(tmp_path)]
    assert main(command) == 0
    first = (tmp_path / "mine.html").read_text(encoding="utf-8")
    assert "Shifts. It is one." in first and "<samp>UserWarning: Not converged" in first

    name = r"$5 and $6 __init__ \(a\) <b> {doc}`z` [c](d.md).csv"
    assert main([*command, "-p", "shift", "-1e-3", "-p", "name", name]) == MISSED
    assert re.search(r"shift\n-0.001\n.*\n\[MISSED reproduced\] Mine", capsys.readouterr().out)
    assert (tmp_path / "previous" / "mine.html").read_text(encoding="utf-8") == first
    second = (tmp_path / "mine.html").read_text(encoding="utf-8")
    assert "Shifts. <em>In the book's run:</em> It" in second
    assert f"File: {name}." in unescape(re.sub("</?span>", "", second))
    cells = json.loads((tmp_path / "mine.ipynb").read_bytes())["cells"]
    [parameters] = [cell for cell in cells if "parameters" in cell["metadata"].get("tags", [])]
    [notice] = cells[cells.index(parameters) + 1]["outputs"]
    for shown in (parameters["source"], notice["data"]["text/markdown"]):
        assert f"name = {name!r}" in unescape("".join(shown))


@pytest.mark.parametrize(
    ("command", "name"),
    [(["run", "model"], f"model{end}") for end in (".ipynb", ".html", "-1.png", ".traceback.txt")]
    + [(["patches", "photos"], name) for name in ("survey.json", "your_images.ipynb")],
)
def test_a_file_of_the_readers_is_refused_before_anything_runs(tmp_path, capsys, command, name):
    (tmp_path / name).write_text("my work")
    assert main([*command, "--out", str(tmp_path)]) == 1
    assert capsys.readouterr().err.startswith(f"funcspace: This would replace {tmp_path / name},")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["my work"]


def test_a_notebook_that_stops_early_has_failed(tmp_path):
    (tmp_path / "early.py").write_text("# %%\nx = 1\n\n# %%\nraise SystemExit\n\n# %%\nx = 2\n")
    with pytest.raises(ValueError, match="early.py:5: this cell stops the notebook early"):
        run(str(tmp_path / "early.py"), {}, tmp_path)
    assert not (tmp_path / "early.html").exists()


def test_a_full_disk_and_a_narrow_encoding_lose_nothing(tmp_path):
    resource = pytest.importorskip("resource")
    (tmp_path / "mine.py").write_text(OWN, encoding="utf-8")
    command = [sys.executable, "-m", "funcspace", "run", "mine.py", "--out", "out"]
    options = {
        "cwd": tmp_path,
        "capture_output": True,
        "env": os.environ | {"PYTHONIOENCODING": "cp1252"},
    }
    assert b"[reproduced] Mine: \\u03bb" in subprocess.run(command, check=True, **options).stdout
    before = folder_digest(tmp_path / "out")
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (10**6, 10**6))
    result = subprocess.run(command, preexec_fn=limit, **options)
    assert result.returncode == 1 and b"mine.html: File too large" in result.stderr
    assert folder_digest(tmp_path / "out") == before


@pytest.mark.parametrize("command", [["run", "model"], ["patches", "photos"], ["notebooks"]])
def test_an_output_folder_that_cannot_be_written_is_refused_first(tmp_path, capsys, command):
    (tmp_path / "file").touch()
    assert main([*command, "--out", str(tmp_path / "file" / "out")]) == 1
    assert capsys.readouterr().err.startswith("funcspace: Cannot write in")


def test_a_kernel_that_cannot_start_gives_its_reason(book, tmp_path, monkeypatch):
    (tmp_path / "ipykernel_launcher.py").write_text("raise SystemExit('No room for a kernel')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(ValueError, match="did not start: No room for a kernel"):
        run("squares", {}, tmp_path / "out", root=book)


@pytest.mark.parametrize(
    ("stem", "values", "message"),
    [
        ("cubes", {}, "choose from: jensen, squares"),
        ("squares", {"y": "1"}, r"Choose from: x \(default 3\), note"),
        ("squares", {"x": "1.5"}, "x must be a whole number, like 3"),
    ],
)
def test_a_bad_request_is_refused_before_anything_runs(book, tmp_path, stem, values, message):
    with pytest.raises(ValueError, match=message):
        run(stem, values, tmp_path / "out", root=book)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("default", "text", "expected"),
    [("1", "1e3", "1000"), ("'é'", "it's\n", repr("it's\n")), ("[\n1,\n2]", "3", "[3]")],
)
def test_a_value_replaces_its_default_and_nothing_else(default, text, expected):
    cell = "a = {}  # why\nb = 2"
    assert with_values(cell.format(default), {"a": text}) == cell.format(expected)


def test_every_chapter_is_in_the_contents_and_has_plain_parameters():
    contents = (ROOT / "book" / "_toc.yml").read_text(encoding="utf-8")
    for chapter in all_chapters(ROOT):
        assert f"file: {chapter.name}\n" in contents
        tags = [tag for cell in chapter.read().cells for tag in cell.metadata.get("tags", [])]
        assert tags.count("parameters") == 1, chapter.name


def test_the_command_reports_bad_input_in_one_line(capsys):
    assert main(["run", "no_such_chapter"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "no notebook 'no_such_chapter'" in line and "recovery" in line


def test_ctrl_c_stops_the_command_and_its_kernel(book, tmp_path):
    (book / "notebooks" / "sampling" / "slow.py").write_text(
        "# %%\nimport os, pathlib, time\n"
        "pathlib.Path('part').write_text(str(os.getpid())); os.rename('part', 'pid')\n"
        "time.sleep(600)\n"
    )
    script = (
        "import signal, sys, pathlib, funcspace.paths, funcspace.cli;"
        "signal.signal(signal.SIGINT, signal.default_int_handler);"
        "funcspace.paths.ROOT = pathlib.Path(sys.argv[1]);"
        "sys.exit(funcspace.cli.main(['run', 'slow']))"
    )
    command = [sys.executable, "-c", script, book]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while not (tmp_path / "pid").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        errors = process.communicate(timeout=60)[1]
    assert (process.returncode, errors.split()) == (
        130,
        ["Running", "slow...", "funcspace:", "interrupted."],
    )
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))
