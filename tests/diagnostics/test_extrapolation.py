"""Unusual new rows, with about as many columns as rows, or more. The data are simulated."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import unknot as uk

METHODS = [
    uk.fit,
    partial(uk.ridge, penalty=10, folds=0),
    partial(uk.lasso, penalty=0.3, folds=0),
    partial(uk.pcr, components=3, folds=0),
    partial(uk.pls, components=3, folds=0),
]


def sample(random, n, loadings, stretch=1, noise=0.5):
    factors = random.normal(size=(n, len(loadings)))
    factors[:, 0] = factors[:, 0] if stretch == 1 else stretch
    values = factors @ loadings + noise * random.normal(size=(n, loadings.shape[1]))
    return pd.DataFrame(values).add_prefix("x").assign(y=factors[:, 0] + random.normal(size=n) / 2)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("width", [37, 80])
def test_ordinary_rows_are_seldom_flagged_and_odd_ones_are(random, method, width):
    rates = []
    for _ in range(10):
        loadings = random.normal(size=(3, width))
        draw = partial(sample, random, loadings=loadings)
        flags = (
            method(draw(40), "y ~ .")
            .predict(pd.concat([draw(300), draw(10, stretch=10), draw(10, noise=1.5)]))
            .table["unusual"]
        )
        rates.append([flags[:300].mean(), flags[300:310].mean(), flags[310:].mean()])
    ordinary, far_along, far_from = np.mean(rates, axis=0)
    assert 0.001 < ordinary < 0.025
    assert min(far_along, far_from) > 0.9


def test_repeated_rows_do_not_lower_the_limit(random):
    loadings = random.normal(size=(3, 150))
    twice = pd.concat([sample(random, 40, loadings)] * 2)
    found = uk.pls(twice, "y ~ .", components=3, folds=0, new_data=sample(random, 300, loadings))
    assert found.table["unusual"].mean() < 0.05


def test_the_column_at_fault_is_named(random):
    loadings = random.normal(size=(3, 80))
    new = sample(random, 1, loadings).assign(x7=100)
    found = uk.pcr(sample(random, 30, loadings), "y ~ .", components=3, folds=0, new_data=new)
    assert list(found.tables["unusual"]["terms"][0]) == ["x7"]
