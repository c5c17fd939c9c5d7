import json
import re
import shutil
import sys
from importlib.metadata import version

import nbformat
import numpy as np
import pytest
from filelock import FileLock

from funcspace.cli import main
from funcspace.paths import ROOT
from funcspace.publish.book import cache, contents, status
from funcspace.publish.book.build import build, read_book
from funcspace.publish.book.chapters import all_chapters
from funcspace.publish.book.edition import Edition
from funcspace.publish.book.site import Site
from funcspace.sweeps import catalogue

SQUARES = "notebooks/sampling/squares.py"
STUDY = """import funcspace as fs

SWEEP = fs.Sweep("{}", "Doubling.", fs.grid(n=[1]), lambda settings, device: {{"twice": 2}})
"""


@pytest.fixture(scope="module")
def first_build(make_book, tmp_path_factory):
    root = make_book(tmp_path_factory.mktemp("built") / "my bøok")
    build(root / "out", root=root)
    return shutil.copytree(root, root.with_name("kept")), root


@pytest.fixture
def built(first_build):
    """The book as its first build left it, and where: what it executed is good only there."""
    kept, root = first_build
    shutil.rmtree(root)
    return shutil.copytree(kept, root)


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def failure(root, message):
    """The message of a build that must fail and leave the site as it was."""
    before = cache.folder_digest(root / "out" / "html")
    with pytest.raises(ValueError, match=message) as error:
        build(root / "out", root=root)
    assert cache.folder_digest(root / "out" / "html") == before
    return str(error.value)


def test_the_site_has_the_claims_values_and_downloads(built):
    site = built / "out" / "html"

    def read(name):
        return (site / name).read_text(encoding="utf-8")

    claims = json.loads(read("claims.json"))
    assert [(claim["statement"], claim["verdict"]) for claim in claims] == [
        ("Popoviciu's inequality", "sharp"),
        ("Lemma 1", "holds"),
        ("Table 1", "refuted"),
        ("Equation 9", "refuted"),
    ]
    for claim in claims:
        assert f'id="{claim["anchor"]}"' in read(claim["page"])
        assert f"{claim['page']}#{claim['anchor']}" in read("book/scoreboard.html")
    assert "Is 9.0, on 1 thread." in read("book/intro.html")
    assert all(text in read("book/errata.html") for text in ["As printed.", "As repaired."])
    page, download = (read(f"notebooks/sampling/squares.{kind}") for kind in ["html", "ipynb"])
    assert all(
        text in page for text in ["<mo>=</mo><mn>9.0</mn>", "Lemma: Positivity", f"run {SQUARES}"]
    )
    nbformat.validate(nbformat.reads(download, 4))
    assert sys.executable not in page + download and str(built) not in page + download


def test_the_site_states_power_ties_exercises_and_edition(built):
    def read(name):
        return (built / "out/html" / name).read_text(encoding="utf-8")

    assert [claim["used"] for claim in json.loads(read("claims.json"))] == [1, None, None, None]
    assert "A case reaches 100% of the bound" in read("book/scoreboard.html")
    assert all(text in read("book/status.html") for text in ["1 of the book", "Positivity"])
    assert "jensen.html#exercise-shifted" in read("book/exercises.html")
    page = read("notebooks/sampling/jensen.html")
    assert 'id="exercise-shifted"' in page and "Exercise 1" in page and "Edition " in page
    assert [word for word in ("mybinder", "Dispute", "book's run", "\\tied{") if word in page] == []


def test_the_lead_figure_stands_once_under_the_opening(built):
    page = (built / "out/html/notebooks/sampling/squares.html").read_text(encoding="utf-8")
    assert page.count("<img src=") == 1
    assert page.index("The square is") < page.index("<img src=") < page.index("Lemma: Positivity")
    front = (built / "out/html/book/intro.html").read_text(encoding="utf-8")
    assert 'src="../figures/squares-blank.png"' in front


def test_without_a_repository_the_site_holds_its_sources_and_promises_no_reply(built):
    site = built / "out/html"
    page = (site / "notebooks/sampling/squares.html").read_text(encoding="utf-8")
    assert f'href="../../sources/{SQUARES}"' in page
    assert (site / "sources" / SQUARES).read_bytes() == (built / SQUARES).read_bytes()
    assert "Dispute" not in (site / "book/cite.html").read_text(encoding="utf-8")


def test_each_of_our_sweeps_is_traced_to_the_study_that_defines_it():
    named = [(name, path) for path in ROOT.glob("data/*.py") for name in catalogue.sweeps_in(path)]
    for sweep in catalogue.sweeps():
        found = [str(path) for name, path in named if name == sweep.name]
        assert found == [catalogue.load_study(sweep.name).__file__]


def test_a_page_links_to_the_study_whose_runs_it_read(built, monkeypatch):
    (built / "data").mkdir()
    for name in ("read", "unread"):
        (built / "data" / f"{name}.py").write_text(STUDY.format(name))
    monkeypatch.chdir(built)
    edit(
        built / SQUARES, "import os\n", "import os, funcspace\nfuncspace.load_all('data/read.py')\n"
    )
    advice = failure(built, "not stored").rpartition(" funcspace ")[2].split()
    assert advice == ["sweep", "data/read.py", "--store", "data"]
    assert main([*advice, "--workers", "1"]) == 0
    site = build(built / "out", root=built).parent
    pages = [
        (site / f"notebooks/sampling/{n}.html").read_text("utf-8") for n in ("squares", "jensen")
    ]
    assert [set(re.findall(r'href="../../(data/.*?)"', page)) for page in pages] == [
        {"data/read.py"},
        set(),
    ]
    assert (site / "data/read.py").read_text() == STUDY.format("read")


def test_a_change_in_a_linked_folder_reaches_the_site(built, tmp_path):
    (built / "data").mkdir()
    for folder, link in ("raw", "data/raw"), ("styles", "book/_static/mine"):
        (tmp_path / folder).mkdir()
        (built / link).symlink_to(tmp_path / folder, target_is_directory=True)
    (number := tmp_path / "raw" / "x.txt").write_text("3")
    edit(built / SQUARES, "import os\n", "import os\nx = int(open('data/raw/x.txt').read())\n")
    site = build(built / "out", root=built).parent
    (tmp_path / "styles" / "new.txt").touch()
    build(built / "out", root=built)
    assert (site / "_static" / "mine" / "new.txt").exists()
    number.write_text("1")
    failure(built, "did not bear out")


def test_a_readers_own_arrays_in_data_are_not_taken_for_runs(tmp_path):
    shutil.copytree(ROOT / "data" / "table1", tmp_path / "table1")
    before = status.stored_runs(tmp_path)
    for folder in "digits", "table1":
        (tmp_path / folder).mkdir(exist_ok=True)
        np.savez(tmp_path / folder / "train.npz", x=[1])
    assert status.stored_runs(tmp_path) == before and "`table1`" in before


def test_our_edition_is_the_packages_version():
    assert Edition.of(ROOT).edition == version("funcspace")


def test_next_and_previous_pass_over_a_chapters_sections():
    a, b, c, d = (f"notebooks/part/{name}" for name in "abcd")
    nested = [{"file": a, "sections": [{"file": b}, {"file": c}]}, {"file": d}]
    pages = contents.reading_order({"root": "book/intro", "chapters": nested})
    found = {page.name: [*contents.neighbours(pages, page).values()] for page in pages}
    assert found == {
        "book/intro": [None, a],
        a: ["book/intro", d],
        b: [a, c],
        c: [b, d],
        d: [a, None],
    }


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("book/inventory.yml", "", "is not a book: it has no book/inventory.yml"),
        ("book/inventory.yml", "sampling: {Lemma 1: Squares}", "'sampling' needs a `title`"),
        ("book/inventory.yml", "a: [", "inventory.yml is not YAML"),
        ("_config.yml", "titel: Mine", "no setting 'titel'"),
        ("_config.yml", "sphinx:", "under `sphinx: config:`"),
        ("_config.yml", "sphinx: {extra_extensions: [a]}", "under `sphinx: config:`"),
        ("book/_toc.yml", "chapters: []", "needs a `root`"),
        ("book/_toc.yml", "{root: book/intro, chapters: []}", "does not list notebooks/sampling/j"),
        ("book/_toc.yml", "{root: book/front, chapters: []}", "there is no book/front.md"),
    ],
)
def test_a_missing_or_malformed_piece_is_named_before_anything_runs(book, name, text, message):
    (book / name).write_text(text)
    failure(book, message)
    assert not (book / "out").exists()


@pytest.mark.parametrize("name", ["notebooks/new.py", "notebooks/sampling/more/new.py"])
def test_a_chapter_in_the_wrong_folder_is_not_left_out_unsaid(book, name):
    (book / name).parent.mkdir(exist_ok=True)
    (book / name).write_text("helpers = 1\n")
    shutil.copytree(book / "notebooks" / "sampling", book / "notebooks" / "_drafts")
    read_book(book)
    shutil.copy(book / SQUARES, book / name)
    with pytest.raises(ValueError, match=f"Move {name} to notebooks/PART/"):
        read_book(book)


@pytest.mark.parametrize("name", ["book/intro.md", "book/notation.md", SQUARES])
def test_a_source_in_another_encoding_is_named(built, name):
    (built / name).write_bytes("# Größe".encode("cp1252"))
    failure(built, f"{name} is not UTF-8")


def test_notebooks_of_a_folder_that_is_no_book_are_refused(tmp_path, capsys):
    assert main(["notebooks", str(tmp_path / "mistyped"), "--out", str(tmp_path / "out")]) == 1
    assert "is not a book" in capsys.readouterr().err and not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "entry", ["- file: {}", '- file: "{}"', "- {{file: {}}}", "- file: {} # !"]
)
def test_chapters_follow_the_contents_however_those_are_written(book, entry):
    entries = [entry.format(f"notebooks/sampling/{stem}") for stem in ("squares", "jensen")]
    (book / "book/_toc.yml").write_text("\n".join(["root: book/intro", "chapters:", *entries, ""]))
    assert [chapter.stem for chapter in read_book(book).chapters] == ["squares", "jensen"]


def test_a_displayed_formula_that_is_not_the_checked_one_fails(built):
    edit(built / "notebooks/sampling/jensen.py", "{b^2/4}", "{b^2/5}")
    failure(built, r"`b\^2/5` is not what `bound` computes")


def test_a_verdict_that_changes_when_rechecked_fails(built, monkeypatch):
    monkeypatch.setenv("FUNCSPACE_RECHECK", "1")
    edit(built / SQUARES, 'evidence="They differ."', 'evidence=f"It is {(x := x + 1)}."')
    failure(built, f"{SQUARES}: not the same when .* equal: `evidence` was 'It is 4.'")


@pytest.mark.parametrize("entry", ["@misc{open, title={X", "@misc{tukey1975, title={Again}}"])
def test_a_malformed_bibliography_is_named(book, entry):
    with (book / "book" / "references.bib").open("a") as file:
        file.write(entry)
    with pytest.raises(ValueError, match=r"references\.bib: (syntax error in line|repeated)"):
        build(book / "out", root=book)


def test_two_figures_of_one_name_fail(built):
    again = 'show(plt.figure(), caption="Other.", alt="Other.", name="blank")\n'
    edit(built / SQUARES, "table([", f"{again}table([")
    failure(built, f"{SQUARES}: two figures are named 'blank'")


def test_an_unchanged_book_is_left_alone(built, capsys):
    build(built / "out", root=built)
    assert capsys.readouterr().err == "Nothing has changed.\n"


def test_new_prose_and_a_repository_execute_nothing_and_keep_a_users_files(
    built, capsys, monkeypatch
):
    monkeypatch.setenv("GITHUB_REPOSITORY", "OWNER/NAME")
    monkeypatch.setenv("GITHUB_SHA", "abc")
    site = built / "out" / "html"
    mine = [built / "out" / "notes.txt", site / "CNAME", site / "book" / "mine" / "a.txt"]
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    edit(built / "book" / "intro.md", "# Intro", "# Preface")
    build(built / "out", root=built)
    assert "Executing 0 of 2" in capsys.readouterr().err
    assert "Preface" in (site / "book" / "intro.html").read_text(encoding="utf-8")
    assert [path.read_text() for path in mine] == ["mine"] * 3

    page = (site / "notebooks/sampling/squares.html").read_text(encoding="utf-8")
    for link in [
        "mybinder.org/v2/gh/OWNER",
        "colab.",
        f"blob/abc/{SQUARES}",
        "issues/new?title=Lemma%201",
    ]:
        assert link in page
    assert "blob/abc/book/intro.md" in (site / "book/intro.html").read_text(encoding="utf-8")
    assert "OWNER/NAME@abc" in (site / "notebooks/sampling/squares.ipynb").read_text(
        encoding="utf-8"
    )


def test_a_failed_cell_is_named_and_good_notebooks_stay_cached(built, capsys):
    edit(built / SQUARES, "x = 3", "x = 0")
    edit(built / "notebooks/sampling/jensen.py", "n = 100", "n = 50")
    failure(built, f"{SQUARES}:25: ZeroDivisionError")
    assert "Executing 2 of 2" in capsys.readouterr().err
    edit(built / SQUARES, "x = 0", "x = 0.5")
    message = failure(built, "did not bear out")
    assert "Executing 1 of 2" in capsys.readouterr().err
    assert f"{SQUARES}, claim larger (Lemma 1): The computation did not bear out" in message
    assert "also accepted a control: $x^2>x^3$" in message


def test_the_inventory_and_the_claims_must_agree(built):
    edit(built / "book" / "inventory.yml", "Lemma 1", "Lemma 2")
    edit(built / "book" / "inventory.yml", "beyond", "ours")
    message = failure(built, "no page has a claim on Lemma 2")
    assert "lists no 'Lemma 1'" in message and "has no part 'beyond'" in message


def test_broken_references_and_broken_tex_are_named(built):
    edit(built / SQUARES, "No square is", "No [square](lost.ipynb) is")
    edit(built / SQUARES, "so $x^2", r"so $\unheard x^2")
    edit(built / "book" / "intro.md", "squares::square", "squares::cube")
    message = failure(built, rf"{SQUARES}:\d+: WARNING: cannot typeset .*unheard")
    assert f"{SQUARES}:" in next(line for line in message.split("\n") if "lost" in line)
    assert "book/intro.md: no value is glued as 'squares::cube'" in message


def test_a_page_that_the_user_changed_or_a_pdf_of_theirs_is_not_replaced(built):
    site = built / "out" / "html"
    (site / "funcspace.pdf").write_text("mine")
    with pytest.raises(ValueError, match="needs the name of your file"):
        Site(site, built).amend({"funcspace.pdf": b"ours"})
    edit(site / "book" / "intro.html", "Intro", "Mine")
    failure(built, "would undo your changes to .*intro.html")


def test_a_folder_that_is_not_ours_is_refused(book):
    (book / "out" / "html").mkdir(parents=True)
    (book / "out" / "html" / "index.html").write_text("mine")
    failure(book, "is not a site that funcspace built")


def test_a_second_build_into_one_folder_is_refused(built):
    with FileLock(built / "out" / ".funcspace" / "lock"):
        failure(built, "Another build")


def test_a_kill_in_the_middle_of_the_swap_is_undone(built):
    (built / "out" / "html").rename(built / "out" / ".funcspace" / "previous")
    assert build(built / "out", root=built).with_name("claims.json").is_file()


@pytest.mark.parametrize("change", ["library", "data", "versions", "damage"])
def test_what_empties_the_cache(book, tmp_path, monkeypatch, change):
    monkeypatch.setattr(cache, "PACKAGE", tmp_path / "library")
    monkeypatch.setattr(cache, "package_versions", lambda: ["numpy==1"])
    files = {"library": tmp_path / "library" / "a.py", "data": book / "data" / "a.npz"}
    for path in files.values():
        path.parent.mkdir()
        path.write_text("old")
    chapter = all_chapters(book)[0]

    def reopened():
        return cache.Cache(tmp_path / "cache", book, [chapter])

    reopened().put(chapter, nbformat.v4.new_notebook(metadata={"funcspace": {"read": {}}}))
    assert reopened().get(chapter) is not None
    if change == "versions":
        monkeypatch.setattr(cache, "package_versions", lambda: ["numpy==2"])
    else:
        files.get(change, tmp_path / "cache" / f"{chapter.stem}.ipynb").write_text('{"ne')
    assert reopened().get(chapter) is None
