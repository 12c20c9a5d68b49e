"""R's influence measures, robust errors and tests of fit, for the reference models."""

import json

import numpy as np
import pytest
from support import REFERENCE, by, cases, column, needs_reference

import unknot as uk

TESTS = ["breusch_pagan", "breusch_pagan_fitted", "reset", "hosmer_lemeshow", "pearson_patterns"]


def run(analysis, case, **options):
    options |= {"family": case["family"], "weights": case.get("weights")}
    return analysis(REFERENCE / case["data"], case["formula"], **options)


def near(case, value):
    return pytest.approx(value, rel=1e-7 if case["family"] == "linear" else 1e-6, abs=1e-10)


@pytest.mark.parametrize("case", cases(None))
def test_hc3(case):
    wanted = [row["std_error"] for row in case["expected"]["hc3"]]
    assert column(run(uk.fit, case, errors="HC3"), "std_error") == near(case, wanted)


@pytest.mark.parametrize("case", cases(None))
def test_residuals(case):
    found, expected = run(uk.residuals, case), case["expected"]
    assert len(found.table) == expected["n"]
    for key, largest in expected["influence"].items():
        ours = dict(zip(found.table["row"], found.table[key], strict=True))
        values = [each["value"] for each in largest]
        assert [ours[each["row"]] for each in largest] == near(case, values)
        assert sorted(map(abs, ours.values()))[:-6:-1] == near(case, np.abs(values))
    tests = by(found, "test", "tests")
    for name in expected.keys() & TESTS:
        ours, theirs = tests[name], expected[name]
        assert ours["statistic"] == near(case, theirs["statistic"])
        assert ours["df"] == theirs.get("df", theirs.get("df1"))
        assert ours["df_residual"] == theirs.get("df2")
        assert ours["p_value"] == pytest.approx(theirs["p_value"], rel=1e-5, abs=1e-12)
    if "shapiro" in expected:
        assert ("reset" in tests) == ("reset" in expected)
        for key, value in expected["shapiro"].items():
            assert tests["shapiro"][key] == pytest.approx(value, abs=1e-6)
    for key in expected.keys() & {"auc", "mcfadden_r2", "nagelkerke_r2", "dispersion"}:
        assert found.facts[key] == near(case, expected[key])
    if "pearson_patterns" in expected:
        assert found.facts["patterns"] == expected["pearson_patterns"]["patterns"]
    for key in ("n", "observed", "expected") * ("hosmer_lemeshow" in expected):
        wanted = [group[key] for group in expected["hosmer_lemeshow"]["groups"]]
        assert column(found, key, "calibration") == near(case, wanted)


@needs_reference
def test_published_quantiles():
    claims = json.loads((REFERENCE / "published.json").read_text())["reproduced"]
    claims = [each for each in claims if each["quantity"] == "residual_quantile"]
    assert len(claims) == 5
    for claim in claims:
        facts = uk.residuals(REFERENCE / claim["data"], claim["formula"]).facts
        assert facts["residual_quantiles"][claim["name"]] == pytest.approx(claim["value"], rel=1e-7)
