"""Data in memory as they were when they were passed, whatever their owner does to them later.

A snapshot has its own list of columns. Small data are copied. Larger ones share their values with
the owner so, unless their library copies on write, a checksum tells whether a pass would see what
the first one saw.
"""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from unknot.data.checksums import checksums
from unknot.data.variables import Array
from unknot.errors import InputError

COPIED_CELLS = 100_000
"""Values that are copied. Every model has its own copy, and a loop may keep thousands."""

SUMMED_CELLS = 10_000_000
SUMMED_COLUMNS = 200
"""Up to both, the first pass takes a checksum even of the columns that it does not use."""

_SAMPLE_ROWS = 32
_SIGNED = (pl.Int64, pl.Int32, pl.Int16, pl.Int8)
_NUMPY_TYPES = (pl.Float64, pl.Float32, *_SIGNED, pl.UInt64, pl.UInt32, pl.UInt16, pl.UInt8)

_checked: ContextVar[set[tuple["Snapshot", str]] | None] = ContextVar("checked", default=None)


@contextmanager
def checked_once() -> Iterator[None]:
    """For many passes between which the owner of the data has no turn to change them."""
    token = _checked.set(set() if (outer := _checked.get()) is None else outer)
    try:
        yield
    finally:
        _checked.reset(token)


@dataclass(frozen=True, eq=False)
class Snapshot:
    data: Any
    """A frame, an array or a dictionary, as was given."""
    places: Mapping[str, int]
    shared: bool = True
    """Whether the owner can still write to any of its values."""
    sample: Any = None
    """A copy of every `step`-th row, which stands in for a checksum until a column is used."""
    step: int = 1
    _sums: dict[str, list[int]] = field(default_factory=dict, init=False)

    def check(self, names: Iterable[str], threads: int = 1) -> None:
        """Refuse columns that have been changed in place."""
        if not self.shared:
            return
        if self.sample is None and not self._sums:
            names = self.places
        done = _checked.get()
        wanted = [
            name for name in names if name in self.places and (self, name) not in (done or ())
        ]
        if not wanted:
            return
        column = column_getter(self.data)
        arrays = {name: _arrays(column(self.places[name])) for name in wanted}
        if self.sample is not None:
            self._check_sample({name: arrays[name] for name in wanted if name not in self._sums})
        sums = iter(checksums([array for each in arrays.values() for array in each], threads))
        for name, each in arrays.items():
            if (found := list(islice(sums, len(each)))) != self._sums.setdefault(name, found):
                raise _changed(name)
        if done is not None:
            done.update((self, name) for name in wanted)

    def _check_sample(self, arrays: Mapping[str, list[Array]]) -> None:
        column = column_getter(self.sample)
        for name, each in arrays.items():
            for now, then in zip(each, _arrays(column(self.places[name])), strict=False):
                if now[:: self.step].tobytes() != then.tobytes():
                    raise _changed(name)


def take_snapshot(data: Any, names: Sequence[str], height: int) -> Snapshot:
    cells = height * len(names)
    places = {name: at for at, name in enumerate(names)}
    if cells <= COPIED_CELLS:
        data = detached(data, deep=True)
        # Polars has no deep copy, and may itself be a view of its owner's NumPy arrays.
        columns = data.values() if isinstance(data, Mapping) else [data]
        shared = any(isinstance(each, pl.DataFrame | pl.Series) for each in columns)
        return Snapshot(data, places, shared)
    data = detached(data, deep=False)
    if _library(data) == "pandas" and int(sys.modules["pandas"].__version__.split(".")[0]) >= 3:
        return Snapshot(data, places, shared=False)  # It copies a column before it writes to it.
    if cells <= SUMMED_CELLS and len(names) <= SUMMED_COLUMNS:
        return Snapshot(data, places)
    step = max(height // _SAMPLE_ROWS, 2)
    return Snapshot(data, places, sample=detached(_every(data, step), deep=True), step=step)


def detached(data: Any, deep: bool) -> Any:
    """A table or a column that no longer follows its original, but for values if not `deep`."""
    if isinstance(data, np.ndarray):
        return data.copy("K") if deep else data.view()
    if isinstance(data, pl.DataFrame | pl.Series):
        return data.clone()
    if isinstance(data, Mapping):
        return {key: detached(cells, deep) for key, cells in data.items()}
    if _library(data) == "pandas":
        return data.copy() if deep else _pandas_view(data)
    return data if isinstance(data, tuple | range) or _library(data) == "pyarrow" else list(data)


def column_getter(data: Any) -> Callable[[int], Any]:
    if isinstance(data, Mapping):
        return list(data.values()).__getitem__
    if isinstance(data, pl.DataFrame):
        return data.to_series
    if isinstance(data, np.ndarray):
        fields = data.dtype.names if data.ndim == 1 else None
        return lambda at: data[fields[at]] if fields else data[:, at]
    # The public way builds a Series for each column, which costs more than a small fit.
    return getattr(data, "_get_column_array", lambda at: data.iloc[:, at].array)


def _pandas_view(data: Any) -> Any:
    """Columns that are not held in NumPy arrays, as Arrow's are not, cost little to copy."""
    if data.ndim == 1:
        return data.copy(deep=False) if hasattr(data, "iloc") and _arrays(data) else data.copy()
    view = data.copy(deep=False)
    column = column_getter(view)
    for at, kind in enumerate(view.dtypes.tolist()):
        if not (isinstance(kind, np.dtype) or _arrays(column(at))):
            view.isetitem(at, column(at).copy())
    return view


def _every(data: Any, step: int) -> Any:
    if isinstance(data, Mapping):
        return {key: _every(cells, step) for key, cells in data.items()}
    return getattr(data, "iloc", data)[::step]


def _arrays(cells: Any) -> list[Array]:
    """The memory of a column that its owner could write to."""
    if isinstance(cells, np.ma.MaskedArray):
        return [cells.data, np.ma.getmaskarray(cells)]
    if isinstance(cells, np.ndarray):
        return [cells]
    if isinstance(cells, pl.Series):
        is_view = cells.dtype in _NUMPY_TYPES and cells.n_chunks() == 1 and not cells.has_nulls()
        return [cells.to_numpy()] if is_view else []
    if _library(cells) != "pandas":
        return []
    cells = getattr(cells, "array", cells)
    held = (getattr(cells, name, None) for name in ("_ndarray", "_data", "_mask"))
    return [each for each in held if isinstance(each, np.ndarray)]


def _library(data: Any) -> str:
    """That of the data's class, or of the class that it extends, as GeoPandas does pandas."""
    modules = {kind.__module__.partition(".")[0] for kind in type(data).__mro__}
    return next(iter(modules & {"pandas", "pyarrow"}), "")


def _changed(name: str) -> InputError:
    return InputError(
        f"The column '{name}' was changed in place after the data were analysed, and this needs "
        "it as it was. Analyse the data again or, to go on changing them, analyse a copy."
    )
