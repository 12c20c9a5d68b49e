"""Variable clustering: terms that measure much the same thing, numbers and factors alike."""

from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from unknot.data.variables import Array

_DIGITS = 9
"""Similarities are rounded to these, so that rounding error breaks no tie."""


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
    for size, other_size in combinations_with_replacement(np.unique(sizes[sizes > 1]), 2):
        others = np.flatnonzero(sizes == other_size)
        places = columns[starts[others, None] + np.arange(other_size)]
        for one in np.flatnonzero(sizes == size).tolist():
            later = others > one if size == other_size else slice(None)
            blocks = cosines[spans[one]][:, places[later]].swapaxes(0, 1)
            largest = np.linalg.eigvalsh(blocks @ blocks.swapaxes(1, 2))[:, -1]
            shared[one, others[later]] = shared[others[later], one] = largest
    np.fill_diagonal(shared, 1)
    return np.minimum(shared, 1)


def variable_clusters(similarity: Array, least: float) -> list[Cluster]:
    """By average linkage, joining clusters while their mean similarity is at least `least`."""
    return clusters_after(similarity, joins_above(cluster_tree(similarity), least))


def cluster_tree(similarity: Array) -> Array:
    """SciPy's linkage matrix: a row for each join, the closest first, at 1 - mean similarity."""
    from scipy.cluster.hierarchy import linkage  # Slow to import.

    if len(similarity) < 2:
        return np.empty((0, 4))
    return linkage(1 - similarity[np.triu_indices(len(similarity), 1)].round(_DIGITS), "average")


def joins_above(tree: Array, least: float) -> Array:
    return tree[tree[:, 2] <= 1 - least]


def clusters_after(similarity: Array, joins: Array) -> list[Cluster]:
    """Those that the first rows of a tree make, in the order of their first members."""
    groups = {at: [at] for at in range(len(similarity))}
    for at, (one, other) in enumerate(joins[:, :2].astype(int).tolist(), len(similarity)):
        groups[at] = groups.pop(one) + groups.pop(other)
    clusters = []
    for members in sorted(map(sorted, groups.values())):
        likeness = similarity[np.ix_(members, members)].round(_DIGITS).sum(axis=1)
        clusters.append(Cluster(members, members[likeness.argmax()]))
    return clusters
