"""A weak sign is a finding where a refit shows that a conclusion rests on it."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from support import dataset, of_kind

import unknot as uk


def test_a_factor_that_is_significant_only_through_its_unknown_level():
    data = dataset("DAAG", "mifem")
    result = uk.check(data, "outcome ~ age + smstat + premi", family="logistic", exposure="smstat")
    known = data[data.smstat != "nk"].assign(y=lambda d: (d.outcome == "live") * 1)
    full, less = (smf.logit(f"y ~ age + premi{e}", known).fit(disp=0) for e in (" + smstat", ""))
    (found,) = of_kind(result, "unknown_level")
    expected = stats.chi2.sf(2 * (full.llf - less.llf), 2)
    assert found.evidence["p_value_refit"] == pytest.approx(expected, rel=1e-4)
    assert "suspect values" not in result.facts["fine"]


def test_an_unknown_level_that_decides_nothing_is_only_a_sign(random):
    data = pd.DataFrame({"g": random.choice(["a", "b", "unknown"], 300, p=[0.45, 0.45, 0.1])})
    result = uk.check(data.assign(y=(data.g == "b") + random.normal(size=300)), "y ~ g")
    assert not result.findings
    assert any('"unknown" in g' in each for each in result.facts["other_signs"])


def test_a_floor_takes_in_the_patterns_that_go_with_it():
    data = dataset("ISLR", "Credit")
    formula = "Balance ~ Income + Limit + Rating + Cards + Age + Student"
    result = uk.check(data, formula, exposure="Limit")
    (found,) = (each for each in result.findings if each.code == "assumption")
    above = smf.ols(formula, data[data.Balance > 0]).fit().params["Limit"]
    assert (found.evidence["kind"], found.severity) == ("floor_effect", "caution")
    assert found.evidence["share"] == (data.Balance == 0).mean()
    assert f"{above:.3f}" in found.message


def test_a_ceiling_with_no_symptom_is_a_note():
    data = dataset("betareg", "ReadingSkills")
    result = uk.check(data, "accuracy ~ dyslexia * iq", exposure="dyslexia")
    (found,) = result.findings
    assert (found.evidence["kind"], found.severity) == ("ceiling_effect", "note")
    assert "a pattern in the residuals" not in result.facts["fine"]


def test_a_doubtful_overdispersion_that_costs_significance():
    data = dataset("aod", "orob2")
    (found,) = uk.check(data, "cbind(y, n - y) ~ seed * root", family="logistic").findings
    peer = smf.glm("y + I(n - y) ~ seed * root", data, family=sm.families.Binomial()).fit()
    assert (found.evidence["kind"], found.severity) == ("overdispersion", "note")
    assert found.evidence["dispersion"] == pytest.approx(peer.pearson_chi2 / peer.df_resid)


def test_underdispersion_that_hides_an_effect():
    data = pd.DataFrame({"x": np.repeat([0, 1], 60)})
    data["y"] = np.tile([4, 5, 6], 40) + data.x * np.tile([0, 1], 60)
    (found,) = of_kind(uk.check(data, "y ~ x", family="poisson"), "underdispersion")
    peer = smf.glm("y ~ x", data, family=sm.families.Poisson())
    assert peer.fit().pvalues["x"] > 0.05 > peer.fit(scale="X2").pvalues["x"]
    assert found.action.options["family"] == "quasipoisson"


def test_the_answer_says_how_much_adjustment_removes():
    data = dataset("psych", "Tal_Or")
    formula = "reaction ~ cond + pmi + Q('import')"
    crude, adjusted = (smf.ols(e, data).fit().params["cond"] for e in ("reaction ~ cond", formula))
    answer = uk.check(data, "reaction ~ cond + pmi + import", exposure="cond").facts["answer"]
    assert any(f"removes {1 - adjusted / crude:.0%} of the crude" in each for each in answer)


def test_a_slight_curve_that_no_square_follows_is_a_sign(random):
    data = pd.DataFrame({"x": random.uniform(-1, 1, 3000)})
    data["y"] = 0.25 * np.sin(2 * np.pi * data.x) + random.normal(size=3000)
    assert any(e.startswith("a curve in x") for e in uk.check(data, "y ~ x").facts["other_signs"])


@pytest.mark.parametrize("digits", [6, 15])
def test_an_outcome_that_is_a_logarithm_is_not_logged_again(random, digits):
    data = pd.DataFrame({"x": random.uniform(0, 2, 300)})
    logs = np.exp(data.x / 2 + random.normal(0, 0.3, 300))
    remedies = []
    for y in (logs, np.log(np.exp(logs).round(1))):
        found = uk.check(data.assign(y=y.round(digits)), "y ~ x").findings
        remedies.append([each.evidence.get("remedy") for each in found])
    assert "log outcome" in remedies[0]
    assert "log outcome" not in remedies[1]


@pytest.mark.parametrize(("oldest", "is_flagged"), [(90, True), (137, False)])
def test_an_age_beyond_any_in_years_is_suspect_only_after_a_gap(random, oldest, is_flagged):
    data = pd.DataFrame({"age": random.integers(18, oldest, 3000), "y": random.normal(size=3000)})
    data.loc[2345, "age"] = 138
    rows = [e.rows for e in uk.check(data, "y ~ age").findings if e.code == "suspect_values"]
    assert rows == ([[2346]] if is_flagged else [])


def test_an_interaction_is_measured_beside_the_curve_that_is_advised():
    data = dataset("gapminder", "gapminder").query("year > 1990")
    result = uk.check(data, "lifeExp ~ gdpPercap + continent", exposure="gdpPercap")
    (found,) = of_kind(result, "interaction")
    curved, both = (smf.ols(f"lifeExp ~ np.log(gdpPercap) {e} continent", data).fit() for e in "+*")
    assert "log(gdpPercap):continent" in found.command
    assert found.evidence["share"] == pytest.approx(1 - both.ssr / curved.ssr)


def test_rows_that_lack_a_predictor_are_compared_by_their_outcome(random):
    data = pd.DataFrame({"x": random.normal(size=600), "y": random.binomial(1, 0.5, 600)})
    lost = random.uniform(size=600) < np.where(data.y, 0.1, 0.5)
    (found,) = uk.check(data.assign(x=data.x.mask(lost)), "y ~ x", family="logistic").findings
    shares = data.y[lost].mean(), data.y[~lost].mean()
    assert "{:.0%} have the event, against {:.0%}".format(*shares) in found.message


def test_hours_are_not_imputed_for_those_with_no_income():
    result = uk.check(dataset("openintro", "acs12"), "income ~ age + hrs_work")
    (found,) = (each for each in result.findings if each.code == "missing_rows")
    assert "impute" not in found.action.options


def test_an_unused_survey_weight_is_a_sign(random):
    data = pd.DataFrame(random.uniform(1, 2, (100, 4)), columns=["y", "x", "perweight", "weight"])
    assert any("perweight" in each for each in uk.check(data, "y ~ x").facts["other_signs"])
    signs = uk.check(data.drop(columns="perweight"), "y ~ x").facts["other_signs"]
    assert not any("weight" in each for each in signs)


def test_a_floor_with_many_digits_is_cut_off_all_the_same(random):
    data = pd.DataFrame({"x": random.normal(size=400)})
    data["y"] = np.log(np.maximum(data.x + random.normal(size=400), 0) + 2)
    (found,) = of_kind(uk.check(data, "y ~ x", exposure="x"), "floor_effect")
    above = data[data.y > np.log(2)]
    assert f"{smf.ols('y ~ x', above).fit().params['x']:.3f}" in found.message
    assert uk.fit(data, found.action.formula).model.events == len(above)
