"""Units that no column names, but that show in how the rows are laid out."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from unknot.data.column_names import names_wave
from unknot.data.variables import Array
from unknot.diagnostics.ids import FEWEST_REGULAR
from unknot.diagnostics.intraclass import NOTABLE, SAMPLE, Agreement, cells_of, groups_of
from unknot.diagnostics.panels import MOST_TRIED
from unknot.diagnostics.repeated_units import Unit
from unknot.diagnostics.row_order import Columns
from unknot.inference.distributions import f_tail


def runs_of_time(columns: Columns) -> Iterator[tuple[str, Array]]:
    """Times that start again and again at their least value, each with the run of every row."""
    for name in filter(names_wave, columns.time_names()):
        times = columns.times(name)
        starts = np.diff(times, prepend=np.inf) < 0
        count = np.count_nonzero(starts)
        is_regular = count and np.mean(times[starts] == np.nanmin(times)) >= 0.9
        if is_regular and count >= FEWEST_REGULAR and not (np.diff(times) == 0).any():
            yield name, np.cumsum(starts) - 1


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
            found = _between_cells(columns, cells, *(levels[name] for name in pair))
            if found.p_value < alarm and found.icc >= NOTABLE:
                return Unit(pair, cells, found, named=False, sure=False)
    return None


def _between_cells(columns: Columns, cells: Array, one: Array, other: Array) -> Agreement:
    """The analysis of variance of the residuals, by cells that add to two main effects."""
    residuals, sizes = columns.residuals, np.bincount(cells)
    df = len(sizes) - (one.max() + other.max() + 1)
    left = columns.model.df_residual - df
    between = np.sum(np.bincount(cells, residuals) ** 2 / sizes)
    if df < 1 or left < 2 or between >= residuals @ residuals:
        return Agreement(0.0, 1.0, 0.0)
    ratio = between / df / ((residuals @ residuals - between) / left)
    icc = (ratio - 1) / (ratio - 1 + sizes.mean())
    return Agreement(float(icc), float(f_tail(ratio, df, left)), np.nan)
