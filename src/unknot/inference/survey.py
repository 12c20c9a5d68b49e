"""Design-based errors by linearization, as R's survey::svyglm gives them.

Units are taken as drawn with replacement. With z the sum of a unit's scores, a stratum of n units
adds n/(n - 1) Σ (z - mean z)(z - mean z)'. A unit with no row in the model counts, with z = 0.
A stratum's only unit is compared with the mean of all units, which is 0.
"""

from functools import lru_cache

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.block import DesignBlock
from unknot.engine.grouped import group_ranges
from unknot.engine.summary import Sums, summarise
from unknot.engine.triangular import squares, stacked_root
from unknot.inference.covariance import Covariance
from unknot.inference.sandwich import grouped_sums, scores_of
from unknot.models.clusters import Clusters
from unknot.models.model import Model
from unknot.models.survey import Survey


def design_based(model: Model) -> Covariance:
    """Tests have the design's df less the slopes or, if that leaves none, the design's own."""
    survey, clusters = model.survey, model.clusters
    assert survey
    root, used = _of_clusters(model, survey, clusters) if clusters else _of_rows(model, survey)
    design_df = int(used.sum() - np.count_nonzero(used))
    if model.repeats:  # A resample stands for the whole design, though it may draw one unit of two.
        design_df = survey.df
    df = design_df + 1 - model.rank
    return Covariance(
        model.errors,
        model.pearson_dispersion,
        df if df > 0 else design_df,
        root,
        clusters=int(used.sum()) if clusters else None,
        design_df=design_df,
    )


def design_effects(model: Model, covariance: Covariance) -> Array:
    """Each coefficient's variance over that from a simple random sample of as many rows."""
    whitened = model.fit.cov_factor
    with np.errstate(all="ignore"):
        effects = covariance.variances(whitened) / (squares(whitened) * covariance.dispersion)
    return np.where(model.estimated, effects, np.nan)


def _of_clusters(model: Model, survey: Survey, clusters: Clusters) -> tuple[Array, Array]:
    """A root of the whitened covariance, and how many units of each stratum are used."""
    cov_factor = model.fit.working.cov_factor
    ranges = group_ranges(len(clusters.ids), len(cov_factor))

    @lru_cache(1)  # With one range, its pass then serves both loops.
    def units(some: range) -> tuple[Array, Array]:
        sums = grouped_sums(model, clusters.of, some)
        present = sums[:, -1] > 0
        return sums[present, :-1] @ cov_factor, survey.cluster_strata[some.start : some.stop][
            present
        ]

    factors, to_mean = survey.scales
    means, used = np.zeros((len(factors), cov_factor.shape[1])), np.zeros(len(factors), int)
    for scores, strata in map(units, ranges):
        np.add.at(means, strata, scores * to_mean[strata, None])
        used += np.bincount(strata, minlength=len(factors))
    root = means * np.sqrt(factors * (survey.sizes - used))[:, None]  # For the absent units.
    for scores, strata in map(units, ranges):
        root = stacked_root(root, (scores - means[strata]) * np.sqrt(factors[strata, None]))
    return root.T, used


def _of_rows(model: Model, survey: Survey) -> tuple[Array, Array]:
    """The same where each row is a unit. Their scores are too many to hold and centre."""
    cov_factor = model.fit.working.cov_factor
    factors, to_mean = survey.scales

    def code(batch: Batch) -> tuple[DesignBlock, Sums]:
        block, score, _ = scores_of(model, batch)
        block.outcome[:] = 0
        return block.weighted(score**2 * factors[survey.stratum_of(batch)]), {}

    root = (summarise(model.rows, code)[0].root[:, :-1] @ cov_factor).T
    if not survey.strata:  # All the scores add up to zero.
        return root, np.array([model.n])
    sums = grouped_sums(model, survey.stratum_of, range(len(factors)))
    between = sums[:, :-1] @ cov_factor * np.sqrt(factors * to_mean)[:, None]
    sizes, axes = np.linalg.eigh(np.nan_to_num(root @ root.T - between.T @ between))
    return axes * np.sqrt(np.maximum(sizes, 0)), sums[:, -1]
