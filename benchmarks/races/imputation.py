"""Multiple imputation, beside R's mice."""

import numpy as np
from simulated import frame
from timing import in_r, saved

import unknot as uk
from races import Race, spelt_out


def _mice(data, formula):
    return in_r(
        "suppressMessages(library(mice))\n"
        f"d <- read.csv('{saved(data, 6)}', na.strings = '', stringsAsFactors = TRUE)",
        f"m <- summary(pool(with(mice(d, m = 20, maxit = 5, print = FALSE), lm({formula}))))",
    )


def _race(work, data, incomplete):
    """A tenth of each incomplete variable is missing."""
    random = np.random.default_rng(0)
    for name in incomplete:
        data[name] = data[name].mask(random.random(len(data)) < 0.1)
    formula = spelt_out(data.columns[:-1])
    return (theirs := _mice(data, formula)) and Race(
        f"20 imputations of 5 rounds, fit and pool, 10,000 × 16, gaps in {work}",
        "R: mice",
        theirs,
        lambda: uk.fit(data, formula, impute=20).table,
        target=5,
    )


def imputation():
    return _race("8 numbers", frame(10_000, 15), [f"x{at}" for at in range(1, 9)])


def imputation_factors():
    data = frame(10_000, 13, factors=(2, 4))
    return _race("3 numbers and 2 factors", data, ["x1", "x2", "x3", "g2", "g4"])


RACES = [imputation, imputation_factors]
