"""Clusters, strata and absorbed factors, as they bear on what is missing."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unknot.data.variables import Array

_GROUPS_A_COLUMN = 5
_FEWEST_REPEATS = 10
_MANY_GROUPS = 20
_LONG_GROUP = 10


@dataclass(frozen=True, eq=False)
class Groups:
    codes: Array
    fixed: bool = False
    """Whether the model gives each an effect, which may then be of any size."""

    @classmethod
    def of(cls, ids: Sequence[Array], fixed: bool = False) -> "Groups":
        """One for each combination of some variables' values."""
        codes = np.zeros(len(ids[0]), int)
        for each in ids:
            own = np.unique(each, return_inverse=True)[1]
            codes = np.unique(codes * (own.max() + 1) + own, return_inverse=True)[1]
        return cls(codes, fixed)

    @cached_property
    def sizes(self) -> Array:
        return np.bincount(self.codes)

    @property
    def are_many(self) -> bool:
        return len(self.sizes) >= _MANY_GROUPS

    @property
    def are_short(self) -> bool:
        """Whether they are many, and most rows are in small ones, as in a short panel."""
        return self.are_many and np.median(self.sizes[self.codes]) < _LONG_GROUP

    def suit_dummies(self, columns: int) -> bool:
        """They do if they are few, since `others` would give away each row's own value."""
        return len(self.sizes) <= _GROUPS_A_COLUMN * columns

    def dummies(self) -> Array:
        return (self.codes[:, None] == np.arange(1, len(self.sizes))).astype(float)

    def others(self, centred: Array) -> Array:
        """The mean of the other rows in each row's group. Unless `fixed`, few count for less."""
        counts = np.maximum(self.sizes - 1, 1) if self.fixed else self.sizes
        return (np.bincount(self.codes, centred)[self.codes] - centred) / counts[self.codes]

    def sums(self, matrix: Array, rows: Array | slice = slice(None)) -> Array:
        """Of a matrix that holds some of the rows."""
        codes = self.codes[rows]
        return np.column_stack([np.bincount(codes, each, len(self.sizes)) for each in matrix.T])

    def means(self, matrix: Array) -> Array:
        return self.sums(matrix) / self.sizes[:, None]

    def examples(self, rows: Array) -> Array:
        """For each group the position of one of some rows, or -1 if it has none of them."""
        found = np.full(len(self.sizes), -1)
        found[self.codes[rows]] = np.arange(len(rows))
        return found

    def determine(self, rows: Array, values: Array) -> bool:
        """Whether a variable, seen in some rows, is evidently one of groups and not of rows."""
        examples = self.examples(rows)
        repeats = len(rows) - int(np.count_nonzero(examples >= 0))
        constant = np.array_equal(values, values[examples[self.codes[rows]]])
        return constant and repeats >= _FEWEST_REPEATS
