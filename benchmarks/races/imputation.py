"""Multiple imputation, beside R's mice."""

import shutil
import subprocess

import numpy as np
from simulated import frame
from timing import saved

import unknot as uk
from races import Race, spelt_out


def _mice(data, formula):
    """Imputes, fits and pools in an R process that already holds the data. None without mice."""
    if not shutil.which("Rscript"):
        return None
    script = f"""suppressMessages(library(mice))
        data <- read.csv("{saved(data, 6)}", na.strings = "", stringsAsFactors = TRUE)
        asked <- file("stdin", "r")
        while ({{cat("ready\\n"); flush(stdout()); length(readLines(asked, 1))}})
          summary(pool(with(mice(data, m = 20, maxit = 5, print = FALSE), lm({formula}))))"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    r = subprocess.Popen(("Rscript", "-e", script), **pipes)

    def impute():
        print(file=r.stdin, flush=True)
        assert r.stdout.readline() == "ready\n"

    return impute if r.stdout.readline() else None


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
