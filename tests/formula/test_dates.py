"""Dates in quotes. The data are simulated."""

import pandas as pd
import pytest
from support import rows

import unknot as uk


@pytest.fixture
def daily(random):
    return pd.DataFrame({"day": pd.date_range("2020-01-01", periods=90), "y": random.random(90)})


@pytest.mark.parametrize(
    ("comparison", "places"),
    [
        ('day >= "2020-03-01"', range(60, 90)),
        ('"2020-03-01" < day', range(61, 90)),
        ('day == "2020-01-03"', [2]),
        ('day %in% c("2020-01-03", "2020-02-01")', [2, 31]),
        ('day >= "2020-02-01" & day < "2020-03-01"', range(31, 60)),
        ("day > 18300", range(39, 90)),
    ],
)
def test_a_comparison_with_a_date_picks_those_days(daily, comparison, places):
    picked = daily.index.isin(places)
    slope = rows(uk.fit(daily, f"y ~ I({comparison})"))[1]["estimate"]
    assert slope == pytest.approx(daily.y[picked].mean() - daily.y[~picked].mean())


def test_what_is_no_date_is_refused(daily):
    with pytest.raises(uk.InputError, match="is not a date such as"):
        uk.fit(daily, 'y ~ I(day > "1/3/2020")')
    with pytest.raises(uk.InputError, match="does not hold dates"):
        uk.fit(daily.astype({"day": str}), 'y ~ I(day > "2020-03-01")')
