"""A claim ties a statement to a computation, and declares the verdict that it expects."""

import hashlib
import math
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass
from typing import Any

from funcspace.publish.call_site import CallSite
from funcspace.publish.checks import Outcome, outcome
from funcspace.publish.formulas import Formula, quoted, ties
from funcspace.publish.layout import CONSEQUENCES, ERRATUM_KINDS, Record
from funcspace.publish.outputs import emit

AFFIRMING = ("holds", "sharp", "supported")
VERDICTS = (*AFFIRMING, "unsupported", "gap", "refuted", "reproduced", "differs", "unchecked")
SHARP_FROM, BROKEN_FROM = 0.99, 1 + 1e-4  # some cases are computed in single precision


@dataclass(frozen=True)
class Erratum:
    """An entry of the errata page. Its counterexample is the evidence of its claim.

    If its `consequence` is "conclusion", `headline` says briefly what fails and what is true.
    """

    kind: str
    printed: str
    repair: str
    consequence: str | None = None
    headline: str = ""

    def __post_init__(self) -> None:
        _require_one_of(list(ERRATUM_KINDS), self.kind, "An erratum's kind")
        if self.consequence is not None:
            _require_one_of(list(CONSEQUENCES), self.consequence, "An erratum's consequence")


def claim(
    paper: str,
    statement: str | Sequence[str],
    verdict: str,
    *,
    says: str,
    evidence: str,
    passed: Any = None,
    controls: Mapping[str, Any] | None = None,
    ours: bool = False,
    erratum: Erratum | None = None,
    name: str = "",
    used: float | None = None,
    formulas: Sequence[Formula] = (),
) -> None:
    r"""Show a verdict with the code of its check, and record it for the scoreboard.

    `passed` says whether the computation bore the verdict out. Each of `controls` is the outcome
    of the same check on something wrong, and must be false. Otherwise the verdict is shown as
    missed and the notebook runs on. Write the checks in this call, so that running its cell again
    judges this claim again. `ours` marks a claim about the book's repaired or sharpened statement.

    `name` is the claim's lasting anchor. For an inequality, `used` is the largest share of its
    bound that a tried case reaches; `at_most` and `at_least` bring their own. In `says`,
    \tied{name} quotes that formula's code. `formulas` adds any that the check calls out of sight.
    """
    site = CallSite(sys._getframe(1))
    _require_one_of(VERDICTS, verdict, "verdict")
    statements = [statement] if isinstance(statement, str) else list(statement)
    if not (statements and all(statements) and says.strip() and evidence.strip()):
        raise ValueError("A claim needs a statement, what it says and its evidence.")
    check = outcome(True if verdict == "unchecked" else passed, "`passed`")
    for label, got in (controls or {}).items():
        check &= Outcome(True, controls={label: outcome(got, f"Control {label!r}").passed})
    outcomes = check.controls
    if verdict in AFFIRMING and check and not outcomes:
        raise ValueError(f"The verdict {verdict!r} needs controls: a wrong variant to reject.")
    if verdict in {"refuted", "gap"} and erratum is None:
        raise ValueError(f"The verdict {verdict!r} needs erratum=Erratum(kind, printed, repair).")
    if verdict == "unchecked" and (passed is not None or controls):
        raise ValueError("An unchecked claim takes neither `passed` nor `controls`.")
    if not re.fullmatch(r"([a-z][a-z0-9]*(-[a-z0-9]+)*)?", name):
        raise ValueError(f"A claim's name is lower-case words with hyphens; got {name!r}.")
    if used is not None and verdict not in AFFIRMING:
        raise ValueError(f"Only the verdicts {', '.join(AFFIRMING)} take `used`.")
    if not all(isinstance(function, Formula) for function in formulas):
        raise TypeError("Each of `formulas` must be a function decorated with @formula.")

    used = check.used if used is None and verdict in AFFIRMING else used
    wording, cited = quoted(says, site.names | {function.name: function for function in formulas})
    formulas = list(dict.fromkeys([*formulas, *cited, *site.formulas()]))
    missed = [f"The check also accepted a control: {name}." for name in outcomes if outcomes[name]]
    if not check:
        missed.insert(0, f"The computation did not bear out the verdict “{verdict}”.")
    if used is not None and not 0 <= (used := float(used)) <= BROKEN_FROM:
        missed.append(f"A case reaches {used:.5g} times the bound.")
    elif verdict == "sharp" and (used or 0) < SHARP_FROM:
        missed.append(f"“Sharp” needs a case that reaches {SHARP_FROM:.0%} of the bound.")
    missed += [f"The check never called `{f.name}`." for f in formulas if check and not f.called]
    texts = [says, evidence, *outcomes, *(filter(None, astuple(erratum)) if erratum else [])]
    fields = {
        "paper": paper,
        "statements": statements,
        "verdict": verdict,
        "says": wording,
        "typed": [[tie.name, tie.tex] for text in texts for tie in ties(text)],
        "code": site.code(list(controls or {})),
        "evidence": evidence,
        "controls": [name for name in outcomes if not outcomes[name]],
        "ours": bool(ours),
        "erratum": asdict(erratum) if erratum else None,
        "name": name or f"{verdict}-{hashlib.sha256(says.encode()).hexdigest()[:8]}",
        "used": used if used is not None and math.isfinite(used) else None,
        "formulas": [function.record() for function in formulas],
        "missed": " ".join(missed),
    }
    emit("claim", summary(fields), **fields)


def summary(claim: Record) -> str:
    """A claim in one line, for a terminal."""
    verdict = f"MISSED {claim['verdict']}" if claim["missed"] else claim["verdict"]
    used = "" if claim["used"] is None else f"Share of the bound used: {claim['used']:.3g}."
    parts = [f"[{verdict}] {', '.join(claim['statements'])}:", claim["evidence"], used]
    return " ".join(filter(None, [*parts, claim["missed"]]))


def _require_one_of(choices: Sequence[str], value: str, what: str) -> None:
    if value not in choices:
        raise ValueError(f"{what} must be one of {', '.join(choices)}; got {value!r}.")
