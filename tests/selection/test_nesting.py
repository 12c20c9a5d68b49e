"""Tests between nested models under each kind of inference, against R."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from support import column, dataset, needs_r, rows, run_r

import unknot as uk

QUINE = dataset("MASS", "quine")
QUINE = QUINE.assign(plus=QUINE.Days + 1, long=QUINE.Days.gt(10) * 1, school=QUINE.index % 30)
pytestmark = pytest.mark.filterwarnings("error")


def compared(outcome, **options):
    return uk.compare(QUINE, [f"{outcome} ~ Eth", ". ~ . + Age + Sex", ". ~ Eth"], **options)


@needs_r
def test_each_kind_of_test_as_in_r(tmp_path):
    QUINE.to_csv(tmp_path / "d.csv", index=False)
    script = """library(sandwich); d <- read.csv("d.csv")
    pair <- function(y, family) lapply(c("~ Eth", "~ Eth + Age + Sex"), function(right)
      glm(as.formula(paste(y, right)), family, d, control = list(epsilon = 1e-14, maxit = 99)))
    wald <- function(m, v, test)
      unlist(lmtest::waldtest(m[[1]], m[[2]], vcov = v, test = test)[2, 3:4])
    f <- function(m) unlist(anova(m[[1]], m[[2]], test = "F")[2, 5:6])
    linear <- list(lm(Days ~ Eth, d), lm(Days ~ Eth + Age + Sex, d))
    by_school <- function(m) vcovCL(m, d$school)
    clustered <- wald(linear, by_school, "F")[[1]]
    say(list(
      wald(linear, vcovHC, "F"), c(clustered, pf(clustered, 4, 29, lower.tail = FALSE)),
      wald(pair("long", binomial), by_school, "Chisq"),
      wald(pair("Days", poisson), vcovHC, "Chisq"),
      f(pair("Days", quasipoisson)), f(pair("plus", Gamma("log")))))"""
    runs = [
        ("Days", {"errors": "HC3"}, "Wald F"),
        ("Days", {"cluster": "school"}, "Wald F"),
        ("long", {"cluster": "school"}, "Wald"),
        ("Days", {"family": "poisson", "errors": "HC3"}, "Wald"),
        ("Days", {"family": "quasipoisson"}, "F"),
        ("plus", {"family": "gamma"}, "F"),
    ]
    for (outcome, options, name), expected in zip(runs, run_r(script, tmp_path), strict=True):
        found = compared(outcome, folds=0, **options)
        assert found.facts["nested_test"] == name
        for row in rows(found)[1:]:
            assert [row["statistic"], row["p_value"]] == pytest.approx(expected, rel=1e-5)
        has_likelihood = options == {"family": "gamma"}
        assert np.isfinite(column(found, "lr_p_value")).any() == has_likelihood
        assert ("by AIC" in str(found)) == has_likelihood


def test_firth_has_a_penalized_ratio_and_no_plain_one():
    found = uk.compare(QUINE, ["long ~ Eth", ". ~ . + Sex"], firth=True, folds=0)
    own = rows(uk.fit(QUINE, "long ~ Eth + Sex", firth=True))[-1]
    assert found.facts["nested_test"] == "penalized likelihood ratio"
    assert rows(found)[1]["p_value"] == pytest.approx(own["p_value"], rel=1e-5)
    assert rows(found)[1]["lr_p_value"] is None


def test_words_about_overdispersed_counts_rest_on_their_dispersion():
    found, quasi = (compared("Days", family=each) for each in ("poisson", "quasipoisson"))
    assert column(found, "judged_p_value")[1:] == pytest.approx(column(quasi, "p_value")[1:])
    assert column(found, "p_value")[1] < 1e-20
    assert "F(4, 140)" in str(found)
    assert "by AIC" not in str(found)


def test_as_many_folds_as_clusters_leave_one_cluster_out():
    found = uk.compare(QUINE, "Days ~ Eth + Sex", cluster="school", folds=100)
    squares = 0
    for school, held in QUINE.groupby("school"):
        fit = smf.ols("Days ~ Eth + Sex", QUINE[QUINE.school != school]).fit()
        squares += ((held.Days - fit.predict(held)) ** 2).sum()
    assert found.facts["folds"] == 30
    assert found.table.cv_error[0] == pytest.approx((squares / len(QUINE)) ** 0.5)


def test_intervals_are_at_the_level_asked_for():
    assert "90% CI" in str(compared("Days", level=0.9))
