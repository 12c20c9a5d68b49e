"""Bounds on simulated data, against the fit of each subset's own formula."""

import numpy as np
import pandas as pd
import pytest

import unknot as uk
from unknot.formula.update import with_terms
from unknot.models.subsets.scoring import scorer
from unknot.models.subsets.trials import toggled


@pytest.mark.parametrize(("rows", "slack"), [(40, np.inf), (200, np.inf), (4_000, 0.4)])
@pytest.mark.parametrize(
    ("outcome", "family"), [("Surv(time, event)", "cox"), ("y", "ordinal"), ("y", "multinomial")]
)
def test_bounds_hold_and_are_close_on_many_rows(outcome, family, rows, slack):
    random = np.random.default_rng(rows)
    x = random.normal(size=(rows, 3)) + random.normal(size=(rows, 1))
    signal = x[:, 0] / 2
    data = pd.DataFrame(x).add_prefix("x")
    data["g"] = random.choice(list("abc"), rows)
    data["y"] = np.digitize(signal + random.logistic(size=rows), [-1, 0, 1])
    data["time"] = np.ceil(10 * random.exponential(np.exp(-signal)))
    data["event"] = random.random(rows) < 0.7
    model = uk.fit(data, f"{outcome} ~ x0 + x1 + x2 + g", family=family).model

    def deviance(terms):
        formula = with_terms(model.design.formula, terms).text
        return uk.fit(data, formula, family=family).facts["deviance"]

    for terms in ((0, 1, 2, 3), (0, 1)):
        current, trials = scorer(model)(terms, range(4))
        for move, trial in enumerate(trials):
            true = deviance(toggled(terms, move))
            assert trial.deviance <= true + 1e-8
            if move:
                assert true - trial.deviance < slack * abs(true - current.deviance) + 1e-8
