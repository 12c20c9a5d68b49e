"""A term with far more columns than the rest of the model, through the few that matter.

Beside m other columns, at most m of its contrasts are correlated with anything. The rest have a
VIF of 1 and explain nothing, so a factor of thousands of levels costs no more than those m.
"""

from typing import NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.engine.triangular import residual, svd
from unknot.models.regression import Regression

_FEWEST_COLUMNS = 50
_UNCORRELATED = 1e-6
"""A canonical correlation whose square is lost in rounding."""


class SharedPart(NamedTuple):
    axes: Array
    """Orthonormal contrasts, as columns of the summary, centred if the model has an intercept."""
    cov_factor: Array
    """A row for the coefficient of each."""


def large_term(regression: Regression) -> int | None:
    """The term with most of the columns, unless it has relatives or the intercept is implied."""
    design = regression.design
    if design.df.max(initial=0) < max(_FEWEST_COLUMNS, 2 / 3 * len(design.columns)):
        return None
    term = int(design.df.argmax())
    if term in design.hierarchy.related or (regression.constant and not design.formula.intercept):
        return None
    return term


def other_columns(regression: Regression, term: int) -> Array:
    """Those that are kept, short of the term's and the constant."""
    return np.setdiff1d(
        np.flatnonzero(regression.working.kept), [0, *regression.design.spans[term]]
    )


def shared_part(regression: Regression, term: int) -> SharedPart | None:
    """Contrasts that span the other columns' regressions on the term, if it is a `large_term`.

    One that is in an exact relation has none.
    """
    design, cov_factor = regression.design, regression.working.cov_factor
    if term != large_term(regression) or not regression.estimable[design.spans[term]].all():
        return None
    span, others = design.spans[term], other_columns(regression, term)
    root = regression.summary.root[int(design.formula.intercept) :, :-1]
    beyond = root @ (cov_factor @ cov_factor[others].T)  # It spans what the term leaves of them.
    axes, correlations, _ = svd(residual(np.linalg.qr(root[:, others]).Q, beyond))
    axes = axes[:, correlations > _UNCORRELATED]
    if not axes.size:  # The design is balanced, and any contrast will do.
        axes = root[:, span[:1]] / np.linalg.norm(root[:, span[0]])
    weights = axes.T @ root
    weights[:, np.setdiff1d(np.arange(len(design.columns)), span)] = 0
    return SharedPart(axes, weights @ cov_factor)
