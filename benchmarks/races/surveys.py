"""Design-based fits."""

import shutil
import subprocess

import numpy as np
from simulated import frame
from timing import saved

import unknot as uk
from races import Race


def in_r(setup, work):
    """What does some work in a running R, so that neither its start nor the setup is timed."""
    script = (
        f"{setup}; asked <- file('stdin', 'r'); cat('\\n')\n"
        f"while (length(readLines(asked, 1))) {{ {work}; cat('\\n') }}"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    process = subprocess.Popen(("Rscript", "-e", script), **pipes)

    def run():
        process.stdin.write(b"\n")
        if not process.stdout.readline():
            raise RuntimeError("R has stopped.")

    return run if process.stdout.readline() else None


def survey():
    if not shutil.which("Rscript"):
        return None
    data, random = frame(200_000, 20, "logistic"), np.random.default_rng(0)
    formula = "y ~ " + " + ".join(data.columns[:-1])
    data["stratum"], data["unit"] = random.integers([[50], [4]], size=(2, len(data)))
    data["w"] = random.lognormal(8, 0.6, len(data))
    theirs = in_r(
        f"suppressMessages(library(survey)); d <- read.csv('{saved(data, 6)}')\n"
        "s <- svydesign(~unit, strata = ~stratum, weights = ~w, data = d, nest = TRUE)",
        f"m <- summary(svyglm({formula}, s, family = quasibinomial))",
    )
    return theirs and Race(
        "Survey logistic fit, 200,000 × 20, 200 units in 50 strata",
        "R: svyglm, given its design",
        theirs,
        lambda: uk.fit(data, formula, weights="w", strata="stratum", cluster="unit").table,
        target=5,
    )


RACES = [survey]
