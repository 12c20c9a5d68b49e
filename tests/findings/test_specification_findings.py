import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.stats.diagnostic import het_breuschpagan
from support import dataset, of_kind

import unknot as uk
from unknot.diagnostics.interactions import interaction_tests
from unknot.diagnostics.scale import likelihood_gain, on_log_scale
from unknot.diagnostics.spread import spread_p_value


def simulated(rows, **made):
    random = np.random.default_rng(3)
    data = pd.DataFrame(random.normal(size=(rows, 3)), columns=["x", "z", "noise"])
    return data.assign(g=np.resize(list("pqr"), rows), unit=np.arange(rows) // 10).assign(**made)


def test_a_small_curve_that_confounds_the_exposure_is_serious():
    data = simulated(
        5000,
        t=lambda d: (d.z**2 + d.x > 2) * 1,
        y=lambda d: d.z + 0.15 * d.z**2 + d.noise,
    )
    (found,) = of_kind(uk.check(data, "y ~ t + z", exposure="t"), "curvature")
    straight, curved = (smf.ols(f"y ~ t + z{more}", data).fit() for more in ("", " + I(z**2)"))
    assert (found.severity, found.variables) == ("serious", ["z"])
    assert found.evidence["estimate"] == pytest.approx(straight.params.t)
    assert found.evidence["estimate_refit"] == pytest.approx(curved.params.t)
    assert not of_kind(uk.check(data, "y ~ t + z"), "curvature")


def test_a_curve_in_the_exposure_of_a_binary_outcome_is_found():
    formula = "switch ~ arsenic + distance + education + association"
    checked = uk.check(dataset("carData", "Wells"), formula, exposure="arsenic")
    (found,) = of_kind(checked, "curvature")
    assert (found.severity, found.evidence["remedy"]) == ("caution", "logarithm")


def test_an_interaction_of_the_exposure_is_found_or_listed_as_not_checked():
    data = dataset("MASS", "whiteside")
    (found,) = uk.check(data, "Gas ~ Insul + Temp", exposure="Insul").findings
    expected = smf.ols("Gas ~ Insul * Temp", data).fit().pvalues.iloc[-1]
    assert found.evidence["kind"] == "interaction"
    assert found.evidence["p_value"] == pytest.approx(expected)
    assert found.recommended is None
    (unasked,) = uk.check(data, "Gas ~ Insul + Temp").findings
    assert unasked.evidence["p_value"] == pytest.approx(expected)
    skipped = uk.check(dataset("datasets", "swiss"), "Fertility ~ .").facts["not_checked"]
    assert any(each.startswith("interactions") for each in skipped)


@pytest.mark.parametrize(
    ("kind", "mean"),
    [("interaction", lambda d: d.x * (d.g == "p")), ("curvature", lambda d: d.x**2 / 2)],
)
def test_a_curve_and_an_interaction_are_told_apart(kind, mean):
    data = simulated(600, x=lambda d: d.x + 2 * (d.g == "p"), y=lambda d: mean(d) + d.noise / 2)
    found = [each for each in uk.check(data, "y ~ x + g").findings if each.code == "assumption"]
    assert [each.evidence["kind"] for each in found] == [kind]


@pytest.mark.parametrize(("own", "peer"), [("", ""), (" | unit", " + C(unit)")])
def test_the_screen_for_interactions_is_the_f_test(own, peer):
    data = simulated(200, y=lambda d: d.x * (d.g == "p") / 2 + d.noise)
    model = uk.fit(data, f"y ~ x + g + z{own}").model
    small, large = (smf.ols(f"y ~ x {sign} g + z{peer}", data).fit() for sign in "+*")
    (test,) = interaction_tests(model, [(0, 1)])
    assert test.gain == pytest.approx(small.ssr - large.ssr)
    assert test.p_value == pytest.approx(large.compare_f_test(small)[1])


def test_skewed_amounts_are_logged_together_by_their_likelihood():
    data = dataset("MASS", "Animals")
    model = uk.fit(data, "brain ~ body").model
    logged = on_log_scale(model)
    raw, logs = (smf.ols(f, data).fit() for f in ("brain ~ body", "np.log(brain) ~ np.log(body)"))
    assert logged.design.formula.text == "log(brain) ~ log(body)"
    expected = 2 * (logs.llf - np.log(data.brain).sum() - raw.llf)
    assert likelihood_gain(model, logged) == pytest.approx(expected)


def test_an_outcome_of_0_and_1_is_not_overdispersed():
    data = simulated(500, time=lambda d: np.exp(2 * d.z), y=lambda d: (d.noise > 0) * 1)
    checked = uk.check(data, "y ~ x + offset(log(time))", family="poisson")
    assert checked.model.pearson_dispersion > 2
    assert not of_kind(checked, "overdispersion")


def test_an_unlogged_offset_is_the_only_finding_and_its_advice_mends_it():
    data = dataset("HSAUR", "bladdercancer")
    (found,) = uk.check(data, "number ~ tumorsize", family="poisson", offset="time").findings
    peer = smf.glm("number ~ tumorsize", data, family=sm.families.Poisson(), exposure=data.time)
    assert (found.evidence["kind"], found.severity) == ("unlogged_offset", "serious")
    assert found.evidence["deviance_logged"] == pytest.approx(peer.fit().deviance)
    mended = uk.check(data, "number ~ tumorsize", family="poisson", offset="log(time)")
    assert mended.model.deviance == pytest.approx(peer.fit().deviance)
    assert [each.evidence["kind"] for each in mended.findings] == ["zero_truncation"]


def test_a_fit_that_does_not_converge_is_a_finding():
    data = simulated(60, y=lambda d: (d.noise > 0) * 1)
    checked = uk.check(data, "y ~ x + offset(3000 * z)", family="poisson")
    assert [each.severity for each in of_kind(checked, "non_convergence")] == ["serious"]


def test_a_table_of_many_events_has_enough_rows():
    formula = "y ~ factor(age) + smoke + offset(log(n))"
    result = uk.check(dataset("boot", "breslow"), formula, family="poisson")
    assert "too few rows" in result.facts["fine"]


def test_rows_that_count_many_cases_are_not_dropped_unasked():
    data, formula = dataset("datasets", "UCBAdmissions"), "Admit ~ Gender + Dept"
    assert not len(uk.residuals(data, formula, weights="Freq").facts["without"])
    named = uk.residuals(data, formula, weights="Freq", without=[17, 21])
    assert named.facts["n_without"] == data.Freq[[16, 20]].sum()


def test_a_skewed_outcome_that_hides_the_effect_gets_logs_and_keeps_its_rows():
    data = dataset("carData", "Leinhardt")
    (found,) = uk.check(data, "infant ~ income + region + oil", exposure="income").findings
    peer = smf.ols("np.log(infant) ~ np.log(income) + region + oil", data).fit()
    assert (found.severity, found.evidence["remedy"]) == ("caution", "log-log")
    assert found.evidence["refit"]["estimate_refit"] == pytest.approx(peer.params["np.log(income)"])
    assert not found.action.options.get("subset")


def test_overdispersion_that_a_curve_explains_is_its_symptom():
    data, formula = dataset("boot", "downs.bc"), "r ~ age + offset(log(m))"
    checked = uk.check(data, formula, family="poisson")
    (found,) = of_kind(checked, "curvature")
    curved = smf.glm(
        "r ~ age + I(age**2)", data, offset=np.log(data.m), family=sm.families.Poisson()
    )
    assert found.evidence["dispersion_refit"] == pytest.approx(curved.fit(scale="X2").scale)
    assert not of_kind(checked, "overdispersion")
    assert of_kind(uk.fit(data, formula, family="poisson"), "overdispersion")


def test_blocks_do_not_count_towards_too_few_rows():
    data = simulated(40, unit=np.arange(40) // 2, y=lambda d: d.x + d.noise)
    assert not of_kind(uk.check(data, "y ~ x + factor(unit)"), "too_few_rows")
    assert of_kind(uk.check(data, "y ~ x + factor(unit)", goal="predict"), "too_few_rows")


def test_a_skewed_predictor_whose_square_shows_nothing_gets_its_logarithm():
    data, others = dataset("DAAG", "hurricNamed"), "deaths ~ mf + LF.PressureMB + LF.WindsMPH"
    checked = uk.check(data, f"{others} + NDAM2014", family="negative_binomial")
    (found,) = of_kind(checked, "curvature")
    assert found.recommended == f"{others} + log(NDAM2014)"


def test_counts_that_cannot_be_zero():
    data, formula = dataset("COUNT", "azdrg112"), "los ~ gender + type1"
    peer = smf.glm(formula, data, family=sm.families.Poisson()).fit()
    assert np.exp(-peer.fittedvalues).mean() < 0.05
    assert not of_kind(uk.check(data, formula, family="poisson"), "zero_truncation")
    data = data.assign(los=(data.los + 2) // 3)
    peer = smf.glm(formula, data, family=sm.families.Poisson()).fit()
    (found,) = of_kind(uk.check(data, formula, family="poisson"), "zero_truncation")
    assert found.evidence["expected"] == pytest.approx(np.exp(-peer.fittedvalues).mean())


def test_a_conclusion_that_is_lost_with_the_incomplete_rows():
    data = simulated(600, y=lambda d: 0.2 * d.x + d.noise)
    data = data.assign(z=data.z.where(data.index < 40))
    found = uk.check(data, "y ~ x + z", exposure="x").findings[0]
    assert (found.code, found.severity) == ("missing_rows", "serious")
    for rows in (data, data.dropna()):
        assert f"{smf.ols('y ~ x', rows).fit().params['x']:.3f}" in found.message


def test_the_test_of_spread_is_breusch_and_pagan_s_on_the_partial_leverages():
    data = simulated(300, y=lambda d: d.x + d.noise * (1 + 0.2 * d.x**2))
    model, theirs = uk.fit(data, "y ~ x + z + g").model, smf.ols("y ~ x + z + g", data).fit()
    partial = smf.ols("x ~ z + g", data).fit().resid ** 2
    expected = het_breuschpagan(theirs.resid, sm.add_constant(partial), robust=True)[1]
    assert spread_p_value(model, [1]) == pytest.approx(expected, rel=1e-8)


def test_for_a_factor_it_compares_the_levels():
    data = simulated(300, y=lambda d: d.noise * (1 + 0.3 * (d.g == "q")))
    theirs = smf.ols("y ~ g", data).fit()
    expected = het_breuschpagan(theirs.resid, theirs.model.exog, robust=True)[1]
    assert spread_p_value(uk.fit(data, "y ~ g").model, [1, 2]) == pytest.approx(expected, rel=1e-8)


def test_variance_that_misleads_only_the_exposure_s_error_is_found():
    data = simulated(600, y=lambda d: 3 * d.z + d.noise * (0.5 + abs(d.x)))
    (found,) = of_kind(uk.check(data, "y ~ x + z", exposure="x"), "unequal_variance")
    plain, robust = (smf.ols("y ~ x + z", data).fit(cov_type=c) for c in ("nonrobust", "HC3"))
    assert found.severity == "caution"
    assert found.evidence["error_ratio"] == pytest.approx(robust.bse["x"] / plain.bse["x"])


def test_an_interaction_that_hides_the_exposure_s_effect_is_a_caution():
    data = simulated(20_000, y=lambda d: d.z + 0.06 * d.x * d.z + d.noise)
    (found,) = of_kind(uk.check(data, "y ~ x + z", exposure="x"), "interaction")
    assert smf.ols("y ~ x + z", data).fit().pvalues["x"] > 0.05
    assert found.severity == "caution"


def test_no_spline_is_advised_where_the_events_cannot_carry_it():
    result = uk.check(dataset("KMsurv", "psych"), "Surv(time, death) ~ factor(sex) + age")
    assert [each.evidence["remedy"] for each in of_kind(result, "curvature")] == ["square"]


def test_the_row_that_gives_most_of_an_overdispersion_is_named():
    data = dataset("robustbase", "carrots")
    result = uk.check(data, "cbind(success, total - success) ~ logdose + block", family="logistic")
    rest = data.drop(index=13).assign(failure=lambda d: d.total - d.success)
    fit = smf.glm("success + failure ~ logdose + block", rest, family=sm.families.Binomial()).fit()
    said = f"row 14 first: without it, the dispersion is {fit.pearson_chi2 / fit.df_resid:.1f}."
    assert said in of_kind(result, "overdispersion")[0].message


def test_covariates_that_multiply_call_for_a_logarithm_and_not_an_interaction():
    df = dataset("lattice", "USRegionalMortality")
    (product,) = of_kind(
        uk.check(df, "Rate ~ Status + Sex + Cause", exposure="Status"), "interaction"
    )
    assert product.action.formula == "log(Rate) ~ Status + Sex + Cause"
