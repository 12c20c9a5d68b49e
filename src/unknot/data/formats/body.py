"""The rows and columns of data between a header and a footer, from a grid at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import polars as pl

from unknot.audience import advice
from unknot.data.cells.missing_codes import unmatched, unmatched_notes
from unknot.data.cells.numerals import Notation
from unknot.data.cells.types import is_filled, typed
from unknot.data.formats.footer import Footer, find_footer
from unknot.data.formats.grids import Grid
from unknot.data.formats.header import Header, usual_width
from unknot.data.formats.subtotal_groups import summarise_groups
from unknot.data.formats.subtotals import find_subtotals, labelled_rows
from unknot.data.source import Source
from unknot.data.variables import Array, Variable
from unknot.errors import InputError
from unknot.notes import Count, Note


@dataclass
class Body:
    """Only the first grid is held. A table in memory has no other."""

    header: Header
    notation: Notation
    absent: Sequence[str] = field(init=False)
    """The missing codes that no later grid has."""
    filled: set[int] = field(default_factory=set)
    """The columns without a name in which a later grid has a cell."""
    top: pl.DataFrame = field(default_factory=pl.DataFrame)
    grids: list[tuple[Callable[..., Grid], range]] = field(default_factory=list)
    """How to load each again, and its rows' places among those above the footer."""
    footer: Footer = field(default_factory=lambda: Footer(0))
    skipped: int = 0
    labelled: dict[tuple[int, str], list[Array]] = field(default_factory=dict)

    def add(self, grid: Grid, load: Callable[..., Grid], is_last: bool) -> pl.DataFrame:
        """Gives the grid's cells above any footer."""
        footer = find_footer(grid, self.header) if is_last else Footer(grid.cells.height)
        if grid.widths is not None:
            _refuse_ragged(grid.widths[: footer.height], grid.lines, self.header)
        cells = grid.cells[: footer.height]
        if self.grids:
            self.absent = unmatched(self.absent, cells, self.notation)
            self.filled |= self._filled(cells)
        else:
            self.absent = self.notation.options.missing
            self.top = cells
        start = self.footer.height
        self.grids.append((load, range(start, start + len(cells))))
        self.footer = footer._replace(height=start + len(cells))
        last_line = grid.lines[: len(cells)].max(initial=0) if is_last else np.inf
        self.skipped += int(np.count_nonzero(grid.skipped < last_line))
        for key, rows in labelled_rows(cells, self.header.numeric, start).items():
            self.labelled.setdefault(key, []).append(rows)
        return cells

    @cached_property
    def subtotals(self) -> Array:
        if not self.header.numeric:
            return np.empty(0, np.int64)
        labelled = {key: np.concatenate(rows) for key, rows in self.labelled.items()}
        decimal = self.notation.decimal or "."
        summarise = partial(summarise_groups, self._parts, self.header.numeric, decimal)
        return find_subtotals(labelled, summarise, self.footer.height, self._described)

    @property
    def height(self) -> int:
        return self.footer.height - len(self.subtotals)

    def kept(self, rows: range) -> Array | slice:
        """Those of a grid's rows that are data."""
        aside = self.subtotals[(self.subtotals >= rows.start) & (self.subtotals < rows.stop)]
        if not len(aside):
            return slice(len(rows))
        return np.delete(np.arange(len(rows)), aside - rows.start)

    def columns(self, top: pl.DataFrame) -> tuple[list[tuple[str, int]], tuple[Note, ...]]:
        """Given the first grid's data: each column's name and position, and all the notes."""
        columns: list[tuple[str, int]] = []
        notes = list(self.header.notes)
        if self.skipped:
            wording = "1 empty row was" if self.skipped == 1 else "{count:,} empty rows were"
            wording += " skipped, and not counted in row numbers."
            notes.append(Note("empty_rows", wording, count=self.skipped))
        filled = self.filled | self._filled(top)
        used = [(name, at) for at, name in enumerate(self.header.names) if name or at in filled]
        for name, at in used:
            if name:
                columns.append((name, at))
            elif at == used[0][1] and _are_row_names(top.to_series(at)):
                wording = "The first column has no name, and was set aside as row names."
                notes.append(Note("row_names", wording))
            else:
                columns.append((f"column{at + 1}", at))
                wording = "Column {number} has no name, and is called column{number}."
                notes.append(Note("unnamed_column", wording, number=at + 1))
        notes += self._summary_notes()
        return columns, (*notes, *unmatched_notes(self.absent, top, self.notation))

    def _summary_notes(self) -> Iterator[Note]:
        if count := len(self.subtotals):
            wording = "{count:,} rows were set aside as summaries of groups"
            if count == 1:
                wording = "1 row was set aside as a summary of a group"
            wording += ", and not counted in row numbers.[ The first: {first}.]"
            yield Note("subtotals", wording, count=count, first=self._described(self.subtotals[0]))
        yield from self.footer.notes
        if self.footer.height - 1 not in self.subtotals:
            yield from self.footer.doubts

    def _filled(self, cells: pl.DataFrame) -> set[int]:
        unnamed = (at for at, name in enumerate(self.header.names) if not name)
        return {at for at in unnamed if is_filled(cells.to_series(at)).any()}

    def _parts(self) -> Iterator[pl.DataFrame]:
        yield self.top
        for load, rows in self.grids[1:]:
            yield load().cells[: len(rows)]

    def _described(self, at: int) -> str:
        load, rows = next(each for each in self.grids if int(at) in each[1])
        row = load().row(int(at) - rows.start)
        return f"{row.place(self.header.unit)} ({row})"


def from_grid(grid: Grid, header: Header, notation: Notation) -> Source:
    body = Body(header, notation)
    whole = body.add(grid, lambda: grid, is_last=True)
    kept = body.kept(range(len(whole)))
    cells = whole[kept]
    columns, notes = body.columns(cells)
    places = dict(columns)

    def variable(name: str) -> Variable:
        stored = grid.stored(places[name])[kept] if grid.stored else None
        return typed(name, cells.to_series(places[name]), notation, stored)

    names = tuple(name for name, _ in columns)
    return Source(names, body.height, lambda wanted: list(map(variable, wanted)), notes=notes)


def _are_row_names(column: pl.Series) -> bool:
    """Distinct, and not measurements. R names repeated rows 1, 1.1 and 1.2, in quotes."""
    numbers = column.cast(pl.Float64, strict=False)
    measured = not numbers.has_nulls() and (numbers % 1 != 0).sum() > len(column) / 2
    return column.n_unique() == len(column) and not measured


def _refuse_ragged(widths: Array, lines: Array, header: Header) -> None:
    """Separators at the end of the header or of most rows are harmless. Nothing else is."""
    width = len(header.names)
    named = max((at + 1 for at, name in enumerate(header.names) if name), default=width)
    ragged = ~np.isin(widths, [width, named, max(named, usual_width(header.sample))])
    if ragged.any():
        at = int(ragged.argmax())
        count = abs(widths[at])
        if count > width:
            mend = "Put quotes round any value that holds the separator"
        elif at == len(widths) - 1:
            mend = "The file may be truncated. Complete or delete that line"
        else:
            mend = "Give each missing value its place"
        choose = advice(
            "pass --sep or --header-row (in Python, read(..., sep=..., header_row=...))",
            plain="choose the separator or the header row",
        )
        raise InputError(
            f"Line {lines[at]:,} of {header.file} has {Count(count, 'cell')}, but the header has "
            f"{width:,}. {mend}. If the layout was misjudged, {choose}."
        )
