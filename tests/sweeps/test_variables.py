"""A run is served only under the environment variables that the user's code read for it."""

from pathlib import Path

import pytest

import funcspace as fs
from funcspace.sweeps import runfile
from funcspace.sweeps.loading import MissingRun


def write_study(body, head=""):
    Path("s.py").write_text(
        f"import os, sys\nimport funcspace as fs\n{head}\n"
        f"def compute(s, device):\n    {body}\n    return {{'v': v}}\n"
        "STUDY = fs.Sweep('s', '', fs.grid(n=[1, 2]), compute)"
    )


def served():
    return fs.load_all("s.py").column("v").tolist()


@pytest.mark.parametrize(
    ("body", "head"),
    [
        ("v = os.environ.get('RATE', 'none')", ""),
        ("v = R", "from os import getenv\nNAME = 'RATE'\nR = getenv(NAME, 'none')"),
        ("sys.path.append('../far'); import afar; v = afar.R", ""),
    ],
)
def test_a_variable_that_is_set_or_changed_sets_the_runs_aside(spawning, monkeypatch, body, head):
    Path("../far").mkdir()
    Path("../far/afar.py").write_text("import os\nR = os.getenv('RATE', 'none')")
    write_study(body, head)
    monkeypatch.delenv("RATE", raising=False)
    assert spawning("s.py")[0] == 0 and served() == ["none"] * 2
    monkeypatch.setenv("RATE", "high")
    with pytest.raises(MissingRun, match=r"environment variable has changed since 2 .*\(RATE\)"):
        served()
    assert spawning("s.py")[0] == 0 and served() == ["high"] * 2
    monkeypatch.delenv("RATE")
    assert served() == ["none"] * 2


def test_other_variables_leave_the_runs_in_use(spawning, monkeypatch, tmp_path):
    write_study(
        "os.environ['MINE'] = '7'; everything = dict(os.environ); os.getenv('TOKEN'); "
        "v = os.environ['MINE'] + os.environ['OMP_NUM_THREADS']"
    )
    monkeypatch.setenv("TOKEN", "a password")
    for value in "34":
        for name in "MINE", "OTHER", "OMP_NUM_THREADS":
            monkeypatch.setenv(name, value)
        status, said = spawning("s.py")
        assert status == 0 and served() == ["71"] * 2
    assert "2 of 2 run(s) stored" in said
    records = [str(runfile.read(path).record) for path in tmp_path.glob("mine/*/*.npz")]
    assert ["TOKEN" in text and "a password" not in text for text in records] == [True] * 2
