"""A column of text of any length, reduced to the few cells that decide what it holds."""

from collections.abc import Callable, Hashable
from dataclasses import replace

import polars as pl

from unknot import limits
from unknot.data.cells.dates import DATE, DURATION
from unknot.data.cells.numerals import NUMERAL
from unknot.data.variables import Variable
from unknot.errors import InputError
from unknot.notes import Count, Note, RowNumber

_MOST_SHAPES = 40_000
"""More than the days in a century."""

_MOST_CELLS = 200_000


def distinct_cells(frame: pl.DataFrame, places: range) -> list[pl.DataFrame]:
    """For each column, each different `cell` with the place of its first `row`, and its `count`."""
    rows = pl.int_range(places.start, places.stop, places.step, eager=True)
    every = pl.DataFrame({"row": rows}).with_columns(count=pl.lit(1, pl.Int64))
    return [_reduced(every.with_columns(cell=cells.cast(pl.String))) for cells in frame]


def merged(left: list[pl.DataFrame], right: list[pl.DataFrame]) -> list[pl.DataFrame]:
    return list(map(_reduced, left, right))


def _reduced(*found: pl.DataFrame) -> pl.DataFrame:
    """Once there are more cells than a factor may have, only those of a new shape are kept."""
    cell = pl.col("cell")
    every = pl.concat(found).drop_nulls().group_by(cell, maintain_order=True)
    distinct = every.agg(pl.first("row"), pl.sum("count"))
    trimmed = cell.str.strip_chars()
    figures = trimmed.str.contains(f"{NUMERAL}|{DURATION}")
    masked = trimmed.str.replace_many(dict.fromkeys("012345678", "9"))
    shape = pl.coalesce(trimmed.str.extract(DATE), pl.when(figures).then(masked), cell)
    rest = distinct[limits.COLUMNS + 1 :].filter(shape.is_first_distinct()).head(_MOST_SHAPES)
    return pl.concat([distinct[: limits.COLUMNS + 1], rest])


def infer_type(
    found: pl.DataFrame, decide: Callable[[pl.Series], Variable]
) -> tuple[pl.Series, Variable]:
    """A column with the cells in about their true proportions, and its type."""
    share = min(1, _MOST_CELLS / max(found["count"].sum(), 1))
    times = (pl.col("count") * share).ceil().cast(int)
    column = found.select(pl.col("cell", "row").repeat_by(times).explode(empty_as_null=False))
    is_whole = share == 1 and found.height <= limits.COLUMNS

    def in_the_data(value: Hashable) -> Hashable:
        """A note counts the column's rows, which are not those of the data."""
        if isinstance(value, RowNumber):
            return RowNumber(column["row"][value.position])
        return replace(value, at_least=not is_whole) if isinstance(value, Count) else value

    try:
        variable = decide(column["cell"])
    except InputError as error:
        if isinstance(fault := error.args[0], Note):
            raise InputError(fault.mapped(in_the_data)) from None
        raise
    notes = tuple(note.mapped(in_the_data) for note in variable.notes)
    doubt = variable.doubt and variable.doubt.mapped(in_the_data)
    return column["cell"], replace(variable, notes=notes, doubt=doubt)
