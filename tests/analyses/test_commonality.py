import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from support import by, column, dataset, rows

import unknot as uk

CARS = dataset("datasets", "mtcars")


@given(st.integers(0, 10_000), st.integers(1, 5))
def test_the_parts_of_a_predictor_add_up_to_its_squared_correlation(seed, size):
    random = np.random.default_rng(seed)
    values = random.normal(size=(40, size + 1)) @ random.normal(size=(size + 1, size + 1))
    parts = rows(uk.commonality(values, "x1 ~ ."))
    own = sum(part["commonality"] for part in parts if "x2" in part["terms"])
    assert own == pytest.approx(np.corrcoef(values.T)[0, 1] ** 2, abs=1e-9)


def test_groups_and_interactions_count_as_one():
    found = uk.commonality(CARS, "mpg ~ disp + cyl + wt * hp", groups={"engine": "disp,cyl"})
    full, rest = (smf.ols(f"mpg ~ {f}wt * hp", CARS).fit().rsquared for f in ("disp + cyl + ", ""))
    predictors = by(found, "name", "predictors")
    assert list(predictors) == ["engine", "wt * hp"]
    assert predictors["engine"]["unique"] == pytest.approx(full - rest)


def test_a_logistic_model_splits_the_deviance_explained():
    full, alone = (smf.logit(f"vs ~ {f}", CARS).fit(disp=0).prsquared for f in ("wt + hp", "hp"))
    found = uk.commonality(CARS, "vs ~ wt + hp")
    assert column(found, "commonality").sum() == pytest.approx(full)
    assert column(found, "commonality")[0] == pytest.approx(full - alone)


def test_a_negative_part_is_explained_as_suppression(random):
    signal, nuisance = random.normal(size=(2, 200))
    found = uk.commonality(
        {"y": signal, "a": signal + nuisance, "b": nuisance + signal[::-1] / 4}, "y ~ ."
    )
    assert column(found, "commonality")[2] < -0.2
    assert "suppression" in str(found)


def test_many_predictors_get_their_unique_parts_only(random):
    found = uk.commonality(random.normal(size=(100, 21)), "x1 ~ .")
    assert (len(found.table), found.facts["all_subsets"]) == (20, False)


@pytest.mark.parametrize(
    ("family", "theirs"),
    [
        ("gamma", sm.families.Gamma(sm.families.links.Log())),
        ("quasipoisson", sm.families.Poisson()),
    ],
)
def test_other_families_split_their_deviance(family, theirs):
    fits = [smf.glm(f"hp ~ {f}", CARS, family=theirs).fit() for f in ("wt", "qsec", "wt + qsec")]
    found = uk.commonality(CARS, "hp ~ wt + qsec", family=family)
    expected = [1 - each.deviance / each.null_deviance for each in fits]
    assert column(found, "subset_r2") == pytest.approx(expected)
    assert "R²" not in str(found)


def test_a_penalized_deviance_is_not_split():
    model = uk.fit(CARS, "vs ~ wt + hp", firth=True)
    with pytest.raises(uk.InputError, match="firth=False"):
        uk.commonality(model)
    assert rows(uk.commonality(model, firth=False)) == rows(uk.commonality(CARS, "vs ~ wt + hp"))
