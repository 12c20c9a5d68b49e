"""A design's least-squares solution on one summary, in the model's own columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.engine.rank import Solution, noise_of, regress
from unknot.engine.summary import Summary
from unknot.engine.triangular import norms, root_of

_AT_ONCE = 128
_ROUNDED_TOTAL = 0.01
"""How far rounded shares may miss their total, as a share of it."""
_ROUNDED_SHARE = 0.05
"""The same, against the SD of a share. It keeps a calendar year from passing for a constant."""


@dataclass(frozen=True, eq=False)
class Regression:
    """Arrays have a row for each of the design's columns, the constant included."""

    design: Design
    summary: Summary
    working: Solution
    columns: Array
    """The positions of the columns that were offered to the fit."""
    noise: Array

    @cached_property
    def root(self) -> Array:
        """The summary's root, in the model's own columns."""
        return self.design.centring.model_root(self.summary.root)

    @cached_property
    def estimates(self) -> Array:
        """One solution. Where a column is not `estimable`, it is one of many."""
        estimates = self.design.centring.to_model(self.working.estimates)
        for at, weight in self.design.centring.constant.items():
            estimates[at] += weight * self.design.outcome_centre
        return estimates

    @cached_property
    def cov_factor(self) -> Array:
        return self.design.centring.to_model(self.working.cov_factor)

    @cached_property
    def relations(self) -> Array:
        """A column of weights for each exact relation, zero for the columns that have no part."""
        return np.where(self._members, self.design.centring.to_model(self.working.relations), 0)

    @cached_property
    def _members(self) -> Array:
        """Where `relations` is not zero. With more columns than rows, that is too large to copy."""
        working = self.working
        members = np.empty(working.relations.shape, bool, order="F")
        for start in range(0, len(working.slack), _AT_ONCE):
            some = slice(start, start + _AT_ONCE)
            weights = self.design.centring.to_model(working.relations[:, some])
            members[:, some] = working.involves(weights, self.cov_factor, some)
        return members

    @cached_property
    def repeated(self) -> Array:
        """For each relation, the position of its last column."""
        return self.columns[~self.working.kept[self.columns]]

    @cached_property
    def flat(self) -> Array:
        """For each relation, whether it only says that its last column never varies."""
        if not len(self.repeated):
            return np.zeros(0, bool)
        others = self._members.copy(order="F")
        others[list(self.design.centring.constant)] = False
        others[self.repeated, np.arange(len(self.repeated))] = False
        return ~others.any(axis=0) & ~np.isin(self.repeated, list(self.design.centring.constant))

    @cached_property
    def estimable(self) -> Array:
        """As in R, the intercept is given at the one value of any column that never varies."""
        if not len(self.repeated):
            return self.working.kept
        return self.working.kept & ~self._members[:, ~self.flat].any(axis=1)

    @cached_property
    def deviations(self) -> Array:
        """The root of each column's sum of squares about its mean, and then the outcome's."""
        return norms(self.root[1:].T)

    @cached_property
    def between(self) -> Array:
        """Stacked on `root`, it gives back what absorbed effects took from the columns."""
        absorbed = self.design.absorbed
        return self.design.centring.model_root(absorbed.between) if absorbed else self.root[:0]

    @cached_property
    def overall_deviations(self) -> Array:
        """The `deviations` before any fixed effects are absorbed."""
        return np.hypot(self.deviations, norms(self.between.T))

    @cached_property
    def constant(self) -> dict[int, float]:
        """The constant as a weighted sum of columns. It is empty if the model has no intercept.

        An intercept that is not written is still implied by a full set of dummies, a column of
        ones, or shares of a total.
        """
        root = self.summary.root
        kept = np.flatnonzero(self.working.kept)
        if self.design.centring.constant or not 0 < len(kept) < len(root):
            return self.design.centring.constant
        found = self.regress(kept, target=0)
        sizes = np.abs(found.estimates)
        missed = np.sqrt(found.rss)
        exact = (sizes * self.noise[kept]).max()
        variation = (sizes * norms(root[1:, kept].T)).max()
        rounded = min(_ROUNDED_TOTAL * abs(root[0, 0]), _ROUNDED_SHARE * variation)
        if missed > max(exact, rounded):
            return {}
        # A member is a column without which the sum would miss by several times as much.
        members = sizes > norms(found.cov_factor) * (3 * missed + 1e-3 * exact)
        return dict(zip(kept[members].tolist(), found.estimates[members].tolist(), strict=True))

    @cached_property
    def intercept_terms(self) -> list[int]:
        """The terms that imply the intercept, short of any that other terms repeat exactly."""
        terms = {self.design.columns[at].term for at in self.constant if at}
        return sorted(term for term in terms if self.estimable[self.design.spans[term]].all())

    def is_redundant(self, columns: Array) -> bool:
        """Whether they are one working column that the others repeat, so that it adds nothing."""
        if len(columns) != 1:
            return False
        working = self.working
        return bool(working.involves(working.relations[columns], working.cov_factor[columns]).any())

    def with_estimates(self, estimates: Array) -> "Regression":
        """The same curvature, at other working coefficients."""
        return replace(self, working=replace(self.working, estimates=estimates))

    def with_relations_of(self, other: "Regression") -> "Regression":
        """Weights change no exact relation, so a reweighted fit has the same ones."""
        slack = other.working.slack * np.sqrt(self.summary.weight / other.summary.weight)
        working = replace(self.working, relations=other.working.relations, slack=slack)
        return replace(self, working=working, columns=other.columns)

    def without(self, columns: Array) -> "Regression":
        """With some working columns held at zero."""
        rest = np.setdiff1d(self.design.fitted, columns)
        is_whole = len(self.columns) == len(self.design.fitted)
        if not self.design.centring.constant.keys().isdisjoint(columns.tolist()):
            rest = np.append(0, rest)  # A factor that stood for the intercept leaves one behind.
        elif 4 * len(columns) < len(rest) and is_whole and self.working.determines(columns):
            return replace(self, working=self.working.without(columns), columns=rest)
        return solve(self.design, self.summary, rest)

    def regress(self, columns: Array, target: int = -1) -> Solution:
        """A regression among the working columns."""
        return regress(self.summary, columns, self.noise, target)


def solve(
    design: Design, summary: Summary, columns: Array | None = None, noise: Array | None = None
) -> Regression:
    """Given the `noise` of another regression, the two agree on which relations are exact."""
    columns = design.fitted if columns is None else columns
    if noise is None:
        noise = noise_of(summary, design.grain, bool(design.centring.constant))
    found = regress(summary, columns, noise)
    if len(columns) == len(design.columns):
        return Regression(design, summary, found, columns, noise)

    def placed(values: Array) -> Array:
        whole = np.zeros((len(design.columns), *values.shape[1:]), values.dtype)
        whole[columns] = values
        return whole

    embedded = replace(
        found,
        kept=placed(found.kept),
        estimates=placed(found.estimates),
        cov_factor=placed(found.cov_factor),
        relations=placed(found.relations),
    )
    return Regression(design, summary, embedded, columns, noise)


def mean_regression(regressions: Sequence[Regression]) -> Regression:
    """On the mean of their cross-products."""
    first = regressions[0]
    stacked = np.vstack([each.summary.root for each in regressions]) / np.sqrt(len(regressions))
    return solve(first.design, Summary(root_of(stacked)), first.columns, first.noise)
