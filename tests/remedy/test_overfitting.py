"""The expected cost of estimating the slopes, against simulation."""

import numpy as np
import pytest

import unknot as uk
from unknot.remedy.overfitting import calls_for_shrinkage, excess_error


def model_of(random, n, width):
    return uk.fit(random.normal(size=(n, width + 1)), "x1 ~ .").model


def test_the_excess_error_is_that_of_least_squares_in_new_rows(random):
    x, y = random.normal(size=(2000, 40, 12)), random.normal(size=(2000, 40, 1))
    slopes = np.linalg.pinv(x - x.mean(axis=1, keepdims=True)) @ y
    simulated = np.sqrt(1 + (slopes**2).sum(axis=1).mean()) - 1
    assert excess_error(model_of(random, 40, 12)) == pytest.approx(simulated, rel=0.04)


@pytest.mark.parametrize(
    ("n", "width", "expected"), [(40, 12, True), (10, 30, True), (2000, 50, False), (20, 2, False)]
)
def test_shrinkage_is_for_few_rows_and_several_slopes(n, width, expected, random):
    assert calls_for_shrinkage(model_of(random, n, width)) is expected
