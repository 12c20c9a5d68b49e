"""The strength of association between each pair of terms, and with the outcome.

Pearson's r, the correlation ratio and Cramér's V all come from one figure: the sum of the
squared canonical correlations between two sets of columns.
"""

from dataclasses import dataclass

import numpy as np

from unknot.data.variables import Array
from unknot.engine.triangular import norms
from unknot.formula.syntax import Node
from unknot.models.model import Model

MEASURES = ("Pearson r", "correlation ratio", "Cramér's V")
"""By how many of the pair are categories."""


@dataclass(frozen=True, eq=False)
class Associations:
    """Square matrices, with a row for each term and then one for the outcome, if there is one."""

    names: list[str]
    nodes: list[Node]
    df: Array
    categorical: Array
    shared: Array
    """The sum of squared canonical correlations."""
    value: Array
    """Signed where both sides are single columns. NaN where one never varies."""

    @property
    def strength(self) -> Array:
        """The value, signed only for two numbers, since a category's sign is that of its coding."""
        if not self.categorical.any():
            return self.value
        either = np.logical_or.outer(self.categorical, self.categorical)
        return np.where(either, np.abs(self.value), self.value)

    def measures(self, first: Array, second: Array) -> Array:
        categories = np.add(self.categorical[first], self.categorical[second], dtype=int)
        return np.array(MEASURES, object)[categories]


def associations(model: Model) -> Associations:
    """For a model whose terms have one part each."""
    design, regression = model.design, model.base
    names = list(design.labels)
    nodes = list(design.formula.parts)
    spans = list(design.spans)
    categorical = [node in design.factors for node in nodes]
    if outcome := design.outcome:
        names.append(outcome.title)
        nodes.append(outcome.node)
        spans.append(np.array([-1]))
        categorical.append(outcome.factor is not None)
    df = np.array([len(span) for span in spans])
    with np.errstate(invalid="ignore", divide="ignore"):
        axes = regression.root[1:, np.concatenate(spans)]
        lengths = norms(axes.T)
        axes = axes / np.where(lengths > regression.noise[np.concatenate(spans)], lengths, np.nan)
    starts = np.cumsum(df) - df
    for start, size in zip(starts[df > 1], df[df > 1], strict=True):
        axes[:, start : start + size] = np.linalg.qr(axes[:, start : start + size]).Q
    cosines = axes.T @ axes
    if (df == 1).all():
        value = np.clip(cosines, -1, 1, out=cosines)
        return Associations(names, nodes, df, np.array(categorical), value**2, value)
    shared = np.add.reduceat(np.add.reduceat(cosines**2, starts), starts, axis=1)
    smaller = np.minimum.outer(df, df)
    signs = np.where(np.maximum.outer(df, df) == 1, np.sign(cosines[np.ix_(starts, starts)]), 1)
    value = signs * np.sqrt(np.minimum(shared / smaller, 1))
    return Associations(names, nodes, df, np.array(categorical), np.minimum(shared, smaller), value)


def partials_between(model: Model) -> Array:
    """For two single-column terms, their correlation given all the other predictors.

    It has the shape of the matrices of `Associations`, and is NaN elsewhere.
    """
    firsts = model.design.firsts
    known = np.flatnonzero((model.design.df == 1) & model.base.estimable[firsts])
    cov_factor = model.base.cov_factor[firsts[known]]
    unit = cov_factor / norms(cov_factor)[:, None]
    partials = np.full((len(firsts) + bool(model.design.outcome),) * 2, np.nan)
    partials[np.ix_(known, known)] = np.clip(-(unit @ unit.T), -1, 1)
    return partials
