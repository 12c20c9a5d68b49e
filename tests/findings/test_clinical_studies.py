"""Faults of trials and cohorts that could pass for something else. The data are simulated."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit
from support import of_kind

import unknot as uk


def patients(random, rows=800):
    return pd.DataFrame({"treat": random.binomial(1, 0.5, rows), "age": random.normal(60, 9, rows)})


def followed(random, data, log_hazard=0.0, longest=1500):
    ends = random.exponential(600 * np.exp(-log_hazard), len(data))
    leaves = random.uniform(0, longest, len(data))
    return data.assign(time=np.minimum(ends, leaves).round() + 1, status=(ends < leaves) * 1)


def said(result):
    return " ".join(str(result).split())


def test_an_event_that_is_named_for_a_disease_has_its_follow_up(random):
    data = patients(random, 2000)
    data = followed(random, data, -1.5, longest=np.where(data.treat, 600, 1500))
    data = data.rename(columns={"time": "fu_days", "status": "stroke"})
    assert of_kind(uk.check(data, "stroke ~ treat + age", exposure="treat"), "unequal_follow_up")
    data["diabetes"] = random.binomial(1, 0.3, len(data))
    assert not of_kind(uk.check(data, "diabetes ~ treat + age"), "unequal_follow_up")


def test_a_status_that_marks_censoring_is_turned_round(random):
    data = patients(random)
    data = followed(random, data, -0.8 * data.treat)
    peer = sm.PHReg(data.time, data[["treat", "age"]], status=data.status, ties="efron").fit()
    data["censored"] = 1 - data.pop("status")
    result = uk.check(data, "Surv(time, censored) ~ treat + age", exposure="treat")
    (found,) = of_kind(result, "reversed_status")
    assert found.evidence["estimate_refit"] == pytest.approx(np.exp(peer.params[0]), rel=1e-5)
    assert not of_kind(uk.check(data, found.evidence["formula"]), "reversed_status")


def test_cycles_that_accrue_with_survival_lead(random):
    data = followed(random, patients(random))
    data["cycles"] = np.minimum(data.time // 21 + 1, random.integers(4, 9, len(data)))
    result = uk.check(data, "Surv(time, status) ~ cycles + age", exposure="cycles")
    assert result.findings[0].evidence["kind"] == "time_varying_covariate"


def test_a_strong_baseline_effect_is_not_immortal_time(random):
    data = patients(random)
    data = followed(random, data, -3 * data.treat)
    assert not of_kind(uk.check(data, "Surv(time, status) ~ treat"), "time_varying_covariate")


def test_zeros_far_from_the_rest_are_not_called_a_curve(random):
    data = patients(random).assign(glucose=random.normal(110, 15, 800).round())
    data["sbp"] = 0.5 * data.glucose + random.normal(0, 8, 800)
    data.loc[:199, "glucose"] = 0
    result = uk.check(data.sample(frac=1, random_state=0), "sbp ~ age + glucose")
    (found,) = of_kind(result, "curvature")
    assert "spike at zero" in found.headline
    assert found.recommended == "sbp ~ age + glucose + I(glucose == 0)"
    assert "suspect values" not in result.facts["fine"]


def test_hospitals_that_confound_an_odds_ratio_are_adjusted_for(random):
    data = pd.DataFrame({"hospital": random.choice([*"ABCDEF"], 3000)})
    level = data.hospital.map(dict(zip("ABCDEF", np.linspace(-1, 1, 6), strict=True)))
    data["treat"] = random.binomial(1, expit(2.5 * level))
    data["died"] = random.binomial(1, expit(1.3 * level - 1))
    (found,) = of_kind(uk.check(data, "died ~ treat", exposure="treat"), "repeated_units")
    peer = smf.logit("died ~ treat + hospital", data).fit(disp=0).params["treat"]
    assert found.evidence["with_fixed_effects"]["estimate"] == pytest.approx(np.exp(peer))
    assert found.action.formula == "died ~ treat + factor(hospital)"


def test_cases_that_are_listed_first_are_no_series(random):
    data = patients(random, 600).assign(case=np.repeat([1, 0], [200, 400]))
    data["date"] = pd.Timestamp("2020") + pd.to_timedelta(
        np.sort(random.integers(0, 900, 600)), "D"
    )
    assert not of_kind(uk.check(data, "case ~ treat + age", exposure="treat"), "autocorrelation")


def test_unequal_loss_of_the_outcome_is_a_caution(random):
    data = patients(random, 400).assign(y=random.normal(size=400))
    data.loc[random.random(400) < 0.1 + 0.3 * data.treat, "y"] = np.nan
    (found,) = uk.check(data, "y ~ treat + age", exposure="treat").findings
    lost = data.y.isna().groupby(data.treat).mean()
    assert found.severity == "caution"
    assert f"{lost[1]:.0%} of the rows where treat is 1, against {lost[0]:.0%}" in found.message


def test_the_answer_keeps_its_imputations_under_advised_errors(random):
    data = patients(random, 60).assign(id=range(60), own=random.normal(0, 3, 60))
    data.loc[:14, "age"] = np.nan
    data = data.loc[data.index.repeat(6)].reset_index(drop=True)
    data["y"] = data.pop("own") + random.normal(size=360)
    result = uk.check(data, "y ~ treat + age", exposure="treat", impute=5)
    assert "within 60 clusters of id (HC1). " in said(result)


def test_an_odds_ratio_is_named_where_a_code_had_made_the_model_linear(random):
    data = patients(random).assign(response=random.binomial(1, 0.4, 800))
    data.loc[::25, "response"] = 9
    result = uk.check(data, "response ~ treat + age", exposure="treat")
    assert "the model is logistic. Effect of treat on response = 1 (odds ratio)" in said(result)


def test_an_exposure_that_gaps_made_constant_is_not_dropped(random):
    data = patients(random).assign(y=random.normal(size=800), dose=random.uniform(5, 40, 800))
    data.loc[data.treat == 0, "dose"] = np.nan
    result = uk.check(data, "y ~ dose + age + treat", exposure="treat")
    assert [each.action.formula for each in result.findings if each.action] == ["y ~ age + treat"]


def test_a_limit_of_detection_is_named_in_the_refusal(tmp_path):
    file = tmp_path / "troponin.csv"
    file.write_text("y,troponin\n0,<5\n" + "".join(f"{at % 7},{at + 5}\n" for at in range(40)))
    with pytest.raises(uk.InputError, match="limit of detection"):
        uk.check(file, "y ~ troponin")


def test_a_cox_trial_that_randomizes_hospitals_is_clustered(random):
    data = pd.DataFrame({"hospital": np.repeat(range(12), 100)})
    data["arm"] = data.hospital % 2
    data = followed(random, data, random.normal(0, 0.8, 12)[data.hospital])
    assert of_kind(uk.check(data, "Surv(time, status) ~ arm", exposure="arm"), "repeated_units")


@pytest.mark.parametrize("name", ["uncensored", "not_censored", "dead_or_alive", "cens"])
def test_a_status_that_only_sounds_like_censoring_stays(random, name):
    data = followed(random, patients(random)).rename(columns={"status": name})
    assert not of_kind(uk.check(data, f"Surv(time, {name}) ~ treat"), "reversed_status")


def test_a_clustered_multinomial_model_gets_its_answer(random):
    data = patients(random).assign(site=random.integers(0, 40, 800), y=random.choice([*"abc"], 800))
    result = uk.check(data, "y ~ treat", exposure="treat", family="multinomial", cluster="site")
    assert "bears on this" in said(result)


def test_an_exposure_may_interact_with_an_imputed_number(random):
    data = patients(random, 120)
    data["y"] = np.exp(0.002 * (data.age - 60) ** 2 + random.normal(0, 0.4, 120))
    data.loc[:19, "age"] = np.nan
    data.loc[::7, "age"] = np.nan
    result = uk.check(data, "y ~ treat * age", exposure="treat", impute=3)
    assert result.facts["n"] == 120
