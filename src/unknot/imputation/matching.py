"""Numbers: a Bayesian linear regression, and donors whose predicted means are near."""

from typing import NamedTuple

import numpy as np

from unknot.data.variables import Array

DONORS = 5
_POOR_MATCH = 0.25
"""In residual standard deviations."""
_PRIOR_PRECISION = 0.25
"""Of a standardized slope. It matters only where the rows cannot tell, as under collinearity."""


class Draw(NamedTuple):
    """Coefficients, with a place for every column."""

    estimate: Array
    drawn: Array
    residual_sd: float

    def poor(self, misses: Array) -> Array:
        """What donors miss the wanted means by, or 0 where that is too little to matter."""
        return np.where(abs(misses) > _POOR_MATCH * self.residual_sd, misses, 0)


def draw_regression(gram: Array, places: Array, count: int, random: np.random.Generator) -> Draw:
    """Of the last of some columns on the rest, from their cross-products in `count` rows."""
    coefficients = np.zeros((len(gram), 2))
    gram = gram[places][:, places]
    size = len(gram) - 1
    least = 1e-10 * count
    rss = np.linalg.cholesky(gram + least * np.eye(size + 1))[-1, -1] ** 2
    df = max(count - size, 1)
    variance = rss / df if count > size else 1
    penalty = least + _PRIOR_PRECISION * variance
    root = np.linalg.cholesky(gram + penalty * np.eye(size + 1), upper=True)
    noise = random.standard_normal(size) * np.sqrt(variance * df / random.chisquare(df))
    whitened = root[:-1, -1]
    sides = np.array([whitened, whitened + noise]).T
    coefficients[places[:-1]] = np.linalg.solve(root[:-1, :-1], sides)
    return Draw(coefficients[:, 0], coefficients[:, 1], np.sqrt(variance))


def match(donors: Array, wanted: Array, random: np.random.Generator) -> Array:
    """For each wanted mean, the position of one of the donors with the nearest means."""
    order = np.argsort(donors)
    means = donors[order]
    size = min(DONORS, len(means))
    first = np.searchsorted(means[:-size] + means[size:], 2 * wanted)
    chosen = first + random.integers(size, size=len(wanted))
    steps = np.diff(means) > 1e-12
    if steps.all():
        return order[chosen]
    # Rows that tie are all equally near. A Bayesian bootstrap among them keeps the uncertainty of
    # their distribution, which a drawn mean cannot move.
    ties = np.append(0, np.cumsum(steps))
    order = order[np.argsort(ties * len(order) + order)]  # No sort's way with ties then matters.
    edges = np.append(0, np.cumsum(random.standard_exponential(len(means))))
    low, high = (edges[np.searchsorted(ties, ties[chosen], side)] for side in ("left", "right"))
    return order[np.searchsorted(edges[1:-1], random.uniform(low, high), "right")]


def nearest_donors(donors: Array, wanted: Array) -> Array:
    """For each wanted value, the position of the donor with the nearest."""
    values, firsts = np.unique(donors, return_index=True)
    return firsts[np.searchsorted(values[:-1] + values[1:], 2 * wanted)]


def local_residuals(
    means: Array, values: Array, rows: Array, count: int, random: np.random.Generator
) -> Array:
    """Some draws for each of some rows: its mean, plus the residual of a row with a like one."""
    order = np.argsort(means.round(12), kind="stable")
    width = min(max(len(means) // 5, 30), len(means))
    ranks = np.empty(len(means), int)
    ranks[order] = np.arange(len(means))
    first = np.clip(ranks[rows] - width // 2, 0, len(means) - width)
    neighbours = order[first[:, None] + random.integers(width, size=(len(rows), count))]
    return means[rows, None] + (values - means)[neighbours]
