"""Centring, against R's figures and against the fit that it must not change."""

import pytest
from support import by, cases, column, dataset, needs_reference, reference_data

import unknot as uk

CARS = dataset("datasets", "mtcars")
pytestmark = pytest.mark.filterwarnings("error")
CENTRED = [
    each for each in cases(None) if each.values[0] and "centred" in each.values[0]["expected"]
]


@needs_reference
@pytest.mark.parametrize("case", CENTRED)
def test_against_r(case):
    expected, data = case["expected"]["centred"], reference_data(case["data"][5:-4])
    found = uk.center(data, case["formula"], variables=list(expected["means"]))
    tolerance = 1e-7 if case["family"] == "linear" else 1e-6
    assert found.facts["means"] == pytest.approx(expected["means"], rel=1e-7)
    assert column(found, "gvif") == pytest.approx([v["gvif"] for v in expected["vif"]], tolerance)
    for key in ("estimate", "std_error"):
        wanted = [each[key] for each in expected["coefficients"]]
        assert column(found, key, "coefficients") == pytest.approx(wanted, tolerance)


@pytest.mark.parametrize(
    ("terms", "centred"),
    [
        ("wt * hp + qsec", {"wt", "hp"}),
        ("wt + I(wt^2) + I(wt^0.5) + log(wt)", {"wt"}),
        ("log(hp) * factor(am)", {"log(hp)"}),
        ("poly(wt, 3, raw = TRUE)", {"wt"}),
        ("wt * hp + ns(wt, knots = 3):qsec", {"wt", "hp"}),
        ("wt + hp + I(wt * hp)", {"wt", "hp"}),
        ("I(wt + drat) * hp", {"wt + drat", "hp"}),
        ("wt + wt:hp", {"hp"}),
        ("c.wt##c.wt", {"wt"}),
        ("wt * hp - 1", set()),
        ("center(wt) * scale(hp)", set()),
    ],
)
def test_the_formula_runs_and_changes_no_fitted_value(terms, centred):
    found = uk.center(CARS, f"mpg ~ {terms}")
    assert set(found.facts["means"]) == centred
    old, new = (uk.fit(CARS, each).predict(CARS) for each in (f"mpg ~ {terms}", found.formula))
    assert column(new, "estimate") == pytest.approx(column(old, "estimate"), rel=1e-7)
    before = column(uk.vif(CARS, f"mpg ~ {terms}"), "essential_vif")
    assert column(found, "essential_vif") == pytest.approx(before, rel=1e-7)


def test_what_cannot_be_centred_is_said():
    found = uk.center(CARS, "mpg ~ wt + wt:hp")
    assert found.facts["not_centred"] == ["wt"]
    assert by(found, "term")["wt:hp"]["centred_term"] == "wt:center(hp)"
    with pytest.raises(uk.InputError, match="categorical"):
        uk.center(CARS, "mpg ~ wt * factor(am)", variables="wt,am")
    with pytest.raises(uk.InputError, match="does not keep its rows"):
        uk.center(uk.matrix(CARS.corr(), n=32))
