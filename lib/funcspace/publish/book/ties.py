"""Holding the formulas that a chapter displays against the functions that its checks call."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import accumulate

import numpy as np
from nbformat import NotebookNode

from funcspace.publish.book.chapters import ADDED, MARKED, prose_of
from funcspace.publish.book.tex_values import evaluate
from funcspace.publish.claims import summary
from funcspace.publish.formulas import ties, untied
from funcspace.publish.layout import Record
from funcspace.publish.outputs import records


def compare_formulas(notebook: NotebookNode) -> list[str]:
    """Mark as missed each claim whose formula is displayed otherwise than it is computed.

    Returns the names of displayed formulas on which no claim rests.
    """
    claims = records(notebook, "claim")
    prose = prose_of(notebook)
    # A downloaded notebook's live paragraphs are code, and keep their marks.
    live = (cell.source for cell in notebook.cells if cell.metadata.get(ADDED) == "prose")
    captions = (record["plain"] for record in records(notebook, "figure", "movable", "table"))
    shown = [(tie.name, tie.tex) for text in [prose, *live, *captions] for tie in ties(text)]
    shown += followed(notebook.metadata.get(MARKED, ""), prose)
    shown += [(name, tex) for claim in claims for name, tex in claim["typed"]]
    for claim in claims:
        faults = []
        for function in claim["formulas"]:
            mine = dict.fromkeys(tex for name, tex in shown if name == function["name"])
            faults += [fault for tex in mine if (fault := disagreement(tex, function))]
        claim["missed"] = " ".join([claim["missed"], *faults]).strip()
        claim["plain"] = summary(claim)
    checked = {function["name"] for claim in claims for function in claim["formulas"]}
    return sorted({name for name, _ in shown} - checked)


def followed(marked: str, edited: str) -> Iterator[tuple[str, str]]:
    r"""What stands in `edited`, a text without marks, in the place of each tie of `marked`.

    That is everything between the nearest unchanged signs, so a factor put beside it counts.

    >>> list(followed(r"So $x\le\tied{a}{2R}$.", r"Then $x\le \frac12 2R+1$!"))
    [('a', '\\frac12 2R+1')]
    """
    plain = untied(marked)
    old, new = (re.findall(r"\\?[a-zA-Z]+|.", text, re.S) for text in (plain, edited))
    old_at, new_at = (list(accumulate(map(len, words), initial=0)) for words in (old, new))
    blocks = SequenceMatcher(None, old, new).get_matching_blocks()
    kept = [(old_at[i], old_at[i + count], new_at[j]) for i, j, count in blocks if count]
    for tie in ties(marked):
        start = len(untied(marked[: tie.start]).rstrip())
        end = len(plain) - len(untied(marked[tie.end :]).lstrip())
        first = max((to + min(start, b) - a for a, b, to in kept if a < start), default=0)
        last = min((to + max(end, a) - a for a, b, to in kept if b > end), default=len(edited))
        if tex := edited[first:last].strip():  # or the reader has deleted it
            yield tie.name, tex


def disagreement(tex: str, function: Record) -> str:
    """Why `tex` is not the recorded function; empty if it is."""
    display, points = f"The displayed `{' '.join(tex.split())[:200]}`", function["points"]
    symbols = {symbol: [p[name] for p in points] for name, symbol in function["symbols"].items()}
    try:
        values = np.broadcast_to(evaluate(tex, symbols), len(points))
    except ValueError as error:
        return f"{display} cannot be compared with `{function['name']}`: {error}"
    for point, displayed, computed in zip(points, values, function["values"], strict=True):
        if not np.isclose(displayed, computed, rtol=1e-9, atol=0):
            at = ", ".join(f"{name}={value:.3g}" for name, value in point.items())
            return (
                f"{display} is not what `{function['name']}` computes: {displayed:.6g} against "
                f"{computed:.6g}{at and ' at '}{at}."
            )
    return ""
