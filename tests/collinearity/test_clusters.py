"""Variable clustering, on simulated numbers and factors."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.multivariate.cancorr import CanCorr

import unknot as uk
from unknot.collinearity.attribution import attribution
from unknot.collinearity.clusters import similarities, variable_clusters


def test_similarities_are_squared_canonical_correlations(random):
    x, z, u, v = random.normal(size=300) + random.normal(size=(4, 300))
    g, h = (pd.qcut(each, 3, labels=list("pqr")).astype(str) for each in (u, v))
    data = pd.DataFrame({"x": x, "z": z, "g": g, "h": h, "y": random.normal(size=300)})
    model = uk.fit(data, "y ~ x + z + g + h").model
    found = similarities(attribution(model.base, 300).cosines, model.design.spans)
    dummies = (pd.get_dummies(each, drop_first=True, dtype=float) for each in (g, h))
    assert found[0, 1] == pytest.approx(np.corrcoef(x, z)[0, 1] ** 2)
    assert found[0, 2] == pytest.approx(smf.ols("x ~ g", data).fit().rsquared)
    assert found[2, 3] == pytest.approx(CanCorr(*dummies).cancorr[0] ** 2)


def test_a_cluster_is_represented_by_its_most_central_member():
    similarity = np.eye(5)
    for one, other, value in ((0, 2, 0.6), (0, 3, 0.8), (2, 3, 0.9), (1, 4, 0.4)):
        similarity[one, other] = similarity[other, one] = value
    assert variable_clusters(similarity, 0.5) == [([0, 2, 3], 3), ([1], 1), ([4], 4)]
    assert variable_clusters(np.eye(1), 0.5) == [([0], 0)]
