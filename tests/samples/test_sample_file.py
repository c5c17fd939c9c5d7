import csv
import io
import random
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import funcspace as fs
from funcspace.samples import sample_file

SAMPLES = [[-1.5, 0, 2], [0.25, 1250.5, 3]]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "samples.csv").write_bytes(text.encode(encoding))
        return [a.tolist() for a in fs.read_samples(tmp_path / "samples.csv", **options)]

    return read


@pytest.mark.parametrize(
    "text",
    [
        "-1.5,0.25\n0,1250.5\n2,3",
        "x,y\r-1.5,0.25\r0,1250.5\r2,3\r",
        "sep=;\r\nRun 1 of 2, at 20,5 °C;\r\n;\r\nt;u\r\n-1,5;0,25\r\n;\r\n0;1.250,5\r\n2;3\r\n",
        '"x","y"\n"-1,5","0,25"\n"0","1 250,5"\n"2","3"\n',
        'x, y\n-1.5, 2.5E-01\n0, "1,250.50"\n+2, 3.\n',
        "t\tu\tnote\n\N{MINUS SIGN}1,5\t0,25\tfirst, cold\n0\t1250,5\n2\t3\tlast\n",
        ",Y,X\n0,0.25,-1.5\n1,1250.5,0\n2,3,2\n",
        "# run 1 of 2\n -1,5   0,25\n 0 1250,5\n# 2 more\n 2 3\n",
        "x,y\n-1.5,0.25\n#\n#NOTE it's \"new\n#0.5,99\n  # 注释\n0,1250.5\n2,3",
        "# y,x\n0.25,-1.5\n1250.5,0\n3,2",
        "# y x\n0.25,-1.5\n1250.5,0\n3,2",
        "y,x\nK,1/s\n0.25,-1.5\n1250.5,0\n3,2",
        "y (m),x [s]\n0.25,-1.5\n1250.5,0\n3,2",
        "y (m) x (s)\n0.25 -1.5\n1250.5 0\n3 2",
        "# y against x\nExperiment 3\n-1.5 0.25\n0 1250.5\n2 3",
        "2024 results\nTemperature,20\nt,u\n-1.5,0.25\n0,1250.5\n2,3",
        '"t" "u"\n"1" -1.5 0.25\n"2" 0 1250.5\n"3" 2 3',  # R's write.table
        '"","t","u"\n"1",-1.5,0.25\n"2",0,1250.5\n"3",2,3',  # and write.csv
        '"","x","y","sd"\n"1",-1.5,0.25,NA\n"2",0,1250.5,1\n"3",2,3,2',
        't,"u\n(K)",note\n-1.5,0.25,"first,\ncold"\n0,1250.5,a 5" pipe\n2,3,2nd try',
        "t u note\n-1.5 0.25 first and cold\n0 1250.5\n2 3 last",
        '"x" "y" "kind"\n"1" -1.5 0.25 "a"\n"2" 0 1250.5 ""\n"3" 2 3 "c"',
        '"x"\t"y"\t"sd"\n"1"\t-1.5\t0.25\tNA\n"2"\t0\t1250.5\tNA\n"3"\t2\t3\tNA',
        '"x","y"\n"-1.5","0.25",\n"0","1250.5",\n"2","3",',
        "x,y\n-1.5,0.25,a\n0,1250.5,b\n2,3,c",
        "# y, x\n0.25 -1.5\n1250.5 0\n3 2",
        "# y (deg C), x [s]\n0.25 -1.5\n1250.5 0\n3 2",
        "y,x\n0.25 -1.5\n1250.5 0\n3 2",
        "y x\n0.25\t-1.5\n1250.5\t0\n3\t2",
        ";;\n;t;u;\n;-1,5;0,25;\n;0;1250,5;\n;t;u;\n;2;3;\n",
    ],
)
def test_a_table_however_it_was_saved(read, text):
    assert read(text) == SAMPLES


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, encoding):
    text = "Größe;Länge in µm\n0,25;-1,5\n1\xa0250,5;0\n3;2\n"
    assert read(text, encoding, columns=["länge in µm", "Größe"]) == SAMPLES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x;y\n1;1,234\n2;5,678", "line 2 has '1,234', which is 1234 with decimal='.' and 1.234"),
        ('x,y\n1,"1,234"\n2,5', "Say which"),
        ("x;y\n1;0.5\n2;0,5\n3;0,7", "line 3 has '0,5' .* decimal mark of the others"),
        ("x,y\n0,5,1,25\n1,2", "line 2 has more cells"),
        ("x,y\n" + "1,2\n" * 60 + "1,2,5\n", "line 62 has more cells"),
        ("a,b,c\n1,2,3\n4,5,6", r"columns=\(X, Y\), from the columns \['a', 'b', 'c'\]"),
        ("x,y\n#DIV/0!,1\n2,3\n4,5", "'#DIV/0!,1' on line 2 could be a sample"),
        ("1,n/a\n2,3\n4,5", "'1,n/a' on line 1 could be a sample"),
        ("x,y\n1,2\n3,\n4,5", "line 3 has an empty cell"),
        ("# columns: y, x\n1.5 2\n2.5 3", "line 1 may say that y comes before x"),
        ("// y,x\n1.5,2\n2.5,3", "line 1 may say that y comes before x"),
        ("Run 3\ny_m,x_s\n1.5,2\n2.5,3", "line 2 may say that y comes before x"),
        ("y x\n1.5,2\n2.5,3", "line 1 may say that y comes before x"),
        ("x,y\n1,2\n3,nan", "line 3 has 'nan'"),
        ("x,y\n1,2\n3,4\nTotal,6", "line 4 has 'Total'"),
        ("0,5\n1,25\n-2,75", "'0,5' on line 1 could be one number or two"),
        ("Heat\n3\n0,5\n1.250,75", "'0,5' on line 3 could be one number or two"),
        ("Heat, J\n20,5\n21,25", "'20,5' on line 2 could be one"),
        ("Heat (J)\n1 250.5\n2 500.5", "'1 250.5' on line 2 could be one"),
        ('x,y,note\n0,0,ok\n1,1,"slipped\n2,4,ok\n3,9,ok', "mark on line 3 takes line 4"),
        ('x,y,note\n0,0,dry\n1,1,"\n2,4,"\n3,9,wet', "mark on line 3 takes line 4"),
        ("id,x,y\n#a1,0,20\nb2,1,21\nc3,2,22", "line 2 could be a comment, or a sample"),
        ("x,y\n0 s,20 C\n1,21.5\n2,23", "line 2 could be a sample"),
        ("NA 20\n1 21.5\n2 23", "line 1 could be a sample"),
        ("x,y\n0;20\n1,21.5\n2,23", "line 2 could be a sample"),
        ("x,y\n1,2\n#N/A,3\n4,5", "line 3 has '#N/A'"),
        ("z x y w\n7 1 5 4\n  2 6 4\n9 3 7 4", "line 3 lacks a cell"),
        ("x,y,note\n0,900,a\n1,1,234\n2,2,500", "line 3 does not line up"),
        ("x,y,note\n0,900,\n1,1,234,", "line 3 does not line up"),
        ("x,y,note\n58,8,990,ok\n-8,7,385,", "line 2 does not line up"),
        ("# Heat flow\n20,5\n21,25", "line 2 could be one number or two"),
        ("note y x\n 1.5 0\n 2.5 1", "line 1 names the columns, but has not one word for each"),
        ("x,y\n0,1,5\n1,2,5", "line 2 has more cells"),
        ("0,1\n0.5,20.5\n1.5,21.5", "line 1 could be a sample, or the header that pandas"),
        (",time,temp\n0,00:00,1.5\n1,00:10,2.5", "line 2 has '00:00'"),
        (",name,temp\n0,a,1.5\n2,b,2.5", "choose x and y"),
        ("dose,response,sd\n0,15%,0.1\n1,25%,0.2", "choose x and y"),
        ("name,x,y\na,0,1.5\nMean,1,2.5\nb,2,3.5", "line 3 could be a summary"),
        ("name,x,y\na,0,1.5\nb,1,2.5\nc,3,3.5\nИтого,4,7.5", "line 5 could be a summary"),
        ("name,x,y\na,0,1.5\nb,1,2.5\nAvg,0.5,2\nSD,0.7,0.7", "line 4 could be a summary"),
        ("n;x;y\na;0;1,5\nb;1;2,5\nc;3;4,5\nMittel (alle);1,33;2,83", "line 5 could be a summary"),
        ("x,y\n0,1.5\n1,2.5\n3,4.5\n4,8.5,sum of all", "line 5 could be a summary"),
        ("day,y\n2020-01-01,1.5", "not even '2020-01-01,1.5' on line 2"),
        ("x,y\n1,2\n3,1e999", "line 3 has '1e999', which overflows"),
        ("x,y\n1,2\n3,1_0", "line 3 has '1_0'"),
        ("x,y\n" + "1,2\n" * 99 + "3,4" + "," * 999, "line 101 has far more cells"),
        ("x,y\n", "no row holds two numbers"),
        ("", "no row holds two numbers"),
    ],
)
def test_what_is_ambiguous_or_wrong_is_named(read, text, message):
    with pytest.raises(ValueError, match=f"samples.csv: .*{message}"):
        read(text)


def test_the_options_settle_it(read):
    assert read("1;1,234\n2;5", decimal=",")[1] == read("1,1.234\n2,5")[1] == [1.234, 5]
    assert read("1;1,234\n2;5", decimal=".")[1] == [1234, 5]
    assert read("a,b,c\n1,2,3\n4,5,6", columns=(2, "a")) == [[3, 6], [1, 4]]
    for columns in ("a", "d"), (0, 0), (0, 3), ("a",):
        with pytest.raises(ValueError, match="choose x and y"):
            read("a,b,c\n1,2,3\n4,5,6", columns=columns)


def test_whole_numbers_are_two_columns_once_anything_says_so(read):
    texts = "t,u\n0,5\n1,25", "x, y\n0,5\n1,25", "0, 5\n1, 25", "0,5\n1,25.0", '"0","5"\n"1","25"'
    for samples in (*map(read, texts), read("0,5\n1,25", columns=(0, 1))):
        assert samples == [[0, 1], [5, 25]]


def test_numpys_files_come_back_exactly_and_serve_the_bound(tmp_path):
    x = np.random.default_rng(0).uniform(0, 1, 20)
    np.savetxt(tmp_path / "samples.txt", np.c_[x, np.sin(x)], header="x y")
    np.testing.assert_array_equal(fs.read_samples(tmp_path / "samples.txt"), [x, np.sin(x)])
    line = fs.Spline([0, 1], [0, 1])
    from_file = fs.error_bound(line, tmp_path / "samples.txt", curvature=1)
    assert from_file.bound == fs.error_bound(line, x, np.sin(x), curvature=1).bound


def test_a_large_file_is_refused_unread(read, monkeypatch):
    monkeypatch.setattr(sample_file, "LARGEST_FILE", 10)
    with pytest.raises(ValueError, match="over 10 bytes"):
        read("1,2\n" * 3)


def test_a_workbook_is_named_as_one(read):
    with pytest.raises(ValueError, match=r"\.xlsx, save it as CSV"):
        read("PK\x03\x04\x14\x00\x06\x00")


def test_a_row_of_units_hides_no_name(read):
    assert read("t,h,z\ns,m,kg\n0,1.5,9\n1,2.5,9", columns=("h", "t")) == [[1.5, 2.5], [0, 1]]


def test_what_pandas_writes_by_default_is_read(read):
    x, y = SAMPLES
    frames = pd.DataFrame({"t": x, "u": y}), pd.DataFrame({"y": y, "x": x, "sd": [1, None, 2]})
    for table in *frames, pd.DataFrame(np.c_[x, y]), pd.Series(y, x), pd.Series(y, x, name="u"):
        assert read(table.to_csv()) == SAMPLES


def random_file(rng, careful):
    """A text and its samples. A careless writer quotes nothing, and leaves labels empty."""
    separator, mark, group = rng.choice(",;\t| "), rng.choice(".,"), rng.choice(["", ","])
    n, digits = rng.randint(2, 6), rng.choice([0, 1, 2, 3])
    if separator == mark == ",":
        group = ""  # between commas, 1.234 has a decimal point
    x, y = (
        [round(rng.uniform(-1, 9) * 10 ** rng.randrange(4), digits) for _ in range(n)] for _ in "xy"
    )
    marks = str.maketrans(".,", ".," if mark == "." else ",.")
    written = [[f"{v:{group}.{digits}f}".translate(marks) for v in values] for values in (x, y)]
    words = ["ok", "", "cold, wet", '"', '"slipped', "#a1", "2nd try", "two\nlines"]
    columns = [["x", *written[0]], ["y", *written[1]]]
    columns += [[name, *rng.choices(words, k=n)] for name in ("id", "note") if rng.random() < 0.5]
    rng.shuffle(columns)
    rows, text = list(zip(*columns, strict=True)), io.StringIO()
    text.write(rng.choice(["", "Experiment 3\n", "# 2 of 3\n\n"]))
    if careful:
        csv.writer(text, delimiter=separator).writerows(rows)
    else:
        text.writelines(separator.join(row) + "\n" for row in rows)
    return text.getvalue(), [x, y]


@pytest.mark.parametrize(("careful", "least"), [(True, 0.7), (False, 0.2)])
def test_what_is_written_is_read_back_whole_or_refused(read, careful, least):
    whole, files = 0, 1000
    for seed in range(files):
        text, samples = random_file(random.Random(seed), careful)
        with suppress(ValueError):
            assert read(text) == samples, text
            whole += 1
    assert whole > least * files


@pytest.mark.parametrize("separator", ",;\t ")
@pytest.mark.parametrize("value", ["7", "0.25"])
@pytest.mark.parametrize(
    "last", ["", "3 4", "3 1.234", "3 1,5", "3 nan", "3 1_0", "3", "3 4 5", "# 3 4", "y x", "3 4#"]
)
def test_numpy_reads_a_long_file_as_the_checked_way_does(read, monkeypatch, separator, value, last):
    text = f"y x\r\n{f'1 {value}{chr(10)}' * 40}{last}\n".replace(" ", separator)
    outcomes = []
    for opening in 50, 10**6:
        monkeypatch.setattr(sample_file, "_OPENING", opening)
        try:
            outcomes.append(read(text))
        except ValueError as error:
            outcomes.append(str(error))
    assert outcomes[0] == outcomes[1]


def test_row_labels_with_no_name_do_not_take_the_first_one(read):
    table = pd.DataFrame({"x": SAMPLES[0], "y": SAMPLES[1], "note": ["a", "b", "2nd try"]})
    for text in table.to_string(), table.to_csv(sep=" "), table.to_csv(index_label=False):
        with pytest.raises(ValueError, match="line 1 has fewer names than every row has cells"):
            read(text)
        assert read(text, columns=(1, 2)) == SAMPLES


def test_names_that_differ_only_in_case_are_told_apart(read):
    for head in "p,T,t", "p,T (K),t (s)":
        assert read(f"{head}\n9,20.5,0\n9,21.5,1", columns=("t", "T")) == [[0, 1], [20.5, 21.5]]
