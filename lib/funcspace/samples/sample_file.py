"""Samples of a function of one variable, from a table that a spreadsheet or a program has saved.

Below the head, each row is a sample. A line that could be one is never passed over, and one that
could be something else is never read: the file is refused, with that line's number.
"""

import io
import os
import re
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from bs4 import UnicodeDammit

from funcspace.arrays import Array
from funcspace.samples.header import Columns, Header, choose, is_worded
from funcspace.samples.numerals import MISSING, NUMBER, NUMBER_LIKE, as_values, count
from funcspace.samples.table import Table, is_numbering

LARGEST_FILE = 5_000_000  # bytes
_OPENING = 10_000  # characters
_SUMMARY = re.compile(r"^(grand |sub)?(totals?|sum|mean|average|avg|median):?$", re.M | re.I)
_Y_THEN_X = re.compile(r"(?<![\w'])y(_\w+)?[\s,;|\"]+x(_\w+)?(?![\w'])", re.I)


class Samples(NamedTuple):
    x: Array
    y: Array
    columns: list[str | int]  # the header of each, or else its position


def read_samples(
    path: str | os.PathLike[str], *, columns: Columns | None = None, decimal: str | None = None
) -> tuple[Array, Array]:
    """The arrays x and y in a CSV file of up to 5 MB, in the file's order.

    The samples are the columns headed x and y, or the only two that hold numbers, x first, or the
    two `columns`, given by header or by position from 0. `decimal` is the mark, "." or ",", for a
    file in which 1,234 could be either of two numbers.

    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "samples.csv")
    ...     _ = path.write_text("Cooling\\ntime;heat\\n0;2,5\\n1;1,25\\n")
    ...     read_samples(path)
    (array([0., 1.]), array([2.5 , 1.25]))
    """
    return read_columns(path, columns, decimal)[:2]


def read_columns(
    path: str | os.PathLike[str], columns: Columns | None = None, decimal: str | None = None
) -> Samples:
    """`read_samples`, with the columns that it chose."""
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    with Path(path).expanduser().open("rb") as file:
        data = file.read(LARGEST_FILE + 1)
    if len(data) > LARGEST_FILE:
        raise ValueError(f"{path} is over {LARGEST_FILE:,} bytes; load it as arrays instead.")
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""
    if "\0" in text:
        raise ValueError(f"{path} is not text. If it is a workbook, such as .xlsx, save it as CSV.")
    try:
        with suppress(ValueError, IndexError):
            if quick := _by_numpy(text, columns, decimal):
                return quick
        return _checked(Table(text), columns, decimal)[0]
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _checked(
    table: Table, columns: Columns | None, decimal: str | None
) -> tuple[Samples, list[int]]:
    """The samples, and the positions of their columns."""
    header, chosen = choose(table, columns)
    if columns is None:
        _require_two_columns(table, header)
        _require_x_first(table, header)
    _require_no_sample_above(table, header, chosen)
    _require_cells_in_place(table, header, chosen)
    x, y = (table.columns[i] for i in chosen)
    if table.separator == "," and "," not in "".join(x + y):
        decimal = decimal or "."
    values = as_values(x, y, table.lines, decimal)
    _require_no_totals(table, chosen, values)
    return Samples(values[0], values[1], [header.name(i) for i in chosen]), chosen


def _by_numpy(text: str, columns: Columns | None, decimal: str | None) -> Samples | None:
    """A long table of nothing but plain numbers needs checking only at its start."""
    table = Table(text[: text.index("\n", _OPENING)])
    first, chosen = _checked(table, columns, decimal)
    values = np.loadtxt(
        io.StringIO(text, newline=None),
        delimiter=None if table.separator == " " else table.separator,
        skiprows=table.lines[0] - 1,
        comments=None,
        ndmin=2,
    )
    x, y = values.T[chosen]
    opening = np.array(first[:2])
    settled = "." not in text or (opening % 1).any()  # or a later 1.234 would leave a doubt
    same = np.array_equal(opening, values[: len(first.x), chosen].T)
    return Samples(x, y, first.columns) if settled and same and np.isfinite(values).all() else None


def _require_two_columns(table: Table, header: Header) -> None:
    """Refuse what may be one column, cut at its decimal commas or its marks between thousands."""
    two = table.separator == "," and len(header.names) > 1 and ", " not in table.text[header.line]
    if two or header.find(("x", "y")):  # "Heat, J" and "Heat flow" may each head one column
        return
    damaged = [line for line, row in table.head.items() if NUMBER.match(row[0])]
    if all(NUMBER.match(table.text[line].strip()) for line in damaged + table.lines):
        raise ValueError(
            f"{table.quoted(table.lines[0])} could be one number or two, and so could every line. "
            "Samples need two columns: if these are two, head them x and y, or pass columns=(0, 1)."
        )


def _require_x_first(table: Table, header: Header) -> None:
    """Unless the header names them, x is the first column. No line above may say otherwise."""
    if header.find(("x", "y")):
        return
    for line in range(1, table.lines[0]):
        if _Y_THEN_X.search(table.comments.get(line, table.text[line])):
            raise ValueError(
                f"line {line} may say that y comes before x. Head the columns with just x and y, "
                "or pass columns=(1, 0)."
            )


def _require_no_sample_above(table: Table, header: Header, chosen: list[int]) -> None:
    for line, row in table.head.items():
        cells = [row[i] if i < len(row) else "" for i in chosen]
        word = re.search(r"[^\W\d]{3}", cells[0]) and not MISSING.match(cells[0])
        title = word and (table.separator == " " or not cells[1])
        allowed = line < header.line or (title and not header.line)  # as in "Experiment 3"
        damaged = not is_worded(row) and count(NUMBER_LIKE, cells) > bool(allowed)
        quoted = 0 < header.line < line and any(map(table.could_hold_a_sample, row))
        if line != header.line and (damaged or quoted):
            raise ValueError(
                f"{table.quoted(line)} could be a sample, but is not two plain numbers. Correct "
                "it, or begin it with #."
            )
    if not header.line and table.separator != " " and is_numbering(table.rows[0]):
        raise ValueError(
            f"{table.quoted(table.lines[0])} could be a sample, or the header that pandas gives "
            "to columns with no names. Put a header such as x,y above it, or in its place."
        )
    for line, comment in table.comments.items():
        if min(chosen) and re.match(r"\s*#\S", comment) and table.could_hold_a_sample(comment):
            raise ValueError(
                f"line {line} could be a comment, or a sample whose label begins with #. Delete "
                "the #, or put a space after it."
            )


def _require_cells_in_place(table: Table, header: Header, chosen: list[int]) -> None:
    """A gap between spaces, or a comma in a number, shifts cells. That shows in the last ones."""
    even = len(set(map(len, table.rows))) == 1
    spilt = table.separator == "," and 0 < len(header.names) < len(table.columns)
    for i, cells in enumerate(table.columns if table.separator in ", " else ()):
        if i <= max(chosen) or not (numbers := count(NUMBER, cells)):
            continue
        if not spilt and numbers + even * sum(map(bool, map(MISSING.match, cells))) == len(cells):
            continue
        for line, row, cell in zip(table.lines, table.rows, cells, strict=True):
            if table.separator == " " and len(row) <= i:
                raise ValueError(
                    f"{table.quoted(line)} lacks a cell, and spaces do not show which. Write NA "
                    "in its place, or save the file with semicolons."
                )
            joined = (f"{a},{b}" for a, b in pairwise(row[: i + 1]) if a)
            if table.separator == "," and NUMBER.match(cell) and any(map(NUMBER.match, joined)):
                raise ValueError(
                    f"{table.quoted(line)} does not line up with the other lines, so a comma "
                    "may have cut a number in two. Save the file with semicolons."
                )


def _require_no_totals(table: Table, chosen: list[int], values: Array) -> None:
    """A label gives a summary away: by its word, or in any language by the numbers beside it."""
    rest, last = values[:, :-1], values[:, -1]
    summary = len(table.rows) > 3 and (
        np.allclose(rest.sum(axis=1), last, atol=0)
        or np.allclose(rest.mean(axis=1), last, rtol=0, atol=np.ptp(rest, axis=1) / 200)  # rounded
    )
    for i, cells in enumerate(table.columns):
        word = i not in chosen and _SUMMARY.search("\n".join(cells))
        if word or (summary and cells[-1][:1].isalpha()):
            line = table.lines[cells.index(word[0]) if word else -1]
            raise ValueError(
                f"{table.quoted(line)} could be a summary of the other rows. Delete it, or if it "
                "is a sample, its label."
            )
