"""Runs that the second release stored. Never regenerate them: readers' stores look like this."""

import shutil
from pathlib import Path

import platformdirs
import pytest

import funcspace as fs
from funcspace.sweeps import catalogue, released
from funcspace.sweeps.loading import MissingRun

KEPT = Path(__file__).with_name("fingerprint_1")


@pytest.fixture(autouse=True)
def cache(desk, tmp_path, monkeypatch):
    """The default store of that release, in the cache folder."""
    shutil.copytree(KEPT, tmp_path, dirs_exist_ok=True)
    monkeypatch.delenv("FUNCSPACE_STORE")
    monkeypatch.setattr(platformdirs, "user_cache_path", lambda name: tmp_path)
    monkeypatch.setattr(platformdirs, "user_data_path", lambda name: tmp_path / "data")


def values(name="scaled.py"):
    return fs.load_all(name).column("value").tolist()


def edit(file, old, new):
    Path(file).write_text(Path(file).read_text("utf-8").replace(old, new), "utf-8")


def test_runs_under_the_first_fingerprint_open_whole(capsys):
    runs = fs.load_all("scaled.py")
    assert [run["value"] for run in runs] == [13, 16]
    assert runs[0]["curve"].tolist() == [1.5, 2.5] and runs[0]["note"] == "κ"
    assert "do not record which files they read" in capsys.readouterr().err
    assert values() == [13, 16] and not capsys.readouterr().err


def test_they_open_in_a_store_that_cannot_be_written(monkeypatch):
    def refuse(files):
        raise PermissionError

    monkeypatch.setattr(released, "write_whole", refuse)
    assert values() == [13, 16]


def test_once_opened_they_outlast_new_rows_but_not_new_data(sweep):
    assert "2 of 2 stored run(s) agree" in sweep("scaled.py", "--verify")[1]
    edit("scaled.py", "[1, 2]", "[1, 2, 3]")
    assert "2 of 3 run(s) stored" in sweep("scaled.py")[1] and values() == [13, 16, 19]
    edit("scale.txt", "3", "4")
    assert "0 of 3 run(s) stored" in sweep("scaled.py")[1] and values() == [14, 18, 22]


def test_other_code_is_not_served_them_and_their_folder_opens_by_name(toy):
    edit("offset.py", "10", "20")
    with pytest.raises(MissingRun, match=r"code has changed .*scaled\.51e0ff61dfd4"):
        values()
    assert values("scaled.51e0ff61dfd4") == [13, 16]


def test_a_checkpoint_of_that_release_is_resumed(sweep, desk, tmp_path, monkeypatch):
    Path("counting.py").write_text(
        "import funcspace as fs\n"
        "S = fs.Sweep('counting', '', fs.grid(steps=5), lambda s, d: fs.checkpoint().resume())"
    )
    monkeypatch.setattr(catalogue, "_paths", lambda: [desk / "counting.py"])
    assert "1 run(s) go on from a checkpoint" in sweep("counting")[1]
    [run] = fs.load_all("counting")
    assert run["seen"].tolist() == [70, 71, 72] and run.cpu_seconds >= 100
    assert not list(tmp_path.rglob("*.checkpoint"))
