import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from support import column, dataset

import unknot as uk

CARS = dataset("datasets", "mtcars").assign(g=list("abcd") * 8)
WT = CARS.wt


@pytest.mark.parametrize(
    ("term", "values"),
    [
        ("log(wt, 3)", np.log(WT) / np.log(3)),
        ("log1p(wt)", np.log(1 + WT)),
        ("I(2 * -wt %% 3)", WT.map(lambda each: 2 * (-each % 3))),
        ("round(wt)", WT.map(round)),
        ("round(100 * wt, -2)", 100 * WT.map(round)),
        ("center(wt)", WT - WT.mean()),
        ("I((wt - mean(wt)) / sd(wt))", (WT - WT.mean()) / WT.std()),
        ("I(-wt^2)", -(WT**2)),
        ("I(2^-wt ** 0.5)", 2 ** -(WT**0.5)),
        ("I(wt / hp * 2)", WT / CARS.hp * 2),
        ("I(wt > 3 & !(am == 1) | hp > 250)", (WT > 3) & (CARS.am != 1) | (CARS.hp > 250)),
        ("I(g %in% c('a', 'c'))", CARS.g.isin(["a", "c"])),
        ("I(carb %in% 2:4)", CARS.carb.between(2, 4)),
        ("I(g != 'a')", CARS.g != "a"),
    ],
)
def test_expressions_have_their_values(term, values):
    expected = np.polyfit(values.astype(float), CARS.mpg, 1)[::-1]
    assert_allclose(column(uk.fit(CARS, f"mpg ~ {term}"), "estimate"), expected, 1e-9)


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("np.log(wt)", "not a function that a formula can use. Did you mean 'log'?"),
        ("log()", "needs a variable as its first argument"),
        ("month(wt)", "needs a column of dates"),
        ("wt %% 2", "cannot be a term"),
        ("sqrt(wt, 2)", "does not take so many arguments"),
        ("poly(wt, deg = 2)", "an option 'deg'. Its options are: degree, raw"),
        ("poly(wt, 2.5)", "degree must be a whole number from 1 to 30"),
        ("poly(wt, 1e9)", "degree must be a whole number from 1 to 30"),
        ("poly(wt, 2, raw = 1)", "raw must be TRUE or FALSE"),
        ("log(wt, hp)", "base must be a number"),
        ("ns(wt, knots = hp)", "knots must be a list"),
        ("relevel(g, a)", "ref must be a level"),
        ("log('wt')", "in backticks, not quotes"),
        ("log(g)", 'a number is needed, as in I(g == "a")'),
        ("poly(cyl, 3)", "needs more than 3 different values"),
        ("poly(wt, 30) + poly(am, 30)", "Lower the degree"),
        ("ns(wt, knots = 9)", "must lie strictly between 1.513 and 5.424"),
        ("ns(wt, knots = 'a')", "knots must be numbers"),
        pytest.param("I(" + "(" * 15 + "wt" + "^30)" * 16, "undefined in row 1", id="tower"),
    ],
)
def test_wrong_calls_are_explained(term, message):
    with pytest.raises(uk.InputError, match=re.escape(message)):
        uk.fit(CARS, f"mpg ~ {term}")


def test_month_is_that_of_the_calendar():
    dates = pd.Series(pd.date_range("1967-11-30", periods=900, freq="2D"))
    data = pd.DataFrame({"date": dates.mask(dates.index == 4), "y": dates.dt.month * 2.0})
    result = uk.fit(data, "y ~ month(date)")
    assert result.model.n == 899
    assert [*result.table["estimate"]] == pytest.approx([0, 2], abs=1e-9)
    zoned = data.assign(date=dates.dt.tz_localize("Asia/Tokyo"))
    with pytest.raises(uk.InputError, match="no time of day"):
        uk.fit(zoned, "y ~ month(date)")
