"""How often each value of a variable occurs, in a form that parts of the rows can be merged in."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import hypot

import numpy as np

from unknot import limits
from unknot.data.cells.columns import stored
from unknot.data.cells.precision import is_single, widened
from unknot.data.source import Source
from unknot.data.variables import Array, Labels, Variable
from unknot.engine.passes import add

_ENDS = 5_000
"""Of streamed data, the different values that are kept from each end of a variable's range."""


@dataclass(frozen=True, eq=False)
class ValueCounts:
    n: int
    """The rows with a value."""
    finite: int
    values: Array
    """The different finite numbers, rising; or, for labels, the positions of those that occur.

    Single precision is kept, and integers too long for doubles are Python's.
    """
    counts: Array
    mean: float = np.nan
    length: float = np.nan
    """The root of the sum of squares about the mean. The sum itself may be out of range."""
    whole: bool = True
    """Whether `values` has them all."""

    def __add__(self, other: "ValueCounts") -> "ValueCounts":
        if not (self.finite and other.finite):
            return replace(self if self.finite else other, n=self.n + other.n)
        values, places = np.unique(np.append(self.values, other.values), return_inverse=True)
        counts = np.bincount(places, np.append(self.counts, other.counts)).astype(int)
        finite = self.finite + other.finite
        gap = other.mean - self.mean
        mean = self.mean + gap * other.finite / finite
        length = hypot(
            self.length, other.length, gap * (self.finite * other.finite / finite) ** 0.5
        )
        whole = self.whole and other.whole
        return _ends(ValueCounts(self.n + other.n, finite, values, counts, mean, length, whole))


def value_counts(source: Source, names: Sequence[str]) -> dict[str, ValueCounts]:
    is_streamed = bool(source.stream)

    def work(part: Source) -> dict[str, ValueCounts]:
        found = ((name, _count(part.variable(name))) for name in names)
        return {name: _ends(each) if is_streamed else each for name, each in found}

    with np.errstate(all="ignore"):
        return source.over_parts(names, work, add)


def _count(variable: Variable) -> ValueCounts:
    if isinstance(labels := variable.values, Labels):
        counts = np.bincount(labels.codes.astype(np.intp) + 1)[1:]
        n = int(counts.sum())
        present = np.flatnonzero(counts)
        if variable.cardinality and variable.cardinality.distinct > limits.COLUMNS:
            return ValueCounts(n, n, present[:0], present[:0], whole=False)
        return ValueCounts(n, n, present, counts[present])
    exact = stored(labels, slice(None))
    n = int(np.count_nonzero(~np.isnan(labels[:]))) if exact.missing.any() else len(exact.values)
    if not len(ordered := exact.values[~exact.missing]):
        return ValueCounts(n, 0, np.empty(0), np.empty(0, int))
    ordered.sort()
    values, counts = _runs(ordered)
    middle = float(ordered[len(ordered) // 2])
    centred = ordered.astype(float, copy=False) - middle
    centred -= (shift := centred.mean())
    centred /= (unit := centred[-1] - centred[0] or 1)
    length = unit * np.sqrt(np.einsum("i,i", centred, centred))
    values = values if is_single(values) else widened(values)
    return ValueCounts(n, len(ordered), values, counts, middle + shift, length)


def _runs(ordered: Array) -> tuple[Array, Array]:
    if (fresh := ordered[1:] != ordered[:-1]).all():
        return ordered, np.broadcast_to(1, len(ordered))
    starts = np.flatnonzero(np.append(True, fresh))
    return ordered[starts], np.diff(starts, append=len(ordered))


def _ends(counted: ValueCounts) -> ValueCounts:
    """The ends of all the rows are among the ends of each part, so their counts stay exact."""
    if len(counted.values) <= 2 * _ENDS or np.isnan(counted.mean):
        return counted
    kept = np.r_[:_ENDS, -_ENDS:0]
    return replace(counted, values=counted.values[kept], counts=counted.counts[kept], whole=False)
