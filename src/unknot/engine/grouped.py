"""Groups of rows, and their sums at a cost that does not grow with batches times groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unknot import limits
from unknot.data.variables import Array


@dataclass(frozen=True, eq=False)
class GroupSums:
    """A batch's rows, each with its group. A pass adds them all into the first one's `total`."""

    size: int
    index: Array
    values: Array

    @classmethod
    def of(cls, groups: range, index: Array, values: Array) -> "GroupSums":
        """For only some of the groups."""
        inside = (index >= groups.start) & (index < groups.stop)
        if not inside.all():
            index, values = index[inside], values[inside]
        return cls(len(groups), index - groups.start, values)

    @cached_property
    def total(self) -> Array:
        """A row for each group."""
        return self._added_to(np.zeros((self.size, self.values.shape[1]), order="F"))

    def __add__(self, other: "GroupSums") -> "GroupSums":
        if "total" in vars(other):
            np.add(self.total, other.total, out=self.total)
        else:
            other._added_to(self.total)
        return self

    def _added_to(self, total: Array) -> Array:
        index = self.index.astype(np.intp, copy=False)
        for sums, column in zip(total.T, self.values.T, strict=True):
            np.add.at(sums, index, column)
        return total


def group_ranges(count: int, width: int) -> list[range]:
    """The groups that each pass takes, so that memory does not grow with their number."""
    size = max(limits.GROUP_CELLS // width, width)
    return [range(count)[start : start + size] for start in range(0, count, size)]


def numbered(ids: Array) -> tuple[Array, Array]:
    """The distinct ids in order, and each row's place among them. Most ids need no sorting."""
    if len(ids) and ids.dtype.kind in "iuf":
        low, high = float(ids.min()), float(ids.max())
        if high - low < 4 * len(ids) and max(-low, high) < 2**53:
            whole = ids.astype(np.intp)
            if ids.dtype.kind != "f" or (whole == ids).all():
                whole -= int(low)
                seen = np.zeros(int(high - low) + 1, bool)
                seen[whole] = True
                places = np.cumsum(seen, dtype=np.int32) - 1
                return (np.flatnonzero(seen) + int(low)).astype(ids.dtype), places.take(whole)
    return np.unique(ids, return_inverse=True)
