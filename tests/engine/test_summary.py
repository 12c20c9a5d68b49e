from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import column

import unknot as uk


def exact_vifs(matrix):
    """The diagonal of the inverse of the centred cross-products, times their own, in rationals."""
    whole = np.frompyfunc(int, 1, 1)(np.ldexp(matrix, 120))
    sums, size = whole.sum(axis=0), matrix.shape[1]
    gram = whole.T @ whole * len(matrix) - np.outer(sums, sums)
    work = np.frompyfunc(Fraction, 1, 1)(np.hstack([gram, np.eye(size, dtype=object)]))
    for at in range(size):
        pivot = work[at] / work[at, at]
        work -= np.outer(work[:, at], pivot)
        work[at] = pivot
    return (work[:, size:].diagonal() * gram.diagonal()).astype(float)


@pytest.mark.parametrize(("height", "mean"), [(30, 0), (30, 1000), (500, 5), (34_000, 50)])
@pytest.mark.parametrize("size", [1e2, 9e4, 2e5, 1e8, 1e10, 1e12])
def test_vifs_have_eight_digits(size, height, mean, random):
    matrix = random.normal(size=(height, 4))
    matrix[:, 2] = matrix[:, 0] - matrix[:, 1] + matrix[:, 2] * (2 / size) ** 0.5
    matrix = (matrix + mean) * [1, 1e-3, 1e4, 1]
    expected = exact_vifs(matrix)
    assert size / 3 < expected.max() < size * 3
    assert_allclose(column(uk.vif(matrix), "vif"), expected, 1e-8)


@pytest.mark.parametrize("unit", [1e-140, 1e140])
def test_extreme_units_are_no_obstacle(unit, random):
    matrix = random.normal(size=(30, 3))
    assert_allclose(column(uk.vif(matrix * unit), "vif"), exact_vifs(matrix), 1e-10)


def test_values_whose_squares_lose_digits_are_refused(random):
    with pytest.raises(uk.InputError, match="too small to square"):
        uk.vif(random.normal(size=(30, 3)) * 1e-155)


@pytest.mark.parametrize("size", [2e5, 1e8, 1e12])
def test_summing_only_the_weak_columns_again_keeps_eight_digits(size, random, monkeypatch):
    monkeypatch.setattr("unknot.engine.summary._WIDE", 0)
    matrix = random.normal(size=(300, 14))
    matrix[:, 2] = matrix[:, 0] - matrix[:, 1] + matrix[:, 2] * (2 / size) ** 0.5
    assert_allclose(column(uk.vif(matrix + 50), "vif"), exact_vifs(matrix + 50), 1e-8)
