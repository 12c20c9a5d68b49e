"""The lasso's minimum is known by its conditions: no column may pull harder than the penalty."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import column

import unknot as uk
from unknot.remedy.shrinkage.lasso import Lasso
from unknot.remedy.shrinkage.standardized import standardize


def awkward(kind, random):
    x = random.normal(size=(12 if kind in ("wide", "wide binary") else 80, 30))
    if kind == "copies":
        x[:, 10:] = np.tile(x[:, :10], 2) * random.choice([-1, 1], 20)
    if kind == "sums":
        x[:, 15:] = x[:, :15] + np.roll(x[:, :15], 1, axis=1)
    if kind == "near copies":
        x[:, 15:] = x[:, :15] + x[:, 15:] * np.geomspace(1e-2, 1e-6, 15)
    if kind == "one factor":
        x = x[:, :1] + 1e-3 * x
    if kind == "wide binary":
        x = np.vstack([x > 0, np.ones(30), np.zeros(30)])
    return x, x[:, :6].sum(axis=1) + random.normal(size=len(x))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("mixing", [1, 0.5])
@pytest.mark.parametrize(
    "kind", ["plain", "copies", "sums", "near copies", "one factor", "wide", "wide binary"]
)
def test_every_point_of_a_path_is_a_minimum(kind, mixing, seed):
    x, y = awkward(kind, np.random.default_rng(seed))
    model, method = uk.fit(np.column_stack([x, y]), "x31 ~ .").model, Lasso(mixing)
    scaled = standardize(model.design, model.base.summary)
    penalties = method.grid(scaled, None)[0] * np.geomspace(1, 1e-4, 40)
    slopes = method.slopes(scaled, penalties, None, exact=False)
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    pull = z.T @ (y[:, None] - z @ slopes) / len(y) - slopes * penalties * (1 - mixing) / y.std()
    pull /= penalties * mixing
    assert np.abs(pull).max() < 1 + 1e-6
    assert_allclose(pull[slopes != 0], np.sign(slopes[slopes != 0]), 1e-6)


def test_with_uncorrelated_columns_it_is_soft_thresholding_and_needs_no_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn", None)
    data = {"a": [1, 1, -1, -1], "b": [1, -1, 1, -1], "y": [3.5, 2.5, -2.5, -3.5]}
    assert_allclose(column(uk.lasso(data, "y ~ .", penalty=1), "estimate"), [0, 2, 0], atol=1e-12)
