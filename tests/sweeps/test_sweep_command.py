import dataclasses
from pathlib import Path

import numpy as np
import pytest

from funcspace import load_all, load_study
from funcspace.sweeps import Run, catalogue, progress, runfile, store, verify
from funcspace.sweeps.loading import MissingRun

pytestmark = pytest.mark.usefixtures("toy")


def load(name, **settings):
    [run] = load_all(name, **settings)
    return run


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*.npz")}


def test_only_what_is_lacking_is_computed(sweep, tmp_path):
    assert sweep()[1].splitlines()[1].split()[:6] == ["toy", "0/3", "12", "min", "12", "min"]
    assert sweep("toy", "-p", "seed", 1)[0] == 0
    before = contents(tmp_path / "mine")
    assert "1/3" in sweep()[1]
    status, said = sweep("toy")
    assert status == 0 and "Computing 2 run(s), about 8 min" in said and "remaining" in said
    assert before.items() < contents(tmp_path / "mine").items()
    assert "Computing" not in sweep("toy")[1]
    run = load("toy", seed=2)
    assert run["values"].tolist() == [2, 2.5, 3, 3.5]
    assert run.record["seed"] == 2 and run.record["versions"]["numpy"] == np.__version__


def test_time_remaining_follows_cost_and_not_count(monkeypatch, capsys):
    monkeypatch.setattr(progress.time, "monotonic", iter([0, 20]).__next__)
    progress.Progress([1, 3]).report("first", 1, computed=True)
    assert capsys.readouterr().out == "[1/2] first; about 60 s remaining\n"


def test_a_missing_run_gives_the_command_that_makes_it(sweep):
    sweep("toy")
    with pytest.raises(MissingRun, match="about 18 min") as missing:
        load_all("toy", n=9, seed=[0, 5])
    command = str(missing.value).splitlines()[1].split()
    assert sweep(*command[2:])[0] == 0
    assert [run["values"][8] for run in load_all("toy", n=9, seed=[0, 5])] == [4, 9]


def test_a_damaged_file_is_named_distrusted_and_recomputed(sweep, toy, tmp_path):
    sweep("toy")
    path = store.path_of(tmp_path / "mine" / "toy", toy.grid[1])
    path.write_bytes(path.read_bytes()[:200])
    with pytest.warns(UserWarning, match=path.name), pytest.raises(MissingRun, match="1 of"):
        load("toy", seed=1)
    assert sweep("toy", "--verify")[0] == 1
    status, said = sweep("toy")
    assert status == 0 and f"{path} is damaged" in said and "Computing 1 run" in said
    assert load("toy", seed=1)["values"][0] == 1


def test_a_file_under_another_runs_name_is_refused(sweep, toy, tmp_path):
    sweep("toy", "-p", "seed", 0)
    first, second = (store.path_of(tmp_path / "mine" / "toy", row) for row in toy.grid[:2])
    second.write_bytes(first.read_bytes())
    assert "holds another run than its name says" in sweep("toy")[1]
    assert load("toy", seed=1)["values"][0] == 1


def test_a_sweep_that_the_book_has_retired_opens_by_name(sweep, monkeypatch):
    sweep("toy", "-p", "seed", 7, "-p", "seed", 0, "-p", "seed", 3)
    monkeypatch.setattr(catalogue, "_paths", list)
    assert [run["values"][0] for run in load_all("toy")] == [0, 3, 7]
    assert load("toy", seed=3)["values"].tolist() == [3, 3.5, 4, 4.5]
    with pytest.raises(MissingRun, match="None of the stored runs of toy has"):
        load_all("toy", seed=1)


def test_one_damaged_file_does_not_close_a_retired_sweep(sweep, toy, monkeypatch, tmp_path):
    sweep("toy")
    monkeypatch.setattr(catalogue, "_paths", list)
    path = store.path_of(tmp_path / "mine" / "toy", toy.grid[1])
    path.write_bytes(path.read_bytes()[:200])
    with pytest.warns(UserWarning, match=path.name):
        assert load_all("toy").values("seed") == [0, 2]


def test_a_copy_of_a_published_study_has_runs_of_its_own(sweep, tmp_path):
    sweep("toy", "--store", tmp_path / "published")
    text = Path(load_study("toy").__file__).read_text()
    Path("copy.py").write_text(text.replace("+ seed}", "- seed}"))
    assert "0 of 3 run(s) stored" in sweep("copy.py")[1]
    assert [load(name, seed=2)["values"][0] for name in ("toy", "copy.py")] == [2, -2]
    assert "published runs only" in sweep("copy.py", "--store", tmp_path / "published")[1]


def test_a_study_is_loaded_by_stem_name_or_path_and_no_other_is_executed(desk, monkeypatch):
    book = [desk / "bad.py", *catalogue._paths()]
    book[0].write_text('raise ValueError("toy")')
    monkeypatch.setattr(catalogue, "_paths", lambda: book)
    assert load_study("toy") is load_study("toy_study")
    assert load_study(book[1]).TOY.grid == load_study("toy").TOY.grid


def test_published_runs_come_first_and_are_never_touched(sweep, toy, tmp_path):
    published = tmp_path / "published"
    sweep("toy", "--store", published)
    before = contents(published)
    assert "Computing" not in sweep("toy")[1]
    assert sweep("toy", "-p", "n", 8)[0] == sweep("toy", "--verify")[0] == 0
    status, said = sweep("toy", "-p", "n", 8, "--store", published)
    assert status == 2 and "published runs only" in said
    assert contents(published) == before and len(contents(tmp_path / "mine")) == 3
    impostor = Run({"values": np.ones(1)}, load("toy", seed=0).record)
    runfile.write(store.path_of(tmp_path / "mine" / "toy", toy.grid[0]), impostor)
    assert len(load("toy", seed=0)["values"]) == 4


def test_divergence_is_recorded_and_shown_every_time(sweep):
    for _ in range(2):
        status, said = sweep("toy", "-p", "lr", 3, "-p", "seed", 0)
        assert status == 0 and "DIVERGED at step 7" in said
    assert "Computing" not in said
    with pytest.raises(KeyError, match="diverged at step 7"):
        load("toy", lr=3, seed=0)["values"]


def test_one_failing_run_costs_no_other(sweep, tmp_path):
    status, said = sweep("toy", "-p", "mood", "raise")
    assert status == 1 and "fetch the data set first" in said and "Traceback" not in said
    assert len(contents(tmp_path / "mine")) == 2


def test_verify_looks_only_in_the_store_that_is_named(sweep, tmp_path):
    sweep("toy", "--store", tmp_path / "published")
    status, said = sweep("toy", "--verify", "--store", tmp_path / "empty")
    assert status == 2 and "No such run of toy is stored" in said


def test_verify_notices_a_changed_result(sweep, toy, tmp_path):
    assert "without --verify first" in sweep("toy", "--verify")[1]
    sweep("toy", "--store", tmp_path / "published")
    run = load("toy", seed=2)
    path = store.path_of(tmp_path / "published" / "toy", run.settings)
    runfile.write(path, Run({"values": run["values"] * 1.001}, run.record))
    status, said = sweep("toy", "--verify")
    assert status == 1 and "seed=2: DIFFERS, values is off by 0.0035" in said
    assert "2 of 3 stored run(s) agree" in said and "1e-06" in said


@pytest.mark.parametrize(
    ("fresh", "faults"),
    [
        ({"a": [10.9, np.nan], "b": 0.4, "unlisted": 9}, 0),
        ({"a": [11.1, np.nan], "b": 0.6}, 2),
        ({"a": [np.nan, np.nan], "b": 0}, 1),
        ({"a": [10]}, 2),
        ({"diverged_at": 1}, 1),
    ],
)
def test_tolerances(toy, fresh, faults):
    sweep = dataclasses.replace(toy, tolerances={"a": 0.1, "b": (0.1, 0.5)})
    stored = {"a": [10, np.nan], "b": 0, "unlisted": 1}
    runs = [Run(runfile.plain_arrays(arrays), {}) for arrays in (stored, fresh)]
    assert len(verify.disagreements(sweep, *runs)) == faults


def test_bad_requests_fail_before_any_run(sweep, tmp_path):
    (tmp_path / "file").touch()
    for words, message in [
        (["toy", "--store", tmp_path / "file"], "another --store"),
        (["toy", "-p", "n", "many"], "n must be a whole number"),
        (["toy", "--workers", 0], "at least 1"),
        (["toy", "--device", "cuda:99"], "Use --device cpu"),
        (["--verify"], "Name a sweep"),
    ]:
        status, said = sweep(*words)
        assert status == 2 and message in said
    assert not list(tmp_path.glob("started-*"))
