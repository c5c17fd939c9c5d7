"""A reader's own study, in a folder of its own."""

import csv
import sys
from pathlib import Path

import pytest
from distributed import LocalCluster

import funcspace as fs
from funcspace.cli import main
from funcspace.sweeps import catalogue, executors
from funcspace.sweeps.loading import MissingRun

STUDY = '''"""Multiples."""
import funcspace as fs

FACTOR = 2
SIZES = [1, 2]


class Refusal(Exception):
    pass


def times(n):
    return FACTOR * n


def compute(settings, device):
    from parts.offsets import OFFSET

    if settings["n"] == 13:
        raise Refusal("unlucky")
    return {"value": times(settings["n"]) + OFFSET, "curve": [1, 2], "note": settings["note"]}


STUDY = fs.Sweep("multiples", "Multiples", fs.grid(n=SIZES, note="plain"), compute)
'''


@pytest.fixture
def desk(desk):
    (desk / "parts").mkdir()
    (desk / "parts/offsets.py").write_text("from .base import BASE\nOFFSET = BASE")
    (desk / "parts/base.py").write_text("BASE = 0")
    (desk / "my study.py").write_text(STUDY, encoding="utf-8-sig", newline="\r\n")
    (desk / "funcspace").mkdir()  # a clone beside the study must not hide the package
    return desk


@pytest.fixture
def sweep(sweep):
    return lambda *words, name="my study.py": sweep(name, *words)


def edit(old, new, file="my study.py"):
    text = Path(file).read_text(encoding="utf-8-sig")
    assert old in text
    Path(file).write_text(text.replace(old, new), encoding="utf-8")


def values(name="my study.py"):
    return [run["value"] for run in fs.load_all(name)]


def test_a_study_is_stored_resumed_verified_and_loaded(sweep, desk):
    with pytest.raises(MissingRun, match="funcspace sweep 'my study.py'"):
        values()
    assert sweep("-p", "n", 2)[0] == 0
    assert "Computing 1 run(s) on" in sweep()[1]
    assert "2 of 2 stored run(s) agree" in sweep("--verify")[1]
    assert values() == values(desk / "my study.py") == [2, 4]
    assert not {"parts", "parts.offsets"} & sys.modules.keys()


@pytest.mark.parametrize(
    ("old", "new", "file", "expected"),
    [
        (") + OFFSET", ") + OFFSET + 1", "my study.py", [3, 5]),
        ("FACTOR * n", "FACTOR**n + 1", "my study.py", [3, 5]),
        ("FACTOR = 2", "FACTOR = 3", "my study.py", [3, 6]),
        ("SIZES = [1, 2]", "SIZES = [1, 2]; globals()['FACTOR'] = 5", "my study.py", [5, 10]),
        ("compute)", "lambda s, device: {'value': 7})", "my study.py", [7, 7]),
        ("BASE = 0", "BASE = 9", "parts/base.py", [11, 13]),
    ],
)
def test_edited_code_is_never_served_old_runs(sweep, old, new, file, expected):
    sweep()
    edit(old, new, file)
    with pytest.raises(MissingRun, match="code has changed since 2 of these runs"):
        values()
    assert sweep("--verify")[0] == 2
    assert "code has changed" in sweep()[1] and values() == expected
    edit(new, old, file)
    assert values() == [2, 4]


def test_a_constant_that_the_grid_shares_with_compute_counts(sweep):
    edit("FACTOR * n", "len(SIZES) * n")
    sweep()
    edit("[1, 2]\n", "[1, 2, 3]\n")
    assert "Computing 3 run" in sweep()[1] and values() == [3, 6, 9]


def test_comments_and_a_longer_grid_keep_the_runs(sweep):
    sweep()
    edit("SIZES = [1, 2]", "SIZES = [1, 2, 3]  # one more")
    edit("def times(n):", 'def times( n ):\n    """Documented."""')
    edit('"Multiples", ', '"Small multiples", ')
    edit("compute)", "compute, cost=lambda s: 60)")
    said = sweep()[1]
    assert "Computing 1 run(s), about 60 s" in said and "changed" not in said


def test_an_edit_during_a_sweep_does_not_reach_its_runs(desk):
    started = catalogue.study("my study.py")
    edit("FACTOR = 2", "FACTOR = 3")
    edit("0", "9", "parts/base.py")
    assert started.program.run(started.sweep.grid[0], "cpu")["value"] == 2


def test_one_of_several_sweeps_is_chosen_by_name(sweep):
    Path("other.py").write_text(STUDY.replace("multiples", "other"))
    edit("import funcspace as fs", "import funcspace as fs\nfrom other import STUDY as OTHER")
    assert sweep()[0] == 0
    edit("STUDY =", "B = fs.Sweep('b', '', fs.grid(n=1), lambda s, d: {'value': 5})\nSTUDY =")
    status, said = sweep()
    assert status == 2 and "my study.py:b, my study.py:multiples" in said
    assert sweep(name="my study.py:b")[0] == 0 and values("my study.py:b") == [5]


@pytest.mark.parametrize(
    ("old", "new", "status", "message"),
    [
        ("FACTOR = 2", "FACTOR = = 2", 2, "line 4"),
        ("FACTOR = 2", "FACTOR = two", 2, "'two' is not defined (my study.py, line 4)"),
        ("FACTOR = 2", "raise SystemExit(0)", 2, "SystemExit"),
        ("STUDY = ", "", 2, "builds no sweep"),
        ("(settings, device)", "(settings)", 2, "(settings, device)"),
        ("compute)", "compute, cost=lambda s: s['m'])", 2, "KeyError: 'm'"),
        ("SIZES = [1, 2]", "SIZES = range(10**9)", 2, "1,000,000,000 rows"),
        ("SIZES = [1, 2]", "SIZES = [1e999]", 2, "finite"),
        ("SIZES = [1, 2]", "SIZES = [1, 13]", 1, "Refusal: unlucky (my study.py, line 20)"),
        ('return {"value"', 'return 3, {"value"', 1, "must return a dict"),
    ],
)
def test_mistakes_are_named(sweep, old, new, status, message):
    edit(old, new)
    got, said = sweep()
    assert got == status and message in said and "Traceback" not in said


def test_verify_gives_compute_the_settings_in_the_grids_order(sweep):
    edit('n=SIZES, note="plain"', 'note="plain", n=SIZES')
    edit("[1, 2], ", "list(settings), ")
    sweep()
    assert "2 of 2 stored run(s) agree" in sweep("--verify")[1]


def test_a_missing_file_is_named(sweep):
    status, said = sweep(name="other.py")
    assert status == 2 and "no file" in said and "other.py" in said


def read_table(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_the_table_holds_settings_and_scalars_and_text_stays_text(sweep):
    notes = ['κ, "quoted"\nline', "=1+1", "@A1", " +1", "1-2", "a;=1+1"]
    cells = [notes[0], "'=1+1", "'@A1", "' +1", "'1-2", "a;'=1+1"]
    words = [word for note in notes for word in ("-p", "note", note)]
    assert sweep("-p", "n", -3, *words, "--csv", "out/runs.csv")[0] == 0
    header, *rows = read_table("out/runs.csv")
    assert header == ["n", "note", "value", "note (result)"]
    assert rows == [["-3", cell, "-6", cell] for cell in cells]


def test_the_table_has_the_runs_that_succeeded_and_replaces_no_other_file(sweep):
    status, said = sweep("-p", "n", 13, "-p", "n", 1, "--csv", "runs.csv")
    assert status == 1 and "Wrote 1 of 2" in said and len(read_table("runs.csv")) == 2
    assert sweep("--csv", "runs.csv")[0] == 0 and len(read_table("runs.csv")) == 3
    edit("plain", "my own note", "runs.csv")
    Path("data.csv").write_text("n,value\n1,2\n")
    for target in "data.csv", "runs.csv", "my study.py", "parts", "my study.py/runs.csv":
        status, said = sweep("--csv", target)
        assert status == 2 and "--csv" in said and "stored" not in said
    assert Path("data.csv").read_text() == "n,value\n1,2\n"


def test_a_published_sweep_gives_a_table(sweep):
    assert sweep("-p", "n", 128, "-p", "d", 100, "--csv", "t.csv", name="table1")[0] == 0
    header, *rows = read_table("t.csv")
    stored = [run["final_excess"] for run in fs.load_all("table1", n=128, d=100)]
    assert [float(row[header.index("final_excess")]) for row in rows] == stored


def test_training_that_blows_up_is_recorded(sweep):
    blow_up = "fs.train(fs.SharedNet([[0]], 4, seed=0), [[1], [-1]], [1, 2], lr=1e3, steps=500)"
    edit('raise Refusal("unlucky")', blow_up)
    assert "DIVERGED" in sweep("-p", "n", 13)[1]
    assert fs.load_all("my study.py", n=13)[0].diverged


def test_dask_workers_need_no_copy_of_the_files_and_follow_edits(desk, monkeypatch, capsys):
    dask_pool = executors.dask_pool

    def without_files(address):
        Path("my study.py").rename("away")
        return dask_pool(address)

    monkeypatch.setattr(executors, "dask_pool", without_files)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster:
        words = ["sweep", "my study.py", "--scheduler", cluster.scheduler_address]
        for base in 1, 2:
            edit(f"= {base - 1}", f"= {base}", "parts/base.py")
            assert main(words) == 0
            Path("away").rename("my study.py")
            assert values() == [2 + base, 4 + base]
        assert main([*words, "-p", "n", "13"]) == 1
    assert "Refusal: unlucky (my study.py, line 20)" in capsys.readouterr().out
