"""Negative binomial counts, risk ratios and grouped trials, against R on public data."""

import pickle

import numpy as np
import polars as pl
import pytest
from scipy import stats
from support import assert_same, by, column, dataset, needs_r, rows, run_r

import unknot as uk
from unknot.design.screening import ZERO_WEIGHT
from unknot.inference.kinds import infer
from unknot.models.families.negative_binomial import gamma_terms
from unknot.models.likelihood import Likelihood
from unknot.models.submodels import restricted, submodel

NB = {"family": "negative_binomial"}
PRECISION = {"weights": "w", "weight_type": "precision"}
COUNTS = {
    "quine": ("MASS", "Days ~ Eth + Sex * Age + Lrn", {}),
    "bioChemists": ("pscl", "art ~ fem + mar + kid5 + phd + ment", {}),
    "warpbreaks": ("datasets", "breaks ~ wool + tension", PRECISION),
    "epil": ("MASS", "y ~ trt + lage + V4 + offset(log(base))", {}),
}
RISKS = {
    "birthwt": ("MASS", "low ~ smoke + age + lwt", {}),
    "infert": ("datasets", "case ~ spontaneous + induced + age", {}),
    "Mroz": ("carData", "lfp ~ k5 + age + wc + inc", {}),
}
GROUPED = {
    "esoph": ("datasets", "cbind(ncases, ncontrols) ~ agegp + alcgp", {}),
    "menarche": ("MASS", "cbind(Menarche, Total - Menarche) ~ Age", {}),
    "cbpp": ("lme4", "cbind(incidence, size - incidence) ~ factor(period)", PRECISION),
}
MODELS = COUNTS | RISKS | GROUPED
SCRIPT = """
read <- function(name) read.csv(paste0(name, ".csv"), stringsAsFactors = TRUE)
tight <- glm.control(1e-13, 200)
se <- function(v) unname(sqrt(diag(v)))
usual <- function(m, d) list(
  names = names(coef(m)), estimate = unname(coef(m)), std_error = se(vcov(m)),
  HC0 = se(sandwich::vcovHC(m, "HC0")), clustered = se(sandwich::vcovCL(m, cluster = d$unit)),
  log_likelihood = c(logLik(m)), aic = AIC(m), deviance = m$deviance,
  null_deviance = m$null.deviance, pearson = unname(resid(m, "pearson")),
  residuals = unname(resid(m)), terms = I(car::Anova(m)[[1]]))
counts <- function(f, d, w) {
  d$w <- w; environment(f) <- environment()
  m <- MASS::glm.nb(f, d, weights = w, control = tight)
  theta <- MASS::theta.ml(m$y, fitted(m), sum(w), w, limit = 100, eps = 1e-10)
  offset <- if (is.null(m$offset)) 0 * w else m$offset
  null <- MASS::glm.nb(m$y ~ offset(offset), weights = w, control = tight)
  less <- MASS::glm.nb(update(f, paste(". ~ . -", labels(terms(f))[1])), d, weights = w,
                       control = tight)
  c(usual(m, d), theta = m$theta, theta_std_error = attr(theta, "SE"), less_theta = less$theta,
    test_statistic = m$twologlik - null$twologlik, nested = m$twologlik - less$twologlik)
}
risks <- function(f, d, w) {
  y <- all.vars(f)[1]; if (is.factor(d[[y]])) d[[y]] <- as.integer(d[[y]]) - 1
  environment(f) <- environment()
  usual(glm(f, poisson, d, control = tight), d)
}
grouped <- function(f, d, w) {
  d$w <- w; environment(f) <- environment()
  quasi <- glm(f, quasibinomial, d, w, control = tight)
  c(usual(glm(f, binomial, d, w, control = tight), d), list(quasi = se(vcov(quasi))))
}
one <- function(fit, name, f, weighted) { d <- read(name); fit(f, d, if (weighted) d$w else d$w^0) }
q <- read("quine"); q$Days[q$Age == "F3"] <- 0
limit <- MASS::glm.nb(Days ~ Eth + Age, droplevels(q[q$Age != "F3", ]), control = tight)
b <- read("bioChemists"); f <- art ~ fem + kid5 + ment
theta <- MASS::glm.nb(f, b, weights = w / mean(w), control = tight)$theta
design <- function(d) survey::svydesign(~unit, weights = ~w, data = d)
surveys <- list(
  counts = survey::svyglm(f, design(b), family = MASS::negative.binomial(theta), control = tight),
  grouped = survey::svyglm(cbind(ncases, ncontrols) ~ alcgp, design(read("esoph")),
                           family = quasibinomial, control = tight))
say(list(%s, surveys = lapply(surveys, function(m) se(vcov(m))),
  limit = list(estimate = unname(coef(limit)), theta = limit$theta, fit = c(logLik(limit)))))
"""


def data_of(name):
    """The weights and the units are made up."""
    data = dataset(MODELS[name][0], name)
    return data.assign(w=1 + np.arange(len(data)) % 3, unit=np.arange(len(data)) % 12)


def fitted(name, **options):
    family = NB if name in COUNTS else {"family": "poisson"} if name in RISKS else {}
    return uk.fit(data_of(name), MODELS[name][1], **family | MODELS[name][2] | options)


def close(expected):
    return pytest.approx(expected, rel=1e-6, abs=1e-8)


@pytest.fixture(scope="module")
def r(tmp_path_factory):
    folder, calls = tmp_path_factory.mktemp("counts"), []
    for function, models in {"counts": COUNTS, "risks": RISKS, "grouped": GROUPED}.items():
        for name, (_, formula, options) in models.items():
            data_of(name).to_csv(folder / f"{name}.csv")
            calls.append(f"{name} = one({function}, '{name}', {formula}, {len(options)})")
    return run_r(SCRIPT % ", ".join(calls), folder)


@needs_r
@pytest.mark.parametrize("name", MODELS)
def test_a_fit_equals_r(r, name):
    fit, expected = fitted(name, errors="ordinary"), r[name]
    assert list(by(fit, "name")) == expected["names"]
    for key in ("estimate", "std_error"):
        assert column(fit, key) == close(expected[key])
    for key in expected.keys() & fit.facts.keys():
        assert fit.facts[key] == close(expected[key]), key
    tests = [infer(fit.model).type_ii_test(at) for at in range(len(fit.model.design.spans))]
    assert [each.statistic for each in tests] == close(expected["terms"])
    assert column(fitted(name, errors="HC0"), "std_error") == close(expected["HC0"])
    assert column(fitted(name, cluster="unit"), "std_error") == close(expected["clustered"])
    residuals = uk.residuals(fit)
    assert column(residuals, "pearson", "rows") == close(expected["pearson"])
    assert column(residuals, "deviance", "rows") == close(expected["residuals"])


@needs_r
@pytest.mark.parametrize("name", COUNTS)
def test_smaller_models_have_a_theta_of_their_own(r, name):
    fit = fitted(name)
    assert fit.facts["theta"] == close(r[name]["theta"])
    assert fit.facts["theta_std_error"] == close(r[name]["theta_std_error"])
    design = fit.model.design
    rest = range(1, len(design.spans))
    for smaller in (submodel(fit.model, rest), restricted(fit.model, design.spans[0])):
        assert smaller.family.theta.estimate == close(r[name]["less_theta"])
        assert infer(fit.model).test_against(smaller).statistic == close(r[name]["nested"])


@needs_r
def test_separated_counts_have_the_fit_of_the_other_rows(r):
    data = data_of("quine")
    fit = uk.fit(data.assign(Days=data.Days * (data.Age != "F3")), "Days ~ Eth + Age", **NB)
    assert [each.code for each in fit.findings] == ["separation"]
    assert column(fit, "estimate")[:-1] == close(r["limit"]["estimate"])
    assert fit.facts["theta"] == close(r["limit"]["theta"])
    assert fit.facts["log_likelihood"] == close(r["limit"]["fit"])


@needs_r
def test_survey_errors_equal_svyglm(r):
    survey = {"weights": "w", "weight_type": "sampling", "cluster": "unit"}
    counts = uk.fit(data_of("bioChemists"), "art ~ fem + kid5 + ment", **NB, **survey)
    assert column(counts, "std_error") == close(r["surveys"]["counts"])
    assert counts.facts["theta_std_error"] is None
    grouped = uk.fit(data_of("esoph"), "cbind(ncases, ncontrols) ~ alcgp", **survey)
    assert column(grouped, "std_error") == close(r["surveys"]["grouped"])
    assert grouped.facts["n_events"] == 200


@pytest.mark.parametrize("theta", [0.01, 1.5, 39.5, 40.5, 1e4, 1e7])
def test_gamma_terms_keep_their_digits_at_any_theta(theta):
    steps = np.arange(25)
    exact = [
        np.log1p(steps / theta).sum(),
        -(steps / (theta * (theta + steps))).sum(),
        (steps * (2 * theta + steps) / (theta * (theta + steps)) ** 2).sum(),
    ]
    assert gamma_terms(theta, np.array([25.0]), np.ones(1)) == pytest.approx(exact, 1e-8, 0)


def test_counts_that_are_not_overdispersed_have_an_infinite_theta():
    data = dataset("datasets", "mtcars")
    fit, poisson = uk.fit(data, "gear ~ wt", **NB), uk.fit(data, "gear ~ wt", family="poisson")
    assert fit.model.family.theta.estimate == np.inf
    assert "Theta is infinite" in str(fit)
    assert column(fit, "std_error") == close(column(poisson, "std_error"))
    assert fit.facts["aic"] == close(poisson.facts["aic"] + 2)


@pytest.mark.parametrize("seed", range(12))
def test_no_other_theta_fits_simulated_counts_better(seed):
    random = np.random.default_rng(seed)
    theta, size = [0.05, 2, 300][seed % 3], [0.5, 8, 1e3, 1e6][seed % 4]
    x = random.normal(size=60)
    y = random.poisson(size * np.exp(x) * random.gamma(theta, 1 / theta, 60))
    fit = uk.fit({"x": x, "y": y}, "y ~ x", **NB)
    mean = np.exp(np.polyval(column(fit, "estimate")[::-1], x))
    others = [stats.nbinom.logpmf(y, it, it / (it + mean)).sum() for it in np.logspace(-3, 5, 200)]
    assert fit.facts["converged"]
    assert fit.facts["log_likelihood"] == pytest.approx(max(others), abs=0.05)
    assert fit.facts["log_likelihood"] >= max(others) - 1e-6


def test_imputed_fits_keep_their_own_thetas():
    data = data_of("bioChemists")
    data.loc[::6, "ment"] = np.nan
    fit = uk.fit(data, "art ~ fem + ment", **NB, impute=3)
    own = [infer(each).coefficients for each in fit.model.completed]
    estimates, errors = (np.array([each[key] for each in own]) for key in ("estimate", "std_error"))
    total = (errors**2).mean(axis=0) + (1 + 1 / 3) * estimates.var(axis=0, ddof=1)
    assert column(fit, "std_error") == close(total**0.5)
    thetas = [each.family.theta.estimate for each in fit.model.completed]
    assert min(thetas) < fit.facts["theta"] < max(thetas)


@pytest.mark.parametrize("name", ["quine", "Mroz", "esoph"])
def test_a_fit_is_the_same_streamed_or_pickled(name):
    fit = fitted(name)
    lazy = pl.DataFrame(data_of(name).to_dict("list")).lazy()
    assert_same(uk.fit(lazy, MODELS[name][1], family=fit.facts["family"]), fit)
    assert_same(uk.fit(pickle.loads(pickle.dumps(fit))), fit)


@needs_r
@pytest.mark.parametrize("name", RISKS)
def test_risk_ratios_have_robust_errors_by_default(r, name):
    fit = fitted(name)
    assert (fit.facts["family"], fit.facts["errors"]) == ("poisson", "HC0")
    assert fit.facts["event"] == ("yes" if name == "Mroz" else "1")
    assert column(fit, "risk_ratio") == close(np.exp(r[name]["estimate"]))
    assert column(fit, "std_error") == close(r[name]["HC0"])
    assert "AIC" not in str(fit)
    assert "dispersion" not in fit.facts


def test_fitted_risks_above_one_are_counted():
    fit = fitted("Mroz")
    above = (column(fit.predict(data_of("Mroz")), "estimate") > 1).sum()
    assert f"above 1 in {above} rows" in " ".join(str(fit).split())
    assert "above 1" not in str(fitted("birthwt"))


@pytest.mark.parametrize(
    "formula", ["low ~ smoke + offset(log(age))", "I(low + 1) ~ smoke", "I(3 * low) ~ smoke"]
)
def test_person_time_and_other_pairs_of_counts_give_rate_ratios(formula):
    fit = uk.fit(data_of("birthwt"), formula, family="poisson")
    assert fit.facts["errors"] == "ordinary"
    assert "rate_ratio" in rows(fit)[0]


@needs_r
@pytest.mark.parametrize("name", GROUPED)
def test_quasibinomial_equals_r(r, name):
    assert column(fitted(name, family="quasibinomial"), "std_error") == close(r[name]["quasi"])


def test_rows_with_no_trial_are_accounted_for():
    data = {"a": [3, 0, 5, None, 7], "b": [4, 0, 2, 1, 1], "g": list("pzqpq")}
    fit = uk.fit(data, "cbind(a, b) ~ g")
    assert (fit.facts["n"], fit.facts["missing"]) == (3, {"a": 1, ZERO_WEIGHT: 1})
    assert by(fit, "name")["gq"]["odds_ratio"] == close((12 / 3) / (3 / 4))
    assert uk.compare(data, ["cbind(a, b) ~ 1", "cbind(a, b) ~ g"]).facts["n"] == 3


def test_just_two_proportions_are_not_taken_for_an_event_and_its_absence():
    data = {"p": [0.2, 0.5], "n": [50, 40], "g": ["a", "b"]}
    fit = uk.fit(data, "p ~ g", family="logistic", weights="n")
    assert by(fit, "name")["gb"]["odds_ratio"] == close(4)


@pytest.mark.parametrize(
    ("formula", "options", "cause"),
    [
        ("I(a / 2) ~ x", NB, "1.5 in row 1, but .* whole counts"),
        ("a ~ x", NB | {"firth": True}, "Firth's method is for"),
        ("cbind(a, 3 - a) ~ x", {}, "-2 in row 2, .* outnumber"),
        ("cbind(a, -a) ~ x", {}, "-3 in row 1, .* negative"),
        ("cbind(a / 2, b) ~ x", {}, "1.5 in row 1, .* whole counts"),
        ("cbind(a, g) ~ x", {}, "g is not one"),
        ("cbind(a, b, x) ~ g", {}, "two counts"),
        ("x ~ cbind(a, b)", {}, "whole outcome"),
        ("cbind(a, b) ~ x", {"family": "poisson"}, "logistic model"),
        ("cbind(0 * a, b) ~ x", {}, "same value"),
    ],
)
def test_an_invalid_outcome_gets_its_cause(formula, options, cause):
    data = {"a": [3, 5, 1, 7], "b": [4, 2, 1, 1], "x": [1, 2, 3, 5], "g": list("pqpq")}
    with pytest.raises(uk.InputError, match=cause):
        uk.fit(data, formula, **options)


@pytest.mark.parametrize("theta", [2, 1e9])
def test_a_start_from_a_sample_does_not_change_the_fit(theta, monkeypatch):
    random = np.random.default_rng(4)
    x = random.normal(size=130_000)
    data = {"x": x, "y": random.poisson(np.exp(x) * random.gamma(theta, 1 / theta, len(x)))}
    quick = uk.fit(data, "y ~ x", **NB)
    monkeypatch.setattr(Likelihood, "sample", None)
    slow = uk.fit(data, "y ~ x", **NB)
    assert column(quick, "std_error") == close(column(slow, "std_error"))
    for key in ("theta", "theta_std_error", "log_likelihood", "test_statistic"):
        assert quick.facts[key] == (slow.facts[key] and close(slow.facts[key]))
