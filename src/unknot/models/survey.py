"""A survey's design: how many sampling units were drawn in each stratum."""

from dataclasses import dataclass

import numpy as np

from unknot.data.source import Batch, Source
from unknot.data.variables import Array, gaps
from unknot.engine.passes import Rows
from unknot.errors import InputError
from unknot.models.clusters import Clusters, crossed, find_clusters
from unknot.models.groupings import find_ways
from unknot.models.spec import Spec, Uncertainty


@dataclass(frozen=True, eq=False)
class Survey:
    """It has every row with a weight, a stratum and a unit, whether or not a model can use it."""

    strata: Clusters | None
    sizes: Array
    """The units in each stratum: its clusters or, without those, its rows."""
    cluster_strata: Array
    """The stratum of each cluster."""

    def stratum_of(self, batch: Batch) -> Array:
        return self.strata.of(batch) if self.strata else np.zeros(len(batch), np.int32)

    @property
    def scales(self) -> tuple[Array, Array]:
        """For each stratum, n/(n - 1), and what turns its total into the mean that is taken off."""
        several = self.sizes > 1
        sizes = np.maximum(self.sizes, 2)
        return np.where(several, sizes / (sizes - 1), 1), several / sizes

    @property
    def df(self) -> int:
        return int(self.sizes.sum() - np.count_nonzero(self.sizes))


def find_units(spec: Spec, source: Source) -> tuple[Clusters | None, Survey | None]:
    """The clusters and the survey that a spec asks for. One id in two strata is two clusters."""
    clusters = find_ways(spec, source)
    if spec.uncertainty is not Uncertainty.SURVEY:
        return clusters, None
    strata = None if spec.strata is None else find_clusters(spec.strata, source)
    count = len(strata.ids) if strata else 1
    cluster_strata = np.zeros(len(clusters.ids) if clusters else 0, np.intp)
    if clusters and strata:
        clusters, within = crossed(strata, clusters, source), len(clusters.ids)
        cluster_strata = clusters.ids // within
    names = tuple(filter(None, [spec.weights, *spec.roles]))
    units = clusters or strata

    def step(batch: Batch) -> Array:
        drawn = ~np.any([np.zeros(len(batch), bool), *(gaps(batch[name]) for name in names)], 0)
        places = units.of(batch) if units else np.zeros(len(batch), np.int32)
        return np.bincount(places[drawn], minlength=len(units.ids) if units else 1)

    sizes = Rows(source, names, 1).run(step) if names else np.array([source.height])
    if clusters:
        sizes = np.bincount(cluster_strata[sizes > 0], minlength=count)
    if not (survey := Survey(strata, sizes, cluster_strata)).df:
        raise InputError(
            "No stratum has more than one sampling unit, so the survey's errors cannot be found. "
            "Check that strata names the strata, and cluster the units drawn within them."
        )
    return clusters, survey
