"""Describing, testing, comparing and selecting."""

import peers
import statsmodels.api as sm
import statsmodels.formula.api as smf
from simulated import frame
from timing import in_r, saved

import unknot as uk
from races import Race, censored, spelt_out, split


def _forward(work, data, family, target=None):
    """By BIC, where the peer has the fewest and smallest fits to make."""

    def ours():
        return uk.select(data, "y ~ .", direction="forward", criterion="bic").facts["kept"]

    def theirs():
        assert peers.forward_by_refits(*split(data), family) == kept

    kept = ours()
    return Race(work, "statsmodels, refitting each candidate", theirs, ours, target)


def _with_noise(rows, columns, useful, family):
    """Only the first few predictors matter."""
    data, others = frame(rows, useful, family), frame(rows, columns - useful, None, seed=7)
    return data.join(others.add_prefix("noise_"))


def stepwise():
    data = _with_noise(100_000, 100, 10, "linear")
    return _forward("Forward selection, 100,000 × 100", data, "linear", target=50)


def stepwise_logistic():
    data = _with_noise(20_000, 30, 5, "logistic")
    return _forward("Forward selection, logistic, 20,000 × 30", data, "logistic")


def stepwise_cox():
    data = censored(frame(20_000, 20))
    theirs = in_r(
        f"library(survival); d <- read.csv('{saved(data, 6)}')",
        "m <- step(coxph(Surv(time, status) ~ ., d), trace = 0)",
    )
    return theirs and Race(
        "Backward selection, Cox, 20,000 × 20",
        "R: step and coxph",
        theirs,
        lambda: uk.select(data, "Surv(time, status) ~ .", direction="backward").table,
    )


def comparison():
    data = frame(200_000, 30)
    formulas = [spelt_out(data.columns[:count]) for count in (10, 20, 30)]
    return Race(
        "Three models compared, 200,000 × 30",
        "statsmodels, with no cross-validation",
        lambda: sm.stats.anova_lm(*(smf.ols(formula, data).fit() for formula in formulas)),
        lambda: uk.compare(data, formulas).table,
    )


def describe():
    data = frame(1_000_000, 20)
    return Race(
        "`describe`, 1,000,000 × 21",
        "pandas' describe",
        data.describe,
        lambda: uk.describe(data).table,
    )


def term_tests():
    data = frame(100_000, 10, factors=(5,))
    formula = spelt_out(["x1 * g5", *data.columns[1:10]])
    return Race(
        "Term tests, 100,000 × 11",
        "statsmodels' anova_lm",
        lambda: sm.stats.anova_lm(smf.ols(formula, data).fit(), typ=2),
        lambda: uk.effects(data, formula).table,
    )


def likelihood_ratios():
    x, y = split(data := frame(100_000, 10, "logistic"))

    def theirs():
        subsets = [x, *(x.drop(columns=name) for name in x)]
        return [peers.statsmodels(each, y, "logistic").llf for each in subsets]

    return Race(
        "Term tests, logistic, 100,000 × 10",
        "a statsmodels refit for each term",
        theirs,
        lambda: uk.effects(data, "y ~ .").table,
    )


RACES = [
    stepwise,
    stepwise_logistic,
    stepwise_cox,
    comparison,
    describe,
    term_tests,
    likelihood_ratios,
]
