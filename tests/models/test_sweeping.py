"""Long walks among subsets of simulated columns, against a fresh least-squares fit of each."""

import numpy as np
import pandas as pd
import pytest

import unknot as uk
from unknot.models.subsets.scoring import scorer
from unknot.models.subsets.trials import toggled


@pytest.mark.parametrize(
    ("rows", "closeness", "noise", "has_total"),
    [(60, 1, 1, False), (60, 1e-4, 1e-5, False), (60, 0.1, 1, True), (9, 0.1, 1, True)],
)
def test_sweeps_do_not_drift(rows, closeness, noise, has_total):
    random = np.random.default_rng(1)
    x = random.normal(size=(rows, 3)).repeat(3, axis=1) + closeness * random.normal(size=(rows, 9))
    if has_total:
        x[:, 8] = x[:, 0] + x[:, 4]
    level = np.arange(rows) % 3
    y = x[:, 0] - x[:, 1] + x[:, 4] + noise * random.normal(size=rows)
    data = pd.DataFrame(x * np.geomspace(1e-3, 1e4, 9)).add_prefix("x")
    model = uk.fit(data.assign(g=np.array(list("abc"))[level], y=y), "y ~ .").model
    columns = [*x.T[:, :, None], np.eye(3)[level, 1:]]

    def expected(terms):
        matrix = np.hstack([np.ones((rows, 1)), *(columns[at] for at in terms)])
        slopes, _, rank, _ = np.linalg.lstsq(matrix, y, rcond=1e-10)
        return pytest.approx((np.sum((y - matrix @ slopes) ** 2), rank, True), 1e-8, 1e-18)

    score, terms = scorer(model), ()
    for move in random.integers(10, size=250).tolist():
        current, trials = score(terms, range(10))
        assert current == expected(terms)
        assert trials == [expected(toggled(terms, at)) for at in range(10)]
        terms = toggled(terms, move)
