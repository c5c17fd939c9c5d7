import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra import numpy as arrays

from funcspace import load_all
from funcspace.sweeps import Run, runfile, store
from funcspace.sweeps.runfile import DamagedRun
from funcspace.sweeps.sweep import SweepError

# Written once, by the first release. Never regenerate it: readers' stores look like this.
FORMAT_1 = Path(__file__).parent / "format_1"
SETTINGS = {"n": 3, "lr": 0.5, "clip": None, "sigma": 1.0, "design": "grid", "seed": 7}
KEPT = store.path_of(FORMAT_1 / "example", SETTINGS)


def test_format_1_is_found_and_opens(toy, monkeypatch):
    monkeypatch.setenv("FUNCSPACE_STORE", str(FORMAT_1))
    [run] = load_all("example", **SETTINGS)
    assert run["W"].tolist() == [[0, 1, 2], [3, 4, 5]] and run["W"].dtype == np.float32
    assert run["loss"] == 0.25 and run["note"] == "κ" and not run.diverged
    assert (run.record["format"], run.record["seed"]) == (1, 7)
    assert run.record["versions"]["funcspace"] == "0.1.0"


def test_the_key_sees_values_but_not_their_order_or_spelling():
    assert runfile.key({"a": 1, "b": 2.0}) == runfile.key({"b": 2, "a": 1.0})
    values = [1, 1 + 1e-15, "1", True, None]
    assert len({runfile.key({"a": value}) for value in values}) == len(values)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(
    arrays.arrays(
        arrays.floating_dtypes() | arrays.integer_dtypes() | arrays.complex_number_dtypes(),
        arrays.array_shapes(min_dims=0, min_side=0),
    )
)
def test_arrays_come_back_bit_for_bit(tmp_path_factory, array):
    path = tmp_path_factory.getbasetemp() / "round-trip.npz"
    runfile.write(path, Run({"x": array.T}, {}))
    back = runfile.read(path)["x"].T
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.shape, array.tobytes())


def test_no_cut_or_flipped_bit_changes_what_is_read(tmp_path):
    sound, original, path = KEPT.read_bytes(), runfile.read(KEPT), tmp_path / "run.npz"
    refused = 0
    for at in range(0, len(sound), 5):
        for damaged in sound[:at], sound[:at] + bytes([sound[at] ^ 4]) + sound[at + 1 :]:
            path.write_bytes(damaged)
            try:
                run = runfile.read(path)
            except DamagedRun as error:
                refused += str(path) in str(error)
            else:
                np.testing.assert_equal(vars(run), vars(original))
    assert refused > 1.5 * len(sound) / 5


def resave(path, **changes):
    with np.load(KEPT) as archive:
        np.savez(path, **dict(archive) | changes)
    return path


def test_an_edited_array_fails_the_checksum(tmp_path):
    assert runfile.read(resave(tmp_path / "same.npz"))["loss"] == 0.25
    with pytest.raises(DamagedRun, match="checksum"):
        runfile.read(resave(tmp_path / "edited.npz", loss=0.2))


def test_pickle_is_neither_read_nor_written(tmp_path):
    with pytest.raises(DamagedRun, match="does not open"):
        runfile.read(resave(tmp_path / "run.npz", loss=np.array({}, object)))
    with pytest.raises(ValueError, match="numbers or text"):
        runfile.plain_arrays({"loss": None})


def test_a_newer_format_is_not_mistaken_for_damage(tmp_path):
    with pytest.raises(SweepError, match="format 2.*Upgrade"):
        runfile.read(resave(tmp_path / "run.npz", _record=json.dumps({"format": 2})))


def test_what_is_masked_is_stored_as_nan():
    hidden = np.ma.array([1, 2], mask=[False, True])
    arrays = runfile.plain_arrays({"one": hidden[1:].mean(), "rows": [hidden, hidden + 1]})
    np.testing.assert_equal(arrays, {"one": np.nan, "rows": [[1, np.nan], [2, np.nan]]})


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path, monkeypatch):
    path = resave(tmp_path / "run.npz")

    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        runfile.write(path, Run({"loss": np.array(9.0)}, {}))
    assert list(tmp_path.iterdir()) == [path] and runfile.read(path)["loss"] == 0.25
