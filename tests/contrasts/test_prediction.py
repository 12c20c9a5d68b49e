import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from support import column, dataset

import unknot as uk

CARS = dataset("datasets", "mtcars").assign(g=["low", "high"] * 16)
NEW = pd.DataFrame({"wt": [1.0, 3, 7], "hp": [90, 100, 400], "cyl": [8, 8, 6], "g": "low"})


@pytest.mark.parametrize(
    ("terms", "same"),
    [
        ("wt * factor(cyl) + g", "wt * C(cyl) + g"),
        ("poly(wt, 2) + scale(hp)", "wt + I(wt**2) + hp"),
        ("0 + log(wt)", "0 + np.log(wt)"),
        ("ns(wt, knots = 3)", "0 + cr(wt, knots=[3])"),
    ],
)
def test_linear_predictions_and_both_intervals(terms, same):
    ours = uk.fit(CARS, f"mpg ~ {terms}").predict(NEW, level=0.9)
    theirs = smf.ols(f"mpg ~ {same}", CARS).fit().get_prediction(NEW).summary_frame(0.1)
    keys = ["estimate", "std_error", "ci_low", "ci_high", "pi_low", "pi_high"]
    assert_allclose(ours.table[keys], theirs, 1e-8)


@pytest.mark.parametrize(
    ("outcome", "family", "kind"),
    [("vs", "logistic", sm.families.Binomial), ("carb", "poisson", sm.families.Poisson)],
)
def test_generalized_predictions_are_on_the_outcomes_scale(outcome, family, kind):
    ours = uk.fit(CARS, f"{outcome} ~ wt + offset(log(hp))", family=family).predict(NEW)
    theirs = smf.glm(f"{outcome} ~ wt", CARS, family=kind(), offset=np.log(CARS.hp)).fit(tol=1e-13)
    expected = theirs.get_prediction(NEW, offset=np.log(NEW.hp)).summary_frame()
    assert_allclose(ours.table[["estimate", "std_error", "ci_low", "ci_high"]], expected, 1e-6)


def test_a_row_with_a_missing_value_keeps_its_place():
    new = {"wt": [None, 3, 3], "g": ["low", None, "low"]}
    expected = smf.ols("mpg ~ wt + g", CARS).fit().predict(NEW)[1]
    found = uk.fit(CARS, "mpg ~ wt + g").predict(new)
    assert_allclose(column(found, "estimate"), [np.nan, np.nan, expected])
    assert list(found.tables["unknown"]["reason"]) == ["wt is missing", "g is missing"]


def test_only_rows_that_keep_a_dependency_are_predicted():
    model = uk.fit(CARS.assign(both=CARS.wt + CARS.hp), "mpg ~ wt + hp + both")
    found = model.predict(NEW.assign(both=NEW.wt + NEW.hp + [0, 0.01, 0]))
    expected = smf.ols("mpg ~ wt + hp", CARS).fit().predict(NEW) * [1, np.nan, 1]
    assert_allclose(column(found, "estimate"), expected)


def test_an_empty_cell_is_not_predicted():
    found = uk.fit(CARS, "mpg ~ i.cyl##i.gear").predict({"cyl": [8, 8], "gear": [4, 5]})
    assert_allclose(column(found, "estimate"), [np.nan, CARS.query("cyl==8 & gear==5").mpg.mean()])


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (NEW.drop(columns="wt"), "no column named 'wt'"),
        (NEW.assign(wt="heavy"), "'wt' holds numbers in the model"),
        (NEW[:0], "no rows"),
    ],
)
def test_unusable_new_data_are_explained(new, message):
    with pytest.raises(uk.InputError, match=message):
        uk.fit(CARS, "mpg ~ wt + g + factor(cyl)").predict(new)


def test_intervals_use_robust_errors():
    ours = uk.fit(CARS, "mpg ~ wt + hp", errors="HC3").predict(NEW, level=0.9)
    peer = smf.ols("mpg ~ wt + hp", CARS).fit(cov_type="HC3", use_t=True)
    expected = peer.get_prediction(NEW).summary_frame(0.1).iloc[:, :4]
    assert_allclose(ours.table[["estimate", "std_error", "ci_low", "ci_high"]], expected)


def test_a_profiled_model_says_that_its_predictions_are_walds():
    found = uk.fit(CARS, "vs ~ wt", profile=True).predict(NEW)
    peer = smf.glm("vs ~ wt", CARS, family=sm.families.Binomial()).fit(tol=1e-13)
    assert_allclose(found.table["ci_low"], peer.get_prediction(NEW).conf_int()[:, 0], 1e-6)
    assert "Wald" in found.facts["notes"][0]
