"""The families with an estimated dispersion, against R's glm on public data."""

import pickle

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from support import column, dataset, needs_r, run_r

import unknot as uk
from unknot.models.families import FAMILIES
from unknot.models.families.family import Theta
from unknot.models.families.negative_binomial import at_theta

R_FAMILIES = {"quasipoisson": "quasipoisson()", "gamma": 'Gamma("log")'}
CASES = [
    ("quasipoisson", "MASS", "quine", "Days ~ Eth * Sex + Age + Lrn", None),
    ("quasipoisson", "MASS", "Insurance", "Claims ~ Group + Age + offset(log(Holders))", None),
    ("quasipoisson", "carData", "Ornstein", "interlocks ~ log(assets) + nation", "assets"),
    ("gamma", "datasets", "airquality", "Ozone ~ Temp + I(Temp^2) + Wind + Solar.R", None),
    ("gamma", "MASS", "leuk", "time ~ ag * log(wbc)", None),
    ("gamma", "datasets", "mtcars", "mpg ~ 0 + factor(cyl) + wt + offset(log(qsec))", "gear"),
]


@needs_r
@pytest.mark.parametrize(("family", "package", "name", "formula", "weights"), CASES)
def test_fits_equal_glm(family, package, name, formula, weights, tmp_path):
    (data := dataset(package, name)).to_csv(tmp_path / "d.csv", index=False)
    r = run_r(
        f"""d <- read.csv("d.csv")
        m <- glm({formula}, {R_FAMILIES[family]}, d, weights = {weights or "NULL"},
                 control = list(epsilon = 1e-15, maxit = 500))
        m <- update(m, start = coef(m)); s <- summary(m)
        say(list(table = unname(coef(s)), dispersion = s$dispersion, deviance = deviance(m),
                 null_deviance = m$null.deviance, aic = AIC(m),
                 terms = car::Anova(m, test.statistic = "F")[["Pr(>F)"]]))""",
        tmp_path,
    )
    fit = uk.fit(data, formula, family=family, weights=weights, weight_type=weights and "precision")
    ours = [column(fit, key) for key in ("estimate", "std_error", "statistic", "p_value")]
    assert np.transpose(ours) == pytest.approx(np.array(r["table"]), rel=1e-6, abs=1e-12)
    for key in ("dispersion", "deviance", "null_deviance", "aic"):
        assert fit.facts[key] == (r[key] and pytest.approx(r[key], rel=1e-6)), key
    tests = column(uk.effects(fit), "p_value", "terms")
    assert tests == pytest.approx(r["terms"][:-1], rel=1e-5, abs=1e-12)


@given(
    shape=st.sampled_from([0.2, 1, 30]),
    unit=st.sampled_from([1e-6, 1, 1e9]),
    seed=st.integers(0, 99),
)
def test_a_gamma_fit_solves_its_equations_in_any_unit(shape, unit, seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=40)
    y = unit * random.gamma(shape, np.exp(x))
    intercept, slope = column(uk.fit({"x": x, "y": y}, "y ~ x", family="gamma"), "estimate")
    scores = y / np.exp(intercept + slope * x) - 1
    assert [scores.sum(), scores @ x] == pytest.approx([0, 0], abs=1e-8)


def test_a_gamma_fit_begun_on_a_sample_equals_statsmodels(random):
    data = {"x": (x := random.normal(size=130_000)), "y": random.gamma(2, np.exp(x / 2))}
    theirs = smf.glm("y ~ x", data, family=sm.families.Gamma(sm.families.links.Log())).fit(
        tol=1e-12
    )
    ours = uk.fit(data, "y ~ x", family="gamma")
    assert column(ours, "estimate") == pytest.approx(theirs.params, rel=1e-7)
    assert column(ours, "std_error") == pytest.approx(theirs.bse, rel=1e-7)


def test_a_gamma_outcome_must_be_positive():
    with pytest.raises(uk.InputError, match=r"0 in row 3.*above zero"):
        uk.fit({"x": [1, 2, 3, 4], "y": [1, None, 0, 2]}, "y ~ x", family="gamma")


@pytest.mark.parametrize(("given_as", "name"), [("gaussian", "linear"), ("Binomial", "logistic")])
def test_the_names_that_r_uses_are_understood(given_as, name):
    assert uk.fit(uk.example(), "smoker ~ age", family=given_as).facts["family"] == name


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_a_family_can_be_pickled(family):
    assert pickle.loads(pickle.dumps(family)) == family


@pytest.mark.parametrize(
    "family",
    [*(each for each in FAMILIES.values() if each.glm), at_theta(Theta(1.5))],
    ids=lambda family: family.name,
)
def test_a_distribution_is_consistent(family):
    outcome, predictor, step = np.array([0.3, 0.9]), np.array([-0.4, 0.7]), 1e-6
    kernel, score = (
        family.distribution.kernel,
        family.distribution.derivatives(outcome, predictor)[0],
    )
    slope = (kernel(outcome, predictor + step) - kernel(outcome, predictor - step)) / (2 * step)
    assert score == pytest.approx(slope, rel=1e-6)
    exact = kernel(outcome, family.link.function(outcome))
    assert family.distribution.saturated(outcome) == pytest.approx(exact)
