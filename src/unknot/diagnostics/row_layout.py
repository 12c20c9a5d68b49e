"""Units that no column names, but that show in how the rows are laid out."""

from collections.abc import Iterator, Sequence
from itertools import combinations, islice, product

import numpy as np

from unknot.data.column_names import names_id, names_time, names_wave
from unknot.data.variables import Array
from unknot.diagnostics.ids import FEWEST_REGULAR
from unknot.diagnostics.intraclass import NOTABLE, SAMPLE, Agreement, cells_of, groups_of
from unknot.diagnostics.panels import MOST_TRIED
from unknot.diagnostics.repeated_units import Unit
from unknot.diagnostics.row_order import Columns
from unknot.inference.distributions import f_tail

_FEWEST_NESTED = 6
_MOST_NESTED = 30
_CROSSED = 0.05
"""A p-value."""


def runs_of_time(columns: Columns) -> Iterator[tuple[str, Array]]:
    """Times that start again and again at their least value, each with the run of every row."""
    for name in filter(names_wave, columns.time_names()):
        times = columns.times(name)
        starts = np.diff(times, prepend=np.inf) < 0
        count = np.count_nonzero(starts)
        is_regular = count and np.mean(times[starts] == np.nanmin(times)) >= 0.9
        if is_regular and count >= FEWEST_REGULAR and not (np.diff(times) == 0).any():
            yield name, np.maximum(np.cumsum(starts) - 1, 0)  # The first may be missing.


def alike_in_cells(columns: Columns, names: Sequence[str], alarm: float) -> Unit | None:
    """Two of some factors whose combinations lie together in the file, as whole plots do."""
    count = len(columns.residuals)
    if count > SAMPLE:
        return None
    levels = {name: groups_of(columns.values(name)) for name in names[:MOST_TRIED]}
    for pair in combinations(levels, 2):
        cells = cells_of(*(levels[name] for name in pair))
        together = np.count_nonzero(np.diff(cells)) == cells.max()
        if together and FEWEST_REGULAR <= cells.max() + 1 <= count / 2:
            # Main effects make the residuals of a cell disagree, so their variance is the test.
            found = _between(columns, columns.residuals, cells, *(levels[name] for name in pair))
            if found.p_value < alarm and found.icc >= NOTABLE:
                return Unit(pair, cells, found, named=False, sure=False)
    return None


def nested_in(columns: Columns, factors: Sequence[str], alarm: float) -> Unit | None:
    """Units that an unused column numbers afresh in each level of a factor, as rats in a diet.

    A factor that is merely left out shows as a main effect, and so is not taken for one.
    """
    if len(columns.residuals) > SAMPLE or not factors:
        return None
    used = columns.model.design.formula.variables
    unused = (name for name in columns.variables if name not in used and not names_time(name))
    counters = [*islice((name for name in unused if _counts_off(columns, name)), MOST_TRIED)]
    for pair in product(factors[:MOST_TRIED], counters):
        outer, inner = (groups_of(columns.values(name)) for name in pair)
        sizes = np.bincount(cells := cells_of(outer, inner))
        is_balanced = len(sizes) == (outer.max() + 1) * (inner.max() + 1) and not np.ptp(sizes)
        if not (is_balanced and sizes[0] > 1 and len(sizes) >= _FEWEST_NESTED):
            continue
        means = np.bincount(inner, columns.residuals) / np.bincount(inner)
        beyond = _between(columns, columns.residuals - means[inner], cells, outer, inner)
        found = _between(columns, columns.residuals, cells, outer)
        is_alike = found.p_value < alarm and found.icc >= 2 * NOTABLE
        if is_alike and beyond.p_value < 10 * alarm and not _is_crossed(columns, inner, cells):
            return Unit(pair, cells, found, named=False, sure=True, may_be_crossed=True)
    return None


def _is_crossed(columns: Columns, labels: Array, cells: Array) -> bool:
    """Whether labels differ by more than their cells do, as when a subject has every treatment."""
    own, whole = (
        np.sum(np.bincount(each, columns.residuals) ** 2 / np.bincount(each))
        for each in (labels, cells)
    )
    df, levels = labels.max(), (cells.max() + 1) // (labels.max() + 1)
    spare = df * (levels - 1)
    return bool(f_tail(own / df / ((whole - own) / spare), df, spare) < _CROSSED)


def _counts_off(columns: Columns, name: str) -> bool:
    values = np.unique(columns.values(name))
    if not 1 < len(values) <= _MOST_NESTED:
        return False
    if columns.is_text(name):
        return names_id(name) and not np.isnan(values).any()
    return np.array_equal(values, np.arange(len(values)) + 1)


def _between(columns: Columns, residuals: Array, cells: Array, *mains: Array) -> Agreement:
    """The analysis of variance of the residuals, by cells that add to some main effects."""
    sizes = np.bincount(cells)
    df = len(sizes) - 1 - sum(each.max() for each in mains)
    left = columns.model.df_residual - df
    between = np.sum(np.bincount(cells, residuals) ** 2 / sizes)
    if df < 1 or left < 2 or between >= residuals @ residuals:
        return Agreement(0.0, 1.0, 0.0)
    ratio = between / df / ((residuals @ residuals - between) / left)
    icc = (ratio - 1) / (ratio - 1 + sizes.mean())
    return Agreement(float(icc), float(f_tail(ratio, df, left)), np.nan)
