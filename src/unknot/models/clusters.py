"""Which cluster each row is in."""

from dataclasses import dataclass

import numpy as np

from unknot.data.cells.columns import stored
from unknot.data.cells.precision import refuse_rounded, widened
from unknot.data.source import Batch, Source
from unknot.data.variables import Array, Labels, gaps
from unknot.engine.grouped import numbered


@dataclass(frozen=True, eq=False)
class Clusters:
    """Clusters are numbered in the order of their ids, so the order of the rows does not matter."""

    name: str
    ids: Array
    known: Array | None
    """Each row's cluster, if the rows are in memory."""
    sides: "tuple[Clusters, Clusters] | None" = None
    """If these are the cells of two groupings, whose pairs of places are then the `ids`."""
    ways: "tuple[Clusters, ...]" = ()
    """If the rows are clustered in several ways, all of them. This one has the fewest clusters."""
    intersections: "tuple[tuple[int, Clusters], ...]" = ()
    """The cells of each two or more of those, after how many they are."""

    @property
    def columns(self) -> list[str]:
        return [name for side in self.sides for name in side.columns] if self.sides else [self.name]

    def of(self, batch: Batch) -> Array:
        """A row with no id, which no model uses, gets any cluster."""
        if self.known is not None:
            return self.known[batch.span]
        if self.sides:
            return np.searchsorted(self.ids, _pairs(*self.sides, batch))
        ids, places = _distinct(self.name, batch)
        return np.append(np.searchsorted(self.ids, ids), 0)[places]


def find_clusters(name: str, source: Source) -> Clusters:
    if source.stream:
        ids = source.over_parts([name], lambda part: _distinct(name, part.whole)[0], np.union1d)
        return Clusters(name, ids, None)
    return Clusters(name, *_distinct(name, source.whole))


def crossed(outer: Clusters, inner: Clusters, source: Source) -> Clusters:
    """The inner clusters, each split between the outer ones."""
    if source.stream:
        ids = source.over_parts(
            list(dict.fromkeys([*outer.columns, *inner.columns])),
            lambda part: np.unique(_pairs(outer, inner, part.whole)),
            np.union1d,
        )
        return Clusters(inner.name, ids, None, (outer, inner))
    ids, places = numbered(_pairs(outer, inner, source.whole))
    return Clusters(inner.name, ids, places)


def _pairs(outer: Clusters, inner: Clusters, batch: Batch) -> Array:
    return outer.of(batch).astype(np.int64) * len(inner.ids) + inner.of(batch)


def _distinct(name: str, batch: Batch) -> tuple[Array, Array]:
    """A batch's ids, in order, and each row's place among them."""
    values = batch.source.variable(name).values
    present = ~gaps(values[batch.span])
    places = np.zeros(len(batch), np.int32)
    if isinstance(values, Labels):
        codes, among = numbered(values.codes[batch.span][present])
        spelt = np.array([values.levels[at] for at in codes.tolist()], object)
        ids, order = np.unique(spelt, return_inverse=True)
        places[present] = order[among]
    else:
        exact = stored(values, batch.span).values[present]
        ids, places[present] = numbered(exact)
        refuse_rounded(f"'{name}'", ids)
        ids = widened(ids)  # Parts of a stream may hold them in different types.
    return ids, places
