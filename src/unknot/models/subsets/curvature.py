"""Bounds on the deviance after a move, in Cox, ordinal and multinomial models.

Their likelihoods are self-concordant in the sense of Bach (2010): over a step of t standard errors,
the curvature along it falls by no more than a factor of exp(rate × t). So Wald's statistic bounds
what a drop loses, and Rao's what an addition gains.
"""

from collections.abc import Sequence

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.triangular import inverse, norms, squares
from unknot.models.joint import places_of
from unknot.models.model import Model
from unknot.models.subsets.sweeping import Swept
from unknot.models.subsets.trials import Terms, term_columns

_MOST_INFLATION = 1e8
_MARGIN = 1e-5
"""For the rounding of statistics, whose VIFs are within that."""


def least_rises(model: Model, estimates: Array, terms: Terms, moves: Sequence[int]) -> Array:
    """In the deviance, from the maximum for some terms. NaN where there is no bound."""
    assert model.parameters
    design = model.design
    if not model.base.working.kept.all():
        return np.full(len(moves), np.nan)
    _, gradient, information = model.parameters.likelihood.at(estimates).expand()
    if (root := _root(information)) is None:
        return np.full(len(moves), np.nan)
    cov_factor = inverse(root)
    working = np.column_stack([root, root @ estimates + gradient @ cov_factor])
    swept = Swept(working, np.sort(places_of(model, term_columns(design, terms))))
    moved = (places_of(model, design.spans[term], others=False) for term in moves)
    steps = np.array([swept.slopes_after(each) for each in moved]) - estimates
    rate = _rate(model, estimates, cov_factor)
    reach = rate * norms(steps @ root.T)
    with np.errstate(all="ignore"):
        lost = (np.expm1(-reach) + reach) * (1 - _MARGIN)
        gained = ((1 - reach) * np.log1p(-reach) + reach) * (1 + _MARGIN)
    return 2 * np.where(np.isin(moves, terms), lost, -gained) / rate**2


def _root(information: Array) -> Array | None:
    try:
        root = np.linalg.cholesky(information, upper=True)
    except np.linalg.LinAlgError:
        return None
    inflation = squares(inverse(root)) * information.diagonal()
    return root if (inflation < _MOST_INFLATION).all() else None


def _rate(model: Model, estimates: Array, cov_factor: Array) -> float:
    """It is set by the most that a step of one standard error can move any row's log odds."""
    size = len(model.design.columns) * model.n_equations
    equations = np.split(cov_factor[:size], model.n_equations)
    middle = np.sum(equations, axis=0) / (len(equations) + 1)
    categories = [middle, *(each - middle for each in equations)] if equations[1:] else [middle]

    def step(batch: Batch) -> float:
        block = model.design.code(batch)
        columns = block.full()[:, :-1]
        return max(norms(columns @ each)[block.used].max(initial=0) for each in categories)

    # Two categories can move opposite ways from their middle, and so can two rows at risk.
    log_odds = model.rows.run(step, max) * (4 if model.censored else 2)
    thresholds = cov_factor[size:]
    # The curvature in a category's width w is proportional to 1 / sinh²(w / 2).
    widths = np.diff(estimates[size:], prepend=0)
    narrowing = norms(np.diff(thresholds, axis=0, prepend=0)) / np.tanh(widths / 2)
    return float(narrowing.max(initial=log_odds + norms(thresholds).max(initial=0)))
