"""Factors that were coded by hand, as columns of 0 and 1 that exclude each other."""

import numpy as np

from unknot.collinearity.levels import as_given
from unknot.data.variables import Array
from unknot.engine.triangular import root_of, squares
from unknot.models.regression import Regression


def dummy_sets(regression: Regression) -> list[list[int]]:
    """Sets of two or more terms, each of one column. A term joins the first that it excludes."""
    design = regression.design
    terms = np.flatnonzero(design.df == 1)
    columns = as_given(regression, design.firsts[terms])
    nothing = 1e-10 * regression.summary.weight
    sums = regression.root[0, 0] * columns[0]
    binary = (np.abs(squares(columns.T) - sums) < nothing) & (sums > nothing)
    terms, columns = terms[binary], columns[:, binary]
    exclusive = np.abs(columns.T @ columns) < nothing
    sets: list[list[int]] = []
    for at in range(len(terms)):
        home = next((each for each in sets if exclusive[at, each].all()), None)
        if home is None:
            sets.append([at])
        else:
            home.append(at)
    return [terms[each].tolist() for each in sets if len(each) > 1]


def contrast_vifs(regression: Regression, terms: list[int]) -> Array:
    """The VIFs of the principal contrasts among some dummies, which no reference level changes."""
    columns = regression.design.firsts[terms]
    ratio_root = root_of(regression.root[1:, columns]) @ regression.cov_factor[columns]
    return np.linalg.svd(ratio_root, compute_uv=False) ** 2
