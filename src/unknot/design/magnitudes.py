"""How large a design's variables are: their centres, their rounding, and whether squares fit."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch, Source
from unknot.data.variables import Array
from unknot.design.columns import Base, Column
from unknot.design.screening import complete, sample_values
from unknot.engine.passes import Rows
from unknot.errors import InputError
from unknot.formula.evaluate import Learnt, numbers
from unknot.formula.syntax import Name
from unknot.formula.terms import Formula

_ORDERS = 150
"""Past this many orders of magnitude either side of 1, squares overflow or round to zero."""


class Magnitude(NamedTuple):
    centre: float
    """It need only be near the middle, so a sample gives it."""
    grain: float
    """The rounding error in one stored value of that size."""
    largest: float
    """The largest absolute value in the sample."""


def magnitudes(
    bases: Sequence[Base], formula: Formula, source: Source, learnt: Learnt
) -> dict[Base, Magnitude]:
    values = sample_values(formula, source, partial(_base_values, bases, learnt))
    if not values.size:  # No row is complete, which the main pass will explain.
        return dict.fromkeys(bases, Magnitude(0.0, 0.0, 0.0))
    with np.errstate(all="ignore"):
        values[np.isinf(values)] = np.nan
        values.sort()
        known = ~np.isnan(values)
        middles = values[np.arange(len(bases)), known.sum(axis=1) // 2]
        middles[np.isnan(middles)] = 0
        # Fractions that fill a single-precision number exactly were once stored as one.
        fits = np.abs(values.astype(np.float32) - values) <= 1e-14 * np.abs(values)
        if (single := (fits == known).all(axis=1)).any():
            filled = (np.frexp(values)[0] * 2**22 % 1 > 0) & (values * 4 % 1 > 0)
            single &= filled.any(axis=1)
        ranges = np.fmax.reduce(values, 1) - values[:, 0]
    # In case they only look so, that never makes a relation exact below a VIF of about 1e8.
    coarse = np.minimum(np.abs(middles) * 2.0**-23, 3e-5 * ranges)
    grains = np.fmax(np.abs(middles) * 2.0**-52, coarse * single)
    figures = np.column_stack([middles, grains, np.fmax.reduce(np.abs(values), 1)]).tolist()
    return {base: Magnitude(*each) for base, each in zip(bases, figures, strict=True)}


def _base_values(bases: Sequence[Base], learnt: Learnt, batch: Batch) -> Array:
    """A row for each base."""
    values = np.empty((len(bases), len(batch)))
    for at, (node, column) in enumerate(bases):
        whole = numbers(node, batch, learnt)
        values[at] = whole if column is None else whole[:, column]
    return values


def refuse_extremes(
    columns: Sequence[Column],
    outcome: Base | None,
    found: Mapping[Base, Magnitude],
    formula: Formula,
    source: Source,
    learnt: Learnt,
) -> None:
    """A column whose squares round to zero would pass for one that never varies."""
    weights = Base(Name(formula.weights)) if formula.weights else None
    if not _extreme(columns, outcome, weights, {base: m.largest for base, m in found.items()}):
        return
    bases = list(found)

    def step(batch: Batch) -> Array:
        values = _base_values(bases, learnt, batch)[:, complete(formula, batch)]
        return np.abs(values).max(axis=1, initial=0, where=np.isfinite(values))

    # A sample can be all tiny, as of p-values, where the column is not.
    sizes = Rows(source, formula.variables, len(bases)).run(step, lambda a, b: np.fmax(a, b))
    if worst := _extreme(columns, outcome, weights, dict(zip(bases, sizes, strict=True))):
        name, order = worst
        raise InputError(
            f"The values of {name}, near 1e{order:.0f}, are too "
            f"{'large' if order > 0 else 'small'} to square in this model. Rescale them."
        )


def _extreme(
    columns: Sequence[Column],
    outcome: Base | None,
    weights: Base | None,
    sizes: Mapping[Base, float],
) -> tuple[str, float] | None:
    """The name and order of magnitude of the most extreme, if some sum of squares cannot be held.

    Slopes are squared too, so the outcome's ratio to each column counts, and weights add to all.
    """
    orders = {base: math.log10(size) if size > 0 else 0 for base, size in sizes.items()}
    named = {c.label: sum(orders[base] * power for base, power in c.powers) for c in columns}
    of_outcome = orders[outcome] if outcome else 0
    reach = max(max(abs(order), abs(of_outcome - order)) for order in named.values())
    if reach + (abs(orders[weights]) if weights else 0) <= _ORDERS:
        return None
    named |= {str(base.node): orders[base] for base in (outcome, weights) if base}
    return max(named.items(), key=lambda item: abs(item[1]))
