"""Design-based fits."""

import numpy as np
from simulated import frame
from timing import in_r, saved

import unknot as uk
from races import Race


def survey():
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
