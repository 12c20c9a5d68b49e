"""Newey-West errors, as R's sandwich::NeweyWest(prewhite = FALSE, adjust = TRUE) gives them.

Rows of one time have their scores added up first, which is Driscoll and Kraay's estimator for
panels, whose default lags are those of sandwich::vcovPL. Lags count the times that have a row, so
a gap is closed up, as it is in R.
"""

import numpy as np

from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.inference.corrections import row_correction
from unknot.inference.covariance import Covariance
from unknot.inference.sandwich import grouped_sums
from unknot.models.model import Model

_FEWEST_TIMES = 3


def newey_west(model: Model) -> Covariance:
    periods, lags = model.periods, model.spec.lags
    assert periods
    sums = grouped_sums(model, periods.of, range(len(periods.ids)))
    scores = sums[sums[:, -1] > 0, :-1] @ model.fit.working.cov_factor
    if (count := len(scores)) < _FEWEST_TIMES:
        raise InputError(f"HAC errors need many times, but the rows used have {count}.")
    if lags is None:
        lags = int(count**0.25) if sums[:, -1].max() > 1 else _automatic_lags(model, scores)
    elif lags >= len(periods.ids):
        raise InputError(f"lags must be fewer than the {len(periods.ids):,} times; it is {lags:,}.")
    # Two scores j apart share lags + 1 - j of these moving sums, which is Bartlett's weight.
    running = np.cumsum(np.pad(scores, ((lags + 1, lags), (0, 0))), axis=0)
    moving = running[lags + 1 :] - running[: -lags - 1]
    sizes, axes = np.linalg.eigh(np.nan_to_num(moving.T @ moving))
    root = axes * np.sqrt(np.maximum(sizes, 0) * row_correction(model) / (lags + 1))
    df = min(model.df_residual, count - 1) if model.family.normal else np.inf
    return Covariance(
        model.errors, model.pearson_dispersion, df, root, design_df=count - 1, lags=lags
    )


def _automatic_lags(model: Model, scores: Array) -> int:
    """Newey and West's (1994) choice, from the sum of the slopes' scores, as in bwNeweyWest."""
    root, count = model.fit.root[:, :-1], len(scores)
    slopes = model.fit.working.kept.astype(float)
    if slopes[1:].any():
        slopes[0] = 0
    series = scores @ ((root @ model.fit.cov_factor).T @ (root @ slopes))
    steps = np.arange(1, min(int(4 * (count / 100) ** (2 / 9)), count - 1) + 1)
    covariances = np.array([series[step:] @ series[:-step] for step in steps])
    with np.errstate(all="ignore"):
        ratio = 2 * (steps @ covariances) / (series @ series + 2 * covariances.sum())
    return int(min(np.nan_to_num(1.1447 * np.cbrt(ratio**2 * count)), count - 1))
