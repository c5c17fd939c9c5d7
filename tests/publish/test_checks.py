from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from funcspace.publish import (
    agree,
    at_least,
    at_most,
    claim,
    claims,
    compare,
    formula,
    live,
    log_slope,
    spread,
)


@pytest.fixture
def shown(monkeypatch):
    records = []
    monkeypatch.setattr(claims, "emit", lambda kind, plain, **fields: records.append(fields))
    return records


@given(st.lists(st.tuples(st.integers(1, 9), st.integers(1, 9)), min_size=1))
def test_checks_match_plain_comparisons(pairs):
    left, right = zip(*pairs, strict=True)
    found = at_most(left, right, control=0.5)
    assert bool(found) == bool(at_least(right, left)) == all(a <= b for a, b in pairs)
    assert found.used == max(a / b for a, b in pairs) == at_least(right, left).used
    assert found.controls == {"50% of the bound": all(2 * a <= b for a, b in pairs)}
    assert bool(agree(left, right)) == (left == right)


def test_joined_checks_keep_every_control_and_the_largest_share():
    joined = np.True_ & at_most(1, 4, control=0.5) & at_most(3, 4, control=0.5) & agree(1, 1)
    assert (joined.passed, joined.used, joined.controls) == (True, 0.75, {"50% of the bound": True})
    assert not (False & at_most(1, 2)) and not agree(np.nan, np.nan)
    with pytest.raises(TypeError, match="one True or False"):
        at_most(1, 2) & np.array([True, True])


@pytest.mark.parametrize(
    "judge",
    [
        *(partial(check, 1) for check in (agree, at_most, at_least)),
        lambda values: agree(values, 1),
        lambda values: compare(values, 1),
        partial(log_slope, [1, 2]),
        spread,
    ],
)
def test_no_part_of_a_number_is_dropped_and_no_hidden_one_is_used(judge):
    with pytest.raises(TypeError, match="real numbers"):
        judge(np.array([1 + 1j, 1]))
    with pytest.raises(ValueError, match="masked"):
        judge(np.ma.masked_equal([1, 9], 9))
    with pytest.raises(ValueError, match="masked"):
        judge([np.ma.masked_equal([1, 9], 9)])


@pytest.mark.parametrize(("constant", "holds"), [(2, True), (0.5, False)])
def test_a_verdict_quotes_the_formula_and_the_check_that_ran(shown, constant, holds):
    @formula
    def limit(R):
        return constant * (R + 1)

    claim(
        "beyond",
        "A lemma",
        "holds",
        says=r"At most $\tied{limit}$.",
        passed=at_most(3, limit(1), control=0.5),
        controls={"no bias": at_most(3, 2)},
        evidence="One case.",
    )
    [record] = shown
    assert record["says"].replace(" ", "") == f"Atmost${constant}(R+1)$."
    assert record["code"] == {
        "passed=": "at_most(3, limit(1), control=0.5)",
        "no bias": "at_most(3, 2)",
    }
    assert (not record["missed"]) == holds and record["used"] == 3 / limit(1)


def test_a_formula_that_is_quoted_but_not_called_misses(shown):
    @formula
    def limit(R):
        return R

    wording = {"says": r"$\tied{limit}$", "evidence": "E."}
    claim("beyond", "A", "holds", passed=at_most(1, 1, control=0.5), **wording)
    assert "never called `limit`" in shown[0]["missed"]
    with pytest.raises(ValueError, match="names no formula"):
        claim("beyond", "A", "unsupported", says=r"$\tied{other}$", evidence="E.", passed=True)


def test_a_control_does_not_hide_the_checks_own_of_the_same_name(shown):
    wording = {"says": "S.", "evidence": "E.", "controls": {"50% of the bound": False}}
    claim("beyond", "A", "holds", passed=at_most(1, 4, control=0.5), **wording)
    assert "also accepted a control" in shown[0]["missed"]


def test_prose_quotes_variables_unless_a_value_was_glued(capsys):
    live.glue("n", 7)
    live.quote(["n", "gaps[1]:.2f", "size:,", "absent"], {"n": 1, "gaps": [0, 1 / 3], "size": 1000})
    assert capsys.readouterr().out == "n = 7\ngaps[1]:.2f = 0.33\nsize:, = 1,000\n"
