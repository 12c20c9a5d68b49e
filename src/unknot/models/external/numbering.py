"""Where the rows of another library's fit are in the user's data."""

from typing import Any, NamedTuple

import numpy as np

from unknot import limits
from unknot.data.variables import Array
from unknot.models.external.description import ExternalFit


class Numbering(NamedTuple):
    height: int
    given: Array
    """The positions of the rows that the library was given."""
    used: Array
    """Of those that it fitted."""
    frame: Any = None
    """The data, with a row for each position, if they are still as they were fitted."""
    notes: tuple[str, ...] = ()


def number_rows(fitted: ExternalFit) -> Numbering:
    count = fitted.n + len(fitted.dropped)
    given = np.arange(count)
    used = np.delete(given, fitted.dropped)
    frame = fitted.frame
    if not hasattr(frame, "iloc"):
        return Numbering(count, given, used)
    if len(frame) != count or not _unchanged(fitted, used):
        note = "The data have changed since the fit. Its rows are used, and numbered, as they were."
        return Numbering(count, given, used, notes=(note,))
    index = frame.index
    if index.dtype.kind in "iu" and np.array_equal(index, given):
        return Numbering(count, given, used, frame)
    if not _holds_positions(index, len(frame.columns) + len(fitted.names)):
        note = f"Rows are numbered from 1 among the {count:,} that the fit was given."
        return Numbering(count, given, used, frame, (note,))
    given = index.to_numpy(int)
    height = int(given[-1]) + 1
    # Each row outside the subset repeats the next one in it, which keeps every column's type.
    whole = frame.iloc[np.searchsorted(given, np.arange(height))]
    note = (
        "The fit was given a subset. Rows keep their numbers in the whole data (the index plus 1), "
        "which are counted as far as the subset's last row."
    )
    return Numbering(height, given, given[used], whole, (note,))


def _unchanged(fitted: ExternalFit, used: Array) -> bool:
    """statsmodels keeps the user's own frame, which may since have been sorted or edited."""
    assert fitted.design is not None
    frame = fitted.frame
    if fitted.row_labels is not None and not frame.index[used].equals(fitted.row_labels):
        return False
    kept = dict(zip(fitted.names, fitted.design.T, strict=True))
    if fitted.refit:
        own = fitted.response.variables
        kept |= {name: values for name, values in own.items() if isinstance(values, np.ndarray)}
    return all(
        np.array_equal(frame[name].to_numpy(float, na_value=np.nan)[used], values)
        for name, values in kept.items()
        if name in frame.columns and frame[name].ndim == 1 and frame[name].dtype.kind in "iuf"
    )


def _holds_positions(index: Any, width: int) -> bool:
    """Whether an index is what a subset leaves of 0, 1, 2 and so on: all that is left to go by."""
    if index.name is not None or index.dtype.kind not in "iu":
        return False
    if not (index.is_monotonic_increasing and index.is_unique and index[0] >= 0):
        return False
    counts_from_one = index[0] == 1 and index[-1] == len(index)
    return not counts_from_one and index[-1] <= max(10 * len(index), limits.CELLS_HELD // width)
