"""`validate` against rms: exactly on the same resamples, and within Monte Carlo error on others."""

from functools import cache

import numpy as np
import pytest
from support import by, dataset, needs_r, run_r

import unknot as uk
from unknot.diagnostics.validation.optimism import Bootstrap

pytestmark = needs_r
REPLAYED = 20
MODELS = {
    "linear": ("births", "bwt ~ age + lwt + race + smoke + ui", "ols"),
    "logistic": ("births", "low ~ age + lwt + race + smoke + ui", "lrm"),
    "ordinal": ("births", "band ~ age + lwt + race + smoke + ui", "lrm"),
    "cox": ("lung", "Surv(time, status) ~ age + sex + ph.ecog + wt.loss", "cph"),
}
SCRIPT = """
suppressMessages(library(rms))
# rms draws with sample(), which is made to give our resamples. Its Cox fits are made to converge.
replayed <- function(fit, file) {
  draws <- as.matrix(read.csv(file, header = FALSE))
  at <- 0
  resample <- predab.resample
  environment(resample) <- list2env(parent = environment(resample), list(
    sample = function(...) rep(seq_len(ncol(draws)), draws[at <<- at + 1, ])
  ))
  method <- getS3method("validate", class(fit)[1])
  environment(method) <- list2env(parent = environment(method), list(
    predab.resample = resample, coxphFit = function(..., eps) rms:::coxphFit(..., eps = 1e-9)
  ))
  method(fit, B = nrow(draws))
}
figures <- function(v) list(apparent = as.list(v[, 1]), corrected = as.list(v[, "index.corrected"]))
both <- function(fit, name) list(
  replayed = figures(replayed(fit, paste0(name, ".draws"))),
  own = figures(validate(fit, B = 60))
)
births <- read.csv("births.csv", stringsAsFactors = TRUE)
lung <- read.csv("lung.csv")
set.seed(1)
"""
FROM_RMS = {
    "R-square": ("r2", float),
    "MSE": ("rmse", np.sqrt),
    "B": ("brier", float),
    "R2": ("nagelkerke_r2", float),
    "Slope": ("calibration_slope", float),
    "Intercept": ("calibration_intercept", float),
}


@cache
def data(name):
    if name == "lung":
        columns = ["time", "status", "age", "sex", "ph.ecog", "wt.loss"]
        return dataset("survival", "cancer")[columns].dropna()
    births = dataset("MASS", "birthwt")
    races = births.race.map({1: "white", 2: "black", 3: "other"})
    return births.assign(race=races, band=np.digitize(births.bwt, [2400, 3000, 3500]))


def fitted(family):
    name, formula, _ = MODELS[family]
    return uk.fit(data(name), formula, family=family)


@pytest.fixture(scope="module")
def rms(tmp_path_factory):
    folder, calls = tmp_path_factory.mktemp("rms"), []
    for family, (name, formula, function) in MODELS.items():
        data(name).to_csv(folder / f"{name}.csv", index=False)
        draws = list(Bootstrap(fitted(family).model, None, REPLAYED, 0).tables())
        np.savetxt(folder / f"{family}.draws", draws, "%d", ",")
        fit = f"{function}({formula}, {name}, x = TRUE, y = TRUE)"
        calls.append(f"{family} = both({fit}, '{family}')")
    return run_r(f"{SCRIPT}say(list({', '.join(calls)}))", folder)


def translated(figures, family):
    found = {
        ours: turn(figures[name]) for name, (ours, turn) in FROM_RMS.items() if name in figures
    }
    if "Dxy" in figures:
        found["auc" if family == "logistic" else "concordance"] = (1 + figures["Dxy"]) / 2
    return found


@pytest.mark.parametrize("family", MODELS)
def test_the_same_resamples_give_the_figures_of_rms(rms, family):
    table = by(uk.validate(fitted(family), resamples=REPLAYED), "measure")
    for column in ("apparent", "corrected"):
        expected = translated(rms[family]["replayed"][column], family)
        for measure, row in table.items():
            assert row[column] == pytest.approx(expected[measure], rel=1e-5, abs=1e-6), measure


@pytest.mark.parametrize("family", MODELS)
def test_other_resamples_agree_within_monte_carlo_error(rms, family):
    expected = translated(rms[family]["own"]["corrected"], family)
    for measure, row in by(uk.validate(fitted(family), resamples=60), "measure").items():
        assert abs(row["corrected"] - expected[measure]) < 3.5 * 2**0.5 * row["mc_error"], measure
