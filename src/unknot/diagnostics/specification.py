"""How far the residuals show curvature, unequal variance or overdispersion. It takes one pass."""

from dataclasses import dataclass

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.triangular import squares
from unknot.inference.distributions import chi_squared_tail, f_tail
from unknot.models.model import Model
from unknot.models.residuals import residuals

_MOST_SQUARES = 100
_THIRD = 0.43
"""The normal score that cuts off a third."""


@dataclass(frozen=True, eq=False)
class Specification:
    terms: list[int]
    """Those whose square was tried. The next two arrays end with the square of the whole fit."""
    curvature: Array
    """The share of what is unexplained that each square would explain."""
    p_values: Array
    dispersion: float
    variance_ratio: float
    """Of the residuals, in the top third of fitted values against the bottom third."""
    variance_p_value: float
    """Koenker's test against the fitted values."""


def predictor_scale(model: Model) -> tuple[float, float]:
    """The mean and standard deviation of the working linear predictor, under the fit's weights."""
    summary = model.fit.summary
    fitted = summary.root[:, :-1] @ model.fit.working.estimates
    return fitted[0] / summary.root[0, 0], np.linalg.norm(fitted[1:]) / summary.weight**0.5


def misfit(model: Model) -> Specification:
    design, regression = model.design, model.fit
    working = regression.working
    terms = [
        term
        for term, first in enumerate(design.firsts)
        if design.df[term] == len(design.formula.terms[term].parts) == 1
        and design.columns[first].degree == 1
        and not design.columns[first].cell
        and all(
            len(design.formula.terms[at].parts) > 1 for at in design.hierarchy.higher.get(term, ())
        )
    ][:_MOST_SQUARES]
    places = [design.coder.places.tolist().index(design.firsts[term]) for term in terms]
    middle, spread = predictor_scale(model)
    means = regression.summary.means[design.firsts[terms]]

    def step(batch: Batch) -> tuple[Array, Array, Array, Array]:
        found = residuals(model, batch)
        block, root = found.block, np.sqrt(found.weights)
        score = (found.predictor - middle) / (spread or 1)
        bends = np.empty((len(score), len(places) + 1), order="F")
        np.subtract(block.dense[:, places], means, out=bends[:, :-1])
        bends[:, -1] = score
        bends *= bends
        bends *= root[:, None]
        groups = [
            block.used,
            block.used * score,
            block.used & (score < -_THIRD),
            block.used & (score > _THIRD),
        ]
        variances = found.pearson**2
        sums = np.array(groups) @ np.column_stack([block.used, variances, variances**2, score])
        return (
            block.weighted(found.weights).against(bends),
            squares(bends.T),
            found.pearson @ bends,
            sums,
        )

    crossed, lengths, along, sums = design.rows(model.source).run(step)
    n, (total, fourth, score_sum) = model.n, sums[0, 1:]
    with np.errstate(all="ignore"):
        new = lengths - squares(crossed.T @ working.cov_factor)
        gains = np.where(new > 1e-8 * lengths, along**2 / new, 0)
        scale = total / model.df_residual
        if model.family.name == "logistic":
            shares, p_values = gains / model.deviance, chi_squared_tail(gains, 1)
        else:
            shares, df = np.minimum(gains / total, 1), model.df_residual - 1
            p_values = f_tail(shares * df / (1 - shares), 1, df)
        covariance = sums[1, 1] - score_sum * total / n
        r2 = covariance**2 / (sums[1, 3] - score_sum**2 / n) / (fourth - total**2 / n)
        ratio = (sums[3, 1] / sums[3, 0]) / (sums[2, 1] / sums[2, 0])
    return Specification(terms, shares, p_values, scale, ratio, chi_squared_tail(n * r2, 1))
