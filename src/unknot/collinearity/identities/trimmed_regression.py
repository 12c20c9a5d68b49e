"""Regression that a few wrong rows cannot disturb, on a sample held in memory."""

from math import comb, log

import numpy as np

from unknot.data.variables import Array
from unknot.engine.rank import Solution, noise_of, regress
from unknot.engine.summary import Summary
from unknot.engine.triangular import norms, root_of, squares


def trusted_count(rows: int) -> int:
    """How many rows a formula must fit: 85% of them."""
    return rows - int(0.15 * rows + 1e-9)


def central_rows(values: Array) -> tuple[Array, Array]:
    """The rows left after peeling off those of highest leverage, and each column's VIF in them."""
    rows, goal = np.arange(len(values)), trusted_count(len(values))
    while True:
        scores, precision = _standardized(values[rows])
        if len(rows) == goal:
            return rows, precision.diagonal()
        leverage = np.einsum("ij,ij->i", scores @ precision, scores)
        rows = rows[np.argsort(leverage)[: (len(rows) + goal) // 2]]


def concentrate(values: Array, target: int, rows: Array, least_r2: float) -> Array | None:
    """The rows in which the other columns fit the target best, if they fit it well enough."""
    for attempt in range(8):
        scores, precision = _standardized(values[rows], values)
        unexplained = 1 / precision[target, target]
        if unexplained <= 1 - least_r2 and attempt:
            return rows
        if unexplained > 0.1 and attempt > 1:
            break
        errors = np.abs(scores @ precision[target])
        # A wrong row pulls the fit to itself, so judge each as if it had been left out.
        leverage = np.einsum("ij,ij->i", scores[rows] @ precision, scores[rows])
        leverage -= errors[rows] ** 2 * unexplained
        errors[rows] /= np.maximum(1 - 1 / len(rows) - leverage, 1e-3)
        rows = np.argsort(errors)[: len(rows)]
    return None


def fewest_columns(values: Array, target: int) -> tuple[Array, Solution, float]:
    """The columns that the fit cannot do without, the fit on a constant and them, and 1 - R².

    Of columns that repeat each other, the earlier are kept.
    """
    order = np.delete(np.arange(values.shape[1]), target)
    padded = np.column_stack([np.ones(len(values)), values - values.mean(axis=0)])
    summary = Summary(root_of(padded))
    noise = noise_of(summary, np.zeros(padded.shape[1]), centred=True)
    total = squares(summary.root[1:].T)[target + 1]
    while True:
        found = regress(summary, np.append(0, order + 1), noise, target + 1)
        kept = found.kept[1:]
        if not kept.all():
            order = order[kept]
            continue
        gains = found.estimates[1:] ** 2 / squares(found.cov_factor[1:])
        needed = max(found.rss * max(25 / max(len(values) - found.rank, 1), 0.25), 1e-12 * total)
        if not len(weak := np.flatnonzero(gains < needed)):
            return order, found, found.rss / total
        order = np.delete(order, weak[np.argsort(gains[weak])][: (len(weak) + 1) // 2])


def beyond_chance(unexplained: float, shape: tuple[int, ...], used: int) -> bool:
    """Whether so close a fit is unlikely even when the rows and columns were picked to give it."""
    (rows, columns), kept = shape, trusted_count(shape[0])
    choices = log(comb(rows, kept)) + log(comb(columns, used)) + log(columns)
    return (kept - used - 1) / 2 * log(max(unexplained, 1e-14)) + choices < log(1e-3)


def _standardized(fitted: Array, values: Array | None = None) -> tuple[Array, Array]:
    """Values in the units of some rows, and the inverse of those rows' correlations."""
    middle = fitted.mean(axis=0)
    centred = fitted - middle
    lengths = norms(centred.T)
    lengths[lengths <= 1e-14 * np.abs(middle) * len(fitted)] = np.inf
    centred /= lengths
    correlations = centred.T @ centred
    np.fill_diagonal(correlations, 1 + 1e-11)  # An exact relation then gives a large VIF.
    return centred if values is None else (values - middle) / lengths, np.linalg.inv(correlations)
