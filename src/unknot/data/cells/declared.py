"""How columns are typed, given what their frame or file declares of them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import polars as pl

from unknot.audience import advice
from unknot.data.cells import levels
from unknot.data.cells.columns import FEW, polars_variable
from unknot.data.cells.numerals import NUMERAL, Notation
from unknot.data.cells.types import cleaned, is_code, typed
from unknot.data.names import quoted
from unknot.data.options import Options
from unknot.data.variables import Labels, Variable
from unknot.notes import Note


@dataclass(frozen=True)
class Typing:
    """A file's cells are interpreted. A frame's, which have no `notation`, are taken as given."""

    notation: Notation | None = None
    text_columns: frozenset[str] = frozenset()
    """Those that a file declares to be text. Codes in them stay text, unlike measurements."""

    def __call__(self, name: str, cells: pl.Series) -> Variable:
        if self.notation is None:
            return polars_variable(cells.alias(name))
        if name not in self.text_columns:
            return typed(name, cells, self.notation)
        cells = cells.cast(pl.String)
        options = self.notation.options.of(name)
        text = cleaned(cells, options)
        distinct = text.drop_nulls().unique()
        if _are_numbered(distinct, text.count()):
            return _numbered(name, levels.encode(text))
        if len(distinct) > 1 and distinct.str.contains("^[A-Z]{2}$").all():
            return Variable(levels.encode(_with_na(text, cells, options)))
        variable = typed(name, cells, self.notation)
        if variable.parse and not variable.notes:
            wording = "'{name}' is stored as text, but read as numbers."
            return variable.noting(Note("text_as_numbers", wording, name=name))
        return variable


def declared_typing(schema: Mapping[str, pl.DataType], options: Options) -> Typing:
    text = frozenset(name for name, kind in schema.items() if kind in (pl.String, pl.Categorical))
    return Typing(Notation(options), text)


def _are_numbered(distinct: pl.Series, filled: int) -> bool:
    """Whether these are numbers that name categories, such as sites and postal districts."""
    if 2 * distinct.str.contains(NUMERAL).sum() <= len(distinct):
        return False
    if distinct.str.contains(r"^0\d+(\.\d+)?$").any():
        return True
    few = len(distinct) <= FEW
    repeated = 2 * len(distinct) <= filled
    whole = distinct.str.contains(r"^\d+$").all()
    return (few or repeated) if whole else (few and repeated)


def _numbered(name: str, labels: Labels) -> Variable:
    """Levels keep the numbers that they spell, unless two spell the same, as 01 and 1 do."""
    wording = "'{name}' is stored as text, so its numbers were read as categories."
    numbers = pl.Series(labels.levels).cast(pl.Float64, strict=False)
    if not (numbers.has_nulls() or numbers.is_duplicated().any()):
        labels = replace(labels, numbers=tuple(numbers))
        wording += " For one slope, {retype}."
    retype = advice(f"write as.numeric({quoted(name)})", plain="change its type to number")
    return Variable(labels).noting(Note("text_as_levels", wording, name=name, retype=retype))


def _with_na(text: pl.Series, cells: pl.Series, options: Options) -> pl.Series:
    """Among two-letter codes NA is one more, since such a file has its own mark for missing."""
    written = cells.str.strip_chars()
    return written.zip_with(written.eq_missing("NA") & ~is_code(written, options), text)
