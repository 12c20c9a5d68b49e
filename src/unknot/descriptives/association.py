"""The strength of association between each pair of terms, and with the outcome.

Pearson's r, the correlation ratio and Cramér's V all come from one figure: the sum of the
squared canonical correlations between two sets of columns.
"""

from dataclasses import dataclass

import numpy as np

from unknot.data.variables import Array
from unknot.engine.triangular import squares
from unknot.inference.distributions import chi_squared_tail, f_tail
from unknot.models.model import Model


@dataclass(frozen=True, eq=False)
class Associations:
    """Square matrices, with a row for each term and then one for the outcome, if there is one."""

    df: Array
    categorical: Array
    shared: Array
    """The sum of squared canonical correlations."""
    value: Array
    """Signed where both sides are single columns. NaN where one never varies."""


def associations(model: Model) -> Associations:
    """For a model whose terms have one part each."""
    design, regression = model.design, model.base
    spans = [*design.spans, *([np.array([-1])] if design.outcome else [])]
    categorical = [term.parts[0] in design.factors for term in design.formula.terms]
    categorical += [design.outcome.factor is not None] if design.outcome else []
    df = np.array([len(span) for span in spans])
    with np.errstate(invalid="ignore", divide="ignore"):
        axes = regression.root[1:, np.concatenate(spans)]
        lengths = np.sqrt(squares(axes.T))
        axes = axes / np.where(lengths > regression.noise[np.concatenate(spans)], lengths, np.nan)
    starts = np.cumsum(df) - df
    for start, size in zip(starts[df > 1], df[df > 1], strict=True):
        axes[:, start : start + size] = np.linalg.qr(axes[:, start : start + size]).Q
    cosines = axes.T @ axes
    shared = np.add.reduceat(np.add.reduceat(cosines**2, starts), starts, axis=1)
    smaller = np.minimum.outer(df, df)
    signs = np.where(np.maximum.outer(df, df) == 1, np.sign(cosines[np.ix_(starts, starts)]), 1)
    value = signs * np.sqrt(np.minimum(shared / smaller, 1))
    return Associations(df, np.array(categorical), np.minimum(shared, smaller), value)


def pair_tests(model: Model, found: Associations, first: Array, second: Array) -> dict[str, Array]:
    """Pearson's chi-squared for two categorical variables, and otherwise the F test."""
    n, shared = model.n, found.shared[first, second]
    df = found.df[first] * found.df[second]
    crossed = found.categorical[first] & found.categorical[second]
    rarest = _rarest_shares(model, len(found.df))
    with np.errstate(all="ignore"):
        f_p = correlation_p_values(np.sqrt(shared), df, n)
        cov_factor = np.sqrt(rarest * (1 - rarest))
        corrected = np.maximum(
            np.sqrt(shared) - 0.5 / (n * cov_factor[first] * cov_factor[second]), 0
        )
    chi_squared = np.where(crossed, n * shared, np.nan)
    yates = np.where(crossed & (df == 1), n * corrected**2, np.nan)
    return {
        "chi_squared": chi_squared,
        "df": df,
        "p_value": np.where(crossed, chi_squared_tail(chi_squared, df), f_p),
        "yates": yates,
        "yates_p_value": chi_squared_tail(yates, 1),
        "least_expected": np.where(crossed, n * rarest[first] * rarest[second], np.nan),
    }


def partials_between(model: Model) -> Array:
    """For two single-column terms, their correlation given all the other predictors."""
    firsts, single = model.design.firsts, model.design.df == 1
    cov_factor = model.base.cov_factor[firsts]
    known = single & model.base.estimable[firsts]
    unit = cov_factor / np.where(known, np.sqrt(squares(cov_factor)), np.nan)[:, None]
    return np.clip(-(unit @ unit.T), -1, 1)


def correlation_p_values(r: Array, df: Array | int, n: int) -> Array:
    """The F test of a correlation, or a correlation ratio, on `df` columns and `n` rows."""
    with np.errstate(all="ignore"):
        return f_tail(r**2 / df / ((1 - r**2) / (n - 1 - df)), df, n - 1 - df)


def _rarest_shares(model: Model, count: int) -> Array:
    means = model.base.summary.means
    spans = [*model.design.spans, np.array([-1])][:count]
    return np.array([min(means[span].min(), 1 - means[span].sum()) for span in spans])
