"""Tables of many columns."""

import numpy as np
import pandas as pd
import peers
from simulated import frame

import unknot as uk
from races import Race, split


def correlations():
    data = frame(120, 900, family=None)
    return Race(
        "`correlations`, 120 × 900",
        "pandas' Pearson and Spearman alone",
        lambda: (data.corr(), data.corr("spearman")),
        lambda: uk.correlations(data).table,
        target=1,
    )


def _elastic_net(data, kind, target=None):
    x, y = split(data)
    return Race(
        f"Elastic net with 10 folds, {len(x):,} × {x.shape[1]:,} {kind} columns",
        "scikit-learn's ElasticNetCV, 10 folds",
        lambda: peers.lasso(mixing=0.5).fit(x, y),
        lambda: uk.lasso(data, "y ~ .", mixing=0.5).table,
        target,
    )


def elastic_net():
    """Here coordinate descent is at its best."""
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(2_000, 1_200))).add_prefix("x")
    data["y"] = data.iloc[:, :20].sum(axis=1) + 3 * random.normal(size=len(data))
    return _elastic_net(data, "independent", target=1)


def elastic_net_collinear():
    return _elastic_net(frame(2_000, 300), "collinear")


def backward():
    x, y = split(data := frame(2_000, 500))

    def ours():
        return uk.select(data, "y ~ .", direction="backward").facts["kept"]

    def theirs():
        correlations, inside = np.corrcoef(data.to_numpy().T), np.arange(x.shape[1] + 1)
        while True:
            precision = np.linalg.inv(correlations[np.ix_(inside, inside)])
            partials = precision[-1, :-1] ** 2 / precision.diagonal()[:-1] / precision[-1, -1]
            if -len(y) * np.log1p(-partials.min()) > 2:
                break
            inside = np.delete(inside, partials.argmin())
        assert x.columns[inside[:-1]].tolist() == kept

    kept = ours()
    return Race("Backward selection, 2,000 × 500", "invert again after each drop", theirs, ours)


RACES = [correlations, elastic_net, elastic_net_collinear, backward]
