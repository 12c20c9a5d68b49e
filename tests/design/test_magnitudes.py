"""Centres come from the model's own rows, and extreme units are refused. The data are simulated."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from support import codes, column

import unknot as uk


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("gap", ["y", "w"])
@pytest.mark.parametrize("right", ["year + I(year^2) + I(year^3)", "poly(year, 6)"])
def test_rows_left_out_do_not_move_the_centres(right, gap, streamed, streaming, random, tmp_path):
    year = random.integers(2012, 2021, 400).astype(float)
    used = pd.DataFrame({"year": year, "y": np.sin(year / 4) + random.normal(size=400), "w": 1.0})
    unused = pd.DataFrame({"year": np.zeros(1500), "y": np.nan if gap == "y" else 1, "w": 0})
    pd.concat([unused, used]).to_csv(tmp_path / "years.csv", index=False)
    if streamed:
        streaming()
    found = uk.fit(tmp_path / "years.csv", f"y ~ {right}", weights="w")
    expected = sm.OLS(used.y, np.vander((year - 2016) / 4, 7 if "poly" in right else 4)).fit()
    assert "dependency" not in codes(found)
    assert found.facts["deviance"] == pytest.approx(expected.ssr, 1e-10)


@pytest.fixture
def data(random):
    a, b, noise = random.normal(size=(3, 200))
    return pd.DataFrame({"a": a, "b": a + b, "y": a + noise, "w": random.uniform(1, 2, 200)})


def test_a_submodel_keeps_the_centres_of_the_summary_that_it_shares(data):
    data = data.assign(c=(data.a + data.b / 50).where(data.a > 0), a=data.a + 100)
    pruned = uk.prune(data, "y ~ a + c", keep="a")
    expected = sm.OLS.from_formula("y ~ a", data.dropna()).fit().params
    assert column(uk.fit(pruned), "estimate") == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize(
    ("formula", "scales", "named"),
    [
        ("y ~ a + b", {"a": 1e-200}, "of a, .* too small"),
        ("y ~ a + b", {"y": 1e-200}, "of y, .* too small"),
        ("y ~ a + b", {"y": 1e-160}, "of y, .* too small"),
        ("y ~ a + b", {"w": 1e200}, "of w, .* too large"),
        ("y ~ a + b", {"y": 1e-140, "w": 1e-130}, "of y, .* too small"),
        ("y ~ a + b", {"a": 1e110, "y": 1e-100}, "of a, .* too large"),
        ("y ~ a:b", {"a": 1e-200, "b": 1e-200}, "of a × b, .* too small"),
        ("y ~ a + I(a^2)", {"a": 1e-100}, r"of I\(a\^2\), .* too small"),
        ("y ~ poly(a, 2)", {"a": 1e-200}, "small to square"),
    ],
)
def test_units_that_cannot_be_squared_are_refused(data, formula, scales, named):
    scaled = data.assign(**{name: data[name] * scale for name, scale in scales.items()})
    with pytest.raises(uk.InputError, match=named):
        uk.fit(scaled, formula, weights="w")


def test_tiny_values_in_rows_that_the_sample_misses_are_refused(data):
    with pytest.raises(uk.InputError, match="too small"):
        uk.vif(data.assign(a=(data.index == 1) * 1e-200), "~ a + b")


def test_a_column_that_is_only_mostly_tiny_is_fitted(data):
    data["a"] = np.where(data.index == 1, 0.5, 1e-250)
    expected = 1 / (1 - data.a.corr(data.b) ** 2)
    assert column(uk.vif(data, "~ a + b"), "vif") == pytest.approx([expected] * 2)
