"""R's answers for exact dependencies and associations, and NIST's certified fits."""

import polars as pl
import pytest
from support import REFERENCE, by, cases, column, needs_reference, only, reference_data, rows

import unknot as uk

EQUATIONS = {
    "alias_hers_exact": ["BMI = BMIc + 28.57925", "[raceth = White] + [nonwhite = yes] = 1"],
    "alias_hers_lipids": ["tchol = LDL + HDL + 0.2 TG"],
}


@pytest.mark.parametrize("case", cases("alias"))
def test_alias(case):
    model, expected = uk.fit(REFERENCE / case["data"], case["formula"]), case["expected"]
    found = uk.dependencies(model)
    assert found.table["equation"].to_list() == EQUATIONS[case["id"]]
    assert (found.facts["columns"], found.facts["rank"]) == (expected["columns"], expected["rank"])
    members = {name for each in expected["aliased"] for name in (each["name"], *each["equals"])}
    ours = by(model, "name")
    for name in members:
        assert (ours[name]["estimate"], ours[name]["p_value"]) == (None, None)
    for theirs in expected["coefficients"]:
        for key in ("estimate", "std_error", "ci_low") if theirs["name"] not in members else ():
            assert ours[theirs["name"]][key] == pytest.approx(theirs[key], rel=1e-7)
    for key in ("n", "df_residual", "r2", "adj_r2", "sigma", "aic", "bic", "deviance"):
        assert model.facts[key] == pytest.approx(expected[key], rel=1e-7)
    infinite = {row["term"] for row in rows(uk.vif(model)) if row["vif"] == "inf"}
    assert infinite == {name for names in found.table["variables"] for name in names}


@pytest.mark.parametrize("case", cases("association"))
def test_association(case):
    for pair in case["expected"]["pairs"]:
        found = uk.correlations(REFERENCE / case["data"], " + ".join(pair["variables"]))
        (row,) = rows(found)
        assert (found.facts["n"], row["df"]) == (pair["n"], pair["df"])
        assert row["chi_squared"] == pytest.approx(pair["statistic"], rel=1e-7)
        assert row["value"] == pytest.approx(pair["cramers_v"], rel=1e-7)
        assert row["p_value"] == pytest.approx(pair["p_value"], rel=1e-5, abs=1e-12)
        yates = pair.get("yates")
        assert row["yates"] == (yates and pytest.approx(yates["statistic"], rel=1e-7))


@pytest.mark.parametrize("case", cases("certified"))
def test_certified(case):
    model, expected = uk.fit(REFERENCE / case["data"], case["formula"]), case["expected"]
    digits = {"nist_filip": 7, "nist_wampler4": 7, "nist_wampler5": 5}.get(case["id"], 9)

    def certified(value):
        return pytest.approx(value, rel=10.0**-digits, abs=0 if value else 1e-7)

    for ours, theirs in zip(rows(model), expected["coefficients"], strict=True):
        assert ours["name"] == theirs["name"]
        assert ours["estimate"] == certified(theirs["estimate"])
        assert ours["std_error"] == certified(theirs["std_error"])
    for key in ("r2", "sigma", "deviance"):
        assert model.facts[key] == certified(expected[key])
    if "f" in expected:
        assert model.facts["test_statistic"] == certified(expected["f"]["statistic"])


@needs_reference
@pytest.mark.parametrize("factor", ["type", 'relevel(type, "wc")'])
def test_essential_vif(factor):
    found = uk.vif(reference_data("prestige"), f"prestige ~ education + income * {factor} + women")
    expected = [6.51347, 2.345613, 2.617564, 2.351129, 1.199946]
    assert column(found, "essential_vif") == pytest.approx(expected, abs=5e-6)


@pytest.mark.parametrize("case", cases("separation"))
def test_separation(case):
    path, expected = REFERENCE / case["data"], case["expected"]
    found = only(uk.check(path, case["formula"]), "separation")
    assert found.evidence["kind"] == expected["separation"]
    assert found.evidence["rows_fitted"] == expected["rows_fitted_perfectly"]
    model = uk.fit(path, case["formula"], firth=True)
    penalized = expected["penalized_log_likelihood"]
    assert model.facts["penalized_log_likelihood"] == pytest.approx(penalized, rel=1e-6)
    for ours, theirs in zip(rows(model), expected["firth"], strict=True):
        for key in theirs.keys() - {"name", "std_error_fisher"}:
            assert ours[key] == pytest.approx(theirs[key], rel=1e-5 if key == "p_value" else 1e-6)


@pytest.mark.parametrize("case", cases("commonality"))
def test_commonality(case):
    found = uk.commonality(REFERENCE / case["data"], case["formula"])
    ours = {frozenset(row["terms"]): row for row in rows(found)}
    assert len(ours) == len(case["expected"]["parts"])
    for part in case["expected"]["parts"]:
        for key in ("subset_r2", "commonality"):
            expected = pytest.approx(part[key], rel=1e-7, abs=1e-10)
            assert ours[frozenset(part["terms"])][key] == expected


@pytest.mark.parametrize("how", ["found", "written", "declared"])
@pytest.mark.parametrize("case", cases("oldham"))
def test_oldham(case, how):
    data = pl.read_csv(REFERENCE / case["data"]).with_columns(d=pl.col("LDL1") - pl.col("LDL"))
    found = {
        "found": lambda: uk.check(data, "d ~ LDL + HT"),
        "written": lambda: uk.check(data, "I(LDL1 - LDL) ~ LDL + HT"),
        "declared": lambda: uk.check(data.drop("LDL1"), "d ~ LDL + HT", baseline="LDL"),
    }[how]()
    assert found.facts["n"] == case["expected"]["n"]
    for test in ("change_vs_baseline", "oldham"):
        expected = pytest.approx(case["expected"][test], rel=1e-7, abs=1e-12)
        assert only(found, "coupling").evidence[test] == expected
