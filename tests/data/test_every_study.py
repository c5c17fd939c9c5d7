"""What holds for all the book's studies."""

import contextlib
import shutil

import pytest

import funcspace as fs
from funcspace.paths import DATA
from funcspace.sweeps import catalogue, store
from funcspace.sweeps.sweep import SweepError

SWEEPS = list(catalogue.sweeps())
BY_NAME = {sweep.name: sweep for sweep in SWEEPS}


def test_every_sweep_has_its_own_name_and_distinct_valid_rows():
    assert len(BY_NAME) == len(SWEEPS) > 3
    for sweep in SWEEPS:
        assert sweep.select() == list(sweep.grid), sweep.name
        assert sweep.cost(sweep.grid[0]) > 0


def test_the_published_files_are_the_grids_runs_and_are_sound():
    expected = {
        store.path_of(DATA / sweep.name, row): row
        for sweep in SWEEPS
        for row in sweep.grid
        if sweep.name != "smoke"
    }
    assert set(DATA.glob("*/*.npz")) == set(expected)
    assert sum(path.stat().st_size for path in expected) < 40e6
    for name in BY_NAME.keys() - {"smoke"}:
        assert [run.settings for run in fs.load_all(name)] == list(BY_NAME[name].grid)


@pytest.mark.parametrize("name", BY_NAME)
def test_absurd_settings_are_refused(name):
    row, accepted = BY_NAME[name].grid[0], []
    absurd = {int: [-1, 10**19], float: [-1.0], str: ["nonsense"]}
    for setting in row:
        for value in absurd.get(type(row[setting]), []):
            with contextlib.suppress(SweepError):
                accepted += BY_NAME[name].select(**{setting: value})[:1]
    assert accepted == []


@pytest.mark.parametrize(
    ("name", "change", "rule"),
    [
        ("table1", {"d": 5}, "m <= d"),
        ("table1", {"n": 10**7}, r"d \* max\(n"),
        ("dynamics", {"inputs": "patches", "d": 85}, "d % m == 0"),
        ("equal-loss", {"share": 0}, "0 < share <= 1"),
        ("equal-loss", {"steps": 10}, "at least 50"),
        ("learning", {"m": 6}, "d % m == 0"),
        ("learning", {"lr": 1e-9}, "time / lr"),
        ("certificate", {"d": 7}, "d % 2 == 0"),
        ("certificate-mnist", {"first": 3, "second": 3}, "first != second"),
        ("box-fits", {"d": 6, "side": 9}, r"side\*\*d"),
        ("unshared", {"d": 50}, r"J \* m <= d"),
        ("patch-geometry", {"cloud": "images", "n": 10**5}, "CIFAR-10 has no more"),
    ],
)
def test_settings_that_do_not_go_together_are_refused(name, change, rule):
    with pytest.raises(SweepError, match=rule):
        BY_NAME[name].select(**change)


@pytest.mark.parametrize("path", sorted(DATA.glob("*.py")), ids=lambda path: path.stem)
def test_a_copy_elsewhere_builds_the_same_sweeps(path, tmp_path):
    copy = shutil.copy(path, tmp_path / "mine.py")
    built = [value for value in vars(fs.load_study(copy)).values() if isinstance(value, fs.Sweep)]
    assert built and all(sweep.grid == BY_NAME[sweep.name].grid for sweep in built)


def test_a_changed_copy_computes_with_the_change(tmp_path):
    text = (DATA / "slower_clock.py").read_text(encoding="utf-8")
    (tmp_path / "mine.py").write_text(text.replace("= 50, 1.2", "= 50, 2"), encoding="utf-8")
    sweep = catalogue.study(f"{tmp_path / 'mine.py'}:equal-loss").sweep
    small = {"n": 16, "width": 8, "steps": 200, "share": 1.0}
    assert sweep.compute(sweep.grid[0] | small, "cpu")["step"].tolist() == [50, 100, 200]
