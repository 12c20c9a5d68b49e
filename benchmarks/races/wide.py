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


def elastic_net():
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(2_000, 1_200))).add_prefix("x")
    data["y"] = data.iloc[:, :20].sum(axis=1) + 3 * random.normal(size=len(data))
    x, y = split(data)
    return Race(
        "Elastic net with 10 folds, 2,000 × 1,200 independent columns",
        "scikit-learn's ElasticNetCV, 10 folds",
        lambda: peers.lasso(mixing=0.5).fit(x, y),
        lambda: uk.lasso(data, "y ~ .", mixing=0.5).table,
        target=1,
    )


RACES = [correlations, elastic_net]
