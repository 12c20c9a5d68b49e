"""Small-sample factors of robust errors: sandwich's or, with absorbed effects, fixest's.

fixest counts no singleton, be it a row, a level or a cluster, and no effect that is nested in the
clusters.
"""

from collections.abc import Sequence

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.design.absorbed import AbsorbedFactor
from unknot.models.clusters import Clusters
from unknot.models.model import Model
from unknot.models.rows import usable


def informative(model: Model, batch: Batch, used: Array) -> Array:
    """The rows that are used and are no singletons."""
    absorbed = model.design.absorbed
    return used & ~absorbed.is_singleton(batch) if absorbed and absorbed.singletons else used


def row_correction(model: Model) -> float:
    """HC1's n / (n - k)."""
    return _informative_count(model) / (model.df_residual or np.nan)


def cluster_correction(model: Model, ways: Sequence[Clusters], fewest: int) -> float:
    """HC1's (n - 1) / (n - k), where no way of clustering has under `fewest` clusters."""
    n, parameters = _informative_count(model), model.base.working.rank
    factors = model.design.absorbed.factors if model.design.absorbed else ()
    names = {way.name for way in ways}
    # Where the clusters are themselves absorbed, fixest knows a nested factor only by its name.
    searched = () if names <= {factor.name for factor in factors} else ways
    for factor in factors:
        levels = int(np.count_nonzero(factor.counts))
        if names & {factor.name, *factor.name.split(" × ")}:
            continue
        if levels < fewest or not any(is_nested_in(model, factor, each) for each in searched):
            parameters += levels - 1
    # Redundant levels count, so they may use up more df than there are.
    return (n - 1) / (n - parameters if n > parameters else model.df_residual or np.nan)


def _informative_count(model: Model) -> int:
    return model.n - (model.design.absorbed.singletons if model.design.absorbed else 0)


def is_nested_in(model: Model, factor: AbsorbedFactor, clusters: Clusters) -> bool:
    if factor.name == clusters.name:
        return True

    def step(batch: Batch) -> tuple[list[Array], list[Array]]:
        used = informative(model, batch, usable(model, batch))
        return [factor.of(batch)[used]], [clusters.of(batch)[used]]

    levels, theirs = map(np.concatenate, model.rows.run(step))
    last = np.zeros(len(factor.counts), theirs.dtype)
    last[levels] = theirs
    return bool((last[levels] == theirs).all())
