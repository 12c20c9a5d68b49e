"""Unknot beside the fastest peer, in one run: `python benchmarks/speed.py [NAME ...]`.

Each side goes from a data frame, or a file, to finished tables. The two take turns, and the best
of several runs counts.
"""

import compileall
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import polars as pl
import speed_effects
import speed_pictures
import speed_pruning
import speed_remedies
import speed_report
import speed_residuals
import speed_selection
import speed_shrinkage
import statsmodels.formula.api as smf
from glum import GeneralizedLinearRegressor
from simulated import frame
from statsmodels.stats.outliers_influence import variance_inflation_factor

import unknot as uk

SCRATCH = tempfile.TemporaryDirectory()


def fit_and_vifs(data, formula="y ~ ."):
    model = uk.fit(data, formula)
    return model.table, uk.vif(model).table


def one_liner(data):
    return np.diag(np.linalg.inv(np.corrcoef(data, rowvar=False)))


def linear():
    data = frame(1_000_000, 50)
    x = data.drop(columns="y")
    return "NumPy one-liner, VIFs only", 2, lambda: one_liner(x), lambda: fit_and_vifs(data)


def logistic():
    data = frame(1_000_000, 50, "logistic")
    x, peer = data.drop(columns="y"), GeneralizedLinearRegressor(family="binomial", alpha=0)
    return "glum, estimates only", 3, lambda: peer.fit(x, data["y"]), lambda: fit_and_vifs(data)


def factors():
    data = frame(500_000, 10, factors=(5, 20, 50, 200))
    x, peer = data.drop(columns="y"), GeneralizedLinearRegressor(alpha=0, drop_first=True)
    return "glum, estimates only", 2, lambda: peer.fit(x, data["y"]), lambda: fit_and_vifs(data)


def wide():
    data = frame(20_000, 1_000, family=None)
    return "NumPy one-liner", 1, lambda: one_liner(data), lambda: uk.vif(data).table


def small():
    data = frame(200, 8)
    formula = "y ~ " + " + ".join(data.columns[:-1])

    def peer():
        fit = smf.ols(formula, data).fit()
        vifs = [variance_inflation_factor(fit.model.exog, at) for at in range(1, 9)]
        return fit.params, fit.bse, fit.pvalues, fit.conf_int(), vifs

    return "statsmodels", 5, peer, lambda: fit_and_vifs(data, formula)


def check():
    data = frame(1_000_000, 50)
    formula = "y ~ " + " + ".join(data.columns[:-1])

    def ours():
        return str(uk.check(data, formula))

    return "statsmodels' formula fit alone", 4, lambda: smf.ols(formula, data).fit(), ours


def process(*command):
    return lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def saved(data, decimals):
    path = str(Path(SCRATCH.name, f"{len(data)}.csv"))
    pl.from_pandas(data).write_csv(path, float_precision=decimals)
    return path


def large_csv():
    if not shutil.which("Rscript"):
        return None
    path = saved(frame(1_000_000, 50), 5)
    script = f'print(car::vif(lm(y ~ ., data.table::fread("{path}", nThread = 2))))'
    ours = process(sys.executable, "-m", "unknot", "vif", path, "y ~ .")
    return "R: fread, lm, car::vif", 2, process("Rscript", "-e", script), ours


def small_csv():
    path = saved(frame(20, 6), 2)
    script = (
        "import pandas as pd, statsmodels.formula.api as smf\n"
        "from statsmodels.stats.outliers_influence import variance_inflation_factor as vif\n"
        f"fit = smf.ols('y ~ x1 + x2 + x3 + x4 + x5 + x6', pd.read_csv({path!r})).fit()\n"
        "print(fit.summary(), [vif(fit.model.exog, at) for at in range(1, 7)])"
    )
    ours = process(sys.executable, "-m", "unknot", "check", path, "y ~ .")
    return "a statsmodels script", 2, process(sys.executable, "-c", script), ours


def best_times(*sides, seconds=6):
    best, started, rounds = [np.inf] * len(sides), time.perf_counter(), 0
    while time.perf_counter() - started < (seconds if rounds >= 3 else 3 * seconds):
        rounds += 1
        for at, side in enumerate(sides):
            time.sleep(0.2)  # The other side's idle threads spin for a while.
            turn = time.perf_counter()
            while (start := time.perf_counter()) - turn < 0.1:
                side()
                best[at] = min(best[at], time.perf_counter() - start)
    return best


def memory():
    data = frame(1_000_000, 50)
    tracemalloc.start()
    fit_and_vifs(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    print(f"\nA fit of 1,000,000 × 50 peaks at {peak / 1e6:.0f} MB beyond the data.")


RACES = [linear, logistic, factors, wide, small, check, large_csv, small_csv]
RACES += speed_pruning.RACES + speed_shrinkage.RACES + speed_remedies.RACES
RACES += speed_selection.RACES + speed_residuals.RACES + speed_effects.RACES
RACES += speed_report.RACES + speed_pictures.RACES

if __name__ == "__main__":
    wanted = sys.argv[1:]
    compileall.compile_dir(Path(uk.__file__).parent, quiet=1)  # As pip does when it installs.
    print("| Benchmark | Peer | Peer, s | Unknot, s | Ratio | Target |\n" + "| --- " * 6 + "|")
    for race in RACES:
        if (not wanted or race.__name__ in wanted) and (setup := race()):
            peer, target, *sides = setup
            theirs, ours = best_times(*sides)
            verdict = f"{target}×" + ", missed" * (theirs / ours < target) if target else "none"
            row = (race.__name__, peer, f"{theirs:.3g}", f"{ours:.3g}", f"{theirs / ours:.1f}×")
            print("|", " | ".join([*row, verdict]), "|", flush=True)
    if not wanted or "memory" in wanted:
        memory()
