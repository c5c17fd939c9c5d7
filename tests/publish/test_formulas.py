import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from funcspace.publish import claim, formula, log_slope, obeys, share_used
from funcspace.publish.book.ties import disagreement, followed
from funcspace.publish.formulas import ties, untied


@formula(L=r"\mathcal L", R_p="R_p")
def bound(eta, R_p, L, half=0.5):
    return half * (2 / eta - 1) + (R_p + 1) * np.sqrt(2 * L)


@pytest.mark.parametrize(
    "tex",
    [
        r"\frac1\eta-\frac12+(R_p+1)\sqrt{2\mathcal L}",
        r"{}&\tfrac{2/\eta-1}2\\ &+\sqrt2\,\bigl[1+R_p\bigr]\mathcal  L^{1/2}",
        r"\eta^{-1}-0.5+\lvert R_p+1\rvert\exp\left(\frac{\log(2\mathcal L)}2\right)",
    ],
)
def test_any_spelling_of_the_function_agrees(tex):
    assert disagreement(tex, bound.record()) == ""


@pytest.mark.parametrize(
    ("tex", "why"),
    [
        (r"\frac1\eta-\frac13+(R_p+1)\sqrt{2\mathcal L}", "is not what `bound` computes"),
        (r"\frac1\eta-\frac12+(R_p+1.00001)\sqrt{2\mathcal L}", "is not what"),
        (r"\frac1\eta-\frac12+(R_p+1)^2\sqrt{2\mathcal L}", "is not what"),
        (r"\frac1\eta-\frac12+(R_p+1)\sqrt{-2\mathcal L}", "is not what"),
        (r"\frac1\eta-\frac12+(R+1)\sqrt{2\mathcal L}", "`R` is not among its symbols"),
        (r"\frac1\eta-\frac12+(R_p+1\sqrt{2\mathcal L}", "cannot be compared"),
        (r"\frac1\eta-\frac12+(R_p+1)\sqrt{2\mathcal L})+1", "cannot be compared"),
        (r"\frac1\eta-\frac12+(R_p+1)\sqrt{2\mathcal L}+", "cannot be compared"),
        (r"1/0", "is not what"),
        (r"\sqrt[3]\eta", "cannot be compared"),
        (r"\eta^2^3", "cannot be compared"),
        (r"\max(\eta,", "cannot be compared"),
    ],
)
def test_a_changed_formula_does_not(tex, why):
    assert why in disagreement(tex, bound.record())


@pytest.mark.parametrize(
    ("tex", "function"),
    [
        (r"a^23", lambda a: a**2 * 3),
        (r"\frac123a", lambda a: 1.5 * a),
        (r"a(a+1)", lambda a: a * (a + 1)),
        (r"\pi e^{-a}\sin^2a", lambda a: np.pi * np.exp(-a) * np.sin(a) ** 2),
        (r"\cosh a+\sinh(a/2)\tanh a", lambda a: np.cosh(a) + np.sinh(a / 2) * np.tanh(a)),
        (r"\max\{a,1\}\lfloor a\rfloor", lambda a: max(a, 1) * np.floor(a)),
        (r"\log a^2+\log(a)^2", lambda a: np.log(a**2) + np.log(a) ** 2),
        (r"\sqrt{1-a}", lambda a: np.sqrt(1 - a)),
    ],
)
def test_tex_is_read_as_tex_sets_it(tex, function):
    assert disagreement(tex, formula(function).record()) == ""


TOKENS = r"a 2 . + - / ^ ( ) { } | , \frac \sqrt \max \log"


@settings(derandomize=True)
@given(st.lists(st.sampled_from(TOKENS.split())))
def test_any_tex_gives_a_value_or_a_reason(tokens):
    function = {"name": "f", "symbols": {"a": "a"}, "points": [{"a": 0.3}], "values": [-np.e]}
    assert disagreement(" ".join(tokens), function).startswith("The displayed")


BOX = r"So $x\le\tied{a}{2(R+1)}$, as $2(R+1)$ is.\n\n$$\ny=\tied{b}{R^2}\n$$".replace(r"\n", "\n")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("So", "Some more words, and $z$, so", ["2(R+1)", "R^2"]),
        ("as $2", "as $3", ["2(R+1)", "R^2"]),
        (r"\le2", r"\le0.5", ["0.5(R+1)", "R^2"]),
        (r"\le2", r"\le 0.1 2", ["0.1 2(R+1)", "R^2"]),
        (r"\le2", r"\le12", ["12(R+1)", "R^2"]),
        (r"\le", r"\ge", [r"\ge2(R+1)", "R^2"]),
        ("R^2\n", "R^2\n-5\n", ["2(R+1)", "R^2\n-5"]),
        ("R^2", "", ["2(R+1)"]),
    ],
)
def test_a_tie_follows_an_edit_of_the_text_without_marks(old, new, expected):
    assert [tex for _, tex in followed(BOX, untied(BOX).replace(old, new))] == expected


def test_an_inverse_function_is_not_taken_for_a_reciprocal():
    reciprocal = formula(lambda a: 1 / np.sin(a)).record()
    assert "may be an inverse" in disagreement(r"\sin^{-1}a", reciprocal)


def test_a_function_that_gives_no_number_is_refused():
    with pytest.raises(ValueError, match="one finite number"):
        formula(lambda a: np.nan).record()
    with pytest.raises(ValueError, match="no argument called b"):
        formula(b="b")(lambda a: a)


def test_marks_are_found_and_removed():
    text = r"$\le\tied{a}{n^{2}\{x\}}$ and $\tied{b}{1}$"
    assert [(tie.name, tie.tex) for tie in ties(text)] == [("a", r"n^{2}\{x\}"), ("b", "1")]
    assert untied(text) == r"$\le n^{2}\{x\}$ and $1$"


@pytest.mark.parametrize(
    ("verdict", "options", "missed"),
    [
        ("holds", {"used": 0.2}, ""),
        ("sharp", {"used": 0.99}, ""),
        ("sharp", {"used": 0.98}, "reaches 99%"),
        ("sharp", {}, "reaches 99%"),
        ("holds", {"used": 1.01}, "1.01 times the bound"),
        ("holds", {"used": np.nan}, "nan times the bound"),
        ("holds", {"formulas": [formula(lambda a: a)]}, "never called"),
    ],
)
def test_a_verdict_must_fit_its_power_and_use_its_formulas(capsys, verdict, options, missed):
    wording = {"says": "S.", "evidence": "E.", "passed": True, "controls": {"c": False}}
    claim("beyond", "A", verdict, **wording, **options)
    printed = capsys.readouterr().out
    assert ("MISSED" in printed) == bool(missed) and missed in printed


@given(st.lists(st.tuples(st.integers(-3, 9), st.integers(-3, 9)), min_size=1))
def test_the_share_used_exceeds_one_exactly_when_a_bound_is_broken(pairs):
    values, bounds = zip(*pairs, strict=True)
    assert (
        (share_used(values, bounds) <= 1) == obeys(values, bounds) == all(a <= b for a, b in pairs)
    )


def test_no_cases_and_no_numbers_do_not_pass():
    with pytest.raises(ValueError, match="could not fail"):
        obeys([], 1)
    assert not obeys([np.nan], 1) and not share_used([np.nan, 0], 1) <= 1
    assert log_slope([1, 2, 4], [[1, 4, 16], [3, 3, 3]]) == pytest.approx([2, 0])


@formula(V=r"\sum_jV_j", gap="b-a")
def nested(V, gap, n, scale=1 / 3):
    spread, low = V**2 / gap, -1 / n
    return scale * spread * 2**low - (bound(n, V, gap) - -gap / n) / (2 * n) / abs(np.log(n) + 9)


@formula
def powers(a, b):
    return (a / b) ** (a - b) * (a * b) ** 2 * np.exp(-a) ** 3 * 1e-7 + max(a, b) / (a / np.pi)


@pytest.mark.parametrize("function", [bound, nested, powers])
def test_the_quoted_tex_is_the_function(function):
    assert disagreement(function.tex, function.record()) == ""


def test_code_that_is_no_formula_is_quoted_by_name():
    @formula
    def first_of(a):
        return [a][0]

    assert first_of.tex == r"\mathtt{first\_of}(a)"
