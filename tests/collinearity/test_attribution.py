"""A figure is put down to its own cause. The data are simulated."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from support import by, rows

import unknot as uk


@pytest.fixture
def data(random):
    c = random.normal(size=60)
    a, b = 10 + c + random.normal(size=(2, 60))
    y = a + random.normal(size=60)
    return pd.DataFrame({"a": a, "b": b, "c": c, "g": random.choice(list("pqr"), 60), "y": y})


def test_each_correlation_has_its_own_p_value_beside_it(data):
    found = uk.correlations(data, "y ~ a + b + c + g")
    (pair,) = (row for row in rows(found) if (row["first"], row["second"]) == ("a", "b"))
    assert pair["p_value"] == pytest.approx(stats.pearsonr(data.a, data.b).pvalue)
    assert pair["partial_p_value"] == pytest.approx(smf.ols("a ~ b + c + g", data).fit().pvalues.b)
    outcome = by(found, "name", "outcome")
    assert outcome["b"]["zero_order_p_value"] == pytest.approx(stats.pearsonr(data.b, data.y)[1])
    assert outcome["g"]["zero_order_p_value"] == pytest.approx(
        smf.ols("y ~ g", data).fit().f_pvalue
    )
    heading = next(line for line in str(found).splitlines() if "measure" in line)
    assert heading.split() == ["measure", "value", "p", "partial", "p", "Spearman"]


@pytest.mark.parametrize("formula", ["~ a-c", "y ~ g + a-b"])
def test_a_minus_that_could_be_a_range_or_a_difference_is_refused(data, formula):
    with pytest.raises(uk.InputError, match="is not there to remove"):
        uk.vif(data, formula)


@pytest.mark.parametrize(
    ("formula", "absent"),
    [
        ("y ~ g + a - b", "b"),
        ("y ~ a * b - a:c", "a:c"),
        ("y ~ . - log(a)", "log(a)"),
        ("y ~ -c + a + b", "c"),
    ],
)
def test_removing_a_term_that_is_not_there_is_said(data, formula, absent):
    assert f"there is no {absent} to remove" in str(uk.vif(data, formula))


@pytest.mark.parametrize("formula", ["y ~ . - c - y", "y ~ a * b - b:a - 1", "y ~ a + b + c - b"])
def test_an_ordinary_removal_is_not_remarked_on(data, formula):
    assert "remove" not in str(uk.vif(data, formula))


def largest_index(*columns):
    sizes = np.linalg.eigvalsh(np.corrcoef(columns))
    return np.sqrt(sizes[-1] / sizes[0])


def test_belsley_tells_a_product_and_a_power_from_overlap(data):
    data.loc[:9, "y"] = np.nan
    found, used = uk.belsley(data, "y ~ a * b + I(a^2)"), data.dropna()
    a, b = used.a - used.a.mean(), used.b - used.b.mean()
    raw = largest_index(used.a, used.b, used.a * used.b, used.a**2)
    assert found.facts["condition_number_centred"] == pytest.approx(raw)
    assert found.facts["condition_number_essential"] == pytest.approx(
        largest_index(a, b, a * b, a**2)
    )
    assert "only the overlap" not in str(found)
