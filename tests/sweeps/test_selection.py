"""Grids, the rows that -p picks, declared limits, and runs as columns."""

import itertools
import math
import random

import numpy as np
import pytest

from funcspace import Sweep, grid
from funcspace.sweeps import Run, Runs, catalogue
from funcspace.sweeps.sweep import SweepError

ROWS = grid(n=[8, 16], seed=np.arange(2), lr=0.5, clip=None, bias=True, design="grid")
SWEEP = Sweep("example", "", ROWS, dict)
LIMITS = {
    "n": (1, 1000),
    "seed": (0, math.inf),
    "lr": "positive",
    "clip": "positive",
    "design": ("grid", "random"),
    "max(n, seed) / lr": (0, 10**4),
    "n % 2 == 0": True,
}
LIMITED = Sweep("limited", "", ROWS, dict, limits=LIMITS)


def picked(**changes):
    return [(row["n"], row["seed"]) for row in SWEEP.select(**changes)]


def test_a_value_on_the_grid_filters_and_any_other_replaces():
    assert picked(n=16) == [(16, 0), (16, 1)]
    assert picked(n=32) == [(32, 0), (32, 1)]
    assert picked(seed=1, n=[32, 8, 8]) == [(32, 1), (8, 1)]
    assert SWEEP.grid[0]["n"] == 8


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("n", "1e3", 1000),
        ("n", " 007 ", 7),
        ("seed", "12345678901234567891", 12345678901234567891),
        ("lr", "1", 1.0),
        ("clip", "50", 50.0),
        ("clip", "None", None),
        ("bias", "False", False),
        ("design", "12", "12"),
    ],
)
def test_text_takes_the_type_of_the_grid(name, text, value):
    got = SWEEP.select(**{name: text})[0][name]
    assert (got, type(got)) == (value, type(value))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("N", "8", "no setting 'N'. Choose from: n, seed"),
        ("n", "8.5", "n must be a whole number"),
        ("n", "0x10", "n must be a whole number"),
        ("n", "none", "n must be a whole number"),
        ("lr", "nan", "lr must be a finite number"),
        ("bias", "2", "bias must be true or false"),
        ("n", "0", "n must be at least 1; got n=0"),
        ("n", "1002", "n must be at most 1,000"),
        ("lr", "0", "lr must be positive"),
        ("clip", "-1", "clip must be positive"),
        ("design", "gri", "design must be one of grid, random; got design='gri'"),
        ("lr", "1e-4", r"max\(n, seed\) / lr must be at most 10,000; got n=8, seed=0, lr=0.0001"),
        ("n", "7", "n % 2 == 0 must hold; got n=7"),
    ],
)
def test_bad_settings_are_named(name, text, message):
    with pytest.raises(SweepError, match=message):
        LIMITED.select(**{name: text})


def test_a_limit_includes_its_ends_and_lets_none_pass():
    assert len(LIMITED.select(n=1000, seed=0, clip=[None, 1e-9], design="random")) == 2


def test_a_sweep_must_be_plain_uniform_and_limit_only_its_own_settings():
    with pytest.raises(SweepError, match="same settings"):
        Sweep("bad", "", [{"n": 1}, {"d": 1}], dict)
    with pytest.raises(SweepError, match="use a bool, int"):
        Sweep("bad", "", [{"n": (1, 2)}], dict)
    with pytest.raises(SweepError, match="no setting 'd'"):
        Sweep("bad", "", ROWS, dict, limits={"n * d": (1, 9)})
    with pytest.raises(SweepError, match="A limit is .* not 5"):
        Sweep("bad", "", ROWS, dict, limits={"n": 5}).select()


def test_an_unknown_sweep_lists_the_known(toy):
    with pytest.raises(SweepError, match="no sweep called 'table'. Choose from: toy"):
        catalogue.study("table")


def test_choosing_and_labelling_rows_looks_at_each_a_fixed_number_of_times():
    looks = itertools.count()

    class Counted(dict):
        def __getitem__(self, name):
            next(looks)
            return super().__getitem__(name)

    sweep = Sweep("wide", "", [Counted(seed=seed, lr=0.1) for seed in range(500)], dict)
    assert [sweep.label(row) for row in sweep.select(seed=range(500))][-1] == "seed=499"
    assert next(looks) < 10 * 500


def runs_of(table):
    rows = grid(n=[16, 2, 4], clip=[1.0, None], model="a")
    place = [([2, 4, 16].index(row["n"]), row["clip"] is not None) for row in rows]
    records = [{"sweep": "t", "settings": row} for row in rows]
    return Runs(Run({"x": table[i, int(j)]}, r) for (i, j), r in zip(place, records, strict=True))


@pytest.mark.parametrize("seed", range(3))
def test_columns_give_back_the_table_that_shuffled_runs_were_cut_from(seed):
    table = np.random.default_rng(seed).normal(size=(3, 2, 5))
    runs = runs_of(table)
    random.Random(seed).shuffle(runs)
    assert runs.values("clip") == [None, 1.0]
    assert np.array_equal(runs.column("x", by=("n", "clip")), table)
    assert np.array_equal(runs.column(lambda run: run["x"][0], by=["clip", "n"]), table[..., 0].T)
    assert np.array_equal(runs.where(clip=None, n=[2, 16]).column("x", by="n"), table[::2, 0])
    assert runs.column("n").tolist() == [run.settings["n"] for run in runs]


def test_a_ragged_or_ambiguous_table_is_refused():
    runs = runs_of(np.ones((3, 2)))
    with pytest.raises(SweepError, match="2 runs have n=2. Add clip to by"):
        runs.column("x", by="n")
    with pytest.raises(SweepError, match="No run has n=16, clip=1.0"):
        Runs(runs[1:]).column("x", by=("n", "clip"))
    with pytest.raises(SweepError, match="shapes"):
        runs.column(lambda run: np.ones(run.settings["n"]))
    with pytest.raises(SweepError, match="no runs"):
        runs.where(n=3).column("x")
    with pytest.raises(SweepError, match="no setting 'N'"):
        runs.where(N=2)
