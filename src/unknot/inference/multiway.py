"""Errors clustered in several ways at once, as R's sandwich::vcovCL gives them.

The covariance adds that of each way, takes off that of each pair's cells, and so on (Cameron,
Gelbach and Miller, 2011). With absorbed effects, every term has the factor for few clusters of the
way with the fewest, and negative eigenvalues are set to zero, as in fixest.
"""

from dataclasses import replace

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.block import DesignBlock
from unknot.engine.summary import Sums, summarise
from unknot.inference.corrections import cluster_correction, informative
from unknot.inference.covariance import NOTHING, Covariance
from unknot.inference.few_clusters import CORRECTED, corrected
from unknot.inference.sandwich import cluster_scores, heteroskedastic, require_several, scores_of
from unknot.models.clusters import Clusters
from unknot.models.model import Model


def multiway(model: Model) -> Covariance:
    """Its df are those of the way with the fewest clusters."""
    assert model.clusters
    ways, is_corrected = model.clusters.ways, model.errors in CORRECTED
    signs = [1] * len(ways) + [(-1) ** (size + 1) for size, _ in model.clusters.intersections]
    groupings = [*ways, *(cells for _, cells in model.clusters.intersections)]
    total, fewest, blind = (_corrected if is_corrected else _plain)(model, groupings, signs)
    sizes, axes = np.linalg.eigh(np.nan_to_num(total))
    below = sizes < -(NOTHING**2) * sizes.max(initial=0)
    return Covariance(
        model.errors,
        model.pearson_dispersion,
        fewest - 1 if model.family.normal or is_corrected else np.inf,
        axes * np.sqrt(np.maximum(sizes, 0)),
        blind,
        clusters=fewest,
        design_df=fewest - 1,
        negative=axes[:, below] * np.sqrt(-sizes[below]) if below.any() else None,
        repair=_repair(model, total) if below.any() and model.design.absorbed else None,
    )


def _plain(model: Model, groupings: list[Clusters], signs: list[int]) -> tuple[Array, int, None]:
    assert model.clusters
    ways = model.clusters.ways
    meats, counts = zip(*(_meat(model, each) for each in groupings), strict=True)
    for way, count in zip(ways, counts, strict=False):
        require_several(way, count)
    fewest = min(counts)
    total = np.zeros_like(meats[0])
    for sign, meat, count in zip(signs, meats, counts, strict=True):
        clusters = fewest if model.design.absorbed else count
        total += sign * clusters / (clusters - 1) * meat
    if model.errors == "HC1":
        total *= cluster_correction(model, ways, fewest)
    return total, fewest, None


def _corrected(
    model: Model, groupings: list[Clusters], signs: list[int]
) -> tuple[Array, int, Array | None]:
    """Each term is CR2 or CR3, which for cells of one row is HC2 or HC3."""
    total, counts, blind = np.zeros((1, 1)), [], []
    for sign, cells in zip(signs, groupings, strict=True):
        single = len(cells.ids) == model.source.height
        part = (heteroskedastic if single else corrected)(replace(model, clusters=cells))
        assert part.root is not None
        total = total + sign * part.root @ part.root.T
        counts.append(part.clusters or model.n)
        if part.blind is not None:
            blind.append(part.blind)
    return total, min(counts), np.hstack(blind) if blind else None


def _repair(model: Model, total: Array) -> Array:
    """What fixest adds. The eigenvalues are those among the model's own slopes."""
    slopes = model.fit.cov_factor[[at for at in model.design.reported if model.estimated[at]]]
    sizes, axes = np.linalg.eigh(slopes @ total @ slopes.T)
    return np.linalg.pinv(slopes) @ (axes * np.sqrt(np.maximum(-sizes, 0)))


def _meat(model: Model, clusters: Clusters) -> tuple[Array, int]:
    """The cross-products of the clusters' whitened scores, and how many clusters are used."""

    def code(batch: Batch) -> tuple[DesignBlock, Sums]:
        block, score, _ = scores_of(model, batch)
        block.outcome[:] = 0
        count = int(informative(model, batch, block.used).sum())
        return block.weighted(score**2), {"count": count}

    if len(clusters.ids) == model.source.height:  # One row each: too many sums to hold.
        summary, totals = summarise(model.rows, code)
        whitened, count = summary.root[:, :-1] @ model.fit.working.cov_factor, totals["count"]
    else:
        whitened, count = cluster_scores(model, clusters)
    return whitened.T @ whitened, count
