"""A row's values that lie outside the other rows' range, and whether they look like errors."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from unknot.formula.syntax import Name
from unknot.models.model import Model, Need
from unknot.models.rows import ranges, values_at
from unknot.models.samples import numeric_among

_ABSURD = 3
"""Widths of the other rows' range, by which a value must miss it to be taken for an error."""


class OddValue(NamedTuple):
    """One that is well outside the range of the other rows."""

    variable: str
    value: float
    low: float
    high: float

    @property
    def distance(self) -> float:
        """From that range, in its widths."""
        beyond, width = max(self.low - self.value, self.value - self.high), self.high - self.low
        return beyond / width if width else 0

    @property
    def is_wild(self) -> bool:
        """Whether it is absurd even beside the logarithms of the others, as no long tail is."""
        is_far = self.low > 0 and self.value / self.high >= self.high / self.low
        return is_far and self.distance >= _ABSURD


def odd_values(rest: Model, rows: list[int]) -> list[OddValue]:
    """Those of a single row, which `rest` leaves out."""
    formula = rest.design.formula
    names = numeric_among(rest, replace(formula, weights=None, auxiliary=()).variables)
    if not (len(rows) == 1 and names and rest.has(Need.FORMULA)):
        return []
    nodes = list(map(Name, names))
    found = map(OddValue, names, values_at(rest, nodes, rows)[0], *ranges(rest, nodes).T)
    return [each for each in found if each.distance > 1 / 4]


def swapped(odd: Sequence[OddValue]) -> list[str]:
    """Two variables, each of which has a value that would be ordinary for the other."""
    for one, other in combinations(odd, 2):
        if one.low <= other.value <= one.high and other.low <= one.value <= other.high:
            return [one.variable, other.variable]
    return []


def are_errors(odd: Sequence[OddValue], spread: float = 1) -> bool:
    """A swap or an absurd value. Where the variance is unequal, `spread` asks for more."""
    return bool(swapped(odd)) or any(each.distance >= _ABSURD * spread for each in odd)
