"""Nothing is tested against an error of zero. The data are simulated."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import by, only

import unknot as uk


@pytest.fixture
def data(random):
    t = random.normal(size=200)
    y = t + random.normal(size=200)
    frame = pd.DataFrame({"t": t, "u": t + random.normal(0, 0.2, 200), "y": y, "event": y > 0})
    return frame.assign(
        event=frame.event * 1, left=np.where(y > 0, "yes", "no"), twice=2 * y + 1, high=y * 10
    )


COPIES = [("left", "event"), ("event", "left"), ("y", "twice")]


@pytest.mark.parametrize(("outcome", "copy"), COPIES)
@pytest.mark.parametrize("analysis", [uk.check, uk.fit, uk.effects])
def test_a_copy_of_the_outcome_is_named_and_left_out(data, outcome, copy, analysis):
    first = analysis(data, f"{outcome} ~ {copy} + t + u").findings[0]
    assert f"{copy} is a copy of the outcome" in first.message
    assert eval(first.command, {"uk": uk, "df": data}).facts["formula"] == f"{outcome} ~ t + u"


@pytest.mark.parametrize(("outcome", "cause"), [*COPIES, ("event", "high")])
def test_the_other_predictors_get_no_test(data, outcome, cause):
    formula = f"{outcome} ~ {cause} + t + u"
    evidence = only(uk.check(data, formula), "overlap").evidence
    assert ("joint_test" in evidence) == (evidence.get("judged") == [f"without {cause}"])
    assert by(uk.fit(data, formula), "name")["t"]["p_value"] is None
    tests = by(uk.effects(data, formula), "term")
    assert tests["t"]["p_value"] is None
    assert tests[cause]["p_value"] < 1e-10
    assert uk.compare(data, [f"{outcome} ~ {cause}", formula]).table["p_value"].isna().all()
    selected = uk.select(data, formula, criterion="p")
    assert selected.facts["kept"] == [cause]
    assert selected.table["p_value"].isna().all()


def test_a_number_that_separates_is_no_copy(data):
    assert not only(uk.check(data, "event ~ high + t"), "separation").evidence["copy_of_outcome"]


def test_partial_separation_gives_no_verdict_of_no_link(data):
    data["nearly"] = np.where(data.index < 8, 0, 2 * data.event - 1)
    data.loc[:7, "event"] = [0, 1] * 4
    found = only(uk.check(data, "event ~ nearly + t + u"), "overlap")
    assert "no clear link" not in found.message
    assert "joint_effect" not in found.evidence


def test_a_very_good_fit_keeps_its_tests(data, random):
    data["close"] = data.y + random.normal(0, 1e-7, 200)
    expected = smf.ols("y ~ close + t", data).fit().pvalues.t
    found = uk.fit(data, "y ~ close + t")
    assert by(found, "name")["t"]["p_value"] == pytest.approx(expected, rel=1e-4)
    assert found.findings == []


def test_clustered_errors_give_no_test_either(data):
    found = uk.fit(data.assign(site=data.index % 20), "y ~ twice + t", cluster="site")
    assert by(found, "name")["t"]["p_value"] is None
    assert only(found, "coupling").variables == ["twice"]


@pytest.mark.parametrize("family", ["gamma", "quasipoisson"])
def test_any_family_that_estimates_its_dispersion_can_fit_perfectly(family):
    x = np.arange(20.0)
    found = uk.fit({"x": x, "z": x % 3, "y": np.exp(x / 9)}, "y ~ x + z", family=family)
    assert only(found, "coupling").variables == ["x"]
