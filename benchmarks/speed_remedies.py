"""The comparison of remedies beside scikit-learn's nested cross-validation of just two of them."""

import numpy as np
from simulated import frame
from sklearn.linear_model import LassoCV, RidgeCV
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import unknot as uk


def every_remedy():
    data = frame(20_000, 20)
    data["x2"] = data["x1"] / data["x1"].std() + 0.2 * data["x2"] / data["x2"].std()

    def peer():
        for each in (RidgeCV(alphas=np.geomspace(1, 1e9, 100)), LassoCV(cv=9, eps=1e-4)):
            pipeline = make_pipeline(StandardScaler(), each)
            cross_val_score(pipeline, data.drop(columns="y"), data["y"], cv=10)

    return (
        "scikit-learn, ridge and lasso only",
        None,
        peer,
        lambda: uk.remedies(data, "y ~ .").table,
    )


RACES = [every_remedy]
