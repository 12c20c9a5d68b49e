"""The quickest ways found to do each job without Unknot. `x` is a frame of predictors."""

import numpy as np
import statsmodels.api as sm
from glum import GeneralizedLinearRegressor
from sklearn.linear_model import ElasticNetCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def one_liner(x):
    return np.diag(np.linalg.inv(np.corrcoef(x, rowvar=False)))


def invert_each_time(x, limit=5):
    correlations, kept = np.corrcoef(x, rowvar=False), np.arange(x.shape[1])
    while (vifs := np.linalg.inv(correlations[np.ix_(kept, kept)]).diagonal()).max() > limit:
        kept = np.delete(kept, vifs.argmax())
    return x.columns[kept].tolist()


def condition_indices(x):
    matrix = sm.add_constant(x).to_numpy(float)
    sizes = np.linalg.svd(matrix / np.linalg.norm(matrix, axis=0), compute_uv=False)
    return sizes[0] / sizes


def both_correlations(x):
    return np.corrcoef(x, rowvar=False), np.corrcoef(x.rank(), rowvar=False)


def glum(x, y, family):
    kind = "binomial" if family == "logistic" else "normal"
    return GeneralizedLinearRegressor(family=kind, alpha=0, drop_first=True).fit(x, y)


def statsmodels(x, y, family="linear"):
    if family == "logistic":
        return sm.Logit(y, sm.add_constant(x)).fit(disp=0)
    return sm.OLS(y, sm.add_constant(x)).fit()


def cooks_distances(x, y, family="linear"):
    return statsmodels(x, y, family).get_influence().cooks_distance


def forward_by_refits(x, y, family):
    def bic(names):
        return statsmodels(x[names], y, family).bic

    x, inside = sm.add_constant(x), ["const"]
    best = bic(inside)
    while free := [name for name in x if name not in inside]:
        scores = [bic([*inside, name]) for name in free]
        if min(scores) >= best:
            break
        best, inside = min(scores), [*inside, free[np.argmin(scores)]]
    return inside[1:]


def ridge():
    """Like Unknot, it standardizes and tries 100 penalties. So does `lasso`."""
    return make_pipeline(StandardScaler(), RidgeCV(alphas=np.geomspace(1, 1e9, 100)))


def lasso(folds=10, mixing=1.0):
    return make_pipeline(StandardScaler(), ElasticNetCV(l1_ratio=mixing, cv=folds, eps=1e-4))
