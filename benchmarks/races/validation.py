"""The bootstrap's correction for optimism, with 200 resamples on each side."""

import numpy as np
from simulated import frame
from timing import in_r, saved

import unknot as uk
from races import Race

ROWS, COLUMNS, RESAMPLES = 5_000, 20, 200
TERMS = " + ".join(f"x{at + 1}" for at in range(COLUMNS))


def race(kind, data, outcome, fitter):
    formula = f"{outcome} ~ {TERMS}"
    theirs = in_r(
        f"suppressMessages(library(rms)); data <- read.csv('{saved(data, 10)}')",
        f"validate({fitter}({formula}, data, x = TRUE, y = TRUE), B = {RESAMPLES})",
    )
    return theirs and Race(
        f"`validate`, {kind}, {ROWS:,} × {COLUMNS}",
        "R's rms::validate",
        theirs,
        lambda: uk.validate(data, formula, resamples=RESAMPLES).table,
        target=8,
    )


def validate_linear():
    return race("linear", frame(ROWS, COLUMNS), "y", "ols")


def validate_logistic():
    return race("logistic", frame(ROWS, COLUMNS, "logistic"), "y", "lrm")


def validate_cox():
    data, random = frame(ROWS, COLUMNS), np.random.default_rng(2)
    event, censoring = random.exponential(np.exp(-data.pop("y") / 2)), random.exponential(2, ROWS)
    data["time"] = np.ceil(365 * np.minimum(event, censoring))
    data["status"] = (event <= censoring).astype(int)
    return race("Cox", data, "Surv(time, status)", "cph")


RACES = [validate_linear, validate_logistic, validate_cox]
