"""Absorbed fixed effects, beside R's fixest."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
from simulated import frame
from timing import saved, scratch

import unknot as uk
from races import Race


def _fixest(data, formula):
    """Runs the fit in an R process that already holds the data. None if there is no fixest."""
    if not shutil.which("Rscript"):
        return None
    script = scratch("fixest.R")
    Path(script).write_text(
        f"""library(fixest); setFixest_nthreads(0)
        data <- read.csv("{saved(data, 6)}", colClasses = "numeric")
        for (name in tail(names(data), 2)) data[[name]] <- as.integer(data[[name]])
        asked <- file("stdin", "r")
        repeat {{
          cat("done\\n"); flush(stdout())
          if (!length(readLines(asked, 1))) break
          coeftable(feols({formula}, data, cluster = ~firm, notes = FALSE))
        }}"""
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    r = subprocess.Popen(("Rscript", script), **pipes)

    def fit():
        print(file=r.stdin, flush=True)
        assert r.stdout.readline() == "done\n"

    return fit if r.stdout.readline() else None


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
