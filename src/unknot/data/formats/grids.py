"""The cells below a header, from text or from a workbook."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from unknot.data.formats.header import Row
from unknot.data.variables import Array


@dataclass(frozen=True)
class Grid:
    """The rows that are not empty."""

    cells: pl.DataFrame
    lines: Array
    """Each row's line in the file or row in the sheet."""
    skipped: Array
    """The lines of the empty rows."""
    widths: Array | None = None
    """For text, the cells that each row had. A row with some beyond the header counts negative."""
    stored: Callable[[int], pl.Series] | None = None
    """For a column of a workbook, the values of the cells that hold true numbers."""

    def row(self, at: int) -> Row:
        spelt = ["" if cell is None else str(cell).strip() for cell in self.cells.row(at)]
        return Row(int(self.lines[at]), spelt)


def text_frame(rows: list[list[str]], width: int) -> pl.DataFrame:
    """Rows that are all this wide, as columns named by position."""
    columns = zip(*rows, strict=True) if rows else [()] * width
    return pl.DataFrame(
        [pl.Series(str(at), cells, dtype=pl.String) for at, cells in enumerate(columns)]
    )
