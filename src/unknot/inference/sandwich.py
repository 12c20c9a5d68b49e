"""Robust and clustered errors, as R's sandwich::vcovHC and vcovCL give them, in one pass."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import attrgetter

import numpy as np

from unknot import limits
from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.block import DesignBlock
from unknot.engine.grouped import GroupSums, group_ranges
from unknot.engine.summary import Sums, summarise
from unknot.engine.triangular import squares, stacked_root, svd
from unknot.errors import InputError
from unknot.inference.corrections import cluster_correction, informative, row_correction
from unknot.inference.covariance import NOTHING, Covariance
from unknot.models.clusters import Clusters
from unknot.models.model import Model, Need, Scores
from unknot.models.residuals import LEVERAGE_ONE

_LEVERAGE_POWERS = {"HC2": 1, "HC3": 2}
"""The power of 1 - leverage that a kind divides a squared score by."""


def heteroskedastic(model: Model) -> Covariance:
    """Each row has a variance of its own."""
    kind = model.errors
    cov_factor = model.fit.working.cov_factor
    if power := _LEVERAGE_POWERS.get(kind):
        model.require(f"{kind}, unlike HC1,", Need.LEVERAGE)

    def code(batch: Batch) -> tuple[DesignBlock, Sums]:
        block, score, weights = scores_of(model, batch)
        variances = score**2
        blind = []
        if power:
            leverage = weights * block.squares(cov_factor)
            exact = leverage >= LEVERAGE_ONE  # Their residuals are 0, whatever their variance.
            variances = np.where(exact, 0, variances / (1 - leverage) ** power)
            if exact.any():
                blind = [block.full()[exact, :-1] @ cov_factor * np.sqrt(weights[exact, None])]
        block.outcome[:] = 0
        return block.weighted(variances), {"blind": blind}

    summary, sums = summarise(model.rows, code)
    correction = row_correction(model) if kind == "HC1" else 1
    root = (summary.root[:, :-1] @ cov_factor).T * correction**0.5
    blind = np.vstack(sums["blind"]).T if sums["blind"] else None
    df = model.df_residual if model.family.normal else np.inf
    return Covariance(kind, model.pearson_dispersion, df, root, blind)


def clustered(model: Model) -> Covariance:
    """Rows of one cluster may be correlated in any way."""
    assert model.clusters
    scores, count = cluster_scores(model, model.clusters)
    require_several(model.clusters, count)
    correction = count / (count - 1)
    if model.errors == "HC1":
        correction *= cluster_correction(model, [model.clusters], count)
    root = scores.T * correction**0.5
    df = count - 1 if model.family.normal else np.inf
    return Covariance(model.errors, model.pearson_dispersion, df, root, None, count, count - 1)


def require_several(clusters: Clusters, count: int) -> None:
    if count < 2:
        raise InputError(
            f"'{clusters.name}' has one value in all the rows used, but cluster-robust errors "
            "need many clusters. Name the column that tells the patients or sites apart."
        )


def understated(model: Model, covariance: Covariance) -> Array:
    """Which coefficients rest on a cluster or row that the fit matches whatever its outcome.

    That leaves a direction in which every score is zero. So do too few clusters, and then only
    those are found that the design can tell from all the others.
    """
    root, whitened = covariance.root, model.fit.cov_factor
    if root is None or covariance.negative is not None or not np.isfinite(root).all():
        return np.zeros(len(whitened), bool)
    if model.clusters and (covariance.design_df or 0) < len(root):
        if model.parameters:  # Its scores are not its design rows, whose means would tell.
            return np.zeros(len(whitened), bool)
        sums = np.vstack([*_cluster_sums(model, model.clusters, attrgetter("weights"))])
        with np.errstate(all="ignore"):
            means = sums @ model.fit.working.cov_factor / np.sqrt(sums[:, :1])
        unseen = means[squares(means) >= LEVERAGE_ONE].T
    else:
        axes, sizes, _ = svd(root)
        unseen = axes[:, sizes < NOTHING * sizes.max(initial=0)]
    return squares(whitened @ unseen) > NOTHING * squares(whitened)


def cluster_scores(model: Model, clusters: Clusters) -> tuple[Array, int]:
    """Rows with the cross-products of the clusters' whitened scores, and how many are used."""
    cov_factor = model.fit.working.cov_factor
    root, count = cov_factor[:0], 0
    for sums in _cluster_sums(model, clusters, attrgetter("score")):
        root, count = stacked_root(root, sums @ cov_factor), count + len(sums)
    return root, count


def _cluster_sums(
    model: Model, clusters: Clusters, multiplier: Callable[[Scores], Array]
) -> Iterator[Array]:
    """Of the clusters that are used, some at a time."""
    for some in group_ranges(len(clusters.ids), len(model.design.columns)):
        sums = grouped_sums(model, clusters.of, some, multiplier)
        yield sums[sums[:, -1] > 0, :-1]


def grouped_sums(
    model: Model,
    group_of: Callable[[Batch], Array],
    groups: range,
    multiplier: Callable[[Scores], Array] = attrgetter("score"),
) -> Array:
    """For each group, the sum of its design rows, each times a number, and then how many it has."""
    width = len(model.design.columns)
    purpose = f"Summing {width - 1:,} columns over {len(groups):,} groups of rows"
    limits.require_memory(3 * len(groups) * width, purpose, "Use fewer terms, or coarser groups.")

    def step(batch: Batch) -> GroupSums:
        scores = scores_of(model, batch)
        values = scores.block.full()
        values *= multiplier(scores)[:, None]
        values[:, -1] = informative(model, batch, scores.block.used)
        return GroupSums.of(groups, group_of(batch), values)

    return replace(model.rows, width=width).run(step).total


def scores_of(model: Model, batch: Batch) -> Scores:
    """A row or cluster that is there k times is k independent ones, not one large one."""
    assert model.estimator.scores
    block, score, weights = model.estimator.scores(model, batch)
    if model.repeats or (model.counted and not model.clusters):
        repeats = np.maximum(model.repeats(batch) if model.repeats else block.prior, 1)
        return Scores(block, score / np.sqrt(repeats), weights / repeats)
    return Scores(block, score, weights)
