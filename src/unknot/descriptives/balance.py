"""Standardized differences between groups. Of more than two, the mean over every pair."""

from collections.abc import Callable
from itertools import combinations

import numpy as np

from unknot.data.variables import Array
from unknot.descriptives.groups import Frequencies, Moments


def smd_of_means(found: Moments) -> float:
    """The absolute difference over the root of the two groups' mean variance."""

    def between(pair: list[int]) -> float:
        with np.errstate(all="ignore"):
            return float(np.ptp(found.mean[pair]) / np.sqrt(found.variance[pair].mean()))

    return _mean_of_pairs(found.n, between) if found.variance[-1] > 0 else np.nan


def smd_of_shares(found: Frequencies) -> float:
    """Yang and Dalton's: the Mahalanobis distance between the shares, by their mean covariance."""

    def between(pair: list[int]) -> float:
        first, second = shares = found.shares[pair]
        if not first @ second:  # No level is in both groups.
            return np.inf
        covariance = (np.diag(first + second) - shares.T @ shares) / 2
        kept = np.flatnonzero(first + second)[1:]
        gap = (first - second)[kept]
        return float(np.sqrt(gap @ np.linalg.solve(covariance[np.ix_(kept, kept)], gap)))

    return _mean_of_pairs(found.n, between) if found.counts.shape[1] > 1 else np.nan


def _mean_of_pairs(n: Array, between: Callable[[list[int]], float]) -> float:
    """Among the groups in which the variable has a value."""
    pairs = [list(pair) for pair in combinations(np.flatnonzero(n[:-1]).tolist(), 2)]
    return float(np.mean([between(pair) for pair in pairs])) if pairs else np.nan
