"""Races for `describe` and `effects`, in the shape of those in speed.py."""

import statsmodels.api as sm
import statsmodels.formula.api as smf
from simulated import frame

import unknot as uk


def describe():
    data = frame(1_000_000, 20)
    return "pandas' describe", None, data.describe, lambda: uk.describe(data).table


def term_tests():
    data = frame(100_000, 10, factors=(5,))
    formula = "y ~ x1 * g5 + " + " + ".join(data.columns[1:10])

    def peer():
        return sm.stats.anova_lm(smf.ols(formula, data).fit(), typ=2)

    return "statsmodels' anova_lm", None, peer, lambda: uk.effects(data, formula).table


def likelihood_ratios():
    data = frame(100_000, 10, "logistic")
    x = sm.add_constant(data.drop(columns="y"))

    def peer():
        subsets = [x, *(x.drop(columns=name) for name in x.columns[1:])]
        return [sm.Logit(data["y"], each).fit(disp=0).llf for each in subsets]

    return "a statsmodels refit for each term", None, peer, lambda: uk.effects(data, "y ~ .").table


RACES = [describe, term_tests, likelihood_ratios]
