"""A summary as a regression on standardized columns, and the way back to original units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.engine.rank import noise_of, regress
from unknot.engine.summary import Summary
from unknot.engine.triangular import norms, squares, svd
from unknot.models.regression import Regression, solve

_TIED = 1e-8
"""Axes whose lengths differ by less than this share are equally long."""


class Axes(NamedTuple):
    """The principal axes, longest first, without those that exact dependencies leave empty."""

    lengths: Array
    directions: Array
    """One column an axis."""
    outcome: Array
    """The length of the outcome along each."""


class Unpenalized(NamedTuple):
    """The regression of every column, and then the outcome, on those that are not penalized."""

    columns: Array
    slopes: Array
    variances: Array
    """Of the slopes, if errors have a variance of 1."""


@dataclass(frozen=True, eq=False)
class Scaled:
    """The model's own columns that vary, each with mean 0 and variance 1 (divisor n).

    Without an intercept nothing is centred, and each has a mean square of 1. Columns that are not
    penalized are then regressed out of `x` and `y`, so a method never meets them (Frisch-Waugh).
    """

    design: Design
    summary: Summary
    """The rows under their given weights, which fix the scales."""
    varying: Array
    """The positions of the penalized columns that vary."""
    scales: Array
    x: Array
    y: Array
    means: Array
    """Of every column and then the outcome, in original units."""
    lengths: Array
    """Of the same about their means, before anything is regressed out."""
    unpenalized: Unpenalized
    penalized_share: float
    """Of the design's columns."""
    given: "Scaled | None" = None
    """Where `x` and `y` are those of a Newton step: the same under the given weights."""

    @property
    def weight(self) -> float:
        return self.summary.weight

    @cached_property
    def regression(self) -> Regression:
        return solve(self.design, self.summary)

    @cached_property
    def rank(self) -> int:
        if self.given:
            return self.given.rank
        rank = self.regression.working.rank - self.design.formula.intercept
        return min(rank - len(self.unpenalized.columns), *self.x.shape)

    @cached_property
    def axes(self) -> Axes:
        left, lengths, right = svd(self.x)
        rank = min(self.rank, np.count_nonzero(lengths))
        return Axes(lengths[:rank], right[:rank].T, self.y @ left[:, :rank])

    @cached_property
    def unique_axes(self) -> Axes:
        """Axes of one length, as a factor gives, can be turned any way, so rounding would choose.

        The first of them is turned towards the outcome, and the columns' names settle the rest.
        """
        lengths, directions, outcome = (each.copy() for each in self.axes)
        names = [sorted(self.design.columns[at].name.split(":")) for at in self.varying]
        places = np.argsort(sorted(range(len(names)), key=names.__getitem__))
        starts = np.flatnonzero(lengths[1:] < lengths[:-1] * (1 - _TIED)) + 1
        for tied in (each for each in np.split(np.arange(len(lengths)), starts) if len(each) > 1):
            size = np.linalg.norm(outcome[tied])
            lead = outcome[tied] / size if size > _TIED * np.linalg.norm(self.y) else 0 * tied
            rest = directions[:, tied] - np.outer(directions[:, tied] @ lead, lead)
            turn = np.linalg.eigh(rest.T * (1 + places) @ rest).eigenvectors
            directions[:, tied], outcome[tied] = directions[:, tied] @ turn, outcome[tied] @ turn
        return Axes(lengths, directions, outcome)

    @cached_property
    def unscaled(self) -> "Scaled":
        """The same columns, still centred, in their own units."""
        return replace(self, x=self.x * self.scales, scales=np.ones(len(self.scales)))

    @cached_property
    def gram(self) -> Array:
        return self.x.T @ self.x

    def under(self, root: Array) -> "Scaled":
        """Reweighted rows, given as a root of working columns, on the same scales."""
        rows, means = _centred(self.design, root)
        unpenalized, left = _regressed_out(rows, self.unpenalized.columns)
        return replace(
            self,
            x=left[:, self.varying] / self.scales,
            y=left[:, -1].copy(),
            means=means,
            lengths=norms(rows.T),
            unpenalized=unpenalized,
            given=self,
        )

    def original(self, slopes: Array) -> Array:
        """Columns of standardized slopes as coefficients of the design's columns."""
        estimates = np.zeros((len(self.design.columns), slopes.shape[1]))
        estimates[self.varying] = slopes / self.scales[:, None]
        along = self.unpenalized.slopes
        estimates[self.unpenalized.columns] = along[:, -1:] - along[:, :-1] @ estimates
        estimates[0] = self.means[-1] - self.means[:-1] @ estimates
        return estimates

    def slopes(self, estimates: Array) -> Array:
        return estimates[self.varying] * self.scales


def standardize(design: Design, summary: Summary, keep: Sequence[int] = ()) -> Scaled:
    """The terms in `keep` are not penalized. A column that only repeats theirs gets no slope."""
    rows, means = _centred(design, summary.root)
    lengths = norms(rows.T)
    noise = noise_of(summary, design.grain, bool(design.centring.constant))
    free = design.columns_of(sorted(keep))
    share = 1 - len(free) / max(len(design.columns) - 1, 1)
    if len(free):
        free = free[regress(Summary(rows), free, noise).kept]
    unpenalized, left = _regressed_out(rows, free)
    varying = 1 + np.flatnonzero((norms(left.T) > noise)[1:-1])
    scales = lengths[varying] / summary.weight**0.5
    x, y = left[:, varying] / scales, left[:, -1].copy()
    return Scaled(design, summary, varying, scales, x, y, means, lengths, unpenalized, share)


def _regressed_out(rows: Array, columns: Array) -> tuple[Unpenalized, Array]:
    """The regression on some independent columns, and its residuals."""
    if not len(columns):
        return Unpenalized(columns, rows[:0], np.empty(0)), rows
    lengths = norms(rows[:, columns].T).clip(1e-150)
    inverse = np.linalg.pinv(rows[:, columns] / lengths) / lengths[:, None]
    slopes = inverse @ rows
    left = rows - rows[:, columns] @ slopes
    left[:, columns] = 0
    return Unpenalized(columns, slopes, squares(inverse)), left


def _centred(design: Design, working: Array) -> tuple[Array, Array]:
    assert design.outcome
    root = design.centring.model_root(working)
    root[0, -1] += design.outcome.centre * root[0, 0]
    if design.formula.intercept:
        return root[1:], root[0] / root[0, 0]
    return root, np.zeros(root.shape[1])


def to_working(design: Design, estimates: Array) -> Array:
    """The model's coefficients (in rows) as those of the working columns, which passes use."""
    assert design.outcome
    working = estimates.copy()
    for at, weight in design.centring.constant.items():
        working[at] -= weight * design.outcome.centre
    for at, holders, amounts in reversed(design.centring.additions):
        working[at] -= amounts @ working[holders]
    return working
