"""`describe`, `correlations` and `residuals` for outcomes that are not one measurement."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from lifelines import CoxPHFitter
from scipy.stats import f_oneway
from support import assert_same, by, column, dataset, rows

import unknot as uk

PBC, WINE = dataset("survival", "pbc"), dataset("ordinal", "wine")
HERDS = dataset("lme4", "cbpp")
CASES = "cbind(incidence, size - incidence) ~ factor(period) + size"


def test_a_status_is_no_measurement_and_a_predictor_gets_its_own_cox_model():
    found = uk.describe(PBC, "Surv(time, status == 2) ~ age + chol")
    status = by(found, "variable")["status"]
    assert (status["kind"], status["mean"]) == ("categorical", None)
    assert not {"groups", "crosstabs"} & {*found.tables}
    pair = PBC.assign(status=PBC["status"] == 2)[["time", "status", "chol"]].dropna()
    expected = CoxPHFitter().fit(pair, "time", "status", fit_options={"precision": 1e-10})
    row = by(found, "variable", "outcome")["chol"]
    assert row["n"] == len(pair)
    assert row["value"] == pytest.approx(expected.concordance_index_, rel=1e-9)
    assert row["p_value"] == pytest.approx(expected.log_likelihood_ratio_test().p_value, rel=1e-5)


def test_a_survey_weights_the_curve_and_gives_it_no_interval():
    frame = PBC.assign(w=PBC["id"] % 3 + 1)
    weighted, repeated = (
        uk.describe(frame, "Surv(time, status == 2) ~ sex", weights="w", weight_type=kind)
        for kind in ("sampling", "frequency")
    )
    curves = (column(each, "survival", "kaplan_meier") for each in (weighted, repeated))
    assert next(curves) == pytest.approx(next(curves), rel=1e-12)
    assert np.isnan(column(weighted, "ci_low", "kaplan_meier")).all()
    assert column(weighted, "n", "survival")[0] == len(frame)


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
def test_codes_for_categories_are_not_correlated_as_numbers(family):
    expected = f_oneway(*(each for _, each in WINE.groupby("rating")["response"])).pvalue
    (pair,) = rows(uk.correlations(WINE, "rating ~ response", family=family))
    described = uk.describe(WINE, "rating ~ response", family=family)
    for row in (pair, *rows(described, "outcome")):
        assert row["measure"] == "correlation ratio"
        assert row["p_value"] == pytest.approx(expected, rel=1e-6, abs=0)
    assert by(described, "variable")["rating"]["mean"] is None


def test_correlations_leave_out_a_censored_time_and_keep_its_strata():
    found = uk.correlations(PBC, "Surv(time, status == 2) ~ age + bili + strata(stage)")
    expected = uk.correlations(PBC, "~ factor(stage) + age + bili")
    assert_same(rows(found), rows(expected))
    assert any(
        note.startswith("Surv(time, status == 2) is left out") for note in found.facts["notes"]
    )
    with pytest.raises(uk.InputError, match="at least two variables"):
        uk.correlations(PBC, "Surv(time, status == 2) ~ 1")


def test_grouped_trials_are_counted_as_trials():
    described = uk.describe(HERDS, CASES)
    totals = HERDS.groupby("period")[["incidence", "size"]].sum()
    cells = column(described, "count", "crosstabs").reshape(-1, 2)
    assert cells.cumsum(axis=1).tolist() == totals.to_numpy().tolist()
    outcome = "incidence + I(size - incidence) ~ C(period) + size"
    expected = smf.glm(outcome, HERDS, family=sm.families.Binomial()).fit()
    found = uk.residuals(HERDS, CASES)
    test = by(found, "test", "tests")["binomial_dispersion"]
    assert test["statistic"] == pytest.approx(expected.pearson_chi2, rel=1e-6)
    assert column(found, "deviance") == pytest.approx(expected.resid_deviance, rel=1e-5)
    assert column(found, "n", "calibration").sum() == HERDS["size"].sum()


def test_a_model_of_risks_has_calibration_and_no_dispersion():
    births = dataset("MASS", "birthwt")
    found = uk.residuals(births, "low ~ smoke + ht + ui + lwt + ptl", family="poisson")
    fit = smf.glm("low ~ smoke + ht + ui + lwt + ptl", births, family=sm.families.Poisson()).fit()
    assert found.facts["brier"] == pytest.approx(np.mean(fit.resid_response**2), rel=1e-6)
    assert found.facts["n_above_one"] == np.sum(fit.fittedvalues > 1) > 0
    assert not {"dispersion", "mcfadden_r2"} & {*found.facts}


def test_a_negative_binomial_model_is_judged_at_its_theta():
    absences = dataset("MASS", "quine")
    found = uk.residuals(absences, "Days ~ Eth + Age", family="negative_binomial")
    theta = found.facts["theta"]
    fit = smf.glm(
        "Days ~ Eth + Age", absences, family=sm.families.NegativeBinomial(alpha=1 / theta)
    )
    fit = fit.fit(tol=1e-12)
    assert column(found, "deviance") == pytest.approx(fit.resid_deviance, rel=1e-5, abs=1e-7)
    zeros = np.mean((theta / (theta + fit.fittedvalues)) ** theta)
    assert found.facts["zeros_expected"] == pytest.approx(zeros, rel=1e-5)


def test_a_fit_with_no_finite_maximum_has_no_residuals():
    found = uk.residuals(dataset("datasets", "iris"), "Species ~ Petal.Length")
    assert np.isnan(column(found, "cooks_distance")).all()
    assert not found.charts()
    assert [each.code for each in found.findings] == ["separation"]


@pytest.mark.parametrize("analysis", [uk.describe, uk.residuals])
@pytest.mark.parametrize("outcome", ["Surv(time, status == 2)", "ordered(stage)", "factor(stage)"])
def test_streamed_rows_give_the_same(analysis, outcome, streaming):
    frame = pl.DataFrame(
        {name: PBC[name].to_numpy() for name in ("time", "status", "age", "stage")}
    )
    frame = frame.fill_nan(None).with_columns(sex=pl.Series(PBC["sex"].tolist()))
    local = analysis(frame, f"{outcome} ~ age + sex")
    streaming()
    streamed = analysis(frame.lazy(), f"{outcome} ~ age + sex")
    assert streamed.model.source.stream
    assert_same(streamed, local)
