"""Where a table ends: above its totals and footnotes."""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from unknot.data.cells.numerals import bare, is_numeral, parse
from unknot.data.cells.types import MISSING
from unknot.data.formats.grids import Grid
from unknot.data.formats.header import Header, Row, set_aside
from unknot.data.variables import Array
from unknot.notes import Note

_DEPTH = 50
"""Rows at the end that are looked at."""

_HEADED = re.compile(
    r"(?:(?:foot)?notes?|(?:data )?sources?|nb|key|legend|abbreviations?) ?:|n\.b\.", re.IGNORECASE
)
_MARKED = re.compile(
    rf"[*†‡§©¹²³]|#\s|```|\(?\d+ rows?\b|n ?= ?\d|{_HEADED.pattern}", re.IGNORECASE
)

_TOTAL = r"(?:grand |overall |sub[- ]?)?(?:totals?|totaal|totale|sum|summe|gesamt|zwischensumme)"
WORDS = {
    "total": _TOTAL,
    "all": "all|overall",
    "mean": "mean|average|avg|mittelwert|moyenne",
    "median": "median",
    "count": "n|count",
    "min": "min(?:imum)?",
    "max": "max(?:imum)?",
    "sd": r"sd|st(?:andar)?d\.? ?dev(?:iation)?|stdev|std",
}
"""How each kind of summary is labelled."""

_STATISTICS: dict[str, list[Callable[[Array], Any]]] = {
    "total": [np.sum, np.mean],
    "all": [np.sum, np.mean],
    "mean": [np.mean],
    "median": [np.median],
    "count": [len],
    "min": [np.min],
    "max": [np.max],
    "sd": [partial(np.std, ddof=1)],
}
_KINDS = "|".join(f"(?P<{kind}>{words})" for kind, words in WORDS.items())
_LABEL = re.compile(rf"(?:{_KINDS})(?: ?\(.*\)| \w+)?\s*[:.]?", re.IGNORECASE)


class Footer(NamedTuple):
    height: int
    """The number of rows above it."""
    notes: tuple[Note, ...] = ()
    doubts: tuple[Note, ...] = ()
    """On the last row that was kept."""


def find_footer(grid: Grid, header: Header) -> Footer:
    cells = grid.cells
    numeric = header.numeric
    row = cache(grid.row)

    # Every summary is of the rows above all the summaries, so find the suspects first.
    end = cells.height
    highest = max(1, end - _DEPTH)
    while end > highest and (_is_lone(row(end - 1)) or _label(row(end - 1))):
        end -= 1
    is_unlabelled = end > highest and all(map(is_numeral, row(end - 1).filled))
    if is_unlabelled and _adds_up(row(end - 1), cells[: end - 1], numeric):
        end -= 1

    height = end
    notes: list[Note] = []
    for at in range(end, cells.height):
        apart = bool(notes) or grid.lines[at] - 1 in grid.skipped
        company = at + 1 < cells.height and bool(_label(row(at + 1)))
        kind = "a summary"
        aside = True
        if _label(row(at)):
            aside = _is_summary(row(at), cells[:height], numeric, apart, company)
        elif _is_lone(row(at)):
            kind = "a footnote"
            aside = _is_footnote(row(at), cells[:height], numeric, apart)
        if aside:
            notes.append(set_aside(row(at), header.unit, kind))
        else:
            height, notes = at + 1, []

    last, above = row(height - 1), cells[: height - 1]
    named = _label(last) == "total" and not _recurs(last, above)
    if height > 1 and (named or _adds_up(last, above, numeric)):
        wording = "{place} was kept as data, but may be a total[: {cells}]. If it is, delete it."
        doubt = Note("possible_total", wording, place=last.place(header.unit), cells=str(last))
        return Footer(height, tuple(notes), (doubt,))
    return Footer(height, tuple(notes))


def _is_lone(row: Row) -> bool:
    """Whether the row is a line of text, perhaps split at its own commas."""
    filled = row.filled
    if not filled or len(row.cells) < 2 or filled[0] in MISSING or is_numeral(filled[0]):
        return False
    if len(filled) == 1 or _HEADED.match(filled[0]):
        return True
    words = len(filled[0].split())
    sentence = words >= 4 and not any(map(is_numeral, filled))
    return not row.cells[-1] and (sentence or (words >= 3 and bool(_MARKED.match(filled[0]))))


def _is_footnote(row: Row, above: pl.DataFrame, numeric: list[int], apart: bool) -> bool:
    """As against a record of which only the name is known."""
    if _recurs(row, above):
        return False
    text = row.filled[0]
    at = row.cells.index(text)
    longest = above.to_series(at).cast(pl.String).str.len_chars().fill_null(0).to_numpy().max()
    prose = len(text.split()) >= (2 if at in numeric else 4) and len(text) > longest
    return apart or prose or bool(_MARKED.match(text))


def _label(row: Row) -> str | None:
    """The kind of summary that the row's first cell names."""
    found = _LABEL.fullmatch(row.filled[0]) if row.filled else None
    return found.lastgroup if found else None


def _is_summary(
    row: Row, above: pl.DataFrame, numeric: list[int], apart: bool, company: bool
) -> bool:
    """As against a person named Max, the state SD or the firm Total: the numbers must agree."""
    label = _label(row)
    if not (label and numeric) or _recurs(row, above):
        return False
    if apart or row.cells.index(row.filled[0]) in numeric:
        return True
    figures = [at for at in numeric if is_numeral(row.cell(at))]
    if label == "total":
        readings = (each for at in figures for each in _readings(row, above, at))
        if not figures or any(stated > values.max() for stated, values, _ in readings):
            return True
    if label not in ("total", "all", "mean") and len(figures) < 3 and not company:
        return False  # So few could agree by chance.

    def agrees(statistic: Callable[[Array], Any], at: int) -> bool:
        return any(
            abs(statistic(values) - stated) <= max(0.005 * abs(stated), rounding)
            for stated, values, rounding in _readings(row, above, at)
        )

    agreed = (sum(agrees(each, at) for at in figures) for each in _STATISTICS[label])
    return any(2 * count > len(figures) for count in agreed)


def _adds_up(row: Row, above: pl.DataFrame, numeric: list[int]) -> bool:
    """Whether every number in the row is its column's sum, in a way that chance cannot explain."""
    figures = [at for at in numeric if is_numeral(row.cell(at))]
    return len(figures) >= 2 and all(
        any(
            np.count_nonzero(values) >= 4
            and abs(stated) > abs(values).max()
            and abs(values.sum() - stated) <= 1e-9 * abs(stated)
            for stated, values, _ in _readings(row, above, at)
        )
        for at in figures
    )


def _recurs(row: Row, above: pl.DataFrame) -> bool:
    """Whether the row's first cell is also found higher in its column."""
    column = above.to_series(row.cells.index(row.filled[0]))
    return column.dtype == pl.String and (column.str.strip_chars() == row.filled[0]).any()


def _readings(row: Row, above: pl.DataFrame, at: int) -> Iterator[tuple[float, Array, float]]:
    """Under each decimal mark that fits: the row's number, those above it, and its rounding."""
    column = above.to_series(at)
    cell = bare(pl.Series([row.cells[at]]))
    is_text = column.dtype == pl.String
    figures = bare(column.str.strip_chars()) if is_text else column
    columns = {mark: parse(figures, mark) if is_text else figures for mark in ".,"}
    for mark, numbers in columns.items():
        stated = parse(cell, mark)[0]
        values = numbers.to_numpy()
        values = values[abs(values) < 1e150]  # beyond that, squares overflow
        fits = numbers.count() == max(each.count() for each in columns.values())
        if fits and stated is not None and len(values) > 1:
            yield stated, values, 0.5 * 10.0 ** -len(cell[0].partition(mark)[2])
