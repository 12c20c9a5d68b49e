"""Whether residuals are alike in rows that lie near each other."""

from typing import NamedTuple

import numpy as np

from unknot.data.column_names import names_coordinate
from unknot.data.variables import Array
from unknot.diagnostics.intraclass import scaled
from unknot.diagnostics.row_order import Columns
from unknot.inference.distributions import two_sided

_SAMPLE = 5_000
_NEIGHBOURS = 4
_FEWEST_PLACES = 30
_SAME = 0.9


class Moran(NamedTuple):
    statistic: float
    p_value: float


def coordinates(columns: Columns) -> tuple[str, str] | None:
    """The columns that are named as a longitude and a latitude, or x and y outside the model."""
    numbers = [name for name in reversed(columns.variables) if not columns.is_text(name)]
    named = {names_coordinate(name): name for name in numbers}
    if {0, 1} <= named.keys():
        return named[0], named[1]
    unused = {e.lower(): e for e in numbers if e not in columns.model.design.formula.variables}
    if not {"x", "y"} <= unused.keys() or "z" in unused:  # Three are more often sizes.
        return None
    pair = unused["x"], unused["y"]
    return None if any(_is_in_model(columns, name) for name in pair) else pair


def _is_in_model(columns: Columns, name: str) -> bool:
    """Whether a variable of the model follows it, as its logarithm would."""

    def ranks(each: str) -> Array:
        return columns.values(each, slice(_SAMPLE)).argsort().argsort()

    used = [each for each in columns.model.design.formula.variables if each in columns.variables]
    return bool(np.abs(np.corrcoef([*map(ranks, [name, *used])])[0, 1:]).max(initial=0) > _SAME)


def moran(columns: Columns, names: tuple[str, str]) -> Moran | None:
    """Moran's I of each place's mean residual, with its nearest places as neighbours.

    The test is one-sided, and takes all neighbours as mutual, which gives the largest variance.
    """
    from scipy.spatial import KDTree

    rows = slice(None, None, len(columns.residuals) // _SAMPLE + 1)
    points = np.column_stack([columns.values(name, rows) for name in names])
    known = np.isfinite(points).all(axis=1)
    places, at = np.unique(points[known], axis=0, return_inverse=True)
    if len(places) < _FEWEST_PLACES:
        return None
    at = at.ravel()
    means = scaled(np.bincount(at, columns.residuals[rows][known]) / np.bincount(at))
    nearest = KDTree(places).query(places, _NEIGHBOURS + 1)[1][:, 1:]
    statistic = float(np.mean(means * means[nearest].mean(axis=1)))
    z = statistic * (len(places) * _NEIGHBOURS / 2) ** 0.5
    return Moran(statistic, float(two_sided(max(z, 0), np.inf)) / 2)
