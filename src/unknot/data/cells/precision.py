"""Numbers as they are stored, for telling them apart: long integers, and single precision.

Arithmetic is in double precision, which rounds an identifier of 17 digits and makes 7.0999999 of
a single-precision 7.1. Levels, clusters, comparisons and counts must do neither.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from unknot.data.variables import Array
from unknot.errors import InputError

EXACT = 2**53
"""Below this, a double holds every whole number."""

LONGEST = 10**38
"""Below this, Polars does."""


@dataclass(frozen=True)
class Masked:
    """Numbers with a mask of the missing ones, filled in one slice at a time to spare memory."""

    values: Array
    """Of any NumPy type, or Python's integers where 64 bits are too few."""
    missing: Array

    def __getitem__(self, rows: slice) -> Array:
        filled = self.values[rows].astype(self.values.dtype if is_single(self.values) else float)
        filled[self.missing[rows]] = np.nan
        return filled


def is_single(values: Array) -> bool:
    """Whether these are floats of less than double precision."""
    return values.dtype.kind == "f" and values.dtype.itemsize < 8


def is_long(numbers: pl.Series) -> bool:
    """Whether some are so large that a double may have rounded them, if they are whole."""
    low: Any = numbers.min()
    high: Any = numbers.max()
    return low is not None and (low <= -EXACT or high >= EXACT)


def are_long_integers(numbers: pl.Series) -> bool:
    whole = numbers.dtype.is_integer()
    return is_long(numbers) and (whole or bool((numbers == numbers.floor()).all()))


def integers(series: pl.Series) -> Masked:
    """Whole numbers of any Polars type, with every digit."""
    filled = series.fill_null(0)
    missing = series.is_null().to_numpy()
    if series.dtype == pl.UInt64:  # As in parts with no gaps: NumPy joins the two types as doubles.
        return Masked(filled.to_numpy(), missing)
    for kind in (pl.Int64, pl.UInt64):
        if not (narrow := filled.cast(kind, strict=False)).has_nulls():
            return Masked(narrow.to_numpy(), missing)
    return Masked(np.array(filled.cast(pl.Int128).to_list(), dtype=object), missing)


def as_written(values: Array) -> Array:
    """Doubles. A single-precision fraction becomes the shortest decimal that is stored as it."""
    if not is_single(values):
        return np.asarray(values, dtype=float)
    text = pl.Series(values if values.dtype == np.float32 else values.astype(str)).cast(pl.String)
    return np.where(values == np.floor(values), values, text.cast(pl.Float64).to_numpy())


def widened(values: Array) -> Array:
    """Doubles where they lose nothing, and otherwise Python's integers."""
    if values.dtype.kind != "f" and len(values) and max(-int(values.min()), values.max()) >= EXACT:
        return values.astype(object)
    return as_written(values)


def comparable(left: Array, right: Array) -> tuple[Array, Array]:
    """Two sides at the lesser of their precisions. NumPy compares integers exactly."""
    if is_single(left) or is_single(right):
        kind = left.dtype if is_single(left) else right.dtype
        with np.errstate(over="ignore"):
            return left.astype(kind, copy=False), right.astype(kind, copy=False)
    return left, right


def refuse_rounded(what: str, distinct: Array) -> None:
    """Rising floats that are over 1 apart, yet as close as floats can be, were longer once."""
    if distinct.dtype.kind != "f":
        return
    with np.errstate(over="ignore"):
        steps = np.diff(distinct)
    if ((steps > 1) & (steps <= np.spacing(abs(distinct[1:])))).any():
        raise InputError(
            f"{what} holds floating-point numbers as large as {abs(distinct).max():.3g}, which "
            "have lost their last digits, so different identifiers may have become one. Load or "
            "save them again as integers or as text."
        )
