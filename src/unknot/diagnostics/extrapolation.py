"""Which new rows lie outside the pattern of the rows that a model was fitted on.

A row's distance is the leverage that it would have against those rows. It is judged by the same
distance of each fitted row from the others, so the rate of false flags needs no normal predictors.
With about as many columns as rows, or more, distances are measured in a few components instead.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from unknot.contrasts.estimability import estimable
from unknot.contrasts.prediction import over_new_rows
from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import room
from unknot.data.variables import Array
from unknot.diagnostics.component_distances import (
    Recipes,
    Subspace,
    find_subspace,
    held_out_distances,
)
from unknot.diagnostics.influence import predictor_space
from unknot.engine.block import DesignBlock
from unknot.engine.triangular import norms, squares
from unknot.formula.syntax import Name
from unknot.inference.distributions import critical
from unknot.models.model import Model, Need
from unknot.models.residuals import LEVERAGE_ONE
from unknot.models.rows import ranges
from unknot.models.samples import numeric_predictors

FALSE_FLAGS = 0.01
"""The share of rows like the fitted ones that are flagged all the same."""

_NEARLY = 0.7
"""A term is named if it is at least this share as far from what the others imply as the worst."""

_SPARE_ROWS = 30
"""With fewer rows than this beyond the columns' rank, leverage is too erratic to judge by."""

_ROUNDING = 1e-12

_MOST_ROWS = 500
"""Rows from which components are found, which is done again for each fold."""


@dataclass(frozen=True, eq=False)
class _Leverage:
    cov_factor: Array
    limit: float

    def exceeded(self, rows: Array) -> Array:
        return squares(rows @ self.cov_factor) > self.limit

    def contributions(self, rows: Array) -> Array:
        """Each column's residual on all the others, in units of its residual SD."""
        sizes = norms(self.cov_factor)
        residuals = rows @ self.cov_factor @ self.cov_factor.T
        return np.abs(residuals) / np.where(sizes > 0, sizes, np.inf)


@dataclass(frozen=True, eq=False)
class _InComponents:
    subspace: Subspace
    limits: Array
    """For the distance within the components, and for that from them."""

    def exceeded(self, rows: Array) -> Array:
        within, apart = (self.subspace.distances(rows) > self.limits).T
        return within | apart

    def contributions(self, rows: Array) -> Array:
        """Each column's share in the distance that is too great."""
        scores, residuals = self.subspace.parts(rows)
        apart = squares(residuals) > self.limits[1]
        return np.abs(np.where(apart[:, None], residuals, scores @ self.subspace.loadings))


@dataclass(frozen=True, eq=False)
class Pattern:
    model: Model
    distance: _Leverage | _InComponents
    ranges: dict[str, Array]


def learn_pattern(model: Model, recipes: Recipes | None = None) -> Pattern:
    if not model.has(Need.ROWS):
        return Pattern(model, _by_leverage(model), {})
    few = _is_wide(model) or model.df_residual < min(model.rank, _SPARE_ROWS)
    distance = _in_components(model, recipes) if few else _by_leverage(model)
    names = numeric_predictors(model)
    ends = ranges(model, list(map(Name, names)))
    return Pattern(model, distance, dict(zip(names, ends, strict=True)))


def _is_wide(model: Model) -> bool:
    """Whether the columns would have exact relations whatever their values."""
    return len(model.design.fitted) - model.base.flat.sum() > model.n


def _by_leverage(model: Model) -> _Leverage:
    cov_factor = predictor_space(model).cov_factor
    normal = partial(_normal_limit, model.n, cov_factor.shape[1] - 1)
    if not model.has(Need.ROWS):
        return _Leverage(cov_factor, normal())
    share = room(model.source, 4)

    def step(batch: Batch) -> list[Array]:
        block = model.design.code(batch)
        hat = block.squares(cov_factor)[block.used & batch.scattered(share)]
        return [hat[hat < LEVERAGE_ONE]]

    hat = np.concatenate(model.rows.run(step))
    return _Leverage(cov_factor, _limit(hat / (1 - hat), FALSE_FLAGS, normal))


def _in_components(model: Model, recipes: Recipes | None) -> _InComponents:
    def step(batch: Batch) -> tuple[list[Array], list[Array]]:
        block = model.design.code(batch)
        chosen = block.used & batch.scattered(_MOST_ROWS / model.n)
        return [block.full()[chosen]], [model.clusters.of(batch)[chosen]] if model.clusters else []

    parts, clusters = model.rows.run(step)
    fitted = np.vstack(parts)
    # A row that is held out while its copy stays would seem closer than a new row is.
    rows, distinct = np.unique(fitted[:, :-1], axis=0, return_index=True)
    outcome = fitted[distinct, -1]
    units = np.arange(len(rows))
    if clusters:
        units = np.unique(np.concatenate(clusters)[distinct], return_inverse=True)[1]
    subspace = find_subspace(rows, outcome, recipes)
    if len(rows) < 4 or not units.any():
        return _InComponents(subspace, np.full(2, np.inf))
    rate = FALSE_FLAGS / 2
    limits = [
        _limit(distances, rate, partial(_box_cox_limit, distances, rate))
        for distances in held_out_distances(rows, outcome, units, recipes).T
    ]
    return _InComponents(subspace, np.maximum(limits, _ROUNDING))


def _limit(distances: Array, rate: float, in_theory: Callable[[], float]) -> float:
    """The distance that a new row exceeds at this rate."""
    if beyond := int(rate * (len(distances) + 1)):
        return float(np.partition(distances, -beyond)[-beyond])
    return float(distances.max(initial=in_theory()))  # Too few rows to show so rare a distance.


def _box_cox_limit(distances: Array, rate: float) -> float:
    """A normal prediction limit, on the scale where the distances are least skewed.

    That is the cube root for a sum of normal squares, and the logarithm where tails are longer.
    """

    def skewness(values: Array) -> float:
        return abs(np.mean((values - values.mean()) ** 3)) / (values.std() ** 3 or np.inf)

    n = len(distances)
    distances = np.maximum(distances, _ROUNDING)
    roots, logs = np.cbrt(distances), np.log(distances)
    values = min(roots, logs, key=skewness)
    margin = critical(1 - 2 * rate, n - 1) * values.std(ddof=1) * np.sqrt(1 + 1 / n)
    limit = values.mean() + margin
    return float(limit**3 if values is roots else np.exp(limit))


def _normal_limit(n: int, columns: int) -> float:
    """From Hotelling's T² for one new row."""
    from scipy.special import fdtri

    if not 0 < columns < n:
        return np.inf
    quantile = fdtri(columns, n - columns, 1 - FALSE_FLAGS)
    return float(1 + quantile * columns * (n + 1) / (n - columns)) / n


def unusual_rows(pattern: Pattern, source: Source) -> dict[str, Any]:
    """Each `row` that is too distant or breaks an exact relation, and its faults."""
    model, distance = pattern.model, pattern.distance
    wide = _is_wide(model)

    def step(batch: Batch, block: DesignBlock, rows: Array) -> tuple[list[Any], ...]:
        broken = np.zeros(len(rows), bool) if wide else ~estimable(model.base, rows)
        chosen = np.flatnonzero(block.used & (broken | distance.exceeded(rows)))
        contributions = distance.contributions(rows[chosen])
        for at in np.flatnonzero(broken[chosen]):
            worst = np.abs(rows[chosen[at]] @ model.base.working.relations).argmax()
            contributions[at] = model.base.relations[:, worst] != 0
        outside = {}
        for name, (low, high) in pattern.ranges.items():
            values = np.asarray(batch[name], dtype=float)[chosen]
            outside[name] = (values < low) | (values > high)
        terms = [_worst_terms(model, each) for each in contributions]
        names = [[name for name in outside if outside[name][at]] for at in range(len(chosen))]
        return batch.rows[chosen].tolist(), terms, names

    rows, terms, names = over_new_rows(model, source, step)
    return {"row": np.array(rows, int), "terms": terms, "out_of_range": names}


def _worst_terms(model: Model, contributions: Array) -> list[str]:
    """Those that are furthest from what the other terms imply."""
    design = model.design
    contributions = contributions[1:]
    near = np.flatnonzero(contributions >= _NEARLY * contributions.max(initial=0))
    order = near[np.argsort(-contributions[near], kind="stable")]
    return list(dict.fromkeys(design.labels[design.columns[at + 1].term] for at in order))
