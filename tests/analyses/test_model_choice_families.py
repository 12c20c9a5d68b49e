"""Comparing, selecting and rewriting models of each kind of outcome, held to R on public data."""

import json

import numpy as np
import pytest
from statsmodels.discrete.discrete_model import MNLogit
from support import by, column, dataset, needs_r, rows, run_r

import unknot as uk
from unknot.models import resampling

pytestmark = pytest.mark.filterwarnings("error")

VETERAN = dataset("survival", "veteran")
VOTES = dataset("carData", "BEPS").iloc[::4]
QUINE = dataset("MASS", "quine")
BIRTHS = dataset("MASS", "birthwt")
SNAILS = dataset("MASS", "snails")
SURV = "Surv(time, status)"
KINDS = {
    "cox": (VETERAN, SURV, "karno * trt + age + diagtime + prior + strata(celltype)", {}),
    "ordinal": (VOTES, "ordered(Kennedy)", "Europe * age + Blair + Hague + gender + vote", {}),
    "multinomial": (VOTES, "vote", "Europe * age + Blair + Hague + gender + Kennedy", {}),
    "counts": (QUINE, "Days", "Eth * Age + Sex * Lrn", {"family": "negative_binomial"}),
    "trials": (SNAILS, "cbind(Deaths, N - Deaths)", "Exposure * Temp + Rel.Hum + Species", {}),
    "risks": (BIRTHS, "low", "age * lwt + smoke + ht + ftv", {"family": "poisson"}),
}
WITH_LIKELIHOOD = [kind for kind in KINDS if kind != "risks"]
PAIRS = {
    "cox": ["diagtime", "age"],
    "ordinal": ["Blair", "Hague"],
    "multinomial": ["Blair", "Hague"],
    "risks": ["smoke", "ht"],
}

SCRIPT = """
suppressMessages({library(survival); library(MASS); library(ordinal); library(nnet)})
votes <- read.csv("votes.csv", stringsAsFactors = TRUE)
veteran <- read.csv("veteran.csv", stringsAsFactors = TRUE)
fitters <- list(
  cox = function(f) eval(bquote(coxph(.(f), veteran))),
  ordinal = function(f) eval(bquote(clm(.(f), data = votes))),
  multinomial = function(f)
    eval(bquote(multinom(.(f), votes, trace = FALSE, maxit = 2000, reltol = 1e-14))),
  counts = function(f) eval(bquote(glm.nb(.(f), quine, control = glm.control(1e-11, 100)))),
  trials = function(f) eval(bquote(glm(.(f), binomial, snails)))
)
models <- jsonlite::fromJSON("models.json")
path <- function(found) trimws(as.character(found$anova$Step[-1]))
found <- Map(function(fit, texts) {
  fits <- lapply(texts, function(text) fit(as.formula(text)))
  full <- fits[[3]]
  n <- if (inherits(full, "coxph")) full$nevent else attr(logLik(full), "nobs")
  scope <- list(lower = formula(fits[[1]]), upper = formula(full))
  # stepAIC cannot start from strata alone, and step would hold a negative binomial's theta.
  search <- if (inherits(full, "coxph")) step else stepAIC
  searches <- list(
    backward = search(full, scope, trace = 0),
    bic = search(full, scope, trace = 0, k = log(n)),
    forward = search(fits[[1]], scope, direction = "forward", trace = 0)
  )
  list(
    log_likelihood = unname(sapply(fits, logLik)),
    df = unname(sapply(fits, function(each) attr(logLik(each), "df"))),
    aic = unname(sapply(fits, AIC)), full_bic = BIC(full),
    searches = lapply(searches, function(each) list(moves = I(path(each)), aic = AIC(each)))
  )
}, fitters, models[names(fitters)])
cox <- function(f, ...) coxph(as.formula(paste("Surv(time, status) ~", f)), veteran, ...)
robust <- coxph(Surv(time, status) ~ karno + celltype, veteran, robust = TRUE)
wald <- function(b, v) drop(b %*% solve(v, b))
theta <- glm.nb(Days ~ Eth + Age, quine)$theta
held <- function(f) with(glm(f, negative.binomial(theta), quine), 1 - deviance / null.deviance)
say(c(found, list(
  wald = wald(coef(robust)[-1], vcov(robust)[-1, -1]),
  gains = sapply(c("karno", "celltype", "karno + celltype"), function(f) diff(cox(f)$loglik)),
  held = c(held(Days ~ Eth), held(Days ~ Age), held(Days ~ Eth + Age)),
  repeated = coef(coxph(Surv(time, status) ~ karno + age, veteran[rep(1:137, 0:136 %% 4), ]))
)))
"""


def formula_of(kind):
    return "{} ~ {}".format(*KINDS[kind][1:3])


def ladder(kind):
    """No term, the first product's parts, and every term."""
    _, outcome, terms, _ = KINDS[kind]
    strata = " + strata(celltype)" if "strata" in terms else ""
    first = terms.split(" + ")[0].replace("*", "+")
    return [f"{outcome} ~ 1{strata}", f"{outcome} ~ {first}{strata}", formula_of(kind)]


@pytest.fixture(scope="module")
def r(tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    VOTES.to_csv(folder / "votes.csv")
    VETERAN.to_csv(folder / "veteran.csv")
    (folder / "models.json").write_text(json.dumps({kind: ladder(kind) for kind in KINDS}))
    return run_r(SCRIPT, folder)


@needs_r
@pytest.mark.parametrize("kind", WITH_LIKELIHOOD)
def test_likelihood_ratios_and_criteria_equal_those_of_r(r, kind):
    data, *_, options = KINDS[kind]
    found, expected = uk.compare(data, ladder(kind), folds=0, **options), r[kind]
    assert column(found, "aic") == pytest.approx(expected["aic"], rel=1e-7)
    assert column(found, "bic")[-1] == pytest.approx(expected["full_bic"], rel=1e-7)
    assert column(found, "df_change")[1:].tolist() == np.diff(expected["df"]).tolist()
    gains = 2 * np.diff(expected["log_likelihood"])
    assert column(found, "statistic")[1:] == pytest.approx(gains, rel=1e-5)
    assert column(found, "lr_statistic")[1:] == pytest.approx(gains, rel=1e-5)


@needs_r
@pytest.mark.parametrize("kind", WITH_LIKELIHOOD)
@pytest.mark.parametrize(
    ("search", "plan"),
    [("backward", {}), ("bic", {"criterion": "bic"}), ("forward", {"direction": "forward"})],
)
def test_stepwise_paths_equal_those_of_step_aic(r, kind, search, plan):
    def unordered(moves):
        return [(move[0], {*move[2:].split(":")}) for move in moves]

    data, *_, options = KINDS[kind]
    found, expected = uk.select(data, formula_of(kind), **plan, **options), r[kind]["searches"]
    assert unordered(found.facts["moves"]) == unordered(expected[search]["moves"])
    assert column(found, "aic", "steps")[-1] == pytest.approx(expected[search]["aic"], rel=1e-7)


@pytest.mark.parametrize("terms", ["Eth + Age + Sex - 1", "Eth:Lrn + Eth:Sex + Age"])
def test_each_step_has_its_own_theta_though_terms_are_coded_afresh(terms):
    data, options = QUINE.assign(x=np.arange(len(QUINE)) % 7), KINDS["counts"][-1]
    found = uk.select(data, f"Days ~ {terms} + x", criterion="bic", **options)
    last, alone = rows(found, "steps")[-1], uk.fit(data, found.facts["formula"], **options).facts
    assert found.facts["moves"]
    assert (last["aic"], last["deviance"]) == pytest.approx((alone["aic"], alone["deviance"]))


@needs_r
def test_robust_errors_turn_the_test_between_cox_models_into_walds(r):
    found = uk.compare(VETERAN, [f"{SURV} ~ karno", ". ~ . + celltype"], folds=0, errors="HC0")
    assert column(found, "statistic")[1] == pytest.approx(r["wald"], rel=1e-6)
    assert np.isnan(column(found, "lr_statistic")).all()


def test_the_robust_test_of_all_equations_equals_that_of_statsmodels():
    columns = VOTES[["age", "Blair"]].assign(one=1.0)
    fit = MNLogit(VOTES.vote, columns).fit(disp=0, cov_type="HC0")
    estimates, covariance = fit.params.loc["Blair"].to_numpy(), fit.cov_params().to_numpy()
    expected = estimates @ np.linalg.solve(covariance[1::3, 1::3], estimates)
    found = uk.compare(VOTES, ["vote ~ age", ". ~ . + Blair"], folds=0, errors="HC0")
    assert column(found, "statistic")[1] == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("kind", ["cox", "ordinal", "counts", "risks"])
@pytest.mark.parametrize(
    "design", [{"cluster": "site"}, {"weights": "w", "strata": "region"}, {"impute": 3}]
)
def test_one_more_column_has_the_p_value_of_its_coefficient(kind, design):
    """The sites, weights and gaps are made up."""
    data, outcome, _, options = KINDS[kind]
    at = np.arange(len(data))
    x = np.where(at % 11, np.sin(at), np.nan)
    data = data.assign(site=at // 4, region=at % 3, w=1.5 + at % 5, x=x, z=np.cos(at * at))
    found = uk.compare(data, [f"{outcome} ~ z", ". ~ . + x"], folds=0, **options, **design)
    expected = by(found, "name", "coefficients")["x"]["p_value"]
    assert column(found, "p_value")[1] == pytest.approx(expected, rel=1e-6)


def test_a_clustered_test_of_all_equations_does_not_depend_on_the_reference():
    data = VOTES.assign(site=np.arange(len(VOTES)) // 5)
    one, other = (
        rows(uk.compare(data, [f"{outcome} ~ age", ". ~ . + Blair"], folds=0, cluster="site"))[1]
        for outcome in ("vote", 'relevel(vote, ref = "Labour")')
    )
    assert one["df_change"] == 2
    assert one["statistic"] == pytest.approx(other["statistic"], rel=1e-6)


def test_models_with_other_strata_are_not_compared_by_likelihood():
    found = uk.compare(
        VETERAN,
        [
            f"{SURV} ~ karno",
            ". ~ . + age + strata(celltype, trt)",
            f"{SURV} ~ karno + strata(trt) + strata(celltype)",
        ],
    )
    assert [row["relation"] for row in rows(found)] == [None, "not comparable", "smaller"]
    assert np.isnan(column(found, "p_value")).tolist() == [True, True, False]
    assert found.facts["folds"] == 0
    assert "best" not in str(found)


@pytest.mark.parametrize(
    ("data", "formulas", "options"),
    [
        (VETERAN, [f"{SURV} ~ age", "Surv(diagtime, status) ~ age"], {}),
        (VOTES, ["ordered(Blair) ~ age", "ordered(Hague) ~ age"], {}),
        (BIRTHS, ["low ~ age", ". ~ . + offset(log(lwt))"], {"family": "poisson"}),
    ],
)
def test_other_outcomes_and_other_scales_are_refused(data, formulas, options):
    with pytest.raises(uk.InputError, match="cannot be compared"):
        uk.compare(data, formulas, **options)


def test_each_category_is_set_against_itself():
    def estimates(formula):
        return {
            (row["outcome"], row["name"]): row["estimate"] for row in rows(uk.fit(VOTES, formula))
        }

    small, large = "vote ~ age + Blair", "vote ~ age + Blair + Hague"
    before, after = estimates(small), estimates(large)
    moved = rows(uk.compare(VOTES, [small, large], folds=0), "coefficients")
    changes = {(row["outcome"], row["name"]): row["change"] for row in moved if row["changed_from"]}
    slopes = [key for key in before if key[1] != "(Intercept)"]
    assert changes == pytest.approx({key: after[key] - before[key] for key in slopes})
    pruned = rows(uk.prune(VOTES, large, max_vif=1, keep=["age", "Blair"]), "coefficients")
    for key, expected in (("estimate_before", after), ("estimate", before)):
        assert [row[key] for row in pruned] == pytest.approx([expected[each] for each in before])
    drawn = rows(uk.stability(VOTES, small, resamples=20), "coefficients")
    assert [(row["outcome"], row["name"]) for row in drawn] == list(before)
    assert all(row["bootstrap_low"] < row["estimate"] < row["bootstrap_high"] for row in drawn)


@pytest.mark.parametrize("kind", KINDS)
def test_a_formula_that_is_written_back_gives_the_same_fit(kind):
    data, outcome, _, options = KINDS[kind]
    model = uk.fit(data, formula_of(kind), **options)
    changed = [uk.select(model), uk.prune(model, max_vif=1.02), uk.center(model)]
    if kind in PAIRS:
        changed.append(uk.combine(model, variables=PAIRS[kind]))
    for each in changed:
        text = each.facts["formula"]
        assert text.startswith(f"{outcome} ~ ")
        assert ("strata(celltype)" in text) == (kind == "cox")
        again = column(uk.fit(data, text, **options), "estimate")
        assert column(each, "estimate", "coefficients") == pytest.approx(again, rel=1e-6)


def test_a_slope_for_each_stratum_can_be_centred():
    found = uk.center(VETERAN, f"{SURV} ~ karno * strata(trt)")
    assert found.facts["means"] == pytest.approx({"karno": VETERAN.karno.mean()})
    assert found.facts["deviance"] == pytest.approx(found.facts["deviance_before"], rel=1e-10)


@needs_r
def test_commonality_of_censored_times_splits_the_explained_randomness(r):
    found = uk.commonality(VETERAN, f"{SURV} ~ karno + celltype")
    expected = 1 - np.exp(-2 * np.array(r["gains"]) / VETERAN.status.sum())
    assert column(found, "subset_r2") == pytest.approx(expected, rel=1e-6)


@needs_r
def test_commonality_of_counts_holds_theta(r):
    found = uk.commonality(QUINE, "Days ~ Eth + Age", family="negative_binomial")
    assert column(found, "subset_r2") == pytest.approx(r["held"], rel=1e-5)


@needs_r
def test_a_resample_of_censored_times_is_the_fit_to_its_repeated_rows(r, monkeypatch):
    monkeypatch.setattr(resampling, "_simple", lambda *_: lambda: np.arange(137) % 4)
    model = uk.fit(VETERAN, f"{SURV} ~ karno + age").model
    resample = resampling.bootstrap(model, resampling.generator(0))()
    assert resample.fit.estimates[1:] == pytest.approx(r["repeated"], rel=1e-6)


def test_resamples_that_miss_a_category_are_counted():
    """The grades are made up. One row of n is missed with a chance of (1 - 1/n)ⁿ, or 0.37."""
    data = VOTES.iloc[:80].assign(grade=[3, *(np.arange(79) % 3)])
    found = uk.stability(data, "ordered(grade) ~ age", resamples=100, noise=0)
    assert by(found, "name")["age"]["bootstrap_failed"] == pytest.approx(37, abs=15)  # 3 SE.
    assert "category" in str(found)
