"""Where a table ends: above its totals and footnotes."""

import re
from collections.abc import Callable, Iterator
from functools import cache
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

TOTAL = r"(?:grand |overall |sub[- ]?)?(?:totals?|totaal|totale|sum|summe|gesamt|zwischensumme)"
_STATISTICS: dict[str, Callable[[Array], Any]] = {
    f"{TOTAL}|all|overall": np.sum,
    f"{TOTAL}|all|overall|mean|average|avg|mittelwert|moyenne": np.mean,
    "median": np.median,
    r"sd|st(?:andar)?d\.? ?dev(?:iation)?|stdev|std": lambda values: np.std(values, ddof=1),
    "min(?:imum)?": np.min,
    "max(?:imum)?": np.max,
    "n|count": len,
}
_LABEL = re.compile(rf"({'|'.join(_STATISTICS)})(?: ?\(.*\)| \w+)?\s*[:.]?", re.IGNORECASE)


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
    if end > highest and all(map(is_numeral, row(end - 1).filled)):
        end -= _adds_up(row(end - 1), cells[: end - 1], numeric)

    height, notes = end, list[Note]()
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
    label = _label(last)
    named = label and _is_total(label) and not _recurs(last, above)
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


def _label(row: Row) -> re.Match[str] | None:
    return _LABEL.fullmatch(row.filled[0]) if row.filled else None


def _is_total(label: re.Match[str]) -> bool:
    return bool(re.fullmatch(TOTAL, label[1], re.IGNORECASE))


def _is_summary(
    row: Row, above: pl.DataFrame, numeric: list[int], apart: bool, company: bool
) -> bool:
    """As against a person named Max, the state SD or the firm Total: the numbers must agree."""
    label = _label(row)
    if not (label and numeric) or _recurs(row, above):
        return False
    if apart or row.cells.index(label.string) in numeric:
        return True
    figures = [at for at in numeric if is_numeral(row.cell(at))]
    if _is_total(label) and not figures:
        return True
    if _is_total(label) and any(
        any(stated > values.max() for stated, values, _ in _readings(row, above, at))
        for at in figures
    ):
        return True
    for pattern, statistic in _STATISTICS.items():
        by_chance = statistic not in (np.sum, np.mean) and len(figures) < 3 and not company
        if re.fullmatch(pattern, label[1], re.IGNORECASE) and not by_chance:
            agreed = sum(
                any(
                    abs(statistic(values) - stated) <= max(0.005 * abs(stated), rounding)
                    for stated, values, rounding in _readings(row, above, at)
                )
                for at in figures
            )
            if 2 * agreed > len(figures):
                return True
    return False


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
