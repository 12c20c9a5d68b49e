"""Fisher's exact test of a cross-table of any shape."""

from collections.abc import Callable

import numpy as np

from unknot.data.variables import Array

DRAWS = 50_000
MOST_CASES = 10**9 - 1
"""NumPy draws from no larger an urn."""
_MOST_CELLS = 4_000_000
"""Of the margins that are held while the tables are listed."""
_TIE = 1e-7

_Filling = Callable[[Array, Array, Array], tuple[Array | slice, Array]]
"""Given what a cell's row, the later rows and its column still hold, the tables that go on and
the count that each puts in the cell."""


class _TooManyError(Exception):
    pass


def fisher_exact(table: Array) -> tuple[float, bool]:
    """The chance, given the margins, of a table no likelier than this; and whether it is exact.

    Where the tables are too many to list, it is their share among `DRAWS` random ones.
    """
    from scipy.special import gammaln

    table = table if table.shape[0] <= table.shape[1] else table.T
    table = table[np.ix_(np.argsort(table.sum(axis=1)), np.argsort(table.sum(axis=0)))]
    observed = -gammaln(table + 1).sum()
    observed += _TIE + 8 * np.spacing(abs(observed))
    random = np.random.default_rng(0)

    def every(row: Array, later: Array, column: Array) -> tuple[Array, Array]:
        least = np.maximum(column - later, 0)
        choices = np.minimum(row, column) - least + 1
        if choices.sum() * len(table) > _MOST_CELLS:
            raise _TooManyError
        parents = np.repeat(np.arange(len(row)), choices)
        return parents, np.arange(len(parents)) - (np.cumsum(choices) - choices - least)[parents]

    def drawn(row: Array, later: Array, column: Array) -> tuple[slice, Array]:
        return slice(None), random.hypergeometric(row, later, column)

    try:
        logs = _log_chances(table, 1, every)
    except _TooManyError:
        rarer = np.count_nonzero(_log_chances(table, DRAWS, drawn) <= observed)
        return (1 + int(rarer)) / (1 + DRAWS), False
    chances = np.exp(logs - logs.max())
    return float(chances[logs <= observed].sum() / chances.sum()), True


def _log_chances(table: Array, count: int, fill: _Filling) -> Array:
    """Up to a constant, of tables with the same margins, which are filled a cell at a time."""
    from scipy.special import gammaln

    left = np.tile(table.sum(axis=1), (count, 1))
    logs = np.zeros(count)
    for total in table.sum(axis=0)[:-1]:
        column = np.full(len(left), total)
        for at in range(len(table)):
            parents, cell = fill(left[:, at], left[:, at + 1 :].sum(axis=1), column)
            left = left[parents]
            left[:, at] -= cell
            column = column[parents] - cell
            logs = logs[parents] - gammaln(cell + 1)
    return logs - gammaln(left + 1).sum(axis=1)
