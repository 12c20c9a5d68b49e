import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from support import by, column

import unknot as uk

DOSE = np.array(["low", "mid", "high"] * 4)
Y = np.array([3.0, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8])
ORDER = ["none", "mid", "low", "high"]
PLAIN = {"y": Y, "g": DOSE}


@pytest.mark.parametrize(
    ("data", "term", "levels"),
    [
        (PLAIN, "g", ["high", "low", "mid"]),
        (pd.DataFrame({"y": Y, "g": pd.Categorical(DOSE, ORDER)}), "g", ORDER[1:]),
        (pd.DataFrame({"y": Y, "g": pd.Categorical(DOSE, ORDER, True)}), "g", ORDER[1:]),
        (pl.DataFrame(PLAIN).cast({"g": pl.Enum(ORDER)}), "g", ORDER[1:]),
        (PLAIN, 'relevel(g, ref = "mid")', ["mid", "high", "low"]),
        (PLAIN, 'C(g, Treatment("low"))', ["low", "high", "mid"]),
        (PLAIN, 'factor(g, levels = c("low", "mid", "none", "high"))', ["low", "mid", "high"]),
    ],
)
def test_levels_are_ordered_and_the_reference_is_shown(data, term, levels):
    found, means = uk.fit(data, f"y ~ {term}"), [Y[level == DOSE].mean() for level in levels]
    assert list(by(found, "name"))[1:] == [term + level for level in levels[1:]]
    assert_allclose(column(found, "estimate"), [means[0], *(means[1:] - means[0])])
    assert found.facts["references"] == {"g": levels[0]}
    assert f"g = {levels[0]}" in str(found)


def test_numbers_are_ordered_as_numbers():
    found = uk.fit({"y": Y, "g": [100, 9, 20] * 4}, "y ~ factor(g)")
    assert list(by(found, "name"))[1:] == ["factor(g)20", "factor(g)100"]


def test_a_level_only_in_incomplete_rows_gets_no_column():
    found = uk.fit({"y": np.where(DOSE == "high", np.nan, Y), "g": DOSE}, "y ~ g")
    assert list(by(found, "name")) == ["(Intercept)", "gmid"]


@pytest.mark.parametrize("term", ["flag", "I(x > 0)", "I(!(x <= 0))", 'I(g == "a")'])
def test_truths_are_factors_that_keep_missing_values(term):
    data = {"y": Y, "flag": [True, False, None] * 4, "x": [1, 0, None] * 4}
    found = uk.fit(data | {"g": ["a", "b", None] * 4}, f"y ~ {term}")
    assert found.facts["n"] == 8
    assert by(found, "name")[f"{term}TRUE"]["estimate"] == pytest.approx((Y[::3] - Y[1::3]).mean())


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("relevel(g, 'hihg')", "no level 'hihg' in the rows used. Did you mean 'high'?"),
        ("ib2.g", "no level '2'"),
        ("factor(g, levels = c('low', 'mid'))", "does not list the level 'high'"),
        ("factor(g, labels = c('a', 'b'))", "needs 3 different labels"),
    ],
)
def test_wrong_levels_are_explained(term, message):
    with pytest.raises(uk.InputError, match=re.escape(message)):
        uk.fit(PLAIN, f"y ~ {term}")


def test_a_million_levels_are_refused():
    with pytest.raises(uk.InputError, match="more than 12,000 levels"):
        uk.vif({"id": np.arange(1_000_000)}, "factor(id)")


def test_an_interaction_of_too_many_cells_is_refused():
    with pytest.raises(uk.InputError, match="more than 12,000 columns"):
        uk.vif({name: np.arange(1000) for name in "abc"}, "factor(a):factor(b):factor(c)")
