"""A column of text of any length, reduced to the few cells that decide what it holds."""

import re
from collections.abc import Callable
from dataclasses import replace

import polars as pl

from unknot import limits
from unknot.data.cells.dates import DATE, DURATION
from unknot.data.cells.numerals import NUMERAL
from unknot.data.variables import Variable
from unknot.errors import InputError

_MOST_SHAPES = 40_000
"""More than the days in a century."""

_MOST_CELLS = 200_000


def witnesses(cells: pl.Series, places: range) -> pl.DataFrame:
    """Each different `cell` with its first `row` and its `count`."""
    rows = pl.int_range(places.start + 1, places.stop + 1, places.step, eager=True)
    return merged(
        pl.DataFrame({"cell": cells, "row": rows}).with_columns(count=pl.lit(1, pl.Int64))
    )


def merged(*found: pl.DataFrame) -> pl.DataFrame:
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


def verdict(
    found: pl.DataFrame, decide: Callable[[pl.Series], Variable]
) -> tuple[pl.Series, Variable]:
    """A column with the cells in about their true proportions, and its type."""
    share = min(1, _MOST_CELLS / max(found["count"].sum(), 1))
    times = (pl.col("count") * share).ceil().cast(int)
    column = found.select(pl.col("cell", "row").repeat_by(times).explode(empty_as_null=False))
    is_whole = share == 1 and found.height <= limits.COLUMNS

    def in_the_data(message: str) -> str:
        """A message counts the column's rows, which are not those of the data."""

        def row(match: re.Match[str]) -> str:
            at = int(match[1].replace(",", "")) - 1 if match[1] else column.height
            return f"row {column['row'][at]:,}" if at < column.height else match[0]

        message = re.sub(r"(?<!\w)'.*?'(?!\w)|row ([\d,]*\d)", row, message)
        return message if is_whole else re.sub(r" (rows have|levels)\b", r" or more \1", message)

    try:
        variable = decide(column["cell"])
    except InputError as error:
        raise InputError(in_the_data(str(error))) from None
    notes = tuple(map(in_the_data, variable.notes))
    return column["cell"], replace(variable, doubt=in_the_data(variable.doubt), notes=notes)
