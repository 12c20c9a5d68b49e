"""Ridge and the lasso beside scikit-learn. Each side standardizes and tries 100 penalties."""

import numpy as np
from simulated import frame
from sklearn.linear_model import LassoCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import unknot as uk


def _sides(peer, ours):
    data = frame(100_000, 50)
    x, pipeline = data.drop(columns="y"), make_pipeline(StandardScaler(), peer)
    return lambda: pipeline.fit(x, data["y"]), lambda: ours(data, "y ~ .").table


def ridge_path():
    peer = RidgeCV(alphas=np.geomspace(1, 1e9, 100))
    return "scikit-learn's RidgeCV", 10, *_sides(peer, uk.ridge)


def lasso_folds():
    return "scikit-learn's LassoCV, 10 folds", 3, *_sides(LassoCV(cv=10, eps=1e-4), uk.lasso)


RACES = [ridge_path, lasso_folds]
