"""Polars and pandas frames and NumPy arrays as sources, without copying their numbers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from unknot.errors import InputError
from unknot.sources.source import Source
from unknot.sources.variables import Array, Labels, Variable, truths


@dataclass(frozen=True)
class Converted:
    """Numbers that NumPy cannot view in place, converted one slice at a time to spare memory."""

    convert: Callable[[slice], Array]

    def __getitem__(self, rows: slice) -> Array:
        return self.convert(rows)


def from_polars(frame: pl.DataFrame) -> Source:
    def load(names: Sequence[str]) -> list[Variable]:
        return [polars_variable(frame.get_column(name)) for name in names]

    return Source(tuple(frame.columns), frame.height, load)


def from_pandas(frame: Any) -> Source:
    keys = {str(key): key for key in frame.columns}

    def load(names: Sequence[str]) -> list[Variable]:
        return [_pandas_variable(name, frame[keys[name]]) for name in names]

    return Source(tuple(map(str, frame.columns)), len(frame), load, pandas=True)


def from_array(array: Array) -> Source:
    """A matrix, whose columns are named x1, x2 and so on, or a structured array."""
    if array.dtype.names and array.ndim == 1:
        columns = {name: array[name] for name in array.dtype.names}
    elif array.ndim == 2:
        columns = {f"x{at + 1}": array[:, at] for at in range(array.shape[1])}
    else:
        raise InputError(f"An array must have rows and columns; this one has shape {array.shape}.")

    def load(names: Sequence[str]) -> list[Variable]:
        return [_array_variable(name, columns[name]) for name in names]

    return Source(tuple(columns), len(array), load)


def polars_variable(series: pl.Series) -> Variable:
    kind = series.dtype
    if kind.is_numeric() or kind == pl.Null:
        viewable = kind in (pl.Float64, pl.Float32, pl.Int64, pl.Int32, pl.Int16, pl.Int8)
        if viewable and series.n_chunks() == 1 and not series.has_nulls():
            return Variable(series.to_numpy())
        numbers = series if viewable else series.cast(pl.Float64)
        return Variable(Converted(lambda rows: numbers[rows].to_numpy()))
    if kind == pl.Boolean:
        return Variable(truths(series.fill_null(False).to_numpy(), series.is_null().to_numpy()))
    if isinstance(kind, pl.Enum):
        return Variable(_coded(series, kind, declared=True))
    if kind in (pl.String, pl.Categorical):
        text = series.cast(pl.String)
        levels = pl.Enum(text.drop_nulls().unique().sort())
        return Variable(_coded(text.cast(levels), levels, declared=False))
    raise InputError(f"'{series.name}' holds values of type {kind}, not numbers or categories.")


def _coded(series: pl.Series, levels: pl.Enum, declared: bool) -> Labels:
    codes = series.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
    return Labels(codes, tuple(levels.categories), declared=declared)


def _pandas_variable(name: str, series: Any) -> Variable:
    kind = series.dtype
    if isinstance(kind, np.dtype) and kind.kind != "O":
        return _array_variable(name, series.to_numpy())
    if kind.name == "category":
        levels = tuple(map(str, kind.categories))
        return Variable(Labels(series.array.codes, levels, declared=True))
    if kind.kind in "iuf":
        cells = series.array
        return Variable(Converted(lambda rows: cells[rows].to_numpy(float, na_value=np.nan)))
    codes, distinct = series.factorize()
    values = pl.Series(name, [*distinct.tolist(), None], strict=False)
    return polars_variable(values.gather(codes))


def _array_variable(name: str, values: Array) -> Variable:
    if values.dtype.kind in "iuf":
        return Variable(values)
    cells = values.tolist() if values.dtype.kind == "O" else values
    return polars_variable(pl.Series(name, cells, strict=False))
