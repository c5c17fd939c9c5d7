"""Which line heads a table, and which two columns are its samples."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from funcspace.samples.numerals import MISSING, NUMBER, NUMBER_LIKE, count
from funcspace.samples.table import Row, Table, is_numbering

_UNIT = re.compile(r"\s*[(\[/].*| in .*", re.IGNORECASE)
_UNIT_WORD = re.compile(r"[(\[].*|[^(\[]*[)\]][,;]?")  # (K), or either half of (deg C)
Columns = Sequence[str | int]


class Header(NamedTuple):
    line: int = 0  # if there is none
    names: Row = ()

    def name(self, i: int) -> str | int:
        return self.names[i] if i < len(self.names) and self.names[i] else i

    def find(self, asked: Columns) -> list[int] | None:
        """The positions of these columns, if each is here once. A name may leave out its unit."""
        spellings, places = [self.names, [_UNIT.sub("", name) for name in self.names]], []
        for column in asked:
            if isinstance(column, str):
                matches = (
                    [i for i, name in enumerate(names) if case(name) == case(column.strip())]
                    for case in (str, str.casefold)
                    for names in spellings
                )
                if len(found := next(filter(None, matches), [])) != 1:
                    return None
                column = found[0]
            places.append(column)
        return places


def is_worded(row: Row) -> bool:
    """Whether a row above the samples is names or units, and so no damaged sample."""
    like = count(NUMBER_LIKE, row)
    gaps = like and any(cell and MISSING.match(cell) for cell in row)
    return sum(map(bool, row)) > 1 and like < 2 and not gaps and not count(NUMBER, row)


def choose(table: Table, asked: Columns | None) -> tuple[Header, list[int]]:
    """The header is the line that has the names asked for, or else the last that fits."""
    measured = [
        i
        for i, cells in enumerate(table.columns)
        if NUMBER.search("\n".join(cells)) or 2 * count(NUMBER_LIKE, cells) > len(cells)
    ]
    wanted = ("x", "y") if asked is None else asked
    named = [column for column in wanted if isinstance(column, str)]
    headers = [Header(), *sorted(_headers(table, measured[-1] + 1, named))]
    header = next((each for each in reversed(headers) if each.find(wanted)), headers[-1])
    for line, row in zip(table.lines, table.rows, strict=True) if header.line else ():
        if len(row) > len(header.names) and count(NUMBER, row[len(header.names) :]):
            raise ValueError(
                f"line {line} has more cells than the table has columns. If a comma is both the "
                "separator and part of a number, save the file with semicolons."
            )
    labelled = header.names[:1] == ("",) and "".join(table.columns[0]).isdigit()  # row numbers
    chosen = header.find(wanted) or (measured[labelled:] if asked is None else [])
    if not (len(chosen) == len(set(chosen) & set(range(len(table.columns)))) == 2):
        found = [header.name(i) for i in measured]
        raise ValueError(f"choose x and y with columns=(X, Y), from the columns {found}.")
    return header, chosen


def _headers(table: Table, width: int, named: list[str]) -> Iterator[Header]:
    """The lines above the samples that could name `width` columns.

    A comment, or words between spaces, may be any sentence. So they must have a word for each
    column, and a comment must hold the `named` ones. Over two columns those names are enough.
    """
    above = {line: text for line, text in table.comments.items() if line < table.lines[0]}
    shortest = table.columns[: min(map(len, table.rows))]
    filled = max([width] + [i + 1 for i, cells in enumerate(shortest) if any(cells)])
    labels = "".join(table.columns[0]).isdigit() or not count(NUMBER, table.columns[0])
    for line in [*table.head, *above]:
        row = table.head.get(line) or table.cut(above[line].lstrip("# \t"))
        remark = line in above or (len(row) == 1 and table.separator.isspace())
        if remark and len(row) == 1:  # numpy writes its header as it was given
            row = tuple(re.split(r"[\s,;|]+", row[0]))
        if loose := remark or table.separator == " ":
            row = tuple(name.rstrip(",;") for name in row if not _UNIT_WORD.fullmatch(name))
        # pandas leaves the name of its index empty, and numbers the columns that have none.
        indexed = row[:1] == ("",) and (is_numbering(row[1:]) or not count(NUMBER_LIKE, row))
        if not (is_worded(row) or (indexed and len(row) > 1 and table.columns[0][0])):
            continue
        if len(row) + 1 == filled and table.text[table.lines[0]][0] == '"':
            row = ("", *row)  # R leaves its row names without a header
        names = tuple(" ".join(name.split()) for name in row)
        header = Header(line, names[: len(table.columns)] if loose else names)
        fits = not loose or width <= len(row) <= len(table.columns)
        if labels and named and header.find(named) and 2 < width <= len(row) < filled:
            raise ValueError(
                f"line {line} has fewer names than every row has cells, so the first cells could "
                "be row labels. Name every column, or give columns by position."
            )
        if (fits or width == 2) if header.find(named) else (fits and not remark):
            yield header
        elif named and not remark and (places := Header(line, names).find(named)):
            title = width == 2 and places[-1] > places[0] + 1  # as in "x against y"
            if not title:
                raise ValueError(
                    f"{table.quoted(line)} names the columns, but has not one word for each. "
                    "Correct it, or begin it with #."
                )
