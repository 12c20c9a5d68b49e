import re
from string import ascii_lowercase

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from support import column, dataset, rows

import unknot as uk
from unknot.data.opening import open_source
from unknot.formula.terms import read_formula

CARS = dataset("datasets", "mtcars").assign(g=list("ab") * 16)


def terms(data, formula=None, **keywords):
    return [row["term"] for row in rows(uk.vif(data, formula, **keywords))]


@pytest.mark.parametrize(
    ("stata", "patsy"),
    [
        ("i.cyl + c.wt", "C(cyl) + wt"),
        ("ib6.cyl", "C(cyl, Treatment(6))"),
        ("cyl##am", "C(cyl) * C(am)"),
        ("i.cyl#i.am", "C(cyl * 10 + am)"),
        ("i.cyl##c.wt", "C(cyl) * wt"),
        ("ib8.cyl##c.wt", "C(cyl, Treatment(8)) * wt"),
        ("i.cyl#c.wt", "C(cyl):wt"),
        ("c.wt#c.wt", "I(wt**2)"),
        ("c.wt##c.wt##c.wt", "wt + I(wt**2) + I(wt**3)"),
        ("c.wt##c.wt##am", "(wt + I(wt**2)) * C(am)"),
        ("am##(c.wt + c.hp)", "C(am) * (wt + hp)"),
        ("i.g#c.`wt`", "g:wt"),
    ],
)
def test_stata_syntax_has_statas_meaning(stata, patsy):
    ours, theirs = uk.fit(CARS, f"mpg ~ {stata}"), smf.ols(f"mpg ~ {patsy}", CARS).fit()
    assert_allclose(np.sort(column(ours, "estimate")), np.sort(theirs.params), 1e-8)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("mpg + hp ~ wt", "one outcome only. To compute it, write I(mpg + hp)"),
        ("mpg ~ mpg + wt", "both the outcome and a predictor"),
        ("mpg ~ wt + (1 | cyl)", "Random effects"),
        ("mpg ~ wt^2", "For a power, write I(wt^2)"),
        ("mpg ~ wt + 2", "2 cannot be a term"),
        ("mpg ~ wt > 3", "write I(wt > 3)"),
        ("mpg ~ 0", "neither a predictor nor an intercept"),
        ("~ wt", "the formula has no outcome"),
    ],
)
def test_meaningless_terms_are_explained(formula, message):
    with pytest.raises(uk.InputError, match=re.escape(message)):
        uk.fit(CARS, formula)


def test_dot_leaves_out_identifiers_and_weights_and_says_so():
    data = CARS[["mpg", "wt", "g", "carb"]].assign(car=[f"car {at}" for at in range(32)])
    found = uk.vif(data, "mpg ~ .", weights="carb")
    assert list(found.table["term"]) == ["wt", "g"]
    assert "'car', which looks like an identifier" in str(found)
    assert "'carb', which holds the weights" in str(found)
    assert terms(data, "mpg ~ . + car - carb") == ["wt", "g", "car"]


def test_dot_keeps_a_numeric_identifier_with_a_warning():
    found = uk.vif(CARS[["wt"]].assign(id=range(32)))
    assert list(found.table["term"]) == ["wt", "id"]
    assert "add '- id'" in str(found)


@pytest.mark.parametrize("formula", [None, "mpg ~ .", "mpg ~ .^2"])
@pytest.mark.parametrize("kind", ["float", "Int64", "object", "category", "string"])
def test_dot_leaves_out_an_empty_column_and_says_so(formula, kind):
    data = CARS[["mpg", "wt", "hp"]]
    padded = data.assign(blank=pd.Series([None] * 32, dtype=kind))
    assert terms(padded, formula) == terms(data, formula)
    assert "'blank', which has no values" in str(uk.vif(padded, formula))


def test_an_empty_column_of_a_file_or_polars_frame_is_left_out(tmp_path):
    frame = pl.DataFrame({"a": [1, 2, 4], "blank": [None] * 3, "b": [3, 1, 2]})
    frame.write_csv(tmp_path / "data.csv")
    assert terms(frame) == terms(tmp_path / "data.csv") == ["a", "b"]


def test_a_nearly_empty_column_is_kept(random):
    data = random.normal(size=(5000, 2))
    data[0, 1] = data[6:, 1] = np.nan
    assert uk.vif(data).facts["n"] == 5


def test_five_thousand_terms(random):
    data = random.normal(size=(6, 5001))
    names = [f"x{at}" for at in range(2, 5002)]
    formula = read_formula("x1 ~ " + " + ".join(names), open_source(data))
    assert [term.name for term in formula.terms] == names


@pytest.mark.parametrize(
    "formula", [f"({'+'.join(ascii_lowercase)})^26", "*".join(ascii_lowercase), ".^26", ".*.*.*.*."]
)
def test_an_explosion_of_terms_is_refused(formula):
    with pytest.raises(uk.InputError, match="more than 12,000 terms"):
        uk.vif({letter: [1, 2, 3] for letter in ascii_lowercase}, formula)


def test_too_many_columns_are_refused():
    with pytest.raises(uk.InputError, match="more than 12,000 terms"):
        uk.vif(np.ones((2, 12_001)))


def test_an_empty_name_is_not_taken_for_no_weights():
    """A shell gives one for a variable that was never set."""
    with pytest.raises(uk.InputError, match="no column named"):
        uk.fit(CARS, "mpg ~ wt", weights="")
