"""Memory: work that cannot fit is refused, and clusters are summed a few at a time."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import unknot as uk
from unknot import limits


def simulated(rows, columns):
    random = np.random.default_rng(0)
    data = pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")
    data["id"], data["wave"] = random.permutation(rows) // 2, random.integers(40, size=rows)
    data["y"] = data.x0 + random.normal(size=rows)
    return data.assign(stratum=data.id % 7), "y ~ " + " + ".join(data.columns[:columns])


def test_the_machine_has_some_memory():
    assert limits.machine_memory() > 1e8


def test_a_model_too_large_for_the_machine_is_refused_before_any_pass(monkeypatch):
    monkeypatch.setattr(limits, "machine_memory", lambda: 1e8)
    monkeypatch.setattr("unknot.models.fitting.summarise", None)
    data = pd.DataFrame({"site": np.arange(10_000) % 5_000, "y": np.sin(np.arange(10_000))})
    with pytest.raises(uk.InputError, match=r"4,999 columns needs at least 0\.8 GB.*has 0\.1 GB"):
        uk.fit(data, "y ~ factor(site)")


def test_clusters_taken_in_turn_give_the_errors_of_statsmodels(monkeypatch):
    monkeypatch.setattr(limits, "GROUP_CELLS", 100)
    data, formula = simulated(400, 3)
    data.loc[data.id < 30, "y"] = np.nan  # The first pass finds no row.
    used = data.dropna()
    theirs = smf.ols(formula, used).fit(cov_type="cluster", cov_kwds={"groups": used.id})
    ours = uk.fit(data, formula, cluster="id").table
    assert ours["std_error"].to_numpy() == pytest.approx(theirs.bse.to_numpy(), rel=1e-10)


@pytest.mark.parametrize(
    "options", [{"cluster": "id", "strata": "stratum"}, {"cluster": ["id", "wave"]}]
)
def test_the_number_of_passes_changes_no_error(options, monkeypatch):
    data, formula = simulated(400, 3)
    data.loc[data.id < 30, "y"] = np.nan
    whole = uk.fit(data, formula, **options).table["std_error"].to_numpy()
    monkeypatch.setattr(limits, "GROUP_CELLS", 100)
    in_turn = uk.fit(data, formula, **options).table["std_error"].to_numpy()
    assert in_turn == pytest.approx(whole, rel=1e-10)


def test_memory_does_not_follow_the_clusters(monkeypatch):
    monkeypatch.setattr(limits, "GROUP_CELLS", 300_000)
    monkeypatch.setattr("unknot.engine.passes.BATCH_CELLS", 1)
    monkeypatch.setattr("unknot.engine.passes.thread_count", lambda: 1)
    data, formula = simulated(160_000, 30)
    uk.fit(data[:200], formula, cluster="id")
    tracemalloc.start()
    try:
        uk.fit(data, formula, cluster="id")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 80_000 * 31 * 8  # One sum for each cluster and column.
