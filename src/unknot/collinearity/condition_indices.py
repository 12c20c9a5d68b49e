"""Belsley's condition indices and variance proportions."""

from dataclasses import dataclass

import numpy as np

from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.engine.triangular import svd
from unknot.models.regression import Regression


@dataclass(frozen=True, eq=False)
class Condition:
    design: Design
    columns: Array
    eigenvalues: Array
    indices: Array
    proportions: Array
    """One row a dimension, one column for each of `columns`."""


def condition(regression: Regression, centred: bool) -> Condition:
    """Of the columns scaled to length 1. A column with no length to scale is left out."""
    columns = regression.design.fitted
    relations = regression.relations
    if centred := centred or bool(regression.design.absorbed):  # Within columns have no mean.
        # One of the columns that imply an intercept is left out in its place, as a reference.
        empty = np.array([0, *list(regression.constant)[:1], *regression.repeated[regression.flat]])
        lost = int(np.count_nonzero(~regression.flat))
    else:
        empty = regression.repeated[np.count_nonzero(relations, axis=0) == 1]
        lost = len(regression.repeated) - len(empty)
    columns = np.setdiff1d(columns, empty)
    matrix = regression.root[int(centred) :, columns]
    matrix = matrix / np.linalg.norm(matrix, axis=0)
    _, singular, directions = svd(matrix, full=len(matrix) < len(columns))
    rank = min(len(columns) - lost, len(singular))
    singular = np.pad(singular[:rank], (0, len(columns) - rank))

    shares = directions**2
    shares[:rank] = _shared_alike(shares[:rank], singular[:rank])
    # The variance of a column in an exact dependency lies wholly in the dimensions of length 0.
    exact = shares[rank:].sum(axis=0) > 1e-10
    shares[:rank] *= ~exact / singular[:rank, None] ** 2
    shares[rank:] *= exact
    with np.errstate(divide="ignore"):
        indices = singular[:1] / singular
    return Condition(regression.design, columns, singular**2, indices, shares / shares.sum(axis=0))


def _shared_alike(shares: Array, singular: Array) -> Array:
    """Dimensions of one length, as a factor gives, can be turned any way, so they get the mean."""
    firsts = np.flatnonzero(singular < np.append(np.inf, singular[:-1]) * (1 - 1e-10))
    if len(firsts) == len(singular):
        return shares
    sizes = np.diff(firsts, append=len(singular))
    return np.repeat(np.add.reduceat(shares, firsts) / sizes[:, None], sizes, axis=0)
