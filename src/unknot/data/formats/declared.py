"""Columns of files that declare their types, in which text that looks like numbers may be codes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from unknot.data.cells import levels
from unknot.data.cells.numerals import NUMERAL
from unknot.data.cells.types import cleaned, is_code
from unknot.data.names import quoted
from unknot.data.options import Options
from unknot.data.streaming.tables import Typing
from unknot.data.variables import Labels, Variable
from unknot.notes import Note

_FEW = 20
"""So many different numerals are categories, as in a data frame."""


def declared_typing(schema: Mapping[str, pl.DataType], options: Options) -> Typing:
    text = frozenset(name for name, kind in schema.items() if kind in (pl.String, pl.Categorical))
    return _DeclaredTyping(options, text_columns=text)


@dataclass(frozen=True)
class _DeclaredTyping(Typing):
    """Codes stay text. Measurements and dates that were stored as text are read as in any file."""

    text_columns: frozenset[str] = frozenset()
    """Those that the file declares, unlike one that is made from the names of folders."""

    def __call__(self, name: str, cells: pl.Series) -> Variable:
        if self.options is None or name not in self.text_columns:
            return super().__call__(name, cells)
        cells = cells.cast(pl.String)
        text = cleaned(cells, self.options)
        distinct = text.drop_nulls().unique()
        if _are_numbered(distinct, text.count()):
            return _numbered(name, levels.encode(text))
        if len(distinct) > 1 and distinct.str.contains("^[A-Z]{2}$").all():
            return Variable(levels.encode(_with_na(text, cells, self.options)))
        variable = super().__call__(name, cells)
        if variable.parse and not variable.notes:
            wording = "'{name}' is stored as text, but read as numbers."
            return variable.noting(Note("text_as_numbers", wording, name=name))
        return variable


def _are_numbered(distinct: pl.Series, filled: int) -> bool:
    """Whether these are numbers that name categories, such as sites and postal districts."""
    if 2 * distinct.str.contains(NUMERAL).sum() <= len(distinct):
        return False
    if distinct.str.contains(r"^0\d+(\.\d+)?$").any():
        return True
    few = len(distinct) <= _FEW
    repeated = 2 * len(distinct) <= filled
    whole = distinct.str.contains(r"^\d+$").all()
    return (few or repeated) if whole else (few and repeated)


def _numbered(name: str, labels: Labels) -> Variable:
    """Levels keep the numbers that they spell, unless two spell the same, as 01 and 1 do."""
    wording = "'{name}' is stored as text, so its numbers were read as categories."
    numbers = pl.Series(labels.levels).cast(pl.Float64, strict=False)
    if not (numbers.has_nulls() or numbers.is_duplicated().any()):
        labels = replace(labels, numbers=tuple(numbers))
        wording += " For one slope, write as.numeric({term})."
    return Variable(labels).noting(Note("text_as_levels", wording, name=name, term=quoted(name)))


def _with_na(text: pl.Series, cells: pl.Series, options: Options) -> pl.Series:
    """Among two-letter codes NA is one more, since such a file has its own mark for missing."""
    written = cells.str.strip_chars()
    return written.zip_with(written.eq_missing("NA") & ~is_code(written, options), text)
