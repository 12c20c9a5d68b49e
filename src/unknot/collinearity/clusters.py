"""Variable clustering: terms that measure much the same thing, numbers and factors alike."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from unknot.data.variables import Array


class Cluster(NamedTuple):
    """By position in the matrix of similarities."""

    members: list[int]
    representative: int
    """The member that is most like the others, or the first of those that are equally so."""


def similarities(cosines: Array, spans: Sequence[Array]) -> Array:
    """Each pair's first canonical correlation, squared, as in Chavent et al. (2012).

    That is r² for two numbers, and eta² for a number and a factor. `cosines` are between columns
    that are orthonormal within each span.
    """
    columns = np.concatenate(spans)
    sizes = np.array([len(span) for span in spans])
    starts = np.cumsum(sizes) - sizes
    squared = cosines[np.ix_(columns, columns)] ** 2
    shared = np.add.reduceat(np.add.reduceat(squared, starts), starts, axis=1)
    for one, other in combinations(np.flatnonzero(sizes > 1).tolist(), 2):
        block = cosines[np.ix_(spans[one], spans[other])]
        shared[one, other] = shared[other, one] = np.linalg.norm(block, 2) ** 2
    np.fill_diagonal(shared, 1)
    return np.minimum(shared, 1)


def variable_clusters(similarity: Array, least: float) -> list[Cluster]:
    """By average linkage, joining clusters while their mean similarity is at least `least`.

    Every position is in one cluster, and the clusters are in the order of their first members.
    """
    from scipy.cluster.hierarchy import fcluster, linkage  # Slow to import.

    if len(similarity) < 2:
        return [Cluster([at], at) for at in range(len(similarity))]
    rounded = similarity.round(9)  # So that rounding error breaks no tie.
    tree = linkage(1 - rounded[np.triu_indices(len(rounded), 1)], "average")
    labels = fcluster(tree, 1 - least, "distance")
    clusters = []
    for label in dict.fromkeys(labels):
        members = np.flatnonzero(labels == label)
        likeness = rounded[np.ix_(members, members)].sum(axis=1)
        clusters.append(Cluster(members.tolist(), int(members[likeness.argmax()])))
    return clusters
