import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import column, dataset

import unknot as uk

AIR = dataset("datasets", "airquality")


def test_missing_values_are_counted_and_attributed():
    found = uk.fit(AIR, "Ozone ~ Solar.R + Wind")
    assert (found.facts["n"], found.facts["n_dropped"]) == (111, 42)
    assert found.facts["missing"] == {"Ozone": 37, "Solar.R": 7}
    assert "37 without Ozone" in str(found)


@pytest.mark.parametrize("formula", ["Temp ~ Wind", "Temp ~ . - Ozone - Solar.R"])
def test_other_columns_cost_no_rows(formula):
    assert uk.fit(AIR, formula).facts["n"] == 153


def test_scaling_uses_the_rows_of_the_model():
    kept = AIR.dropna(subset="Ozone")
    expected = np.polyfit((kept.Wind - kept.Wind.mean()) / kept.Wind.std(), kept.Ozone, 1)
    assert_allclose(column(uk.fit(AIR, "Ozone ~ scale(Wind)"), "estimate"), expected[::-1])


@pytest.mark.parametrize("row", [3, 69_999])
@pytest.mark.parametrize(
    ("formula", "weights", "value", "message"),
    [
        *(
            (formula, None, np.inf, "'x' is infinite in row {}")
            for formula in ("y ~ x", "x ~ y", "y ~ I(1/x)", "y ~ I(x > 1)", "y ~ poly(x, 2)")
        ),
        ("y ~ offset(x)", None, -np.inf, "'x' is infinite in row {}"),
        ("y ~ 1", "x", np.inf, "'x' is infinite in row {}"),
        ("y ~ 1", "x", -1, "weight 'x' is negative in row {}"),
        ("y ~ log(x)", None, 0, "log(x) is undefined in row {}, where x is 0. A logarithm"),
        ("log10(x) ~ y", None, -2, "log10(x) is undefined in row {}, where x is -2"),
        ("y ~ ns(log(x), 2)", None, -2, "log(x) is undefined in row {}"),
        ("y ~ sqrt(x)", None, -2, "sqrt(x) is undefined in row {}"),
        ("y ~ I(1/x)", None, 0, "row {}, where x is 0. A divisor cannot be zero"),
        ("y ~ x", None, 1e200, "too large to square"),
    ],
)
def test_an_unusable_value_is_named_with_its_row(formula, weights, value, message, row, random):
    x, y = random.uniform(1, 2, (2, 70_000))
    x[row - 1], x[-1], y[0] = value, value, np.nan
    with pytest.raises(uk.InputError, match=re.escape(message.format(f"{row:,}"))):
        uk.fit({"x": x, "y": y}, formula, weights=weights)
