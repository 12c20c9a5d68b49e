"""Columns that already have a type, as variables, without copying their numbers."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import accumulate
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from unknot.data.cells import dates, levels
from unknot.data.cells.dates import temporal_variable
from unknot.data.cells.numerals import NUMERAL
from unknot.data.cells.precision import EXACT, Masked, are_long_integers, integers
from unknot.data.variables import Array, Labels, Numbers, Variable, cell_note, truths
from unknot.errors import InputError
from unknot.notes import Count, Note, RowNumber

FEW = 20
"""So many different numerals, stored as text, are categories."""

_NUMBER = (Real, Decimal, np.bool_)
_VIEWABLE = (pl.Float64, pl.Float32, pl.Int64, pl.Int32, pl.Int16, pl.Int8, pl.UInt64)
_NAN = pl.Series([np.nan], dtype=pl.Float32)
_DAY = np.timedelta64(1, "D")


@dataclass(frozen=True)
class Nullable:
    """A Polars column with gaps. Its own `to_numpy` fills nulls five times more slowly."""

    values: pl.Series
    present: pl.Series

    def __getitem__(self, rows: slice) -> Array:
        if rows.step not in (None, 1):  # Polars would plan a query for such a slice.
            return self.values.gather(np.arange(*rows.indices(len(self.values)))).to_numpy()
        kind = pl.Float32 if self.values.dtype == pl.Float32 else pl.Float64
        return self.values[rows].cast(kind).zip_with(self.present[rows], _NAN).to_numpy()


@dataclass(frozen=True)
class Chunked:
    """Numbers in several arrays. Slicing these is ten times faster than slicing in Polars."""

    chunks: list[Array]
    starts: list[int]
    """The first row of each chunk, and then the number of rows."""

    def __getitem__(self, rows: slice) -> Array:
        start, stop, step = rows.indices(self.starts[-1])
        pieces = []
        while start < stop:
            at = bisect_right(self.starts, start) - 1
            pieces.append(self.chunks[at][start - self.starts[at] : stop - self.starts[at] : step])
            start += step * len(pieces[-1])
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces or [self.chunks[0][:0]])


def stored(numbers: Numbers, rows: slice) -> Masked:
    """Some rows in the type that they are stored in. Infinities count as missing."""
    if isinstance(numbers, Nullable) and numbers.values.dtype.is_integer():
        return integers(numbers.values[rows])
    if isinstance(numbers, Masked) and numbers.values.dtype.kind != "f":
        return Masked(numbers.values[rows], numbers.missing[rows])
    values = numbers[rows]
    return Masked(values, ~np.isfinite(values))


def polars_variable(series: pl.Series) -> Variable:
    name, kind = series.name, series.dtype
    if kind in _VIEWABLE and not series.has_nulls():
        if series.n_chunks() == 1:
            return Variable(series.to_numpy())
        chunks = [chunk.to_numpy() for chunk in series.get_chunks()]
        return Variable(Chunked(chunks, [0, *accumulate(map(len, chunks))]))
    is_exact = kind.is_integer() or kind.is_decimal()
    if is_exact and kind not in _VIEWABLE and are_long_integers(series):
        return Variable(integers(series))
    if kind.is_numeric() or kind == pl.Null:
        numbers = series if kind in _VIEWABLE else series.cast(pl.Float64)
        return Variable(Nullable(numbers, numbers.is_not_null()))
    if kind == pl.Boolean:
        return Variable(truths(series.fill_null(False).to_numpy(), series.is_null().to_numpy()))
    if kind.is_temporal():
        is_date = kind in (pl.Date, pl.Datetime)
        return temporal_variable(name, "date" if is_date else "time", dates.days(series).to_numpy())
    if isinstance(kind, pl.Enum):
        return Variable(levels.declared(levels.positions(series), tuple(kind.categories), True))
    if kind == pl.Categorical:
        return Variable(levels.without_blanks(levels.encode(series.cast(pl.String))))
    if kind == pl.String:
        return _text(name, levels.without_blanks(levels.encode(series)))
    if kind == pl.Object:
        return object_variable(name, series.to_list())
    raise _unusable(name, kind)


def array_variable(name: str, values: Array) -> Variable:
    kind = values.dtype.kind
    if isinstance(values, np.ma.MaskedArray):
        if kind in "iuf":
            return Variable(Masked(values.data, np.ma.getmaskarray(values)))
        if kind in "mM":
            return array_variable(name, values.filled(values.dtype.type("NaT")))
        return object_variable(name, values.tolist())
    if kind in "iuf":
        return Variable(values)
    if kind == "b":
        return Variable(truths(values))
    if kind == "M":
        return temporal_variable(name, "date", (values - np.datetime64(0, "D")) / _DAY)
    if kind == "m" and np.datetime_data(values.dtype)[0] not in "YM":
        return temporal_variable(name, "time", values / _DAY)
    if kind in "OUST":
        return object_variable(name, values.tolist())
    raise _unusable(name, values.dtype)


def object_variable(name: str, cells: Sequence[Any]) -> Variable:
    places: dict[Any, int] = {}
    try:
        codes = [places.setdefault(cell, len(places)) for cell in cells]
    except TypeError:
        raise _unusable(name, "list, dict or the like") from None
    return factorized_variable(name, np.array(codes, dtype=np.intp), list(places))


def factorized_variable(name: str, codes: Array, distinct: list[Any]) -> Variable:
    """Python objects, given as the distinct ones and each row's place among them, or -1."""
    cells = [None if _is_missing(cell) else cell for cell in distinct]
    kinds = {type(cell) for cell in cells if cell is not None}

    def all_are(wanted: Any) -> bool:
        return all(issubclass(kind, wanted) for kind in kinds)

    def by_row(convert: Callable[[Any], float]) -> Array:
        converted = [np.nan if cell is None else convert(cell) for cell in [*cells, None]]
        return np.array(converted)[codes]

    if kinds and all_are((bool, np.bool_)):
        return Variable(truths((flags := by_row(float)) == 1, np.isnan(flags)))
    if kinds and all_are((timedelta, time, np.timedelta64)):
        return temporal_variable(name, "time", by_row(in_days))
    if all_are(_NUMBER):
        return Variable(_object_numbers(cells, codes))
    if all_are((date, np.datetime64)):
        return temporal_variable(name, "date", by_row(in_days))
    labels = levels.rename(Labels(codes, ()), [_spelt(cell) for cell in cells])
    measured = [isinstance(cell, (*_NUMBER, date)) for cell in cells]
    if not any(measured):
        return _text(name, labels)
    is_value = np.array([*measured, False])[codes]
    value = int(is_value.argmax())
    stray = int((~is_value & (labels.codes >= 0)).argmax())
    wording = (
        "'{name}' mixes types: row {row} has {cell} and row {other_row} has {other}. Convert the "
        "column to one type or, if these are categories, write factor({term})."
    )
    second = {"other_row": RowNumber(stray), "other": repr(cells[codes[stray]])}
    doubt = cell_note("mixed_types", wording, name, value, repr(cells[codes[value]]), **second)
    return Variable(labels, doubt=doubt)


def _object_numbers(cells: list[Any], codes: Array) -> Numbers:
    known = [cell for cell in cells if cell is not None]
    floats = np.array([_as_float(cell) for cell in [*cells, None]])
    if known and all(type(cell) is np.float32 for cell in known):
        return floats.astype(np.float32)[codes]
    long = np.flatnonzero(abs(floats) >= EXACT)
    has_digits = any(isinstance(cells[at], Integral | Decimal) for at in long)
    if not has_digits or np.isinf(floats).any() or any(cell != int(cell) for cell in known):
        return floats[codes]
    whole = np.array([0 if cell is None else int(cell) for cell in [*cells, None]], dtype=object)
    return Masked(whole[codes], np.isnan(floats)[codes])


def _as_float(cell: Any) -> float:
    """Through Decimal, an integer too large for a float is infinite, and not an error."""
    return np.nan if cell is None else float(Decimal(cell) if type(cell) is int else cell)


def in_days(cell: Any) -> float:
    if isinstance(cell, time):
        return (cell.hour * 3600 + cell.minute * 60 + cell.second + cell.microsecond / 1e6) / 86_400
    if isinstance(cell, timedelta):
        return cell / timedelta(days=1)
    if isinstance(cell, datetime):
        return (cell if cell.tzinfo else cell.replace(tzinfo=UTC)).timestamp() / 86_400
    if isinstance(cell, date):
        return (cell - date(1970, 1, 1)).days
    return (cell - np.datetime64(0, "D") if isinstance(cell, np.datetime64) else cell) / _DAY


def _text(name: str, labels: Labels) -> Variable:
    """Text in a frame is a factor, as its owner typed it, unless it is plainly numbers."""
    if len(labels.levels) <= FEW:
        return Variable(labels)
    spelt = pl.Series(labels.levels, dtype=pl.String).str.strip_chars()
    numeric = spelt.str.contains(NUMERAL)
    # Leading zeros mark codes, such as those of postal districts.
    if numeric.sum() < 0.9 * len(spelt) or spelt.str.contains(r"^0\d+$").any():
        return Variable(labels)
    if spelt.str.contains(r"^\d+$").all() and 2 * len(spelt) <= len(labels.codes):
        wording = "'{name}' holds whole numbers as text, so it is a factor of {count}."
        count = Count(len(spelt), "level")
        return Variable(labels).noting(Note("numbered_levels", wording, name=name, count=count))
    stray = np.append(~numeric.to_numpy(), False)[labels.codes]
    at = int((stray if stray.any() else labels.codes >= 0).argmax())
    wording = (
        "'{name}' holds numbers stored as text; row {row} has '{cell}'. Convert the column to "
        "numbers or, if these are categories, write factor({term})."
    )
    doubt = cell_note("numbers_as_text", wording, name, at, labels.levels[labels.codes[at]])
    return Variable(labels, doubt=doubt)


def _is_missing(cell: Any) -> bool:
    if isinstance(cell, Decimal):
        return cell.is_nan()
    if isinstance(cell, str | bytes):
        return not cell.strip()
    # pandas' NA has no truth value, and pandas may not be installed.
    return cell is None or type(cell).__name__ in ("NAType", "MaskedConstant") or cell != cell


def _spelt(cell: Any) -> str | None:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return None if cell is None else str(cell)


def _unusable(name: str, kind: object) -> InputError:
    return InputError(f"'{name}' holds values of type {kind}, not numbers, dates or categories.")
