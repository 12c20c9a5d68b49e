"""Effects under a model's own kind of errors, against R, statsmodels and NumPy by hand."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from support import by, codes, column, dataset, needs_r, rows, run_r

import unknot as uk
from unknot.contrasts.bands import band
from unknot.inference.kinds import infer
from unknot.output.blocks import sections

pytestmark = pytest.mark.filterwarnings("error")
TRIAL = dataset("geepack", "respiratory").eval("patient = 100 * center + id")
QUINE = dataset("MASS", "quine")
BIRTHS = dataset("MASS", "birthwt")
CLUSTERED = {"cov_type": "cluster", "cov_kwds": {"groups": TRIAL.patient}}


def test_an_interaction_has_one_p_value_under_clusters():
    model = uk.fit(TRIAL, "outcome ~ treat * factor(center)", cluster="patient")
    in_fit = column(model, "p_value")[-1]
    assert column(uk.effects(model), "p_value")[-1] == pytest.approx(in_fit)
    assert in_fit > 0.1


@needs_r
def test_terms_as_car_tests_them(tmp_path):
    TRIAL.to_csv(tmp_path / "trial.csv", index=False)
    QUINE.to_csv(tmp_path / "quine.csv", index=False)
    binary = "outcome ~ treat * factor(visit) + age * sex"
    count = "Days ~ Eth * Age + Sex"
    amount = "I(Days + 1) ~ Eth * Age + Sex"
    script = f"""
    trial <- read.csv("trial.csv"); quine <- read.csv("quine.csv")
    a <- glm({binary}, binomial, trial, epsilon = 1e-14); b <- lm({count}, quine)
    fitted <- function(formula, family) glm(formula, family, quine, epsilon = 1e-15, maxit = 99)
    say(list(
      car::Anova(a, vcov. = sandwich::vcovCL(a, trial$patient), test.statistic = "Wald"),
      car::Anova(b, vcov. = sandwich::vcovHC(b, "HC3")),
      car::Anova(fitted({count}, quasipoisson), test.statistic = "F"),
      car::Anova(fitted({amount}, Gamma("log")), test.statistic = "F")))
    """
    ours = [
        uk.effects(TRIAL, binary, cluster="patient"),
        uk.effects(QUINE, count, errors="HC3"),
        uk.effects(QUINE, count, family="quasipoisson"),
        uk.effects(QUINE, amount, family="gamma"),
    ]
    assert [each.facts["test"] for each in ours] == ["Wald", "F", "F", "F"]
    for found, table in zip(ours, run_r(script, tmp_path), strict=True):
        table = [row for row in table if row["_row"] != "Residuals"]
        statistics = [
            row.get("Chisq") or row.get("F") or row.get("F value") or row["F values"]
            for row in table
        ]
        assert column(found, "statistic") == pytest.approx(statistics, rel=1e-6)
        p_values = [row.get("Pr(>Chisq)") or row["Pr(>F)"] for row in table]
        assert column(found, "p_value") == pytest.approx(p_values, rel=1e-5)


def test_effects_sums_sentences_and_regions_use_clustered_errors():
    formula = "baseline ~ treat * age"
    peer = smf.ols(formula, TRIAL).fit(use_t=True, **CLUSTERED)
    model = uk.fit(TRIAL, formula, family="linear", cluster="patient", level=0.6)
    found = uk.effects(
        model, of="treat", at={"age": 30}, combination="treatP + 30 * treatP:age = 1"
    )
    expected = peer.t_test(np.array([0, 1, 0, 30]))
    assert column(found, "p_value") == pytest.approx([float(expected.pvalue)])
    assert column(found, "ci_low", "combinations") == pytest.approx(
        expected.conf_int(0.4)[0, 0] - 1
    )
    assert (
        f"60% CI {peer.conf_int(0.4)[0]['Intercept']:.3f} to"
        in rows(found, "coefficients")[0]["sentence"]
    )
    bounds = [each["low"] for each in rows(uk.effects(model, of="treat"), "johnson_neyman")[1:]]
    assert bounds
    assert [peer.t_test(np.array([0, 1, 0, at])).pvalue for at in bounds] == pytest.approx(
        [0.4] * len(bounds)
    )


def profile_p_value(at):
    """That smoking has no effect at some age, by refitting without that effect."""
    whole = smf.logit("low ~ smoke * age", BIRTHS).fit(disp=0)
    rest = smf.logit(f"low ~ age + I(smoke * (age - {at}))", BIRTHS).fit(disp=0)
    return stats.chi2.sf(2 * (whole.llf - rest.llf), 1)


def test_effects_and_regions_are_profiled():
    found = uk.effects(BIRTHS, "low ~ smoke * age", of="smoke", profile=True)
    expected = list(map(profile_p_value, column(found, "at")))
    assert column(found, "p_value") == pytest.approx(expected, rel=1e-6)
    regions = rows(found, "johnson_neyman")
    assert [each["direction"] for each in regions] == ["uncertain", "positive", "uncertain"]
    assert [profile_p_value(each["low"]) for each in regions[1:]] == pytest.approx([0.05, 0.05])


def test_a_firth_interval_touches_no_effect_at_a_bound():
    model = uk.fit(BIRTHS, "low ~ smoke * age", firth=True)
    bounds = column(uk.effects(model, of="smoke"), "low", "johnson_neyman")[1:]
    there = uk.effects(model, of="smoke", by="age", at=bounds)
    assert column(there, "ci_low") == pytest.approx([0, 0], abs=1e-6)


def test_an_interpolated_band_is_close_to_the_profile():
    inference = infer(uk.fit(BIRTHS, "low ~ age", profile=True).model)
    line = np.column_stack([np.ones(25), np.linspace(-9, 22, 25)])
    exact = inference.contrast(line)
    ends = np.array([exact["ci_low"], exact["ci_high"]])
    assert np.abs((band(inference, line)[1:] - ends) / exact["std_error"]).max() < 0.02


def test_verdicts_allow_for_overdispersion_and_tables_stay_poisson():
    data = dataset("AER", "NMES1988")[:600]
    formula = "visits ~ gender * age"
    found = uk.effects(data, formula, family="poisson", of="gender", level=0.8)
    poisson = smf.glm(formula, data, family=sm.families.Poisson()).fit(tol=1e-13)
    contrasts = np.array([[0, 1, 0, at] for at in column(found, "at")])
    assert column(found, "std_error") == pytest.approx(poisson.t_test(contrasts).sd)
    quasi = uk.effects(data, formula, family="quasipoisson", of="gender", level=0.8)
    assert column(quasi, "std_error") == pytest.approx(
        poisson.t_test(contrasts).sd * (poisson.pearson_chi2 / poisson.df_resid) ** 0.5
    )
    assert rows(found, "johnson_neyman") == rows(quasi, "johnson_neyman")
    assert list(by(found, "sentence", "coefficients")) == list(
        by(quasi, "sentence", "coefficients")
    )
    assert (codes(found), codes(quasi)) == (["assumption"], [])
    assert " ".join(str(found).split()).count(found.facts["cautions"][0]) == 1


def test_cautions_are_those_of_the_fit():
    model = uk.fit(QUINE, "Days ~ Eth * Sex + Age", cluster="Age")
    found = uk.effects(model)
    assert found.facts["cautions"] == model.facts["cautions"][:-1]
    assert "only 4 clusters" in " ".join(str(found).split())


def test_sections_are_named():
    found = uk.effects(BIRTHS, "bwt ~ smoke * age", of="smoke", combination="age")
    names = ["effects", "regions", "combinations", "tests"]
    assert [each.name for each in sections(found.blocks(), *names, "sentences")] == names
