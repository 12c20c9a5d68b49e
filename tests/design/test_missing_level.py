"""addNA, which keeps missing as a level. The data are simulated."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from support import column, only

import unknot as uk


@pytest.fixture
def houses(random):
    """No house has both a pool and a fence."""
    at = np.arange(60)
    pool = np.where(at < 12, np.resize(["Fair", "Super"], 60), None)
    fence = np.where(at >= 45, np.resize(["Wire", "Wood"], 60), None)
    area = random.normal(90, 10, 60)
    price = 2 * area + 30 * (at < 12) + random.normal(size=60)
    return pd.DataFrame({"price": price, "area": area, "pool": pool, "fence": fence})


def expected(houses, right="area + pool + fence"):
    return smf.ols(f"price ~ {right}", houses.fillna({"pool": "z", "fence": "z"})).fit()


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("right", ["addNA(.)", "area + addNA(pool) + addNA(fence)"])
def test_missing_is_the_last_level(houses, tmp_path, streaming, streamed, right):
    houses.to_csv(path := tmp_path / "houses.csv", index=False, na_rep="NA")
    if streamed:
        streaming(40)
    found, theirs = uk.fit(path, f"price ~ {right}"), expected(houses)
    assert list(found.table["name"])[2:4] == ["addNA(pool)Super", "addNA(pool)NA"]
    assert_allclose(column(found, "estimate"), theirs.params.iloc[[0, 5, 1, 2, 3, 4]])
    assert_allclose(column(found.predict(path), "estimate"), theirs.fittedvalues)
    bare = {"area": houses.area[20:22].tolist(), "pool": [None] * 2, "fence": [None] * 2}
    assert_allclose(column(found.predict(bare), "estimate"), theirs.fittedvalues[20:22])


def test_the_way_is_named_when_rows_are_lost_to_categories(houses):
    with pytest.raises(uk.InputError, match=r"addNA\(pool\).*addNA\(\.\)"):
        uk.fit(houses, "price ~ .")
    assert "addNA(pool)" in str(uk.fit(houses, "price ~ area + pool"))
    assert "addNA(pool)" in only(uk.check(houses, "price ~ area + pool"), "missing_rows").advice
    gappy = houses.assign(area=houses.area.mask(houses.index > 20))
    assert "addNA" not in str(uk.check(gappy, "price ~ area"))


def test_other_gaps_are_still_left_out_and_counted(houses):
    houses.loc[[20, 21], "area"] = np.nan
    found = uk.fit(houses.assign(id=[f"h{at}" for at in range(60)]), "price ~ addNA(.) - fence")
    assert found.facts["missing"] == {"area": 2}
    assert_allclose(
        column(found, "estimate"), expected(houses, "area + pool").params.iloc[[0, 3, 1, 2]]
    )


@pytest.mark.parametrize(
    ("term", "levels"),
    [
        ('relevel(addNA(pool), ref = "NA")', ["Fair", "Super"]),
        ('addNA(factor(pool, levels = c("Super", "Fair")))', ["Fair", "NA"]),
        ("addNA(floors)", ["10", "NA"]),
    ],
)
def test_it_combines_with_other_functions(houses, term, levels):
    houses["floors"] = np.resize([10, 2, np.nan], 60)
    found = uk.fit(houses, f"price ~ {term}")
    assert list(found.table["name"])[1:] == [term + level for level in levels]
    assert found.facts["n"] == 60


def test_a_level_spelt_na_stays_apart(houses):
    found = uk.fit(houses.replace({"Super": "NA"}), "price ~ addNA(pool)")
    assert list(found.table["name"])[1:] == ["addNA(pool)NA", "addNA(pool)<NA>"]


def test_compared_models_share_their_rows(houses):
    assert uk.compare(houses, ["price ~ area", "price ~ area + addNA(pool)"]).facts["n"] == 60
    found = uk.compare(houses, ["price ~ pool", "price ~ area + addNA(pool)"])
    assert found.facts["n"] == 12
