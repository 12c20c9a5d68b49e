"""How much of a model `check` shows. Its findings are tested with their rules."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from support import dataset

import unknot as uk


def test_the_table_is_headed_as_cut_only_when_terms_are_left_out(random):
    data = pd.DataFrame(random.normal(size=(200, 41))).add_prefix("x")
    data["g"] = [f"g{at % 40}" for at in range(200)]
    assert "of 41 terms, by VIF" in str(uk.check(data, "x0 ~ ."))
    assert "by VIF" not in str(uk.check(data, "x0 ~ x1 + g", exposure="g"))


def test_the_ellipse_has_the_model_s_own_covariance_and_level():
    cars = dataset("datasets", "mtcars")
    formula = "mpg ~ disp + cyl"
    expected = smf.ols(formula, cars).fit(cov_type="HC3")
    figure = uk.check(cars, formula, errors="HC3", level=0.8).plot("ellipse")
    (axes,) = figure.axes
    outline = max((patch.get_path().vertices for patch in axes.patches), key=len)
    names = [label.split()[-1] for label in (axes.get_xlabel(), axes.get_ylabel())]
    distances = outline - expected.params[names].to_numpy()
    precision = np.linalg.inv(expected.cov_params().loc[names, names])
    wald = np.einsum("ij,jk,ik->i", distances, precision, distances)
    assert wald == pytest.approx(2 * stats.f.ppf(0.8, 2, 29))


def test_it_warns_of_few_clusters():
    found = uk.check(dataset("datasets", "mtcars"), "mpg ~ wt + hp", cluster="carb")
    assert "only 6 clusters" in found.facts["cautions"][0]
    assert "only 6 clusters" in str(found)
