"""Sums by group, at a cost that grows with the rows and not with batches times groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unknot.data.variables import Array


@dataclass(frozen=True, eq=False)
class GroupSums:
    """A batch's rows, each with its group. A pass adds them all into the first one's `total`."""

    size: int
    index: Array
    values: Array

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
