"""Polars and pandas frames, NumPy arrays and dictionaries of columns as sources."""

import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from unknot.data.cells.columns import (
    array_variable,
    factorized_variable,
    object_variable,
    polars_variable,
)
from unknot.data.cells.levels import declared
from unknot.data.cells.precision import Masked
from unknot.data.formats.dictionaries import is_dictionary, ordered_frame, with_orders
from unknot.data.snapshots import column_getter, take_snapshot
from unknot.data.source import Source
from unknot.data.variables import Array, Variable
from unknot.errors import InputError


def from_polars(frame: pl.DataFrame) -> Source:
    return _source(frame, tuple(frame.columns), frame.height, _any_variable)


def from_pandas(frame: Any) -> Source:
    names = tuple(map(_name, frame.columns.tolist()))
    return replace(_source(frame, names, len(frame), _pandas_variable), pandas=True)


def from_arrow(table: Any) -> Source:
    frame, orders = ordered_frame(table)
    return with_orders(from_polars(frame), orders)


def from_array(array: Array) -> Source:
    """A matrix, whose columns are named x1, x2 and so on, or a structured array."""
    if array.dtype.names and array.ndim == 1:
        for name in array.dtype.names:
            _require_column(name, array[name])
        return _source(array, array.dtype.names, len(array), array_variable)
    if array.ndim != 2:
        raise InputError(f"An array must have rows and columns; this one has shape {array.shape}.")
    matrix = array if np.ma.is_masked(array) else np.asarray(array)  # np.matrix has no 1-D slices
    names = tuple(f"x{at + 1}" for at in range(matrix.shape[1]))
    return _source(matrix, names, len(matrix), array_variable)


def from_mapping(mapping: Mapping[Any, Any]) -> Source:
    lengths: dict[int, str] = {}
    for key, cells in mapping.items():
        _require_column(_name(key), cells)
        lengths.setdefault(len(cells), _name(key))
    if len(lengths) > 1:
        sizes = " and ".join(f"'{name}' has {length:,}" for length, name in lengths.items())
        raise InputError(f"Every column needs the same number of values, but {sizes}.")
    names = tuple(map(_name, mapping))
    return _source(_aligned(mapping), names, next(iter(lengths), 0), _any_variable)


def _source(
    data: Any, names: tuple[str, ...], height: int, variable: Callable[[str, Any], Variable]
) -> Source:
    snapshot = take_snapshot(data, names, height)
    column = column_getter(snapshot.data)

    def load(wanted: Sequence[str]) -> list[Variable]:
        return [variable(name, column(snapshot.places[name])) for name in wanted]

    return Source(names, height, load, snapshot=snapshot)


def _require_column(name: str, cells: Any) -> None:
    listed = hasattr(cells, "__len__") and not isinstance(cells, str | bytes | Mapping | set)
    if not listed or getattr(cells, "ndim", 1) != 1:
        raise InputError(f"'{name}' must be a list or a one-dimensional array of values.")


def _aligned(mapping: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """pandas Series are matched by their labels, and put in the order of the first."""
    indexes = {key: cells.index for key, cells in mapping.items() if hasattr(cells, "iloc")}
    if not indexes:
        return mapping
    first, index = next(iter(indexes.items()))
    moved = {key: other for key, other in indexes.items() if not other.equals(index)}
    for key, other in moved.items():
        pair = f"The Series '{_name(first)}' and '{_name(key)}'"
        if not (index.is_unique and other.is_unique and index.isin(other).all()):
            raise InputError(
                f"{pair} have different indexes, whose labels do not pair off. Give them the same "
                "index or, if their rows are already in the same order, pass each as .to_numpy()."
            )
        if unlabelled := [each for each in mapping if each not in indexes]:
            raise InputError(
                f"{pair} are in different orders, and '{_name(unlabelled[0])}' has no index to "
                "show which it follows. Make it a Series too, or put them all in one order."
            )
    return {key: cells.reindex(index) if key in moved else cells for key, cells in mapping.items()}


def _name(key: Any) -> str:
    """A column's name. The parts of a MultiIndex key are joined, as in weight_mean."""
    if isinstance(key, tuple):
        return "_".join(str(part) for part in key if part != "")
    return str(key)


def _any_variable(name: str, cells: Collection[Any]) -> Variable:
    if isinstance(cells, np.ndarray):
        return array_variable(name, cells)
    if type(cells).__module__.startswith("pandas"):
        return _pandas_variable(name, getattr(cells, "array", cells))
    if isinstance(cells, pl.Series):
        return polars_variable(cells if cells.name == name else cells.alias(name))
    if type(cells).__module__.startswith("pyarrow"):
        return _arrow_variable(name, cells)
    return object_variable(name, list(cells))


def _arrow_variable(name: str, cells: Any) -> Variable:
    if is_dictionary(cells):
        return from_arrow(sys.modules["pyarrow"].table({name: cells})).variable(name)
    return polars_variable(pl.Series(cells).alias(name))


def _pandas_variable(name: str, cells: Any) -> Variable:
    """A NumPy array or one of pandas' own."""
    if isinstance(cells, np.ndarray) and cells.dtype.kind != "O":
        return array_variable(name, cells)
    kind = cells.dtype
    if kind.name == "category":
        # pandas would hand over single precision as doubles, with digits that nobody wrote.
        levels = kind.categories.to_numpy() if kind.categories.dtype == "f4" else kind.categories
        return Variable(declared(cells.codes, tuple(map(str, levels)), bool(kind.ordered)))
    if kind.name.startswith("Sparse"):
        return _pandas_variable(name, np.asarray(cells))
    if kind.name.startswith("period"):
        return _pandas_variable(name, cells.to_timestamp())
    if hasattr(kind, "pyarrow_dtype"):
        return _arrow_variable(name, cells.__arrow_array__())
    if kind.kind in "iuf":
        # pandas has no public way to see the two arrays of nullable numbers without a copy.
        if hasattr(cells, "_data") and hasattr(cells, "_mask"):
            return Variable(Masked(cells._data, cells._mask))
        return Variable(cells.to_numpy(float, na_value=np.nan))
    if kind.kind in "mM":
        naive = cells.tz_convert(None) if getattr(cells, "tz", None) else cells
        return array_variable(name, np.asarray(naive))
    try:
        codes, distinct = sys.modules["pandas"].factorize(cells)
    except TypeError:
        return object_variable(name, list(cells))
    return factorized_variable(name, codes, distinct.tolist())
