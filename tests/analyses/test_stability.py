import numpy as np
import pytest
import statsmodels.formula.api as smf
from support import by, column, dataset

import unknot as uk

SWISS = dataset("datasets", "swiss")
FORMULA = "Fertility ~ Examination + Education + Agriculture"


def test_the_bootstrap_equals_refits_on_the_same_draws():
    random = np.random.default_rng(4)
    draws = [smf.ols(FORMULA, SWISS.iloc[random.integers(47, size=47)]).fit() for _ in range(30)]
    estimates = np.array([each.params for each in draws])
    found = uk.stability(SWISS, FORMULA, resamples=30, seed=4)
    assert column(found, "bootstrap_sd") == pytest.approx(estimates.std(axis=0, ddof=1))
    turned = estimates * smf.ols(FORMULA, SWISS).fit().params.to_numpy() < 0
    assert column(found, "bootstrap_sign_turns") == pytest.approx(turned.mean(axis=0))


def test_clusters_are_drawn_whole_and_ranges_follow_the_level():
    data = SWISS.assign(canton=np.arange(47) % 16)
    random = np.random.default_rng(4)
    draws = [
        np.concatenate([np.flatnonzero(data.canton == at) for at in random.integers(16, size=16)])
        for _ in range(30)
    ]
    estimates = [smf.ols(FORMULA, data.iloc[rows]).fit().params for rows in draws]
    found = uk.stability(data, FORMULA, resamples=30, seed=4, cluster="canton", level=0.8)
    assert column(found, "bootstrap_low") == pytest.approx(np.quantile(estimates, 0.1, axis=0))
    theirs = smf.ols(FORMULA, data).fit(cov_type="cluster", cov_kwds={"groups": data.canton})
    assert column(found, "std_error") == pytest.approx(theirs.bse.to_numpy())
    assert found.facts["resampled"] == "clusters"


def test_noise_shrinks_a_slope_as_theory_says(random):
    x = random.normal(size=4000)
    found = uk.stability(
        {"x": x, "y": 2 * x + random.normal(0, 0.1, 4000)}, "y ~ x", resamples=40, noise=0.5
    )
    slope = by(found, "name")["x"]
    assert slope["noise_low"] < 2 / (1 + 0.5**2) < slope["noise_high"] < 1.7


def test_the_interval_of_a_vif_covers_the_truth_even_at_one(random):
    covered = []
    for _ in range(20):
        values = random.normal(size=(300, 4))
        values[:, 3] += 3 * values[:, 2]
        table = uk.stability(values, resamples=60).table
        assert table["ci_low"][3] > 5
        covered.append((table["ci_low"][0] == 1, table["ci_low"][3] < 10 < table["ci_high"][3]))
    assert np.sum(covered, axis=0).min() >= 16  # Fewer has a chance of 0.3% at a coverage of 95%.


def test_refits_that_separate_are_counted():
    found = uk.stability(dataset("datasets", "mtcars"), "am ~ wt + hp", resamples=40, noise=0)
    assert by(found, "name")["wt"]["bootstrap_failed"] > 0
    assert "no finite estimate" in str(found)


def test_the_seed_fixes_the_result():
    one, same, other = (uk.stability(SWISS, FORMULA, resamples=20, seed=s) for s in (1, 1, 2))
    assert one.to_dict() == same.to_dict()
    assert not one.table.equals(other.table)
