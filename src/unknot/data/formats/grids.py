"""The cells below a header, from text or from a workbook, as a source."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from unknot.data.cells.missing_codes import unmatched_notes
from unknot.data.cells.numerals import Notation
from unknot.data.cells.types import typed
from unknot.data.formats.footer import Footer, find_footer, row_at
from unknot.data.formats.header import Header, numeric_columns
from unknot.data.formats.subtotal_groups import Parts
from unknot.data.formats.subtotals import find_subtotals, labelled_rows
from unknot.data.options import Options
from unknot.data.source import Source
from unknot.data.variables import Array, Variable
from unknot.notes import Note


@dataclass(frozen=True)
class Grid:
    """The rows that are not empty."""

    cells: pl.DataFrame
    lines: Array
    """Each row's line in the file or row in the sheet."""
    skipped: Array
    """The lines of the empty rows."""
    unit: str
    stored: Callable[[int], pl.Series] | None = None
    """For a column of a workbook, the values of the cells that hold true numbers."""

    def described(self, at: int) -> str:
        row = row_at(self.cells, self.lines, int(at))
        return f"{row.place(self.unit)} ({row})"

    def skipped_above(self, height: int) -> int:
        return int(np.count_nonzero(self.skipped < self.lines[height - 1])) if height else 0


def text_frame(rows: list[list[str]], width: int) -> pl.DataFrame:
    """Rows that are all this wide, as columns named by position."""
    columns = zip(*rows, strict=True) if rows else [()] * width
    return pl.DataFrame(
        [pl.Series(str(at), cells, dtype=pl.String) for at, cells in enumerate(columns)]
    )


def from_grid(
    grid: Grid,
    heading: Header,
    options: Options,
    table: Notation,
    check: Callable[[int], None] | None = None,
) -> Source:
    """`check` is given the number of rows above the footer, before anything is made of them."""
    footer = end_of(grid, heading)
    if check:
        check(footer.height)
    body = grid.cells[: footer.height]
    parts = parts_of(lambda: [body], heading, body.width, options, table)
    labelled = labelled_rows(body, parts.numeric)
    aside = find_subtotals(labelled, parts, footer.height, grid.described)
    kept = np.delete(np.arange(footer.height), aside) if len(aside) else slice(footer.height)
    cells = grid.cells[kept]
    skipped = skipped_note(grid.skipped_above(footer.height))
    columns, notes = name_columns(heading.names, cells, lambda at: is_filled(cells.to_series(at)))
    places = dict(columns)

    def variable(name: str) -> Variable:
        stored = grid.stored(places[name])[kept] if grid.stored else None
        return typed(name, cells.to_series(places[name]), options, table, stored)

    def load(names: Sequence[str]) -> list[Variable]:
        return [variable(name) for name in names]

    names = tuple(name for name, _ in columns)
    notes += aside_notes(aside, footer, grid.described) + unmatched_notes(cells, options, table)
    return Source(names, len(cells), load, notes=(*heading.notes, *skipped, *notes))


def end_of(grid: Grid, heading: Header) -> Footer:
    numeric = _numeric(heading, grid.cells.width)
    return find_footer(grid.cells, grid.lines, grid.skipped, numeric, grid.unit)


def parts_of(
    read: Callable[[], Iterable[pl.DataFrame]],
    heading: Header,
    width: int,
    options: Options,
    table: Notation,
) -> Parts:
    return Parts(read, _numeric(heading, width), table.evident(options) or ".")


def _numeric(heading: Header, width: int) -> list[int]:
    return [at for at in numeric_columns(heading.sample) if at < width]


def aside_notes(subtotals: Array, footer: Footer, described: Callable[[int], str]) -> list[Note]:
    """Notes on the summaries among the rows of data and below them."""
    if not len(subtotals):
        return [*footer.notes, *footer.doubts]
    wording = "{count:,} rows were set aside as summaries of groups"
    if len(subtotals) == 1:
        wording = "1 row was set aside as a summary of a group"
    wording += ", and not counted in row numbers.[ The first: {first}.]"
    note = Note("subtotals", wording, count=len(subtotals), first=described(subtotals[0]))
    doubts = () if subtotals[-1] == footer.height - 1 else footer.doubts
    return [note, *footer.notes, *doubts]


def skipped_note(count: int) -> list[Note]:
    wording = "1 empty row was" if count == 1 else "{count:,} empty rows were"
    wording += " skipped, and not counted in row numbers."
    return [Note("empty_rows", wording, count=count)] if count else []


def name_columns(
    names: list[str], cells: pl.DataFrame, filled: Callable[[int], bool]
) -> tuple[list[tuple[str, int]], list[Note]]:
    """The columns of data, each with its position, and notes on those that had no name."""
    columns: list[tuple[str, int]] = []
    notes, leftmost = [], True
    for at, name in enumerate(names + [""] * (cells.width - len(names))):
        if not (name or filled(at)):
            continue
        if not name and leftmost and _are_row_names(cells.to_series(at)):
            wording = "The first column has no name, and was set aside as row names."
            notes.append(Note("row_names", wording))
        else:
            columns.append((name or f"column{at + 1}", at))
            if not name:
                wording = "Column {number} has no name, and is called column{number}."
                notes.append(Note("unnamed_column", wording, number=at + 1))
        leftmost = False
    return columns, notes


def is_filled(column: pl.Series) -> bool:
    return bool((column.cast(pl.String).str.strip_chars() != "").any())


def _are_row_names(column: pl.Series) -> bool:
    """Distinct, and not measurements. R names repeated rows 1, 1.1 and 1.2, in quotes."""
    numbers = column.cast(pl.Float64, strict=False)
    measured = not numbers.has_nulls() and (numbers % 1 != 0).sum() > len(column) / 2
    return column.n_unique() == len(column) and not measured
