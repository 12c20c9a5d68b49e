"""The checks of ordinal and multinomial models, against calculations from R's fits."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from support import column, dataset, needs_r, rows, run_r

import unknot as uk

CASES = {
    "wine": ("rating ~ temp + contact", {}),
    "housing": ("Sat ~ Infl + Type + Cont", {"weights": "Freq", "weight_type": "precision"}),
    "BEPS": ("Hague ~ age + vote * Europe", {}),
    "clustered": ("Hague ~ age + gender", {"cluster": "ward"}),
}
SCRIPT = """
# Scores and expected information, from differences of the chances under slopes for each cut.
ordinal <- function(name, formula, weights = NULL, cluster = NULL) {
  d <- read.csv(paste0(name, ".csv"))
  outcome <- all.vars(formula)[1]
  y <- d[[outcome]]
  d[[outcome]] <- factor(y)
  d$w <- if (is.null(weights)) 1 else d[[weights]]
  fit <- ordinal::clm(formula, data = d, weights = w, control = list(gradTol = 1e-10))
  X <- model.matrix(formula, d)
  term <- attr(X, "assign")[-1]
  X <- X[, -1]
  cuts <- length(fit$alpha)
  chances <- function(p) {
    own <- p[cuts + seq_len(ncol(X))]
    slopes <- cbind(own, own + matrix(p[-seq_len(cuts + ncol(X))], ncol(X)))
    below <- plogis(t(p[1:cuts] - t(X %*% slopes)))
    cbind(below, 1) - cbind(0, below)
  }
  at <- c(coef(fit), rep(0, (cuts - 1) * ncol(X)))
  P <- chances(at)
  D <- sapply(seq_along(at), function(j) {
    h <- 1e-6 * (seq_along(at) == j)
    (chances(at + h) - chances(at - h)) / 2e-6
  })
  info <- crossprod(D * sqrt(d$w / c(P)))
  observed <- seq_along(y) + (y - 1) * length(y)
  scores <- D[observed, ] / P[observed] * d$w
  own <- seq_along(coef(fit))
  mixing <- rbind(-solve(info[own, own], info[own, -own]), diag(length(at) - length(own)))
  u <- colSums(scores %*% mixing)
  V <- t(mixing) %*% info %*% mixing
  if (!is.null(cluster)) {
    sums <- rowsum(scores %*% mixing, d[[cluster]])
    V <- crossprod(sums) * nrow(sums) / (nrow(sums) - 1)
  }
  test <- function(k) c(u[k] %*% solve(V[k, k], u[k]), length(k))
  tested <- c(split(seq_along(u), rep(term, cuts - 1)), list(seq_along(u)))
  by_cut <- sapply(1:cuts, function(j) coef(glm(y > j ~ X, binomial, weights = d$w))[-1])
  changes <- scores[, own] %*% vcov(fit)
  list(tests = unname(t(sapply(tested, test))), cuts = c(by_cut), probability = P[observed],
       cooks = rowSums(changes * scores[, own]) / length(own),
       dfbetas = unname(t(t(changes) / sqrt(diag(vcov(fit))))[, -(1:cuts)]))
}
d <- read.csv("BEPS.csv")
fit <- nnet::multinom(vote ~ age + Europe, d, reltol = 1e-14, trace = FALSE, Hess = TRUE)
X <- model.matrix(fit)
scores <- cbind(X * resid(fit)[, 2], X * resid(fit)[, 3])
p <- fitted(fit)[, 1]
top <- p > quantile(p, 0.9, type = 1) * (1 + 1e-9)
say(list(
  wine = ordinal("wine", rating ~ temp + contact),
  housing = ordinal("housing", Sat ~ Infl + Type + Cont, "Freq"),
  BEPS = ordinal("BEPS", Hague ~ age + vote * Europe),
  clustered = ordinal("BEPS", Hague ~ age + gender, cluster = "ward"),
  dfbetas = unname(t(t(scores %*% vcov(fit)) / sqrt(diag(vcov(fit))))),
  top = c(sum(top), sum(d$vote[top] == "Conservative"), sum(p[top]))))
"""


@cache
def data(name):
    if name == "wine":
        return dataset("ordinal", "wine")
    if name == "housing":
        frame = dataset("MASS", "housing")
        return frame.assign(Sat=frame["Sat"].map({"Low": 1, "Medium": 2, "High": 3}))
    frame = dataset("carData", "BEPS")
    return frame.assign(ward=np.arange(len(frame)) % 80)


@pytest.fixture(scope="module")
def r(tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    for name in ("wine", "housing", "BEPS"):
        data(name).to_csv(folder / f"{name}.csv", index=False)
    return run_r(SCRIPT, folder)


def close(expected):
    return pytest.approx(np.array(expected, float), rel=1e-5, abs=1e-6)


@needs_r
@pytest.mark.parametrize("case", CASES)
def test_the_score_test_and_the_rows_equal_r(r, case):
    (formula, options), expected = CASES[case], r[case]
    found = uk.residuals(data(case), formula, family="ordinal", dfbetas=True, **options)
    tests = [*rows(found, "proportionality"), *rows(found, "tests")]
    assert np.array([(each["statistic"], each["df"]) for each in tests]) == close(expected["tests"])
    assert column(found, "probability") == close(expected["probability"])
    assert column(found, "cooks_distance") == close(expected["cooks"])
    if case != "clustered":
        assert found.tables["dfbetas"].to_numpy()[:, 1:] == close(expected["dfbetas"])
    if case != "wine":  # Its outer cuts are separated.
        assert column(found, "estimate", "cuts") == close(expected["cuts"])


@needs_r
def test_a_multinomial_model_has_influence_and_calibration_by_category(r):
    found = uk.residuals(data("BEPS"), "vote ~ age + Europe", dfbetas=True)
    assert found.tables["dfbetas"].to_numpy()[:, 1:] == close(r["dfbetas"])
    assert found.tables["dfbetas"].columns[-1] == "[Liberal Democrat] Europe"
    *_, top = (row for row in rows(found, "calibration") if row["outcome"] == "Conservative")
    assert np.array([top["n"], top["observed"], top["expected"]]) == close(r["top"])


def test_reversing_the_order_changes_no_test():
    frame = data("BEPS")
    first, second = (
        column(
            uk.residuals(each, "Hague ~ age + vote", family="ordinal"),
            "statistic",
            "proportionality",
        )
        for each in (frame, frame.assign(Hague=-frame["Hague"]))
    )
    assert second == pytest.approx(first, rel=1e-7)


def simulated(counts):
    random = np.random.default_rng(3)
    grade = np.repeat(np.arange(len(counts)), counts)
    return pd.DataFrame({"grade": grade, "x": random.normal(size=len(grade))})


def test_a_rare_category_is_not_compared_across():
    found = uk.residuals(simulated([40, 2, 40, 40]), "grade ~ x", family="ordinal")
    assert column(found, "df", "tests") == [1]
    assert "either side of 1 are not" in " ".join(str(found).split())


@pytest.mark.parametrize("counts", [[40, 40], [40, 3, 40], [6] * 21])
def test_a_test_that_cannot_be_made_is_marked(counts):
    found = uk.residuals(simulated(counts), "grade ~ x", family="ordinal")
    (test,) = rows(found, "tests")
    assert (test["valid"], test["p_value"]) == (False, None)
    assert test["reason"] in " ".join(str(found).split())
