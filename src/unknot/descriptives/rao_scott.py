"""Rao and Scott's test of independence in a survey's cross-table, as survey::svychisq gives it."""

from dataclasses import replace

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.design.factors import Factor
from unknot.engine.grouped import GroupSums
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Name
from unknot.inference.distributions import f_tail
from unknot.models.model import Model
from unknot.models.rows import picked
from unknot.models.weights import population_weights

MOST_CELLS = 200


def rao_scott(model: Model, first: Factor, second: Factor) -> float:
    """The p-value of Pearson's χ² over the sum of its design effects, as an F of second order."""
    totals, covariance, design_df = _cell_totals(model, first, second)
    shares = totals / totals.sum()
    table = shares.reshape(len(first.levels), -1)
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)).ravel()
    linearized = (np.eye(len(shares)) - shares[:, None]) / totals.sum()
    # The interactions of the table, which are orthogonal to its margins.
    contrasts = np.kron(*(np.eye(size)[:, 1:] - 1 / size for size in table.shape))
    scaled = contrasts / np.where(shares > 0, shares, np.inf)[:, None]
    by_design = scaled.T @ linearized @ covariance @ linearized.T @ scaled
    effects = np.linalg.pinv(contrasts.T @ scaled, hermitian=True) @ by_design
    if not design_df or np.trace(effects) < 1e-20:
        return np.nan
    df = np.trace(effects) ** 2 / np.trace(effects @ effects)
    statistic = np.sum((shares - expected) ** 2 / expected) / np.trace(effects)
    return float(f_tail(statistic, df, df * design_df))


def _cell_totals(model: Model, first: Factor, second: Factor) -> tuple[Array, Array, int]:
    """The weight in each cell, its covariance, and the design's df in the rows used."""
    survey = model.survey
    clusters = model.clusters
    design = model.design
    assert survey
    size = len(first.levels) * len(second.levels)
    strata = survey.cluster_strata if clusters else np.arange(len(survey.sizes))
    factors, to_mean = survey.scales
    name = population_weights(model.spec, model.source)

    def step(batch: Batch) -> tuple[GroupSums, Array]:
        used = picked(model, batch)
        rows, columns = (each.codes(batch, design.learnt)[used] for each in (first, second))
        cells = rows.astype(np.intp) * len(second.levels) + columns
        groups = (clusters.of if clusters else survey.stratum_of)(batch)[used]
        weights = (
            numbers(Name(name), batch, {})[used].astype(float) if name else np.ones(len(cells))
        )
        values = np.zeros((len(cells), size + 1))
        values[np.arange(len(cells)), cells] = weights
        values[:, -1] = 1
        squares = np.bincount(cells, weights**2 * factors[strata[groups]], size)
        return GroupSums(len(strata), groups, values), squares

    grouped, squares = replace(model.rows, width=size).run(step)
    sums, counts = grouped.total[:, :-1], grouped.total[:, -1]
    by_stratum = GroupSums(len(factors), strata, sums).total
    of_units = sums.T * factors[strata] @ sums if clusters else np.diag(squares)
    covariance = of_units - by_stratum.T * (factors * to_mean) @ by_stratum
    units = np.bincount(strata, counts > 0 if clusters else counts)
    return sums.sum(axis=0), covariance, int(units.sum() - np.count_nonzero(units))
