import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import by, only

import unknot as uk


@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
@pytest.mark.parametrize("x", [[1, 2, 3, 4, 5, 6, 7, 8], [1, 2, 3, 4, 4, 6, 7, 8]])
def test_a_separating_predictor_gets_no_ordinary_estimate(x, unit):
    found = uk.fit({"x": np.array(x) * unit, "y": [0] * 4 + [1] * 4}, "y ~ x")
    assert found.facts["converged"] is False
    assert only(found, "separation").severity == "serious"
    assert by(found, "name")["x"]["estimate"] in (None, "inf")
    assert by(found, "name")["x"]["p_value"] is None


@pytest.mark.parametrize("level", ["a", "c"])
@pytest.mark.parametrize(
    ("family", "model", "errors"),
    [("logistic", smf.logit, "nonrobust"), ("poisson", smf.poisson, "HC0")],  # Risk ratios.
)
def test_a_level_with_no_events_leaves_other_terms_right(family, model, errors, level, random):
    data = pd.DataFrame({"g": list("abc") * 40, "x": random.normal(size=120)})
    data["y"] = random.integers(0, 2, 120) * (data.g != level)
    ours = uk.fit(data, "y ~ g + x", family=family)
    theirs = model("y ~ g + x", data[data.g != level]).fit(cov_type=errors)
    assert list(only(ours, "separation").variables) == ["g"]
    assert by(ours, "name")["gc"]["p_value"] is None
    assert by(ours, "name")["x"]["estimate"] == pytest.approx(theirs.params.x)
    assert by(ours, "name")["x"]["std_error"] == pytest.approx(theirs.bse.x)


def test_a_steep_but_finite_fit_is_only_near_separation():
    data = pd.DataFrame({"x": np.arange(200.0), "y": [0] * 99 + [1, 0] + [1] * 99})
    found = uk.fit(data, "y ~ x")
    assert only(found, "separation").evidence["kind"] == "near"
    expected = smf.logit("y ~ x", data).fit(maxiter=99).params.x
    assert by(found, "name")["x"]["estimate"] == pytest.approx(expected)


@pytest.mark.parametrize("formula", ["y ~ g + x", "y ~ g + x - 1", "y ~ g - 1", "y ~ g * x"])
def test_pure_levels_of_a_large_factor_are_found_across_batches(formula, random):
    g, x = random.integers(40, size=70_000), random.normal(size=70_000)
    y = np.select([g == 0, g == 17], [0, 1], random.integers(0, 2, len(g)))
    found = uk.fit({"g": [f"g{at:02}" for at in g], "x": x, "y": y}, formula)
    assert only(found, "separation").evidence["rows_fitted"] == np.isin(g, [0, 17]).sum()


@pytest.mark.parametrize("spoilt", [False, True])
def test_one_late_row_decides_whether_many_are_separated(spoilt, random):
    x = random.normal(size=(130_000, 3))
    y = x @ [1, -2, 0.5] > 0.3
    x[-2], y[-2] = [0, 0, 0], spoilt
    found = uk.fit(np.column_stack([x, y]), "x4 ~ .")
    assert found.facts["converged"] is spoilt
    fitted = [each.evidence["rows_fitted"] for each in found.findings]
    assert fitted == ([] if spoilt else [len(y)])
