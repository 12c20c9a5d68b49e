"""Fits, VIFs and the diagnosis."""

import peers
import statsmodels.formula.api as smf
from simulated import frame
from statsmodels.stats.outliers_influence import variance_inflation_factor

import unknot as uk
from races import Race, spelt_out, split


def fit_and_vifs(data, formula="y ~ ."):
    model = uk.fit(data, formula)
    return model.table, uk.vif(model).table


def linear():
    x, _ = split(data := frame(800_000, 60))
    return Race(
        "Linear fit and VIFs, 800,000 × 60",
        "NumPy one-liner, VIFs only",
        lambda: peers.one_liner(x),
        lambda: fit_and_vifs(data),
        target=3,
    )


def logistic():
    x, y = split(data := frame(1_000_000, 50, "logistic"))
    return Race(
        "Logistic fit, errors and VIFs, 1,000,000 × 50",
        "glum, estimates only",
        lambda: peers.glum(x, y, "logistic"),
        lambda: fit_and_vifs(data),
        target=3,
    )


def factors():
    x, y = split(data := frame(500_000, 10, factors=(5, 20, 50, 200)))
    return Race(
        "500,000 rows, 10 numbers, factors of 5, 20, 50 and 200 levels",
        "glum, estimates only",
        lambda: peers.glum(x, y, "linear"),
        lambda: fit_and_vifs(data),
        target=2,
    )


def wide():
    data = frame(20_000, 1_000, family=None)
    return Race(
        "VIFs, 20,000 × 1,000",
        "NumPy one-liner",
        lambda: peers.one_liner(data),
        lambda: uk.vif(data).table,
        target=1,
    )


def small():
    data = frame(200, 8)
    formula = spelt_out(data.columns[:-1])

    def theirs():
        fit = smf.ols(formula, data).fit()
        vifs = [variance_inflation_factor(fit.model.exog, at) for at in range(1, 9)]
        return fit.params, fit.bse, fit.pvalues, fit.conf_int(), vifs

    return Race(
        "Fit and VIFs, 200 × 8",
        "statsmodels",
        theirs,
        lambda: fit_and_vifs(data, formula),
        target=5,
    )


def check():
    data = frame(1_000_000, 50)
    formula = spelt_out(data.columns[:-1])
    return Race(
        "All of `check`, linear, 1,000,000 × 50",
        "statsmodels' formula fit alone",
        lambda: smf.ols(formula, data).fit(),
        lambda: str(uk.check(data, formula)),
        target=4,
    )


def check_logistic():
    data = frame(900_000, 50, "logistic")
    formula = spelt_out(data.columns[:-1])
    return Race(
        "All of `check`, logistic, 900,000 × 50 in ten groups",
        "statsmodels' formula fit alone",
        lambda: smf.logit(formula, data).fit(disp=0),
        lambda: str(uk.check(data, formula)),
        target=4,
    )


def check_factor():
    data = frame(30_000, 10, factors=(1_500,))
    return Race(
        "All of `check`, 30,000 rows, 10 numbers and a factor of 1,500 levels",
        "Unknot's own `fit`",
        lambda: str(uk.fit(data, "y ~ .")),
        lambda: str(uk.check(data, "y ~ .")),
        target=1 / 3,
    )


RACES = [linear, logistic, factors, wide, small, check, check_logistic, check_factor]
