"""Shares of R², and clusters of variables."""

from math import comb

import numpy as np
import statsmodels.api as sm
from scipy.cluster.hierarchy import fcluster, linkage
from simulated import frame

import unknot as uk
from races import Race, split


def by_every_subset(count, explained):
    """Shapley values, from a function of the positions in some subsets of one size."""
    masks = np.arange(2**count)
    members = (masks[:, None] >> np.arange(count) & 1).astype(bool)
    sizes, worth = members.sum(axis=1), np.zeros(len(masks))
    for size in range(1, count + 1):
        worth[sizes == size] = explained(members[sizes == size].nonzero()[1].reshape(-1, size))
    weights = np.array([1 / count / comb(count - 1, size) for size in range(count)])
    return [
        weights[sizes[outside]] @ (worth[masks[outside] | 1 << at] - worth[outside])
        for at, outside in enumerate(~members.T)
    ]


def linear_shares():
    data = frame(5_000, 20)

    def theirs():
        r = np.corrcoef(data.to_numpy().T)

        def explained(subsets):
            with_outcome = r[-1, subsets][:, :, None]
            slopes = np.linalg.solve(r[subsets[:, :, None], subsets[:, None]], with_outcome)
            return (slopes * with_outcome).sum(axis=(1, 2))

        return by_every_subset(20, explained)

    return Race(
        "Exact Shapley shares of R², 5,000 × 20",
        "NumPy's stacked solves of every subset",
        theirs,
        lambda: uk.importance(data, "y ~ .").table,
    )


def logistic_shares():
    x, y = split(data := frame(1_000, 10, "logistic"))

    def explained(some):
        fitted = sm.Logit(y.to_numpy(), sm.add_constant(x.to_numpy()[:, some])).fit(disp=0)
        return 1 - fitted.llf / (len(y) * sum(p * np.log(p) for p in (y.mean(), 1 - y.mean())))

    return Race(
        "Shapley shares of deviance, 1,000 × 10",
        "statsmodels' Logit for each subset",
        lambda: by_every_subset(10, lambda subsets: list(map(explained, subsets))),
        lambda: uk.importance(data, "y ~ .").table,
    )


def variable_clusters():
    data = frame(20_000, 1_000, family=None)

    def theirs():
        distances = 1 - np.corrcoef(data.to_numpy().T)[np.triu_indices(1_000, 1)] ** 2
        return fcluster(linkage(distances, "average"), 0.5, "distance")

    return Race(
        "`clusters`, 20,000 × 1,000",
        "corrcoef and SciPy's linkage, labels only",
        theirs,
        lambda: uk.clusters(data).table,
    )


RACES = [linear_shares, logistic_shares, variable_clusters]
