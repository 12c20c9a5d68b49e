"""Units that are each seen at the same times, and how their residuals persist."""

from collections.abc import Iterator
from functools import reduce
from itertools import chain, combinations
from typing import NamedTuple

import numpy as np

from unknot.data.column_names import names_time
from unknot.data.variables import Array
from unknot.diagnostics.ids import FEWEST_NAMED, FEWEST_REGULAR
from unknot.diagnostics.intraclass import SAMPLE, cells_of, effective_groups, groups_of, scaled
from unknot.diagnostics.row_order import Columns, has_fractions, is_evenly_spaced
from unknot.inference.distributions import two_sided
from unknot.models.samples import numeric_predictors

MOST_TRIED = 6
_CLEAR = 3
"""Standard errors."""


def is_panel_id(columns: Columns, name: str) -> bool:
    """Whether it has at most one row at each of some times, and a row at most of them."""
    if name in (times := columns.time_names()):
        return False
    for time in times[:MOST_TRIED]:
        ids, periods = (groups_of(columns.values(each, slice(SAMPLE))) for each in (name, time))
        is_dense = periods.max() and (ids.max() + 1) * (periods.max() + 1) < 1.5 * len(ids)
        if is_dense and ids.max() >= FEWEST_NAMED and cells_of(ids, periods).max() + 1 == len(ids):
            return True
    return False


class Panel(NamedTuple):
    name: str
    time: str
    autocorrelation: float
    p_value: float


def panels(columns: Columns, names: list[str]) -> Iterator[Panel]:
    """For each set of fixed effects that has a series in each level, how its residuals persist."""
    times = columns.time_names()
    for name in names:
        if name in times or not times:
            continue
        groups = groups_of(columns.values(name))
        sizes = np.bincount(groups)
        if effective_groups(sizes) < FEWEST_NAMED or sizes.mean() < 3:
            continue
        for time in times[:MOST_TRIED]:
            values = columns.times(time)
            order = np.lexsort((values, groups))
            same = np.diff(groups[order]) == 0
            steps = np.diff(values[order])[same]
            if (steps > 0).all() and is_evenly_spaced(steps):
                ordered = scaled(columns.beyond_curve)[order]
                # Residuals about a level's own mean correlate at -1/(rows - 1) by themselves.
                own = ordered[1:] ** 2 + ordered[:-1] ** 2
                bias = own / 2 / np.maximum(sizes[groups[order][1:]] - 1, 1)
                excess = (ordered[1:] * ordered[:-1] + bias)[same]
                z = excess.sum() / np.sqrt(np.sum(excess**2) or np.nan)
                yield Panel(name, time, excess.mean(), two_sided(max(z, 0), np.inf) / 2)
                break


def crossed_keys(columns: Columns) -> Iterator[tuple[tuple[str, ...], Array]]:
    """Columns whose combinations each have one row at most times, as region and sex may."""
    times = columns.time_names()
    if not times or len(columns.residuals) > SAMPLE:
        return
    periods = groups_of(columns.values(times[0]))
    count = len(periods) / (periods.max() + 1)
    if count < FEWEST_REGULAR or periods.max() < 2:
        return
    amounts = {*times, *numeric_predictors(columns.model)}
    keys_of = (name for name in columns.variables if name not in amounts and not names_time(name))
    values = ((name, columns.values(name)) for name in keys_of)
    levels = {name: groups_of(each) for name, each in values if not has_fractions(each)}
    names = [name for name, each in levels.items() if 0 < each.max() < count][: 2 * MOST_TRIED]
    for keys in chain(combinations(names, 2), combinations(names[:MOST_TRIED], 3)):
        cells = reduce(cells_of, (levels[name] for name in keys))
        if cells.max() < 1.5 * count and cells_of(cells, periods).max() + 1 == len(cells):
            yield keys, cells


def across_groups(columns: Columns, groups: Array) -> float:
    """The correlation of residuals in neighbouring rows that are in different groups."""
    residuals, apart = scaled(columns.beyond_curve), np.diff(groups) != 0
    products = (residuals[1:] * residuals[:-1])[apart]
    is_clear = len(products) > 1 and products.sum() > _CLEAR * np.linalg.norm(products)
    return float(products.mean()) if is_clear else 0.0
