"""Errors clustered in several ways at once, as R's sandwich::vcovCL gives them.

The covariance adds that of each way, takes off that of each pair's cells, and so on (Cameron,
Gelbach and Miller, 2011). With absorbed effects, every term has the factor for few clusters of the
way with the fewest, as in fixest.
"""

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.block import DesignBlock
from unknot.engine.summary import Sums, summarise
from unknot.inference.corrections import cluster_correction, informative
from unknot.inference.covariance import NOTHING, Covariance
from unknot.inference.sandwich import grouped_sums, require_several, scores_of
from unknot.models.clusters import Clusters
from unknot.models.model import Model


def multiway(model: Model) -> Covariance:
    """Its df are those of the way with the fewest clusters."""
    assert model.clusters
    ways = model.clusters.ways
    terms = [(1, way) for way in ways] + list(model.clusters.intersections)
    meats, counts = zip(*(_meat(model, each) for _, each in terms), strict=True)
    for way, count in zip(ways, counts, strict=False):
        require_several(way, count)
    fewest = min(counts)
    total = np.zeros_like(meats[0])
    for (size, _), meat, count in zip(terms, meats, counts, strict=True):
        clusters = fewest if model.design.absorbed else count
        total += (-1) ** (size + 1) * clusters / (clusters - 1) * meat
    if model.errors == "HC1":
        total *= cluster_correction(model, ways, fewest)
    sizes, axes = np.linalg.eigh(np.nan_to_num(total))
    below = sizes < -(NOTHING**2) * sizes.max(initial=0)
    return Covariance(
        model.errors,
        model.pearson_dispersion,
        fewest - 1 if model.family.normal else np.inf,
        axes * np.sqrt(np.maximum(sizes, 0)),
        clusters=fewest,
        design_df=fewest - 1,
        negative=axes[:, below] * np.sqrt(-sizes[below]) if below.any() else None,
    )


def _meat(model: Model, clusters: Clusters) -> tuple[Array, int]:
    """The cross-products of the clusters' whitened scores, and how many clusters are used."""

    def code(batch: Batch) -> tuple[DesignBlock, Sums]:
        block, score, _ = scores_of(model, batch)
        block.outcome[:] = 0
        count = int(informative(model, batch, block.used).sum())
        return block.weighted(score**2), {"count": count}

    if len(clusters.ids) == model.source.height:  # One row each: too many sums to hold.
        summary, totals = summarise(model.rows, code)
        scores, count = summary.root[:, :-1], totals["count"]
    else:
        sums = grouped_sums(model, clusters.of, len(clusters.ids))
        scores, count = sums[:, :-1], int(np.count_nonzero(sums[:, -1]))
    whitened = scores @ model.fit.working.cov_factor
    return whitened.T @ whitened, count
