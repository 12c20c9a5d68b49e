"""Average effects by standardization."""

from simulated import frame
from timing import in_r, saved

import unknot as uk
from races import Race, spelt_out


def average_effects():
    data = frame(100_000, 20, "logistic")
    data["x1"] = (data["x1"] > data["x1"].median()).astype(int)
    formula = spelt_out(["x1 * x2", *data.columns[2:-1]])
    theirs = in_r(
        f"suppressMessages(library(marginaleffects)); d <- read.csv('{saved(data, 6)}')",
        f"m <- glm({formula}, binomial, d); risks <- avg_predictions(m, variables = 'x1')\n"
        "for (each in c('difference', 'lnratioavg'))"
        " found <- avg_comparisons(m, variables = 'x1', comparison = each)",
    )
    return theirs and Race(
        "Logistic fit, with adjusted risks, their difference and ratio, 100,000 × 20",
        "R: glm and marginaleffects",
        theirs,
        lambda: uk.effects(data, formula, of="x1").tables["average"],
        target=10,
    )


RACES = [average_effects]
