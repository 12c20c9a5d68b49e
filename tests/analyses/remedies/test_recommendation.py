"""The recommendation: `check`'s to explain, and a sound default to predict. Data are simulated."""

import numpy as np
import pandas as pd
import pytest
from findings.corpus.scoring import load
from support import by, codes, dataset, only, rows

import unknot as uk

TOO_SLOW = ("ames", "wagepan")
SHRUNK = {"ridge", "lasso", "pcr", "pls"}
TO_EXPLAIN = [
    pytest.param(model, id=model.name)
    for model in load()[::2]
    if model.name not in TOO_SLOW and model.options.get("goal") != "predict"
]


def correlated(random, n, width, r, slopes):
    x = r**0.5 * random.normal(size=(n, 1)) + (1 - r) ** 0.5 * random.normal(size=(n, width))
    return pd.DataFrame(x).add_prefix("x").assign(y=x @ slopes + random.normal(size=n))


def chosen(result):
    (row,) = (row for row in rows(result) if row["recommended"])
    return row


def terms_of(data, formula):
    return {*uk.vif(data, formula).model.design.names}


@pytest.mark.parametrize("model", TO_EXPLAIN)
def test_on_real_models_it_recommends_what_check_does(model):
    data = model.frame()
    found = uk.remedies(data, model.formula, folds=0, **model.options)
    if advised := [each.recommended for each in model.check().findings if each.recommended]:
        made = eval(found.facts["call"], {"uk": uk, "df": data}).model.design.names
        wanted = [terms_of(data, each) for each in advised]
        assert {*made} in (wanted[0], set.intersection(*wanted))
    else:
        assert chosen(found)["kind"] == "keep"
    assert rows(found)[0]["kind"] == "keep"
    exposure = {*np.atleast_1d(model.options.get("exposure", []))}
    assert all(exposure.isdisjoint(row["dropped"]) for row in rows(found))


def test_the_readings_of_an_exposure_are_those_of_check(random):
    data = correlated(random, 80, 3, 0.95, np.full(3, 0.2))
    finding = only(uk.check(data, "y ~ .", exposure="x0"), "overlap")
    assert finding.suggestion in uk.remedies(data, "y ~ .", exposure="x0", folds=0).facts["reason"]


def test_the_only_significant_member_stays(random):
    data = correlated(random, 300, 3, 0.9, [2, 0, 0])
    noise = data.y - 2 * data.x0  # Its part along the predictors goes, so the true slopes show.
    x = np.column_stack([np.ones(300), data.drop(columns="y")])
    data["y"] -= x @ np.linalg.lstsq(x, noise)[0]
    assert [row["p_value"] < 0.05 for row in rows(uk.fit(data, "y ~ ."))[1:]] == [1, 0, 0]
    drops = [row for row in rows(uk.remedies(data, "y ~ .", folds=0)) if row["kind"] != "combine"]
    assert {name for row in drops for name in row["dropped"]} == {"x1", "x2"}


def test_a_root_cause_comes_first():
    cars, formula = dataset("datasets", "mtcars"), "am ~ wt + disp + cyl + hp + qsec"
    found = uk.remedies(cars, formula, folds=0)
    assert codes(found)[0] == "separation"
    assert found.findings[0].headline in found.facts["reason"]


@pytest.mark.parametrize(("width", "r"), [(12, 0.9), (12, 0), (60, 0.5)])
def test_with_few_rows_the_call_makes_the_shrunk_fit_that_was_scored(width, r, random):
    data = correlated(random, 40, width, r, np.full(width, 2 / width))
    found = uk.remedies(data, "y ~ .", goal="predict", folds=4, seed=3)
    row, made = chosen(found), eval(found.facts["call"], {"uk": uk, "df": data})
    assert row["kind"] in SHRUNK
    assert [row["deviance"], row["tuning_error"]] == pytest.approx(
        [made.facts["deviance"], made.facts["cv_error"]]
    )


def test_check_speaks_of_few_rows_with_no_collinearity(random):
    data = correlated(random, 60, 12, 0, np.full(12, 0.3))
    assert (
        only(uk.check(data, "y ~ .", goal="predict"), "too_few_rows").action.analysis == "remedies"
    )
    assert "too_few_rows" not in codes(uk.check(data, "y ~ ."))


def test_a_sparse_truth_gets_the_lasso_unless_that_drops_a_kept_term(random):
    data = correlated(random, 60, 25, 0.3, 3 * np.eye(25)[0])
    found = uk.remedies(data, "y ~ .", goal="predict", folds=4)
    assert chosen(found)["kind"] == "lasso"
    keep = by(found, "kind")["lasso"]["dropped"][0]
    assert (
        keep
        not in chosen(uk.remedies(data, "y ~ .", goal="predict", folds=4, keep=keep))["dropped"]
    )


def test_with_plentiful_rows_the_model_stays(random):
    data = correlated(random, 1000, 5, 0.9, np.full(5, 0.3))
    assert chosen(uk.remedies(data, "y ~ .", goal="predict", folds=3))["kind"] == "keep"


def test_the_lasso_reaches_the_penalties_that_spectra_need():
    meats = dataset("modeldata", "meats").drop(columns=["water", "protein"]).filter(regex="x_|fat")
    # With fewer rows than columns, glmnet's grid would end at a hundredth of the largest.
    lasso, ridge = (method(meats[:90], "fat ~ .", folds=3) for method in (uk.lasso, uk.ridge))
    assert lasso.facts["cv_error"] < 1.3 * ridge.facts["cv_error"]


def test_dependent_rows_come_first_and_every_call_allows_for_them(random):
    data = correlated(random, 40, 2, 0.95, np.ones(2)).assign(id=range(40))
    data = pd.concat([data] * 6, ignore_index=True)
    data["y"] += random.normal(0, 0.3, len(data))
    found = uk.remedies(data, "y ~ x0 + x1", folds=0)
    assert codes(found)[0] == "dependent_rows"
    assert all('cluster="id"' in row["call"] for row in rows(found))


def test_a_leak_is_not_shrunk(random):
    data = correlated(random, 80, 8, 0, np.ones(8)).assign(y=lambda d: (d.x0 > 0) * 1)
    found = uk.remedies(data, "y ~ .", goal="predict")
    assert codes(found)[0] == "separation"
    assert SHRUNK.isdisjoint(row["kind"] for row in rows(found))
    assert found.facts["first"] == "separation" or "x0" in chosen(found)["dropped"]


def test_copies_get_only_the_remedies_that_end_the_dependency(random):
    data = correlated(random, 100, 2, 0, np.ones(2)).assign(a=lambda d: 2 * d.x0, b=lambda d: -d.x0)
    _, *remedies = rows(uk.remedies(data, "y ~ .", folds=3))
    assert remedies
    assert all(row["max_vif"] < 2 for row in remedies)


def test_with_no_folds_few_rows_still_get_ridge(random):
    data = correlated(random, 40, 12, 0, np.ones(12))
    assert chosen(uk.remedies(data, "y ~ .", goal="predict", folds=0))["kind"] == "ridge"
