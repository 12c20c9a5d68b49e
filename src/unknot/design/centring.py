"""The working basis: the model's columns with their variables centred, where that changes no fit.

Raw powers of a calendar year are so alike that rounding decides their rank. Centred, they are
not. All sums are taken over working columns, and results are turned back by exact algebra.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from math import comb

import numpy as np

from unknot.data.variables import Array
from unknot.design.columns import Base, Cell, Column, Powers

_Sum = dict[int, float]
"""Weights on the model's columns, by position."""


@dataclass(frozen=True, eq=False)
class Centring:
    centred: tuple[frozenset[Base], ...]
    """For each column, the bases that are centred in it."""
    constant: _Sum
    """The constant as a sum of the model's columns. It is empty if there is no such sum."""
    additions: tuple[tuple[int, Array, Array], ...]
    """A model column, the working columns that hold some of it, and how much. Lowest first."""

    def to_model(self, coefficients: Array) -> Array:
        """Coefficients of working columns (in rows) as those of the model's columns."""
        result = coefficients.copy()
        for at, holders, amounts in self.additions:
            result[at] += np.einsum("i,i...", amounts, coefficients[holders])
        return result

    def to_working_weights(self, weights: Array) -> Array:
        """Sums of the model's coefficients (in rows) as sums of the working ones."""
        result = weights.copy()
        for at, holders, amounts in self.additions:
            result[:, holders] += np.outer(weights[:, at], amounts)
        return result

    def model_root(self, root: Array) -> Array:
        """A summary's root, with the model's columns in place of the working ones."""
        result = root.copy(order="F")
        for at, holders, amounts in self.additions:
            height = 1 if at == 0 else len(root)  # The constant is zero below its first row.
            result[:height, holders] -= np.outer(result[:height, at], amounts)
        return result


def centre(columns: Sequence[Column], intercept: bool, centres: Mapping[Base, float]) -> Centring:
    places = {
        (column.cell, column.powers): at
        for at, column in reversed(list(enumerate(columns)))
        if at or intercept
    }
    factors = list(dict.fromkeys(factor for column in columns for factor, _ in column.cell))

    @cache
    def express(cell: Cell, powers: Powers) -> _Sum:
        """A product as a sum of the model's columns, or nothing."""
        if (cell, powers) in places:
            return {places[cell, powers]: 1.0}
        for factor, level in cell:  # A reference level is the whole less the other levels.
            rest = cell - {(factor, level)}
            others = [rest | {(factor, at)} for at in range(1, len(factor.levels))]
            if level == 0 and (total := _difference([express(c, powers) for c in (rest, *others)])):
                return total
        for factor in factors if not cell else ():
            cells = [frozenset({(factor, at)}) for at in range(len(factor.levels))]
            if all((each, powers) in places for each in cells):
                return {places[each, powers]: 1.0 for each in cells}
        return {}

    def lower_terms(column: Column, bases: frozenset[Base]) -> _Sum | None:
        """What centring adds to a column, by the binomial theorem, if the model has it all."""
        added: defaultdict[int, float] = defaultdict(float)
        full = list(column.powers)
        ranges = [range(power, -1 if base in bases else power - 1, -1) for base, power in full]
        for kept in product(*ranges):
            lowered = frozenset((base, k) for (base, _), k in zip(full, kept, strict=True) if k)
            if lowered == column.powers:
                continue
            if not (found := express(column.cell, lowered)):
                return None
            amount = 1.0
            for (base, power), k in zip(full, kept, strict=True):
                amount *= comb(power, k) * np.float64(-centres[base]) ** (power - k)
            for at, weight in found.items():
                added[at] += amount * weight
        return added

    constant = express(frozenset(), frozenset())
    centred = []
    holders = defaultdict[int, _Sum](dict)
    for at, column in enumerate(columns):
        bases: frozenset[Base] = frozenset()
        added: _Sum = {}
        for base, power in column.powers:
            if len(column.powers) == power == 1 and not column.cell and constant:
                bases = frozenset({base})  # The common case, kept quick.
                added = dict.fromkeys(constant, -centres[base])
            elif (wider := lower_terms(column, bases | {base})) is not None:
                bases, added = bases | {base}, wider
        centred.append(bases)
        for place, amount in added.items():
            holders[place][at] = amount
    additions = tuple(
        (at, np.array(list(holders[at])), np.array(list(holders[at].values())))
        for at in sorted(holders, key=lambda at: columns[at].degree)
    )
    return Centring(tuple(centred), constant, additions)


def _difference(sums: list[_Sum]) -> _Sum:
    """The first less the rest, or nothing if any of them is missing."""
    total: defaultdict[int, float] = defaultdict(float)
    for at, each in enumerate(sums):
        for place, weight in each.items():
            total[place] += -weight if at else weight
    return dict(total) if all(sums) else {}
