"""Findings under a model's errors, estimator and family: their tests, and their advice."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support import codes, dataset, needs_r, only, run_r

import unknot as uk

SEPARATED = "am ~ factor(gear) + wt"


def assumptions(result):
    return {each.evidence["kind"]: each for each in result.findings if each.code == "assumption"}


def follow(finding, data):
    step = finding.action
    return getattr(uk, step.analysis)(data, step.formula, **step.options)


@pytest.fixture
def visits(random):
    """Simulated: 60 patients, each seen four times."""
    patient = np.repeat(np.arange(60), 4)
    data = pd.DataFrame({"patient": patient, "own": random.normal(size=60)[patient]})
    data["x"] = random.normal(size=60)[patient] + random.normal(0, 0.5, 240)
    data["z"] = random.normal(size=240)
    return data.assign(noise=data.own + random.normal(size=240))


@needs_r
@pytest.mark.parametrize(
    ("outcome", "added", "options", "reference"),
    [
        ("x + x ** 2 + noise", "x", {"errors": "HC3"}, "vcovHC(m, 'HC3')"),
        ("x + x ** 2 + noise", "x", {"cluster": "patient"}, "vcovCL(m, d$patient), df = 59"),
        ("4 * (x + z + x * z) + noise", "f", {"errors": "HC1"}, "vcovHC(m, 'HC1')"),
    ],
)
def test_curvature_is_tested_with_the_models_errors(
    random, visits, tmp_path, outcome, added, options, reference
):
    # Among so many terms, a product is left to the link test.
    visits[[*"abcde"]] = random.normal(size=(len(visits), 5))
    formula = "y ~ x + z + a + b + c + d + e"
    visits["y"] = visits.eval(outcome)
    visits.to_csv(tmp_path / "d.csv")
    expected = run_r(
        f"library(sandwich); d <- read.csv('d.csv'); d$f <- fitted(lm({formula}, d))\n"
        f"m <- lm({formula} + I({added}^2), d); say(lmtest::coeftest(m, {reference})[9, 4])",
        tmp_path,
    )
    data = visits if "cluster" in options else visits.drop(columns="patient")
    found = assumptions(uk.check(data, formula, **options))["curvature"]
    assert found.evidence["p_value"] == pytest.approx(expected, rel=1e-6, abs=0)


def test_a_curve_that_only_repeated_rows_make_is_no_finding():
    x = np.linspace(-2, 2, 12)
    y = x + 0.3 * x**2 + np.tile([1, -1], 6)
    data = pd.DataFrame({"id": range(12), "x": x, "y": y}).loc[np.repeat(range(12), 40)]
    assert [each.code for each in uk.check(data, "y ~ x").findings] == ["dependent_rows"]
    assert not assumptions(uk.check(data, "y ~ x", cluster="id"))


def test_added_columns_are_the_same_from_a_stream(visits):
    visits["y"] = visits.eval("x + x ** 2 + noise")
    held, streamed = (
        uk.check(data, "y ~ x + z", cluster="patient", baseline="z")
        for data in (visits, pl.DataFrame(visits.to_dict("list")).lazy())
    )
    expected = only(held, "assumption").evidence["p_value"]
    assert only(streamed, "assumption").evidence["p_value"] == pytest.approx(expected, abs=0)
    expected = only(held, "coupling").evidence["oldham"]["p_value"]
    assert only(streamed, "coupling").evidence["oldham"]["p_value"] == pytest.approx(expected)


def test_a_test_that_needs_an_impossible_refit_is_listed_as_not_checked(visits):
    fitted = smf.ols("y ~ x + z", visits.assign(y=visits.x**2 + visits.noise)).fit()
    found = uk.check(fitted, errors="HC3")
    assert not assumptions(found)
    assert "a pattern in the residuals" in found.facts["not_checked"][-2]


@needs_r
def test_oldhams_test_allows_for_clusters(visits, tmp_path):
    visits["after"] = 0.6 * visits.x + visits.noise / 2
    visits.loc[::17, "z"] = np.nan
    visits.to_csv(tmp_path / "d.csv")
    r, p_value = run_r(
        "d <- na.omit(read.csv('d.csv')); d$change <- d$after - d$x; d$mean <- d$after + d$x\n"
        "m <- lm(change ~ mean, d); v <- sandwich::vcovCL(m, d$patient)\n"
        "say(c(cor(d$change, d$mean), lmtest::coeftest(m, v, df = 59)[2, 4]))",
        tmp_path,
    )
    found = only(uk.check(visits, "I(after - x) ~ x + z", cluster="patient"), "coupling")
    test = found.evidence["oldham"]
    assert [test["r"], test["p_value"]] == pytest.approx([r, p_value], rel=1e-6)
    assert np.isnan(test["ci_low"])


def test_unequal_variance_is_no_caution_once_the_errors_allow_for_it(visits):
    visits["y"] = 3 * visits.z + np.exp(visits.z / 1.5) * visits.noise
    shuffled = visits[["y", "z"]].sample(frac=1, random_state=0)
    found = assumptions(uk.check(shuffled, "y ~ z"))["unequal_variance"]
    assert follow(found, visits).facts["errors"] == "HC3"
    for options in ({"errors": "HC3"}, {"cluster": "patient"}):
        assert not assumptions(uk.check(visits, "y ~ z", **options))


@pytest.mark.parametrize("analysis", [uk.check, uk.fit, uk.residuals])
@pytest.mark.parametrize("options", [{}, {"firth": True}])
def test_overdispersion_is_reported_once_with_a_step_that_runs(analysis, options):
    data, formula = dataset("MASS", "quine"), "Days ~ Eth + Sex"
    fitted = smf.glm(formula, data, family=sm.families.Poisson()).fit()
    found = only(analysis(data, formula, family="poisson", **options), "assumption")
    assert found.evidence["dispersion"] == pytest.approx(fitted.pearson_chi2 / fitted.df_resid)
    assert follow(found, data).facts["family"] == "negative_binomial"


@needs_r
def test_other_rules_judge_an_overdispersed_model_as_quasi_poisson(visits, random, tmp_path):
    visits["twin"] = visits.x + random.normal(0, 0.2, 240)
    visits["y"] = random.negative_binomial(3, 3 / (3 + np.exp(2 + visits.x / 4)))
    visits.to_csv(tmp_path / "d.csv")
    expected = run_r(
        "m <- glm(y ~ x + twin + z, quasipoisson, read.csv('d.csv'), epsilon = 1e-13)\n"
        "say(anova(update(m, . ~ z), m, test = 'F')$F[2])",
        tmp_path,
    )
    found = only(uk.check(visits, "y ~ x + twin + z", family="poisson"), "overlap")
    assert found.evidence["joint_test"]["kind"] == "F"
    assert found.evidence["joint_test"]["statistic"] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("analysis", [uk.check, uk.vif])
def test_separation_is_a_note_under_firths_method(analysis):
    found = only(analysis(dataset("datasets", "mtcars"), SEPARATED, firth=True), "separation")
    assert (found.severity, found.action) == ("note", None)


@pytest.mark.parametrize(
    ("options", "offered"),
    [({}, True), ({"errors": "HC0"}, False), ({"family": "quasipoisson"}, False)],
)
def test_firths_method_is_advised_only_where_it_runs(options, offered):
    data = dataset("datasets", "mtcars")
    result = uk.check(data, SEPARATED, **options)
    for found in (only(result, "separation"), only(result, "too_few_rows")):
        assert ("Firth" in found.advice) == offered
        if offered:
            assert follow(found, data).facts["intervals"] == "penalized profile"


def test_pearsons_test_of_two_factors_is_withheld_under_clusters(visits):
    visits["g"] = visits.patient % 3
    visits["h"] = np.where(visits.patient < 2, 2, visits.g)
    formula = "noise ~ factor(g) + factor(h)"
    assert "χ²" in only(uk.check(visits[["noise", "g", "h"]], formula), "overlap").message
    assert "χ²" not in only(uk.check(visits, formula, cluster="patient"), "overlap").message


def test_a_joint_effect_is_on_the_familys_scale_and_at_the_models_level():
    data, formula = dataset("datasets", "mtcars"), "mpg ~ wt + disp + cyl"
    result = uk.check(data, formula, family="gamma", level=0.9)
    assert codes(result) == ["overlap"]
    assert "multiplies the mean by" in result.findings[0].message
    assert "90% CI" in result.findings[0].message
