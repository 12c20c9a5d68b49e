import re

import numpy as np
import pytest
from support import dataset, rows

import unknot as uk

CARS = dataset("datasets", "mtcars").assign(g=["low", "high"] * 16)


def slope(data, term):
    return rows(uk.fit(data, f"mpg ~ {term}"))[1]["estimate"]


@pytest.mark.parametrize(
    "name", ["a.b", "größe", "体重", "वज़न", "`IL-6`", "`a (kg)`", "`2`", "`.`"]
)
def test_any_name_can_be_used(name):
    data = CARS.rename(columns={"wt": name.strip("`")})
    assert slope(data, name) == pytest.approx(np.polyfit(CARS.wt, CARS.mpg, 1)[0])


@pytest.mark.parametrize("data", [CARS, CARS.assign(T=CARS.hp.where(CARS.am == 1))])
def test_t_in_an_option_is_true_and_not_a_column(data):
    assert slope(data, "poly(wt, 2, raw = T)") == pytest.approx(np.polyfit(CARS.wt, CARS.mpg, 2)[1])


def test_a_real_column_wins_over_a_stata_prefix():
    data = CARS.assign(**{"c.wt": CARS.hp})
    assert slope(data, "c.wt") == pytest.approx(np.polyfit(CARS.hp, CARS.mpg, 1)[0])
    assert "'c.wt' is read as the column of that name" in str(uk.fit(data, "mpg ~ c.wt"))


@pytest.mark.parametrize("name", ["IL-6", "IL-1", "body weight", "BMI (kg/m2)", "2nd"])
def test_an_unquoted_name_gets_a_hint_about_backticks(name):
    with pytest.raises(uk.InputError, match=re.escape(f"backticks: `{name}`")):
        uk.fit(CARS.assign(**{name: CARS.wt, "IL": CARS.hp}), f"mpg ~ hp + {name}")


@pytest.mark.parametrize(
    ("term", "message"),
    [
        ("dips", "no column named 'dips'. Did you mean 'disp'?"),
        ("i.cly", "Did you mean 'cyl'?"),
        ("wt#am", "'wt' has fractions. Write c.wt"),
        ("c.g", "g is categorical, but a number is needed"),
        ("I(wt:hp)", "':' has no meaning"),
        ("log(.)", "can only be a term"),
        ("log(poly(wt, 2))", "must be a term of its own"),
        ("I(g == 'hihg')", "no level 'hihg'. Did you mean 'high'?"),
        ("I(wt > 3 | 'hihg' == g)", "no level 'hihg'"),
        ("I(g %in% c('low', 'hihg'))", "no level 'hihg'"),
    ],
)
def test_wrong_names_are_explained(term, message):
    with pytest.raises(uk.InputError, match=re.escape(message)):
        slope(CARS, term)


@pytest.mark.filterwarnings("error")
def test_an_infinite_value_in_a_crossed_name_is_named():
    with pytest.raises(uk.InputError, match="'am' is infinite in row 1"):
        slope(CARS.assign(am=CARS.am.replace(1, np.inf)), "am#vs")
