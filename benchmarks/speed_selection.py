"""Races for stepwise selection and the comparison of models, shaped as in speed.py."""

import numpy as np
import statsmodels.api as sm
import statsmodels.formula.api as smf
from simulated import frame

import unknot as uk


def with_noise(rows, columns, useful, family):
    """Only the first few predictors matter."""
    data, others = frame(rows, useful, family), frame(rows, columns - useful, None, seed=7)
    return data.join(others.add_prefix("noise_"))


def forward_by_refits(data, fit):
    x, inside = sm.add_constant(data.drop(columns="y")), ["const"]
    best = fit(data["y"], x[inside]).bic
    while free := [name for name in x if name not in inside]:
        scores = [fit(data["y"], x[[*inside, name]]).bic for name in free]
        if min(scores) >= best:
            break
        best, inside = min(scores), [*inside, free[np.argmin(scores)]]
    return inside[1:]


def forward_race(data, fit, target):
    def ours():
        return uk.select(data, "y ~ .", direction="forward", criterion="bic").facts["kept"]

    def peer():
        assert forward_by_refits(data, fit) == kept

    kept = ours()
    return "statsmodels, refitting each candidate", target, peer, ours


def stepwise():
    """Forward by BIC, where the peer has the fewest and smallest fits to make."""
    return forward_race(with_noise(100_000, 100, 10, "linear"), lambda y, x: sm.OLS(y, x).fit(), 50)


def stepwise_logistic():
    data = with_noise(20_000, 30, 5, "logistic")
    return forward_race(data, lambda y, x: sm.Logit(y, x).fit(disp=0), None)


def comparison():
    data = frame(200_000, 30)
    formulas = ["y ~ " + " + ".join(data.columns[:count]) for count in (10, 20, 30)]

    def peer():
        return sm.stats.anova_lm(*(smf.ols(formula, data).fit() for formula in formulas))

    return (
        "statsmodels, with no cross-validation",
        None,
        peer,
        lambda: uk.compare(data, formulas).table,
    )


RACES = [stepwise, stepwise_logistic, comparison]
