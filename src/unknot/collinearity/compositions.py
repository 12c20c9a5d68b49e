"""Predictors that are parts of a whole, and so add up to nearly the same in every row."""

from typing import NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.engine.triangular import squares
from unknot.models.regression import Regression

WHOLES = np.array([1, 100, 1000, 1e6, 24, 1440])
"""Shares, percentages, parts per thousand or million, and the hours or minutes in a day."""
_SPREAD = 0.04
"""The SD of the sum, as a share of it."""
_MANY_PARTS = 5
"""So many do not cancel by chance, so their total may be any, as the mass of a mixture is."""
_LEAST_GAIN = 0.05
"""The share of its variance that a part must remove, which a small column may do by chance."""


class Parts(NamedTuple):
    terms: list[int]
    total: float
    sd: float


def is_whole(total: float) -> bool:
    """Shares and percentages often leave out some small parts."""
    least = np.where(np.isin(WHOLES, (1, 100)), 0.9, 0.98)
    return bool(((total > least * WHOLES) & (total < 1.02 * WHOLES)).any())


def parts_with(regression: Regression, lead: int, terms: list[int], vif: float) -> Parts | None:
    """Those of some one-column terms whose sum with the lead is so steady as to give it a VIF."""
    columns = regression.design.firsts[terms]
    values, means = (
        regression.root[1:, columns],
        regression.root[0, columns] / regression.root[0, 0],
    )
    at = terms.index(lead)
    precision = regression.cov_factor[columns] @ regression.cov_factor[columns[at]]
    # On the other parts, the lead has slopes near -1.
    chosen = _steadiest(values, np.abs(precision / precision[at] - 1) < 0.5, at, means > 0)
    left = float(squares(values[:, chosen].sum(axis=1)[None])[0])
    total, sd = means[chosen].sum(), np.sqrt(left / regression.summary.weight)
    sizes = squares(values[:, chosen].T)
    spread = _SPREAD if total < 2 or 50 < total < 200 else _SPREAD / 4
    known_whole = is_whole(total) and sd < spread * total and vif * left < sizes.max()
    # A sum that varies as much as all but one of its parts is no whole.
    known_whole &= len(sizes) < 2 or 4 * left < np.sort(sizes)[-2]
    many_parts = len(sizes) >= _MANY_PARTS and sd < _SPREAD * total and vif * left < sizes.sum()
    if not (means[at] > 0 and (known_whole or many_parts)):
        return None
    return Parts(np.array(terms)[chosen].tolist(), float(total), float(sd))


def _steadiest(values: Array, chosen: Array, lead: int, allowed: Array) -> Array:
    """Columns are added to the sum or taken from it, while that lowers its variance."""
    chosen = chosen & allowed
    chosen[lead] = True
    sizes = squares(values.T)
    for _ in range(2 * len(chosen)):
        total = values[:, chosen].sum(axis=1)
        signs = np.where(chosen, -1, 1)
        changes = sizes + 2 * signs * (total @ values) + signs * _LEAST_GAIN * (total @ total)
        changes[lead] = changes[~allowed] = np.inf
        if changes.min() >= 0:
            break
        chosen[changes.argmin()] ^= True
    return chosen
