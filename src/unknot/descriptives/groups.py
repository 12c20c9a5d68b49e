"""Variables summarised in each of some groups of rows, and in all of them together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import room
from unknot.data.variables import Array
from unknot.descriptives.weighted import weighted_quartiles, weights_in
from unknot.design.factors import Factor
from unknot.design.screening import complete
from unknot.engine.passes import Rows
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Node, names_in
from unknot.formula.terms import Formula
from unknot.models.spec import Spec
from unknot.models.weights import population_weights

_ROUNDING = 1e-13
"""A variance that is so small a share of the sums behind it is their rounding error."""


@dataclass(frozen=True, eq=False)
class Grouping:
    """Some rows of a source, split by a factor. Without one, they are a single group."""

    source: Source
    spec: Spec
    """Its `auxiliary` columns pick the rows."""
    by: Factor | None

    @property
    def size(self) -> int:
        return len(self.by.levels) if self.by else 1

    @property
    def weights(self) -> str | None:
        return population_weights(self.spec, self.source)

    @property
    def are_counts(self) -> bool:
        """Whether the weights count cases. A survey's counts are of rows."""
        return not self.spec.is_survey

    @property
    def required(self) -> Formula:
        return Formula(None, (), weights=self.weights, auxiliary=self.spec.auxiliary)

    def rows(self, nodes: Sequence[Node]) -> Rows:
        names = names_in(*nodes, *([self.by.node] if self.by else []))
        return Rows(self.source, self.required.variables, len(names) + 1).also(names)

    def of(self, batch: Batch) -> tuple[Array | slice, Array, Array | None]:
        """An index to the rows that are used, and the group and any weight of each of those."""
        used = complete(self.required, batch)
        groups = self.by.codes(batch, {}) if self.by else np.zeros(len(batch))
        used &= groups >= 0
        index = slice(None) if used.all() else used
        weights = weights_in(batch, self.weights)[index] if self.weights else None
        return index, groups[index].astype(np.intp), weights


class Moments(NamedTuple):
    """Each has a value for each group, and then one for all."""

    n: Array
    mean: Array
    variance: Array
    """Over n - 1 or, in a survey, as R's svyvar."""
    skewness: float
    """About the means of the groups."""


class Frequencies(NamedTuple):
    """Each has a row for each group and then one for all, and a column for each level."""

    counts: Array
    shares: Array

    @property
    def n(self) -> Array:
        return self.counts.sum(axis=1)


class Sample(NamedTuple):
    """The rows that are used: all of them or, of a large stream, an even share."""

    groups: Array
    weights: Array | None
    values: dict[Node, Array]
    whole: bool


def group_sizes(grouping: Grouping) -> Array:
    def step(batch: Batch) -> Array:
        _, groups, weights = grouping.of(batch)
        return np.bincount(groups, weights if grouping.are_counts else None, grouping.size)

    return _with_total(grouping.rows([]).run(step)).astype(np.int64)


def group_frequencies(grouping: Grouping, factors: Sequence[Factor]) -> dict[Node, Frequencies]:
    def step(batch: Batch) -> dict[Node, Array]:
        used, groups, weights = grouping.of(batch)
        found = {}
        for factor in factors:
            width = len(factor.levels) + 1  # The first place is for the rows with no value.
            cells = groups * width + factor.codes(batch, {})[used] + 1
            rows = np.bincount(cells, minlength=grouping.size * width)
            totals = rows if weights is None else np.bincount(cells, weights, len(rows))
            found[factor.node] = np.reshape([rows, totals], (2, -1, width))[:, :, 1:]
        return found

    def frequencies(sums: Array) -> Frequencies:
        rows, totals = map(_with_total, sums)
        counts = (totals if grouping.are_counts else rows).astype(np.int64)
        with np.errstate(all="ignore"):
            return Frequencies(counts, totals / totals.sum(axis=1, keepdims=True))

    found = grouping.rows([each.node for each in factors]).run(step) if factors else {}
    return {node: frequencies(sums) for node, sums in found.items()}


def group_moments(
    grouping: Grouping, scales: Mapping[Node, tuple[float, float]]
) -> dict[Node, Moments]:
    """`scales` has a rough mean and SD for each variable, by which its sums keep their digits."""

    def step(batch: Batch) -> dict[Node, Array]:
        used, groups, weights = grouping.of(batch)
        members = groups == np.arange(grouping.size)[:, None]
        indicators = members.astype(float)
        weighted = indicators if weights is None else members * weights
        found = {}
        for node, (centre, unit) in scales.items():
            values = (numbers(node, batch, {})[used] - centre) / unit
            known = np.isfinite(values)
            values[~known] = 0
            squares = values * values
            powers = [weighted @ each for each in (known, values, squares, squares * values)]
            found[node] = np.column_stack([indicators @ known, *powers])
        return found

    found = grouping.rows(list(scales)).run(step) if scales else {}
    with np.errstate(all="ignore"):
        return {
            node: _moments(_with_total(sums), *scales[node], grouping.are_counts)
            for node, sums in found.items()
        }


def _moments(sums: Array, centre: float, unit: float, are_counts: bool) -> Moments:
    rows, total = sums.T[:2]
    mean, square, cube = sums.T[2:] / total
    second = square - mean**2
    second[second <= _ROUNDING * square] = 0
    third = np.where(second > 0, cube - 3 * mean * square + 2 * mean**3, 0)
    shares = total[:-1] / total[-1]
    skewness = np.nansum(shares * third[:-1]) / np.nansum(shares * second[:-1]) ** 1.5
    n = total if are_counts else rows
    variance = second * unit**2 * n / (n - 1)
    return Moments(n.round().astype(np.int64), centre + unit * mean, variance, skewness)


def group_sample(grouping: Grouping, nodes: Sequence[Node]) -> Sample:
    share = room(grouping.source, len(nodes) + 2) if nodes else 1

    def step(batch: Batch) -> tuple[list[Array], list[Array], dict[Node, list[Array]]]:
        used, groups, weights = grouping.of(batch)
        taken = batch.scattered(share)[used] if share < 1 else slice(None)
        values = {node: [numbers(node, batch, {})[used][taken]] for node in nodes}
        return [groups[taken]], [] if weights is None else [weights[taken]], values

    if not nodes:
        return Sample(np.empty(0, np.intp), None, {}, True)
    groups, weights, values = grouping.rows(nodes).run(step)
    return Sample(
        np.concatenate(groups),
        np.concatenate(weights) if weights else None,
        {node: np.concatenate(parts) for node, parts in values.items()},
        share == 1,
    )


def group_quartiles(grouping: Grouping, sample: Sample) -> dict[Node, Array]:
    """For each variable, a row for each group and then one for all."""
    members: list[Array | slice] = [
        np.flatnonzero(sample.groups == at) for at in range(grouping.size)
    ]

    def quartiles(values: Array, rows: Array | slice) -> Array:
        weights = None if sample.weights is None else sample.weights[rows]
        return weighted_quartiles(values[rows], weights, grouping.are_counts)

    return {
        node: np.array([quartiles(values, rows) for rows in (*members, slice(None))])
        for node, values in sample.values.items()
    }


def _with_total(by_group: Array) -> Array:
    return np.concatenate([by_group, by_group.sum(axis=0, keepdims=True)])
