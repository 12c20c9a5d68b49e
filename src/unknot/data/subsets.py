"""Some of the columns of the data, handed back to the user."""

import sys
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from unknot.data.opening import is_spark
from unknot.data.snapshots import detached
from unknot.data.source import Source
from unknot.data.variables import Labels
from unknot.errors import InputError


def without_columns(data: Any, source: Source, names: Collection[str]) -> Any:
    """The table that the source was opened from, as it was then, less some columns.

    None if `data` is no such table, but a path or a model.
    """
    places = [at for at, name in enumerate(source.names) if name not in names]
    if is_spark(data):
        return data.drop(*names) if not hasattr(type(data), "iloc") else data.iloc[:, places]
    if isinstance(data, pl.LazyFrame):
        return (source.snapshot.data.lazy() if source.snapshot else data).select(pl.nth(places))
    is_table = isinstance(data, np.ndarray | pl.DataFrame | Mapping) or hasattr(data, "iloc")
    if not (is_table and source.snapshot):
        return None
    source.check_unchanged([source.names[at] for at in places])
    held = source.snapshot.data
    if isinstance(held, Mapping):
        items = list(held.items())
        return detached(dict(items[at] for at in places), deep=True)
    if isinstance(held, np.ndarray) and held.dtype.names:
        return held[[held.dtype.names[at] for at in places]].copy()
    return getattr(held, "iloc", held)[:, places]


def as_frame(source: Source, names: Sequence[str]) -> Any:
    """Variables as they were read, with levels in the order that a model gives them."""
    if source.stream:
        raise InputError("These data are too large to hand back. Select facts['kept'] from them.")
    source.check_unchanged(names)
    wanted = set(names)
    once: Any = slice(None)
    if source.row_numbers is not None:
        once = np.unique(source.row_numbers, return_index=True)[1]
    columns = {name: _column(source, name)[once] for name in source.names if name in wanted}
    if source.pandas:
        return sys.modules["pandas"].DataFrame(columns)
    return pl.DataFrame(columns, nan_to_null=True)


def _column(source: Source, name: str) -> Any:
    values = source.variable(name).values
    if not isinstance(values, Labels):
        return np.array(values[:])
    cells = np.array([*values.levels, None], dtype=object)[values.codes]
    if source.pandas:
        return sys.modules["pandas"].Categorical(cells, list(values.model_levels))
    return pl.Series(cells.tolist(), dtype=pl.Enum(values.model_levels))
