"""A matrix with its n gives what its rows give."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from support import codes, column, dataset

import unknot as uk

FORMULA = "mpg ~ disp + cyl + wt"


@pytest.fixture(scope="module")
def cars():
    return dataset("datasets", "mtcars")[["mpg", "disp", "cyl", "wt"]]


@pytest.mark.parametrize("form", ["cov", "corr"])
def test_the_fit_equals_that_of_the_rows(cars, form):
    table = getattr(cars, form)().assign(Mean=cars.mean())
    model = uk.fit(
        uk.matrix(table.assign(SD=cars.std()) if form == "corr" else table, n=32), FORMULA
    )
    expected = smf.ols(FORMULA, cars).fit()
    assert column(model, "estimate") == pytest.approx(expected.params.to_numpy())
    assert column(model, "std_error") == pytest.approx(expected.bse.to_numpy())
    assert model.facts["r2"] == pytest.approx(expected.rsquared)


def test_a_bare_array_of_correlations(cars):
    correlations = cars.corr().to_numpy()
    expected = np.linalg.inv(correlations).diagonal()
    assert column(uk.vif(uk.matrix(correlations, n=32)), "vif") == pytest.approx(expected)


def test_a_table_as_a_paper_prints_it(tmp_path):
    path = tmp_path / "table2.csv"
    path.write_text(
        "Variable,M,SD,1,2,3\n1. anxiety,10,2,—,,\n"
        "2. worry,20,5,.93**,—,\n3. sleep,7,1,−.40*,−.42*,—\n",
        encoding="utf-8",
    )
    found = uk.check(uk.matrix(path, n=200), "sleep ~ anxiety + worry")
    assert column(found, "vif") == pytest.approx([1 / (1 - 0.93**2)] * 2)
    slope = (-0.40 + 0.42 * 0.93) / (1 - 0.93**2) * 1 / 2
    assert column(found, "estimate", "coefficients")[1] == pytest.approx(slope)
    assert codes(found) == ["overlap"]
    assert "does not keep its rows" in found.facts["not_checked"][0]
    assert found.findings[0].command.endswith("--n 200")


@pytest.mark.parametrize("name", ["belsley", "dependencies", "correlations", "commonality"])
def test_analyses_that_need_no_rows(cars, name):
    table = cars.cov().assign(Mean=cars.mean())
    ours, theirs = (
        getattr(uk, name)(data, FORMULA).table for data in (uk.matrix(table, n=32), cars)
    )
    numeric = ours.select_dtypes("number").columns.difference(["spearman"])
    assert ours[numeric].to_numpy() == pytest.approx(theirs[numeric].to_numpy(), nan_ok=True)


@pytest.mark.parametrize(
    ("table", "formula", "message"),
    [
        ({"a": [1, 0.9, 0.9], "b": [0.9, 1, -0.9], "c": [0.9, -0.9, 1]}, None, "No data can give"),
        ({"a": [1, 0.5], "b": [0.6, 1]}, None, "two different figures for 'a' with 'b'"),
        ({"a": [1, None], "b": [None, 1]}, None, "no figure"),
        ({"a": [1, 0.5, 0.1, 0.2], "b": [0.5, 1, 0.1, 0.2]}, None, "square"),
        ({"a": [1, 0.5], "b": [0.5, 1]}, "a ~ log(b)", "no functions"),
    ],
)
def test_what_cannot_be_a_matrix_is_named(table, formula, message):
    with pytest.raises(uk.InputError, match=message):
        uk.vif(uk.matrix(table, n=50), formula)


def test_what_needs_rows_says_so(cars):
    with pytest.raises(uk.InputError, match="does not keep its rows"):
        uk.stability(uk.matrix(cars.corr(), n=32), FORMULA)
