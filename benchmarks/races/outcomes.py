"""Survival times, overdispersed counts and categories, on collinear predictors."""

import warnings

import numpy as np
import pandas as pd
from simulated import frame
from timing import in_r, saved

import unknot as uk
from races import Race

ROWS, COLUMNS = 200_000, 20


def study():
    """The predictors, their terms, a linear predictor for each of four equations, and chance."""
    data, random = frame(ROWS, COLUMNS, family=None), np.random.default_rng(2)
    scores = ((data - data.mean()) / data.std()).to_numpy()
    signals = scores @ random.normal(0, 0.6 / COLUMNS**0.5, (COLUMNS, 4))
    return data, " + ".join(data), signals.T, random


def cox():
    from lifelines import CoxPHFitter

    data, terms, (signal, *_), random = study()
    event, censoring = random.exponential(np.exp(-signal)), random.exponential(2, ROWS)
    data["time"] = np.ceil(365 * np.minimum(event, censoring))
    data["status"] = (event <= censoring).astype(int)
    return Race(
        "Cox fit, 200,000 × 20, times in days",
        "lifelines",
        lambda: CoxPHFitter().fit(data, "time", "status").summary,
        lambda: uk.fit(data, f"Surv(time, status) ~ {terms}").table,
        target=4,
    )


def negative_binomial():
    import statsmodels.api as sm

    data, terms, (signal, *_), random = study()
    counts = random.negative_binomial(2, 2 / (2 + np.exp(1 + signal)))
    whole = data.assign(y=counts)

    def theirs():
        with warnings.catch_warnings(action="ignore"):
            model = sm.NegativeBinomial(counts, sm.add_constant(data))
            return model.fit(method="newton", disp=0).bse

    return Race(
        "Negative binomial fit, 200,000 × 20",
        "statsmodels, by Newton's method",
        theirs,
        lambda: uk.fit(whole, f"y ~ {terms}", family="negative_binomial").table,
        target=4,
    )


def ordinal():
    data, terms, (signal, *_), random = study()
    data = (data - data.mean()) / data.std()  # On raw scales, clm is slow and warns.
    data["y"] = np.digitize(signal + random.logistic(size=ROWS), [-1.5, -0.5, 0.5, 1.5])
    theirs = in_r(
        f"library(ordinal); d <- read.csv('{saved(data, 6)}'); d$y <- ordered(d$y)",
        f"m <- summary(clm(y ~ {terms}, data = d))",
    )
    return theirs and Race(
        "Ordinal fit, 200,000 × 20, 5 levels",
        "R: ordinal::clm",
        theirs,
        lambda: uk.fit(data, f"y ~ {terms}", family="ordinal").table,
        target=4,
    )


def multinomial():
    from sklearn.linear_model import LogisticRegression

    data, terms, signals, random = study()
    utilities = np.vstack([np.zeros(ROWS), signals]) + random.gumbel(size=(5, ROWS))
    codes = utilities.argmax(axis=0)
    whole = data.assign(y=pd.Categorical.from_codes(codes, list("abcde")))

    def theirs():
        """Standardized, without which its solver takes many times as long."""
        scores = (data - data.mean()) / data.std()
        return LogisticRegression(C=np.inf, tol=1e-6, max_iter=1000).fit(scores, codes).coef_

    return Race(
        "Multinomial fit, 200,000 × 20, 5 levels",
        "scikit-learn, estimates only",
        theirs,
        lambda: uk.fit(whole, f"y ~ {terms}").table,
        target=2,
    )


RACES = [cox, negative_binomial, ordinal, multinomial]
