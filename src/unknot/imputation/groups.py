"""Clusters and strata as predictors of what is missing."""

import numpy as np

from unknot.data.variables import Array

_GROUPS_A_COLUMN = 5


def group_columns(ids: list[Array], coded: Array, known: Array) -> Array:
    """A dummy for each group or, if they are many, the means of the other rows in a row's group.

    Means are of the `known` values of each column. Among few groups they would tell the groups
    apart, and so give away each row's own value.
    """
    groups = np.unique(
        [np.unique(each, return_inverse=True)[1] for each in ids], axis=1, return_inverse=True
    )[1]
    count = groups.max() + 1
    if count <= _GROUPS_A_COLUMN * coded.shape[1]:
        return (groups[:, None] == np.arange(1, count)).astype(float)
    means = []
    for values, seen in zip(coded.T[1:], known.T[1:], strict=True):
        centred = np.where(seen, values - values[seen].mean() if seen.any() else 0, 0)
        others = np.bincount(groups, seen)[groups] - seen
        total = np.bincount(groups, centred)[groups] - centred
        means.append(total / (others + 1))  # The mean of few rows is drawn towards that of all.
    return np.column_stack(means)
