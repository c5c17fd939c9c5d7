"""What is served is what the study, as an ordinary script, would compute now."""

import os
import runpy
import shutil
import sqlite3
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import platformdirs
import pytest

import funcspace as fs
from funcspace.sweeps import checkpoints
from funcspace.sweeps.loading import MissingRun

HEAD = "import os, sys\nfrom pathlib import Path\nimport numpy as np\nimport funcspace as fs\n"
ONE_ROW = 'STUDY = fs.Sweep("s", "", fs.grid(n=[1]), compute)'


def returning(expression):
    return f'def compute(s, device):\n    return {{"v": {expression}}}\n'


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(HEAD * name.endswith("s.py") + text)


def served(file="s.py"):
    return fs.load_all(file).column("v").tolist()


def as_a_script():
    study = runpy.run_path("s.py")["STUDY"]
    return [study.compute(row, "cpu")["v"] for row in study.grid]


INDIRECT = {
    "filled by the grid": "T = {}\ndef rows():\n    T['a'] = 22\n    return fs.grid(n=list(T))\n"
    + returning("T[s['n']]")
    + "STUDY = fs.Sweep('s', '', rows(), compute)",
    "filled through an alias": "T = {'a': {}}\nROWS = []\nfor n, entry in T.items():\n"
    "    entry['v'] = 22\n    ROWS.append({'n': n})\n"
    + returning("T[s['n']]['v']")
    + "STUDY = fs.Sweep('s', '', ROWS, compute)",
    "set on a class": "class C: v = 0\ndef rows():\n    C.v = 22\n    return fs.grid(n=1)\n"
    + returning("C.v")
    + "STUDY = fs.Sweep('s', '', rows(), compute)",
    "set in a library": "def rows():\n    np.random.seed(22)\n    return fs.grid(n=1)\n"
    + returning("np.random.rand()")
    + "STUDY = fs.Sweep('s', '', rows(), compute)",
    "drawn by the grid": "rng = np.random.default_rng(0)\n"
    "ROWS = fs.grid(n=len(rng.random(22)[:1]))\n"
    + returning("rng.random()")
    + "STUDY = fs.Sweep('s', '', ROWS, compute)",
    "found by name": "def small(): return 22\nMODELS = [small]\n"
    + returning("globals()[s['n']]()")
    + "STUDY = fs.Sweep('s', '', fs.grid(n=[f.__name__ for f in MODELS]), compute)",
    "read from the sweep": returning("len(STUDY.summary + '!') * int(STUDY.summary)")
    + "STUDY = fs.Sweep('s', '22', fs.grid(n=1), compute)",
    "made by a factory": "def make(v):\n"
    "    return fs.Sweep('s', '', fs.grid(n=1), lambda s, d: {'v': v})\nSTUDY = make(22)",
}


@pytest.mark.parametrize("text", INDIRECT.values(), ids=INDIRECT)
def test_an_edit_that_reaches_compute_indirectly_is_seen(sweep, text):
    results = []
    for version in text, text.replace("22", "33"):
        write({"s.py": version})
        assert "0 of 1 run(s) stored" in sweep("s.py")[1]
        results.append(served())
        assert results[-1] == as_a_script()
    assert results[0] != results[1]


HELPER = """from functools import cache
T, calm = {'v': 1}, cache(lambda n: [{'n': n}])
def value(): return T['v']
def rows(v):
    T['v'] = v
    return calm(1)
"""


@pytest.mark.parametrize("rows", ["helper.rows(22)", "rows(22)", "[{'n': helper.T.update(v=22)}]"])
def test_a_grid_that_changes_a_module_beside_the_study_counts(sweep, rows):
    head = "import helper\nfrom helper import rows, value\n" + returning("value()")
    for value in "22", "33":
        study = f"STUDY = fs.Sweep('s', '', {rows.replace('22', value)}, compute)"
        write({"s.py": head + study, "helper.py": HELPER})
        assert "0 of 1" in sweep("s.py")[1] and served() == [int(value)]


@pytest.mark.parametrize("held", ["", "import numpy\nDATA = numpy.load('a.npz')\n"])
def test_a_grid_that_only_reads_such_a_module_does_not(sweep, held):
    np.savez("a.npz", x=1)  # Once open, it refuses to be pickled, as a scripted model does.
    head, helper = "import helper\n" + returning("s['n'] * helper.value()"), held + HELPER
    for rows, stored in ("helper.calm(1)", "0 of 1"), ("helper.calm(1) + helper.calm(2)", "1 of 2"):
        write({"s.py": f"{head}STUDY = fs.Sweep('s', '', {rows}, compute)", "helper.py": helper})
        assert stored in sweep("s.py")[1]


def test_a_modules_data_is_not_read_through_for_statements_that_cannot_reach_it(sweep):
    helper = "class Big:\n    def __reduce__(self): return print('read') or (int, ())\nX = Big()"
    study = "import helper\nA = 1\nB = A + 1\n" + returning("B") + ONE_ROW
    write({"s.py": study, "helper.py": helper})
    assert "read\n" not in sweep("s.py")[1]


PLAIN = "def compute(s, device):\n    n = s['n']\n    np.seterr()\n    return {'v': n}\n"
HARMLESS = {
    "annotated": PLAIN + ONE_ROW.replace("STUDY", "STUDY: fs.Sweep"),
    "main block": f"{PLAIN}{ONE_ROW}\ndef main(): print(STUDY.grid)\n"
    "if __name__ == '__main__':\n    main()",
    "loop": PLAIN + "ROWS = []\nfor n in [1]:\n    ROWS.append({'n': n})\n"
    "STUDY = fs.Sweep('s', '', ROWS, compute)",
    "shared table": "T = {'a': np.ones(3), 'f': lambda: 2, 'open': (n for n in 'ab')}\n"
    + returning("s['n'] * len(T)")
    + "STUDY = fs.Sweep('s', '', fs.grid(n=[1], t=list(T)[0]), compute)",
    "derived": "from dataclasses import replace\n"
    "STUDY = fs.Sweep('a', '', fs.grid(n=5), lambda s, d: {'v': s['n']})\n"
    "STUDY = replace(STUDY, name='s', grid=fs.grid(n=[1]))",
    "inline": "STUDY = fs.Sweep('s', '', fs.grid(n=[1]), compute=lambda s, d: {'v': s['n']})",
}


@pytest.mark.parametrize("text", HARMLESS.values(), ids=HARMLESS)
def test_adding_a_row_keeps_the_others(sweep, text):
    write({"s.py": text})
    sweep("s.py")
    write({"s.py": text.replace("[1]", "[1, 2]")})
    assert "1 of 2 run(s) stored" in sweep("s.py")[1] and served() == as_a_script()


def test_a_worker_does_not_build_the_grid(sweep, capsys):
    rows = "def rows():\n    print('building')\n    return fs.grid(n=range(5))\n"
    write({"s.py": rows + PLAIN + "STUDY = fs.Sweep('s', '', rows(), compute)"})
    assert sweep("s.py")[1].count("building") == 1


def test_the_fingerprint_is_the_same_in_every_release_and_python(sweep, tmp_path):
    write({"s.py": returning("""f"{s['n']:>{3}}é{s!r}" + u'a'""") + ONE_ROW})
    sweep("s.py")
    assert os.listdir(tmp_path / "mine") == ["s.c939946c9878035c"]


READERS = {
    "in compute": returning("int(Path('data', 'a' + '.txt').read_text())"),
    "at the top": "V = np.loadtxt(Path(__file__).parent / 'data' / 'a.txt')\n" + returning("V"),
    "listed": returning("sum(int(p.read_text()) for p in Path().rglob('*.txt'))"),
    "unseen but named": returning("int(os.popen(' '.join(['cat', 'data/a.txt'])).read())"),
}


@pytest.mark.parametrize("text", READERS.values(), ids=READERS)
def test_a_run_follows_the_file_that_it_read_and_comes_back_with_it(sweep, text):
    write({"s.py": text + ONE_ROW, "data/a.txt": "3"})
    assert sweep("s.py", "--csv", "out.csv")[0] == 0 and served() == [3]
    write({"data/a.txt": "7"})
    with pytest.raises(MissingRun, match=r"A file has changed since 1 of .*a\.txt"):
        served()
    assert sweep("s.py")[0] == 0 and served() == [7]
    write({"data/a.txt": "3"})
    assert served() == [3]


@pytest.mark.parametrize(
    "path", ["f'../sets/n{n:02}.h5'", "Path(__file__).parents[1] / 'sets' / ('n0%d.h5' % n)"]
)
def test_an_unseen_read_of_a_path_made_from_parts_counts_for_its_own_row(sweep, path):
    helper = f"{HEAD}def read(n): return int(os.popen('cat ' + str({path})).read())"
    study = "from helper import read\n" + returning("read(s['n'])") + ONE_ROW
    write({"s.py": study.replace("[1]", "[1, 2]"), "helper.py": helper})
    write({"../sets/n01.h5": "3", "../sets/n02.h5": "4"})
    sweep("s.py")
    write({"../sets/n02.h5": "9"})
    assert "1 of 2 run(s) stored" in sweep("s.py")[1] and served() == [3, 9]


def test_a_new_file_in_a_listed_folder_counts_and_so_does_one_that_was_missed(sweep):
    tried = "try: MORE = int(Path('mo' + 're').read_text())\nexcept OSError: MORE = 0\n"
    total = "MORE + sum(int(Path('data', n).read_text()) for n in os.listdir('data'))"
    write({"s.py": tried + returning(total) + ONE_ROW, "data/a.txt": "3"})
    for files, expected in ({}, 3), ({"data/b.txt": "4"}, 7), ({"more": "10"}, 17):
        write(files)
        assert "0 of 1" in sweep("s.py")[1] and served() == [expected]


def test_a_listed_folder_counts_whole_if_python_read_nothing_in_it(sweep):
    count = "len(os.listdir('images')) * int(Path('factor.txt').read_text())"
    write({"s.py": returning(count) + ONE_ROW, "factor.txt": "3"})
    for name, expected in ("images/a.png", 3), ("images/b.png", 6):
        write({name: ""})
        assert "0 of 1" in sweep("s.py")[1] and served() == [expected]


@pytest.mark.parametrize(
    ("new", "also"),
    [("b.dat", "0"), ("b.txt", "Path('data/log.out').write_text('')")],
    ids=["of another kind", "beside an output"],
)
def test_any_new_input_in_a_listed_folder_counts(sweep, new, also):
    total = f"sum(int(p.read_text() or 0) for p in Path('data').iterdir()) + {also}"
    write({"s.py": returning(total) + ONE_ROW, "data/a.txt": "3"})
    for files, expected in ({}, 3), ({f"data/{new}": "4"}, 7):
        write(files)
        assert "0 of 1" in sweep("s.py")[1] and served() == [expected]


def test_a_table_or_a_page_beside_the_study_is_no_input(sweep):
    total = "sum(int(p.read_text()) for p in Path().glob('*.txt'))"
    write({"s.py": returning(total) + ONE_ROW, "a.txt": "3"})
    sweep("s.py", "--csv", "table.csv")
    write({"page.py": ""})
    assert served() == [3]


def test_a_deleted_file_has_changed_unless_it_was_temporary(sweep, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    staged = tmp_path / "tmp" / "b.txt"
    total = f"int(Path('a.txt').read_text()) + int(Path({str(staged)!r}).read_text())"
    write({"s.py": returning(total) + ONE_ROW, "a.txt": "3", str(staged): "4"})
    sweep("s.py")
    staged.unlink()
    assert served() == [7]
    os.remove("a.txt")
    with pytest.raises(MissingRun, match="A file has changed"):
        served()


def test_a_database_counts(sweep):
    query = "__import__('sqlite3').connect('d' + 'b').execute('pragma user_version').fetchone()[0]"
    write({"s.py": returning(query) + ONE_ROW})
    for value in 3, 7:
        with closing(sqlite3.connect("db")) as database:
            database.execute(f"pragma user_version = {value}")
        sweep("s.py")
        assert served() == [value]


def test_a_run_depends_on_no_other_rows_file_nor_on_what_it_writes(sweep):
    body = "Path('log').write_text('x') * int(Path('log').read_text() and Path(s['n']).read_text())"
    write({"s.py": returning(body) + ONE_ROW.replace("[1]", "['a', 'b']"), "a": "1", "b": "2"})
    sweep("s.py")
    write({"b": "5", "log": "edited"})
    assert "1 of 2 run(s) stored" in sweep("s.py")[1] and served() == [1, 5]


def test_a_file_that_is_edited_during_the_run_is_reported(sweep):
    body = "int(Path('a' + '.txt').read_text()) + os.system('echo 4 > a.txt')"
    write({"s.py": returning(body) + ONE_ROW, "a.txt": "3"})
    status, said = sweep("s.py")
    assert status == 1 and "A file has changed" in said


def test_two_projects_share_no_run_and_a_moved_one_keeps_its_own(sweep, monkeypatch, desk):
    unseen = returning("int(os.popen('cat a.txt').read())") + ONE_ROW
    for folder, value in ("first", "3"), ("second", "7"):
        write({f"{folder}/s.py": unseen, f"{folder}/a.txt": value})
        with monkeypatch.context() as patch:
            patch.chdir(folder)
            sweep("s.py")
    assert (served("first/s.py"), served("second/s.py")) == ([3], [7])

    write({"third/s.py": READERS["at the top"] + ONE_ROW, "third/data/a.txt": "5"})
    sweep("third/s.py")
    shutil.move("third", "moved")
    assert served("moved/s.py") == [5]
    write({"moved/data/a.txt": "6"})
    with pytest.raises(MissingRun, match="A file has changed"):
        served("moved/s.py")


@pytest.mark.parametrize("edited", ["book", "clone"])
def test_runs_beside_a_study_are_found_and_go_with_a_copy_of_both(sweep, edited):
    write({"book/s.py": READERS["at the top"] + ONE_ROW, "book/data/a.txt": "5"})
    sweep("book/s.py", "--store", "book")
    shutil.copytree("book", "clone")
    for study in "book/s.py", "clone/s.py":
        assert "1 of 1 run(s) stored" in sweep(study)[1] and served(study) == [5]
    write({f"{edited}/data/a.txt": "6"})
    with pytest.raises(MissingRun, match="A file has changed"):
        served("clone/s.py")


def test_a_file_deleted_from_a_copy_is_not_looked_for_in_the_original(sweep):
    optional = "F = Path(__file__).with_name('skip.txt')\n"
    study = optional + returning("int(F.read_text()) if F.exists() else 0") + ONE_ROW
    write({"book/s.py": study, "book/skip.txt": "5"})
    sweep("book/s.py", "--store", "book")
    shutil.copytree("book", "clone", ignore=shutil.ignore_patterns("skip.txt"))
    assert "0 of 1" in sweep("clone/s.py")[1] and served("clone/s.py") == [0]


def test_a_study_that_loads_anothers_runs_does_not_depend_on_their_folder(sweep):
    first = returning("3") + ONE_ROW.replace('"s"', '"first"')
    second = returning("2 * fs.load_all('first_s.py')[0]['v']") + ONE_ROW
    write({"first_s.py": first, "s.py": second})
    assert sweep("first_s.py")[0] == sweep("s.py")[0] == 0
    write({"page.py": "", "report/page.html": ""})
    assert served() == [6]


def test_one_study_in_two_working_folders_reads_each_ones_data(sweep, monkeypatch, desk):
    write({"s.py": READERS["in compute"] + ONE_ROW, "x/data/a.txt": "3", "y/data/a.txt": "7"})
    for folder, value in ("x", 3), ("y", 7):
        monkeypatch.chdir(desk / folder)
        sweep("../s.py")
        assert served("../s.py") == [value]


def test_a_module_from_afar_counts_with_what_it_remembers(spawning, monkeypatch):
    far = "from functools import cache\nf = cache(lambda: int(open('a' + '.txt').read()) * 1)"
    body = "def compute(s, device):\n    import far_lab\n    return {'v': far_lab.f()}\n"
    write({"s.py": body + ONE_ROW.replace("[1]", "[1, 2]"), "../src/far_lab.py": far, "a.txt": "3"})
    monkeypatch.syspath_prepend("../src")
    spawning("s.py")
    write({"../src/far_lab.py": far + "  # a comment"})
    assert served() == [3, 3]
    for edit in {"../src/far_lab.py": far.replace("* 1", "* 2")}, {"a.txt": "4"}:
        write(edit)
        with pytest.raises(MissingRun, match="has changed since 2 of these runs"):
            served()
        write({"../src/far_lab.py": far})


@pytest.mark.skipif(sys.platform != "linux", reason="only there are child processes forked")
def test_child_processes_find_the_studys_code_and_their_files_count(spawning):
    body = (
        "import multiprocessing, pkg\ndef read(name): return int(Path(name + '.txt').read_text())\n"
        "def compute(s, device):\n    with multiprocessing.Pool(1) as pool:\n"
        "        return {'v': pkg.K * pool.apply(read, ['a'])}\n"
    )
    package = "from importlib.resources import files\nK = int((files('pkg') / 'k').read_text())"
    write({"s.py": body + ONE_ROW, "a.txt": "3", "pkg/__init__.py": package, "pkg/k": "2"})
    assert spawning("s.py")[0] == 0 and served() == [6]
    for edit in {"a.txt": "4"}, {"a.txt": "3", "pkg/k": "5"}:
        write(edit)
        with pytest.raises(MissingRun, match="A file has changed"):
            served()


def test_new_runs_go_outside_the_cache(sweep, monkeypatch, tmp_path):
    monkeypatch.delenv("FUNCSPACE_STORE")
    monkeypatch.setattr(platformdirs, "user_data_path", lambda name: tmp_path / "data")
    write({"s.py": PLAIN + ONE_ROW})
    sweep("s.py")
    assert len(list(tmp_path.glob("data/runs/s.*/*.npz"))) == 1


LONG = """
def compute(s, device):
    saver = fs.checkpoint()
    seen = list(saver.resume().get("seen", [])) or [int(Path("a" + ".txt").read_text())]
    while len(seen) < 4:
        seen.append(int(os.environ["ATTEMPT"]))
        if saver.due():
            saver.save({"seen": seen})
        assert seen[-1] != 1, "stopped"
    return {"v": seen}
"""


@pytest.mark.parametrize(("data", "expected"), [("3", [3, 1, 2, 2]), ("4", [4, 2, 2, 2])])
def test_a_run_resumes_only_from_the_same_files(sweep, monkeypatch, tmp_path, data, expected):
    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0)
    write({"s.py": LONG + ONE_ROW, "a.txt": "3"})
    monkeypatch.setenv("ATTEMPT", "1")
    assert sweep("s.py")[0] == 1
    monkeypatch.setenv("ATTEMPT", "2")
    write({"a.txt": data})
    assert sweep("s.py")[0] == 0 and served() == [expected]
    assert not list(tmp_path.rglob("*.checkpoint"))
    write({"a.txt": "9"})
    with pytest.raises(MissingRun, match="A file has changed"):
        served()
