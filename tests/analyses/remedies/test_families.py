"""Remedies for censored times, counts and categories."""

import numpy as np
import pytest
import statsmodels.api as sm
from support import by, dataset, rows

import unknot as uk
from unknot.remedy.overfitting import calls_for_shrinkage, excess_partial_deviance

OUTCOMES = {
    "cox": "Surv(time, status)",
    "negative_binomial": "count",
    "poisson": "status",
    "logistic": "cbind(count, others)",
    "ordinal": "band",
    "multinomial": "band",
}


def simulated(height, seed=0):
    random = np.random.default_rng(seed)
    a, c = random.normal(size=(2, height))
    rate = np.exp(0.5 * a + 0.3 * c)
    time, end = random.exponential([1 / rate, np.ones(height)])
    return {
        "a": a,
        "b": a + random.normal(size=height) / 4,
        "c": c,
        "time": np.minimum(time, end),
        "status": (time < end) * 1,
        "count": random.poisson(3 * rate * random.gamma(2, 0.5, height)),
        "others": 1 + random.poisson(3, height),
        "band": np.digitize(a + random.logistic(size=height), [-1, 1]),
    }


@pytest.mark.parametrize("family", OUTCOMES)
def test_each_call_gives_the_estimates_that_are_shown(family):
    df = simulated(150)
    formula = f"{OUTCOMES[family]} ~ a + b + c"
    found = uk.remedies(df, formula, family=family, exposure="a", folds=3)
    shrunk = {"ridge", "lasso", "pcr"} if OUTCOMES[family] != "band" else set()
    assert {row["kind"] for row in rows(found)} == {"keep", "alone", "prune"} | shrunk
    assert ("outcome" in found.tables["estimates"].columns) == (family == "multinomial")
    for row in rows(found):
        made = rows(eval(row["call"], {"uk": uk, "df": df}), "coefficients")
        shown = [each for each in rows(found, "estimates") if each["remedy"] == row["remedy"]]
        expected = [each["estimate"] for each in made if each["name"] != "(Intercept)"]
        assert [each["estimate"] for each in shown] == pytest.approx(expected, 1e-6)
        assert np.isfinite(row["cv_error"])


def test_a_smaller_model_of_counts_is_judged_under_the_first_theta():
    data, formula = dataset("MASS", "Cars93"), "Horsepower ~ Weight + Width + Wheelbase"
    found = uk.remedies(data, formula, family="negative_binomial", folds=0)
    family = sm.families.NegativeBinomial(alpha=1 / uk.fit(found).facts["theta"])
    peer = sm.GLM(data.Horsepower, sm.add_constant(data.Width), family).fit()
    explained = by(found, "remedy")["Width alone"]["deviance_explained"]
    assert explained == pytest.approx(1 - peer.deviance / peer.null_deviance)


def test_censored_times_overfit_by_their_events_and_not_their_rows():
    data, formula = simulated(2000), "Surv(time, status) ~ a + b + c"
    assert not calls_for_shrinkage(uk.fit(data, formula).model)
    data["status"][np.flatnonzero(data["status"])[24:]] = 0
    model = uk.fit(data, formula).model
    assert calls_for_shrinkage(model)
    assert excess_partial_deviance(model) == pytest.approx(24 / 2000 * 3 / 20)
