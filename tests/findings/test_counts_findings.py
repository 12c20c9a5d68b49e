"""Excess zeros, and overdispersion in counts and in grouped trials."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from support import column, dataset, of_kind

import unknot as uk
from unknot.diagnostics.dispersion import overdispersion_p_value
from unknot.diagnostics.zeros import count_zeros, excess_p_value
from unknot.findings.rules.excess_zeros import excess_in

NB = {"family": "negative_binomial"}


def follow(finding, data):
    return eval(str(finding.action), {"uk": uk, "df": data})


def simulated(seed, n, mean, theta=None, zeros=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=n)
    rates = mean * np.exp(x / 2) * (random.gamma(theta, 1 / theta, n) if theta else 1)
    return {"x": x, "y": random.poisson(rates) * (random.random(n) >= zeros)}


def test_visits_have_more_zeros_than_a_negative_binomial_expects():
    data = dataset("AER", "NMES1988")
    fit = uk.fit(data, "visits ~ hospital + health + chronic + gender + school + insurance", **NB)
    (found,) = of_kind(uk.check(fit), "excess_zeros")
    theta, means = fit.facts["theta"], column(fit.predict(data), "estimate")
    assert found.evidence["observed"] == pytest.approx((data.visits == 0).mean())
    expected = stats.nbinom.pmf(0, theta, theta / (theta + means)).mean()
    assert found.evidence["expected"] == pytest.approx(expected)
    assert follow(found, data).facts["n_events"] == (data.visits > 0).sum()


def test_zeros_that_overdispersion_explains_are_no_finding():
    data, formula = dataset("pscl", "bioChemists"), "art ~ fem + mar + kid5 + phd + ment"
    for options in (NB, {"family": "poisson"}, {"family": "poisson", "errors": "HC0"}):
        assert not of_kind(uk.check(data, formula, **options), "excess_zeros")


def test_mild_overdispersion_shows_in_the_zeros_and_theta_mends_it():
    data = simulated(1, 3000, 0.8, theta=2.5)
    (found,) = of_kind(uk.check(data, "y ~ x", family="poisson"), "excess_zeros")
    assert not uk.check(follow(found, data)).findings


@pytest.mark.parametrize("theta", [None, 1])
def test_sound_counts_have_uniform_p_values_and_seldom_alarm(theta):
    family = "negative_binomial" if theta else "poisson"
    models = [
        uk.fit(simulated(at, 300, 2, theta), "y ~ x", family=family).model for at in range(80)
    ]
    p_values = [excess_p_value(each, count_zeros(each)) for each in models]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01
    assert sum(bool(excess_in(each, 0.01)) for each in models) <= 1


def test_overdispersed_counts_are_offered_the_model_that_was_tried():
    data = dataset("MASS", "quine")
    (found,) = uk.fit(data, "Days ~ Eth + Age", family="poisson").findings
    assert follow(found, data).facts["family"] == "negative_binomial"
    (found,) = uk.fit(data, "I(Days / 2) ~ Eth + Age", family="poisson").findings
    assert follow(found, data).facts["family"] == "quasipoisson"


@pytest.mark.parametrize(
    ("outcome", "options"),
    [
        ("cbind(incidence, size - incidence)", {}),
        ("I(incidence / size)", {"family": "logistic", "weights": "size"}),
    ],
)
def test_herds_are_overdispersed(outcome, options):
    data = dataset("lme4", "cbpp")
    (found,) = uk.fit(data, f"{outcome} ~ period", **options).findings
    binomial = sm.families.Binomial()
    peer = smf.glm("incidence + I(size - incidence) ~ period", data, family=binomial).fit()
    assert found.evidence["dispersion"] == pytest.approx(peer.pearson_chi2 / peer.df_resid)
    assert not follow(found, data).findings


@pytest.mark.parametrize("outcome", ["low", "cbind(low, 1 - low)"])
def test_single_trials_have_no_dispersion(outcome):
    assert "dispersion" not in uk.fit(dataset("MASS", "birthwt"), f"{outcome} ~ age").facts


def test_one_rare_event_among_small_groups_is_not_overdispersion():
    x = np.linspace(-8, 3, 40)
    events = (3 / (1 + np.exp(-x))).round()
    events[0] = 1
    model = uk.fit({"x": x, "events": events}, "cbind(events, 3 - events) ~ x").model
    assert stats.chi2.sf(model.pearson, model.df_residual) < 0.001
    assert overdispersion_p_value(model) > 0.05
