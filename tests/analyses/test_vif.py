from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from support import by, column, dataset

import unknot as uk

JOBS = dataset("carData", "Prestige").dropna()


def test_a_balanced_factorial_has_no_essential_overlap():
    found = uk.vif(pd.DataFrame(product("abcd", "efgh", "12"), columns=[*"ghk"]), "g * h")
    assert_allclose(column(found, "gvif"), [64, 64, 1792])
    assert_allclose(column(found, "essential_vif"), 1)


@pytest.mark.parametrize(
    ("outcome", "weights"), [("prestige", None), ("prestige", "census"), ("many", None)]
)
@pytest.mark.parametrize("terms", ["education + income * type", "education * income * census"])
def test_the_essential_vif_follows_its_definition(terms, outcome, weights):
    data = JOBS.assign(many=(JOBS.women > 20) * 1, income=JOBS.income / 1e4)
    data["census"] /= 1e3
    family = sm.families.Binomial() if outcome == "many" else None
    prior = data[weights] if weights else np.ones(len(data))
    fitted = smf.glm(f"{outcome} ~ {terms}", data, family=family, var_weights=prior).fit(tol=1e-13)
    root = np.sqrt(prior * fitted.family.weights(fitted.mu))
    matrix, names = fitted.model.exog * np.array(root)[:, None], fitted.model.exog_names
    parts = [{part.partition("[")[0] for part in name.split(":")} for name in names]
    parts[0] = set()

    def volume(own, given):
        left = own - matrix[:, given] @ np.linalg.lstsq(matrix[:, given], own)[0]
        return np.linalg.det(left.T @ left)

    for name, row in by(uk.vif(data, f"{outcome} ~ {terms}", weights=weights), "term").items():
        term = set(name.split(":"))
        own = matrix[:, [each == term for each in parts]]
        lower, others = [each < term for each in parts], [not each >= term for each in parts]
        expected = (volume(own, lower) / volume(own, others)) ** (1 / own.shape[1])
        assert row["essential_vif"] == pytest.approx(expected)


def test_a_weighted_vif_has_the_unweighted_one_beside_it():
    found = uk.vif(JOBS, "prestige ~ education + income", weights="census")
    for key, weights in {"vif": JOBS.census, "unweighted_vif": 1}.items():
        r2 = smf.wls("education ~ income", JOBS, weights=weights).fit().rsquared
        assert_allclose(column(found, key), 1 / (1 - r2))


def test_the_auxiliary_regression_and_its_figures():
    found = uk.vif(JOBS, "prestige ~ education + income + women", auxiliary="income")
    theirs = smf.ols("income ~ education + women", JOBS).fit()
    assert_allclose(column(found, "estimate", "auxiliary"), theirs.params)
    assert_allclose(column(found, "std_error", "auxiliary"), theirs.bse)
    row, left = by(found, "term")["income"], 1 - theirs.rsquared
    assert_allclose([row["r2"], row["tolerance"], row["widening"]], [1 - left, left, left**-0.5])
