"""Absorbed fixed effects, beside R's fixest."""

import numpy as np
from simulated import frame
from timing import in_r, saved

import unknot as uk
from races import Race


def _fixest(data, formula):
    return in_r(
        f"library(fixest); setFixest_nthreads(0); d <- read.csv('{saved(data, 6)}')",
        f"m <- coeftable(feols({formula}, d, cluster = ~firm, notes = FALSE))",
    )


def _race(name, levels, target):
    random = np.random.default_rng(0)
    data = frame(1_000_000, 10)
    names = [each for each in data.columns if each != "y"]
    for factor, count in (("firm", 50_000), (name, levels)):
        data[factor] = random.integers(count, size=len(data))
        for each in ("y", *names[:3]):
            data[each] += random.normal(size=count)[data[factor]]
    formula = f"y ~ {' + '.join(names)} | firm + {name}"
    return (theirs := _fixest(data, formula)) and Race(
        f"Absorbed effects, clustered, 1,000,000 × 10, 50,000 and {levels:,} levels",
        "R: fixest",
        theirs,
        lambda: uk.fit(data, formula, cluster="firm").table,
        target=target,
    )


def absorbed():
    return _race("year", 20, target=2)


def absorbed_large():
    return _race("product", 10_000, target=None)


RACES = [absorbed, absorbed_large]
