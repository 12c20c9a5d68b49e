"""Cox, ordinal and multinomial fits against R, on public data."""

import numpy as np
import pandas as pd
import pytest
from support import column, dataset, needs_r, rows, run_r

import unknot as uk
from unknot.inference.kinds import infer

pytestmark = [needs_r, pytest.mark.xdist_group("joint")]

ORDERS = {
    "housing": ("Sat", ["Low", "Medium", "High"]),
    "WVS": ("poverty", ["Too Little", "About Right", "Too Much"]),
    "wine": ("rating", [1, 2, 3, 4, 5]),
}
MODELS = {
    "lung": ("survival", "cancer", "Surv(time, status) ~ age + sex + ph.ecog + wt.loss"),
    "veteran": ("survival", "veteran", "Surv(time, status) ~ trt + karno + age + celltype"),
    "pbc": ("survival", "pbc", "Surv(time, status == 2) ~ age + log(bili) + albumin + strata(sex)"),
    "heart": ("survival", "heart", "Surv(start, stop, event) ~ age * transplant + year + surgery"),
    "cgd": (
        "survival",
        "cgd",
        "Surv(tstart, tstop, status) ~ treat + age + offset(log(weight)) + strata(hos.cat, sex)",
    ),
    "matched": ("datasets", "infert", "Surv(age, case) ~ spontaneous + induced + strata(stratum)"),
    "housing": ("MASS", "housing", "Sat ~ Infl + Type + Cont"),
    "WVS": ("carData", "WVS", "poverty ~ religion + degree + country * age + gender"),
    "wine": ("ordinal", "wine", "rating ~ temp + contact + offset(judge / 10)"),
    "BEPS": ("carData", "BEPS", "vote ~ age + Blair + Hague + Europe * political.knowledge"),
    "Chile": ("carData", "Chile", "vote ~ sex + age + education + statusquo"),
    "Womenlf": ("carData", "Womenlf", "partic ~ hincome + children + region"),
}
SCRIPT = """
suppressMessages({library(survival); library(sandwich); library(survey)})
bread_and_scores <- function(m, d, w) {
  if (inherits(m, "coxph")) return(list(m$naive.var, residuals(m, "score", weighted = TRUE)))
  X <- model.matrix(delete.response(terms(m)), d); y <- model.response(model.frame(terms(m), d))
  if (inherits(m, "multinom")) {
    left <- nnet::class.ind(y)[, -1] - fitted(m)[, -1]
    return(list(vcov(m), w * do.call(cbind, lapply(seq_len(ncol(left)), \\(k) left[, k] * X))))
  }
  offset <- model.offset(model.frame(terms(m), d)); if (is.null(offset)) offset <- 0
  each <- function(b) {
    cuts <- c(-Inf, b[seq_along(m$alpha)], Inf)
    eta <- drop(X[, -1] %*% b[-seq_along(m$alpha)]) + offset
    log(plogis(cuts[as.integer(y) + 1] - eta) - plogis(cuts[as.integer(y)] - eta))
  }
  list(vcov(m), w * numDeriv::jacobian(each, coef(m)))
}
fit <- function(f, d, w) {
  d$w <- w; environment(f) <- environment()
  if (grepl("Surv", deparse(f)[1]))
    return(coxph(f, d, weights = w, robust = FALSE, model = TRUE, eps = 1e-12, toler.chol = 1e-13))
  if (is.ordered(d[[all.vars(f)[1]]]))
    return(ordinal::clm(f, data = d, weights = w, control = list(gradTol = 1e-9)))
  nnet::multinom(f, d, weights = w, trace = FALSE, reltol = 1e-16, maxit = 5000, Hess = TRUE)
}
flat <- function(m) if (inherits(m, "multinom")) c(t(coef(m))) else unname(coef(m))
answers <- function(name, text, levels) {
  d <- read.csv(paste0(name, ".csv"), stringsAsFactors = TRUE, na.strings = "")
  f <- as.formula(text)
  if (length(levels)) d[[all.vars(f)[1]]] <- ordered(d[[all.vars(f)[1]]], levels)
  design <- d; keep <- complete.cases(d[all.vars(f)]); d <- d[keep, ]
  m <- fit(f, d, rep(1, nrow(d))); if (inherits(m, "coxph")) m$naive.var <- m$var
  parts <- bread_and_scores(m, d, 1); influence <- parts[[2]] %*% parts[[1]]
  weighted <- fit(f, d, d$weight_); if (inherits(m, "coxph")) weighted$naive.var <- weighted$var
  parts <- bread_and_scores(weighted, d, d$weight_)
  totals <- matrix(0, nrow(design), ncol(influence)); totals[keep, ] <- parts[[2]] %*% parts[[1]]
  plan <- svydesign(~unit_, strata = ~layer_, weights = ~1, data = design)
  count <- length(unique(d$unit_))
  list(
    estimate = flat(m), ordinary = sqrt(diag(vcov(m))), HC0 = sqrt(colSums(influence^2)),
    clustered = sqrt(colSums(rowsum(influence, d$unit_)^2) * count / (count - 1)),
    weighted = flat(weighted), survey = unname(SE(svytotal(totals, plan))),
    log_likelihood = c(logLik(m)), aic = AIC(m), bic = BIC(m), thresholds = length(m$alpha),
    names = if (inherits(m, "multinom")) rep(m$vcoefnames, length(m$lev) - 1) else names(coef(m)),
    vif = if (!inherits(m, "multinom")) {
      slopes <- seq(length(m$alpha) + 1, length(coef(m)))
      diag(solve(cov2cor(vcov(m)[slopes, slopes])))
    }
  )
}
cases <- jsonlite::read_json("cases.json", simplifyVector = TRUE)
say(Map(\\(name, case) answers(name, case$formula, case$levels), names(cases), cases))
"""


def data_of(name):
    data = dataset(*MODELS[name][:2])
    if name == "housing":
        data = data.loc[data.index.repeat(data["Freq"])].reset_index(drop=True)
    if name in ORDERS:
        outcome, levels = ORDERS[name]
        data[outcome] = pd.Categorical(data[outcome], levels, ordered=True)
    row = np.arange(len(data))
    return data.assign(unit_=row % 36, layer_=row % 3, weight_=0.5 + row % 7 / 4)


@pytest.fixture(scope="module")
def in_r(tmp_path_factory):
    folder = tmp_path_factory.mktemp("joint")
    for name in MODELS:
        data_of(name).to_csv(folder / f"{name}.csv", index=False)
    cases = {
        name: {"formula": formula, "levels": ORDERS.get(name, (None, []))[1]}
        for name, (_, _, formula) in MODELS.items()
    }
    pd.Series(cases).to_json(folder / "cases.json")
    return run_r(SCRIPT, folder)


def every(result, key):
    """In R's order: any thresholds, and then the coefficients."""
    tables = [each for each in ("thresholds", "coefficients") if each in result.tables]
    return [row[key] for table in tables for row in rows(result, table)]


def assert_close(found, expected, errors=None):
    """To 1e-5 of the figure or, for an estimate near zero, of its error."""
    scale = np.maximum(np.abs(expected), 0 if errors is None else errors)
    assert (np.abs(np.subtract(found, expected)) <= 1e-5 * scale).all(), (found, expected)


@pytest.mark.parametrize("name", MODELS)
def test_estimates_errors_and_likelihood(name, in_r):
    result, expected = uk.fit(data_of(name), MODELS[name][2]), in_r[name]
    assert every(result, "name") == expected["names"]
    assert_close(every(result, "estimate"), expected["estimate"], expected["ordinary"])
    assert_close(every(result, "std_error"), expected["ordinary"])
    for key in ("log_likelihood", "aic", "bic"):
        assert result.facts[key] == pytest.approx(expected[key], rel=1e-9)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("HC0", {"errors": "HC0"}),
        ("clustered", {"cluster": "unit_"}),
        ("survey", {"cluster": "unit_", "strata": "layer_", "weights": "weight_"}),
    ],
)
def test_robust_errors(name, kind, options, in_r):
    result, expected = uk.fit(data_of(name), MODELS[name][2], **options), in_r[name]
    estimates = expected["weighted" if kind == "survey" else "estimate"]
    assert_close(every(result, "estimate"), estimates, expected["ordinary"])
    assert_close(every(result, "std_error"), expected[kind])


@pytest.mark.parametrize("name", ["lung", "pbc", "heart", "cgd", "wine"])
def test_vifs_are_those_of_rms(name, in_r):
    """rms::vif is the diagonal of the inverse of the slopes' correlations."""
    assert_close(column(uk.vif(data_of(name), MODELS[name][2]), "gvif"), in_r[name]["vif"])


def test_packaged_answers(tmp_path):
    """The same, as the packages that users check against give it."""
    for name in ("veteran", "WVS", "Chile"):
        data_of(name).to_csv(tmp_path / f"{name}.csv", index=False)
    expected = run_r(
        f"""
        suppressMessages({{library(survival); library(survey)}})
        read <- \\(name) read.csv(paste0(name, ".csv"), stringsAsFactors = TRUE, na.strings = "")
        veteran <- read("veteran"); WVS <- read("WVS")
        Chile <- na.omit(read("Chile")[all.vars({MODELS["Chile"][2]})])
        WVS$poverty <- ordered(WVS$poverty, c("Too Little", "About Right", "Too Much"))
        cox <- coxph({MODELS["veteran"][2]}, veteran)
        plan <- svydesign(~unit_, strata = ~layer_, weights = ~weight_, data = veteran)
        ordinal <- MASS::polr({MODELS["WVS"][2]}, WVS, Hess = TRUE, control = list(reltol = 1e-15))
        nominal <- nnet::multinom({MODELS["Chile"][2]}, Chile, trace = FALSE, reltol = 1e-15)
        fits <- list(veteran = cox, WVS = ordinal, Chile = nominal)
        say(list(
          gvif = suppressWarnings(car::vif(cox))[, 1],
          clustered = sqrt(diag(sandwich::vcovCL(cox, cluster = veteran$unit_))),
          survey = SE(svycoxph({MODELS["veteran"][2]}, plan)),
          tests = lapply(fits, \\(m) car::Anova(m)[[1]])
        ))
        """,
        tmp_path,
    )
    data, formula = data_of("veteran"), MODELS["veteran"][2]
    assert_close(column(uk.vif(data, formula), "gvif"), expected["gvif"])
    assert_close(every(uk.fit(data, formula, cluster="unit_"), "std_error"), expected["clustered"])
    survey = uk.fit(data, formula, cluster="unit_", strata="layer_", weights="weight_")
    assert_close(every(survey, "std_error"), expected["survey"])
    for name, statistics in expected["tests"].items():
        inference = infer(uk.fit(data_of(name), MODELS[name][2]).model)
        assert_close(
            [inference.type_ii_test(at).statistic for at in range(len(statistics))], statistics
        )
