"""The notebooks that readers get, and the addresses that follow from a repository."""

import os
import subprocess
import sys
import sysconfig
import venv
from urllib.parse import parse_qs, urlsplit

import nbformat
import pytest

from funcspace.publish.book import build, notebooks
from funcspace.publish.book.edition import Edition
from funcspace.publish.book.notebooks import for_readers
from funcspace.publish.book.plain import paragraphs
from funcspace.publish.book.report import run
from funcspace.publish.outputs import records


@pytest.fixture(scope="module")
def exported(make_book, tmp_path_factory):
    root = make_book(tmp_path_factory.mktemp("exported") / "book")
    build.notebooks(root / "out", root=root, built=root / "nothing")
    return root


def shown(path):
    """The Markdown that a viewer shows."""
    cells = nbformat.read(path, 4).cells
    outputs = [output.get("data", {}) for cell in cells for output in cell.get("outputs", [])]
    prose = [cell.source for cell in cells if cell.cell_type == "markdown"]
    return "\n\n".join(prose + [data.get("text/markdown", "") for data in outputs])


def test_a_notebook_is_plain_markdown_and_its_links_lead_somewhere(exported):
    text = shown(exported / "out/sampling/squares.ipynb") + shown(
        exported / "out/sampling/jensen.ipynb"
    )
    assert [
        mark for mark in (":::", "{cite", "{glue", "\\tied", "[book's", "⟦") if mark in text
    ] == []
    for expected in [
        "> **Lemma: Positivity**",
        "Tukey (1975)",
        "$x^2=9.0$",
        "<details>\n<summary>Solution</summary>",
        "> **Exercise 1: Another interval**",
        "[here](squares.ipynb)",
        "[notation](../notation.ipynb)",
    ]:
        assert expected in text
    assert (exported / "out/notation.ipynb").is_file()


def test_a_downloaded_notebook_reruns_with_no_stale_number(exported, tmp_path):
    run(str(exported / "out/sampling/squares.ipynb"), {"x": "5"}, tmp_path)
    text = shown(tmp_path / "squares.ipynb")
    assert "The square is 25.0" in text and "9.0" not in text
    assert "<code>x = 5</code> (default <code>3</code>)" in text


TIED = r"""# %% [markdown]
# # Doubling
#
# At most $\tied{twice}{2x}$.

# %% [markdown]
# ## Live
#
# It is $\tied{thrice}{3x}$, or {glue:text}`values[1]:.1f`.

# %% tags=["parameters"]
x = 1.0

# %%
import matplotlib.pyplot as plt

from funcspace.publish import at_most, claim, formula, show

@formula
def twice(x):
    return 2 * x

@formula
def thrice(x):
    return 3 * x

values = [2 * x, 3 * x]
show(plt.figure(figsize=(1, 1)), caption=f"Drawn for {x}.", alt="Blank.", lead=True)
words = {"says": "S.", "evidence": "E."}
claim("beyond", "A", "holds", **words, passed=at_most(values[0], twice(x), control=0.9))
claim("beyond", "B", "holds", **words, passed=at_most(values[1], thrice(x), control=0.9))
"""


def test_a_download_keeps_its_ties_its_variables_and_its_lead_figure(tmp_path):
    (tmp_path / "tied.py").write_text(TIED)
    run(str(tmp_path / "tied.py"), {}, tmp_path)
    assert "or 3.0." in shown(tmp_path / "tied.ipynb")

    def missed(old, new):
        (tmp_path / "mine.ipynb").write_text(
            (tmp_path / "tied.ipynb").read_text().replace(old, new)
        )
        edited = nbformat.read(tmp_path / "mine.ipynb", 4)
        edited.metadata = nbformat.read(tmp_path / "tied.ipynb", 4).metadata
        nbformat.write(edited, tmp_path / "mine.ipynb")
        executed = run(str(tmp_path / "mine.ipynb"), {"x": "2"}, tmp_path / "out")
        return [claim["missed"].partition(" is not")[0] for claim in records(executed, "claim")]

    assert missed("2x$", "2x/4$") == ["The displayed `2x/4`", ""]
    assert missed("{3x}", "{4x}") == ["", "The displayed `4x`"]
    text = shown(tmp_path / "out/mine.ipynb")
    assert "or 6.0." in text and text.count("Drawn for 2.0.") == 2
    page = (tmp_path / "out/mine.html").read_text(encoding="utf-8")
    assert page.count('src="data:image/png') == 1
    assert page.index("At most") < page.index('src="data:image/png') < page.index("<h2>Live")


def test_a_tie_is_compared_in_a_caption_and_anywhere_in_a_verdict(tmp_path):
    source = TIED.replace('f"Drawn for {x}."', r'r"$\tied{twice}{5x}$"')
    (tmp_path / "tied.py").write_text(source.replace('"E."', r'r"$\tied{thrice}{4x}$"'))
    claims = records(run(str(tmp_path / "tied.py"), {}, tmp_path), "claim")
    missed = [claim["missed"].partition(" is not")[0] for claim in claims]
    assert missed == ["The displayed `5x`", "The displayed `4x`"]


def test_a_notebook_that_the_reader_changed_is_kept(exported, capsys):
    mine, gone = exported / "out/notation.ipynb", exported / "out/sampling/jensen.ipynb"
    original = mine.read_text(encoding="utf-8")
    mine.write_text("my work")
    gone.unlink()
    build.notebooks(exported / "out", root=exported, built=exported / "nothing")
    assert mine.read_text() == "my work" and gone.is_file()
    assert f"Kept your {mine}" in capsys.readouterr().err
    mine.write_text(original, encoding="utf-8")


def test_a_formula_in_a_box_stays_on_one_line():
    [box] = paragraphs(":::{prf:lemma} A\n$$\nx\n>y\n$$\n:::")
    assert box == "> **Lemma: A**\n>\n> $$ x >y $$"


def test_no_address_is_invented(tmp_path):
    edition = Edition.of(tmp_path)
    links = [edition.requirement, edition.source("a"), edition.new_issue("a", "b")]
    assert not any([*links, edition.launchers("a.ipynb"), "url" in edition.bibtex])


def test_addresses_come_from_the_workflow_or_the_setting(tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_REPOSITORY", "OWNER/NAME")
    monkeypatch.setenv("GITHUB_SHA", "abc")
    (tmp_path / "_config.yml").write_text("package: true")
    edition = Edition.of(tmp_path)
    assert edition.launchers("a/b.ipynb") == {
        "Binder": "https://mybinder.org/v2/gh/OWNER/NAME/notebooks?labpath=a%2Fb.ipynb",
        "Colab": "https://colab.research.google.com/github/OWNER/NAME/blob/notebooks/a/b.ipynb",
    }
    assert edition.source("a.py") == "https://github.com/OWNER/NAME/blob/abc/a.py"
    assert parse_qs(urlsplit(edition.new_issue("A & B", "#")).query) == {
        "title": ["A & B"],
        "body": ["#"],
    }
    monkeypatch.setenv("FUNCSPACE_REPOSITORY", "https://example.org/book.git")
    edition = Edition.of(tmp_path)
    assert (edition.requirement, edition.launchers("a")) == (
        "git+https://example.org/book.git@abc",
        {},
    )
    monkeypatch.setenv("FUNCSPACE_REPOSITORY", "https://me:secret@example.org/book")
    with pytest.raises(ValueError, match="without a login"):
        Edition.of(tmp_path)


STAND_IN_BACKEND = """import zipfile
def build_wheel(folder, *_, **__):
    with zipfile.ZipFile(f"{folder}/funcspace-0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("funcspace/publish/live.py", "def start(): print('started')")
        about = "Metadata-Version: 2.1\\nName: funcspace\\nVersion: 0\\nRequires-Dist: ipykernel"
        wheel.writestr("funcspace-0.dist-info/METADATA", about)
        wheel.writestr("funcspace-0.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr("funcspace-0.dist-info/RECORD", "")
    return "funcspace-0-py3-none-any.whl"
"""


def test_the_first_cell_installs_the_package_from_its_repository(tmp_path, monkeypatch):
    """The repository holds a stand-in. With no index, pip fails if it is asked for anything new."""
    needs = ["pip", "ipykernel>=6.29", "jupyter-book>=1", "sphinx-x", "ruff; extra == 'dev'"]
    monkeypatch.setattr(notebooks, "requires", lambda package: needs)
    repository = tmp_path / "my repository"
    repository.mkdir()
    (repository / "backend.py").write_text(STAND_IN_BACKEND)
    (repository / "pyproject.toml").write_text(
        '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]'
    )
    (repository / "_config.yml").write_text("package: true")
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email="]
    for step in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    monkeypatch.setenv("FUNCSPACE_REPOSITORY", repository.as_uri())
    empty = nbformat.v4.new_notebook(
        metadata={"kernelspec": {"name": "", "display_name": ""}, "language_info": {"name": ""}}
    )
    cell = for_readers(empty, Edition.of(repository), lambda target: "").cells[0].source

    venv.create(fresh := tmp_path / "fresh", with_pip=True)
    python = os.path.join(sysconfig.get_path("scripts", "venv", {"base": fresh}), "python")
    environment = os.environ | {"PIP_NO_INDEX": "1"}
    said = subprocess.check_output([python, "-I", "-c", cell], env=environment, text=True)
    assert said == "started\n"
    repository.rename(tmp_path / "moved")  # where the package is present, nothing is installed
    subprocess.run([sys.executable, "-c", cell], env=environment, check=True)
