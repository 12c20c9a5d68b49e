"""R's answers for 22 models, at the tolerances published with them."""

import numpy as np
import polars as pl
import pytest
from support import REFERENCE, by, cases, column, rows

import unknot as uk

pytestmark = pytest.mark.parametrize("case", cases(None))
WALD = ("estimate", "std_error", "statistic", "p_value", "ci_low", "ci_high")


def fitted(case, data=None, **options):
    data = REFERENCE / case["data"] if data is None else data
    return uk.fit(
        data, case["formula"], family=case["family"], weights=case.get("weights"), **options
    )


def near(case, value, key=""):
    if key == "p_value":
        return pytest.approx(value, rel=1e-5, abs=1e-12)
    return pytest.approx(value, rel=1e-7 if case["family"] == "linear" else 1e-6, abs=1e-10)


def assert_rows(case, found, expected, keys):
    assert len(found) == len(expected)
    for ours, theirs in zip(found, expected, strict=True):
        for key in keys:
            assert ours[key] == (
                theirs[key] if isinstance(theirs[key], str) else near(case, theirs[key], key)
            )


def test_fit(case):
    model, expected = fitted(case), case["expected"]
    assert_rows(case, rows(model), expected["coefficients"], ("name", *WALD))
    for key in ("n", "n_dropped", "df_residual", "event"):
        assert model.facts.get(key) == expected.get(key)
    figures = {"r2", "adj_r2", "sigma", "log_likelihood", "aic", "bic", "deviance", "null_deviance"}
    for key in (figures | {"n_events"}) & expected.keys():
        assert model.facts[key] == near(case, expected[key])
    test = expected.get("f") or expected["lr_test"]
    assert model.facts["test_statistic"] == near(case, test["statistic"])
    assert model.facts["test_df"] == test.get("df", test.get("df1"))
    assert model.facts["test_p_value"] == near(case, test["p_value"], "p_value")


def test_vif(case):
    found, expected = uk.vif(fitted(case)), case["expected"]
    assert_rows(case, rows(found), expected["vif"], ("term", "df", "gvif"))
    if "vif_design" in expected:
        wanted = [row["gvif"] for row in expected["vif_design"]]
        assert column(found, "unweighted_gvif") == near(case, wanted)


def test_belsley(case):
    found = uk.belsley(fitted(case))
    for suffix in ("", "_weighted"):
        if expected := case["expected"].get("condition" + suffix):
            table = "condition" + suffix
            assert column(found, "eigenvalue", table) == near(case, expected["eigenvalues"])
            assert column(found, "index", table) == near(case, expected["indices"])
            shares = found.tables["proportions" + suffix]
            assert shares["name"].to_list() == expected["columns"]
            ours, theirs = (
                shares.drop("name").to_numpy().T.copy(),
                np.array(expected["proportions"]),
            )
            tied = np.array(expected.get("tied_rows", []), dtype=int) - 1
            ours[tied], theirs[tied] = ours[tied].sum(axis=0), theirs[tied].sum(axis=0)
            assert ours == pytest.approx(theirs, abs=1e-6)


def test_centred_and_essential_vif(case):
    expected = case["expected"].get("centred", {"means": {}} | case["expected"])
    data = pl.read_csv(REFERENCE / case["data"], infer_schema_length=None)
    data = data.with_columns(pl.col(name) - mean for name, mean in expected["means"].items())
    model = fitted(case, data)
    assert_rows(case, rows(model), expected["coefficients"], ("name", *WALD))
    assert_rows(case, rows(uk.vif(model)), expected["vif"], ("term", "gvif"))
    essential = column(uk.vif(fitted(case)), "essential_vif")
    assert column(uk.vif(model), "essential_vif") == pytest.approx(essential, rel=1e-7)


def test_crude(case):
    found = rows(uk.check(fitted(case)), "crude")
    assert_rows(case, found, case["expected"]["crude"], ("term", "name", *WALD))


def test_correlations(case):
    found, expected = uk.correlations(fitted(case)), case["expected"]
    assert found.facts["n"] == expected["n"]
    if "correlation" in expected:
        names, matrix = expected["correlation"]["columns"], by(found, "name", "matrix")
        ours = np.array([[matrix[one][other] for other in names] for one in names])
        assert ours == near(case, np.array(expected["correlation"]["matrix"]))
        keys = ("name", "zero_order", "partial", "semi_partial", "p_value")
        assert_rows(case, rows(found, "outcome"), expected["partial_correlations"], keys)


def test_profile_intervals(case):
    expected = case["expected"].get("profile_ci")
    if case["family"] != "poisson":
        found = rows(fitted(case, profile=True))
        assert_rows(
            case, found, expected or case["expected"]["coefficients"], ("ci_low", "ci_high")
        )
    else:
        table = fitted(case, profile=True).table
        assert (
            (table["ci_low"] < table["estimate"]) & (table["estimate"] < table["ci_high"])
        ).all()
