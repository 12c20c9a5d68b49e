"""The columns that `cluster` and `time` name, as groups of rows."""

import re
from dataclasses import replace
from functools import partial, reduce
from itertools import combinations

import numpy as np

from unknot.data.source import Source
from unknot.data.variables import Labels
from unknot.errors import InputError
from unknot.models.clusters import Clusters, crossed, find_clusters
from unknot.models.options import HAC
from unknot.models.spec import Spec
from unknot.models.ways import columns_in

_YEAR_FIRST = re.compile(r"\d{4}(\D{1,2}\d{1,2}){1,2}")


def find_ways(spec: Spec, source: Source) -> Clusters | None:
    """The way of clustering with the fewest clusters, which holds the others if there are any."""
    join = partial(crossed, source=source)
    ways = [
        replace(reduce(join, (find_clusters(name, source) for name in columns_in(way))), name=way)
        for way in spec.ways
    ]
    if len(ways) < 2:
        return ways[0] if ways else None
    sizes = range(2, len(ways) + 1)
    cells = [(size, reduce(join, some)) for size in sizes for some in combinations(ways, size)]
    coarsest = min(ways, key=lambda way: len(way.ids))
    return replace(coarsest, ways=tuple(ways), intersections=tuple(cells))


def find_periods(spec: Spec, source: Source) -> Clusters | None:
    """Each distinct time, in order. HAC errors with no `time` take the rows as they come."""
    if spec.time is None:
        if spec.errors != HAC:
            return None
        if source.stream:
            raise InputError("For HAC errors on streamed data, name the order's column in time.")
        places = np.arange(source.height)
        return Clusters("", places, places)
    values = source.variable(spec.time).values
    periods = find_clusters(spec.time, source)
    if isinstance(values, Labels) and not sorts_as_time(periods.ids.tolist()):
        raise InputError(
            f"time needs dates or numbers, but '{spec.time}' holds text such as "
            f"'{periods.ids[0]}'. Convert it to dates, number the periods, or write them with the "
            "year first and all of one length, as in 2020-01 or 2020Q1."
        )
    return periods


def sorts_as_time(labels: list[str] | tuple[str, ...]) -> bool:
    """Whether all are written alike with the year first, as 2020-01 and 2020Q1 are."""
    if not all(map(_YEAR_FIRST.fullmatch, labels)):
        return False
    return len({re.sub(r"\d", "0", each) for each in labels}) == 1
