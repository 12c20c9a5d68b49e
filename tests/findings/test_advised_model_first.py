"""What is said must still hold in the model that is advised."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support import dataset, of_kind

import unknot as uk


def codes(result):
    return [each.code for each in result.findings]


def test_a_row_is_not_blamed_for_unbalancing_blocks():
    data = dataset("Stat2Data", "FranticFingers")
    assert codes(uk.check(data, "Rate ~ Drug", exposure="Drug")) == ["dependent_rows"]


def test_an_advised_count_model_predicts_counts_of_the_size_that_was_seen():
    data = dataset("HistData", "Snow.dates")
    (found,) = of_kind(uk.check(data, "deaths ~ attacks"), "count_outcome")
    assert found.action.formula == "deaths ~ log1p(attacks)"
    plain, logged = (
        smf.glm(f"deaths ~ {term}", data, family=sm.families.NegativeBinomial(alpha=1)).fit()
        for term in ("attacks", "np.log1p(attacks)")
    )
    assert logged.mu.max() < 2 * data.deaths.max() < plain.mu.max() / 2


def test_collinearity_that_outlasts_a_relation_names_the_exposure(random):
    """Simulated."""
    level = random.normal(50, 20, 700)
    low, high, dew = (level + random.normal(shift, 3, 700) for shift in (-8, 8, -10))
    data = pd.DataFrame({"low": low, "high": high, "dew": dew}).round()
    data["middle"] = np.ceil((data.low + data.high) / 2)
    data["y"] = 2 * (data.dew - data.middle) + random.normal(0, 4, 700)
    result = uk.check(data, "y ~ middle + dew + high + low", exposure="middle")
    (left,) = (each for each in result.findings if each.code == "overlap")
    assert left.headline.startswith("Without")
    assert "middle" in left.variables


@pytest.mark.parametrize("wanders", [False, True])
def test_changes_are_advised_only_for_residuals_that_wander(wanders, random):
    """Simulated. Sums over six overlapping periods correlate at 0.83, and at lag 6 not at all."""
    shocks = random.normal(size=(2, 1005))
    x, overlapping = (np.convolve(each, np.ones(6), "valid") for each in shocks)
    y = 3 * x + (shocks[1, 5:].cumsum() if wanders else overlapping)
    data = pd.DataFrame({"week": range(1000), "x": x, "y": y})
    (found,) = of_kind(uk.check(data, "y ~ x"), "autocorrelation")
    assert found.evidence["autocorrelation"] > 0.8
    assert ("model of the changes" in found.suggestion) == wanders
