"""Formulas among scores and counts, which take few values, and formulas that only seem to hold."""

import re

import numpy as np
import pytest
from support import dataset

import unknot as uk

SEEDS = pytest.mark.parametrize("seed", range(6))
SIZES = pytest.mark.parametrize("n", [30, 200])


def found(code, data, formula=None):
    return [each for each in uk.check(data, formula).findings if each.code == code]


@SEEDS
@SIZES
def test_a_change_on_a_five_point_scale_is_coupled(seed, n):
    random = np.random.default_rng(seed)
    true = random.normal(3, 1, n)
    a, b = np.clip(np.rint(true + 0.7 * random.normal(size=(2, n))), 1, 5)
    (coupling,) = found("coupling", {"a": a, "b": b, "y": b - a}, "y ~ a")
    assert coupling.evidence["equation"] in ("y = b - a", "y = -a + b")


@SEEDS
def test_short_scales_that_mostly_agree_are_no_formula(seed):
    a = np.random.default_rng(seed).integers(1, 4, 200)
    b = np.concatenate([a[:4] % 3 + 1, a[4:]])
    assert not found("broken_identity", {"a": a, "b": b})


@SEEDS
@SIZES
def test_a_rounded_quotient_of_counts_gives_just_the_wrong_row(seed, n):
    a, b = np.random.default_rng(seed).integers(1, 6, (2, n))
    ratio = np.round(a / b, 2)
    assert not found("broken_identity", {"a": a, "b": b, "ratio": ratio})
    a[3] += 1
    (broken,) = found("broken_identity", {"a": a, "b": b, "ratio": ratio})
    assert list(broken.rows) == [4]


@pytest.mark.parametrize(
    ("package", "name", "formula", "false"),
    [
        ("Stat2Data", "Caterpillars", None, "LogDryFrass^"),
        ("wooldridge", "prminwge", None, "lmincov^"),
        ("wooldridge", "kielmc", None, "year^"),
        ("stevedata", "ESS10NO", None, "stratum^"),
        ("gt", "towny", None, "nearly"),
        ("openintro", "gdp_countries", None, "nearly"),
        ("robustbase", "pulpfiber", None, "nearly"),
        ("datasets", "anscombe", "x2 ~ y3 + y4", "^"),
    ],
)
def test_a_close_fit_with_odd_numbers_is_no_formula(package, name, formula, false):
    data = dataset(package, name).drop(columns="rownames", errors="ignore").select_dtypes("number")
    assert not [each for each in uk.check(data, formula).findings if false in each.headline]


def test_a_long_equation_is_left_to_the_evidence():
    data = dataset("ggplot2", "mpg")[["manufacturer", "model", "class"]]
    for dependency in found("dependency", data):
        assert len(dependency.headline) < 100
        assert all(" = " in re.sub(r"\[.*?\]", "", e) for e in dependency.evidence["equations"])


def test_shares_are_taken_from_one():
    a, b = np.random.default_rng(0).uniform(0, 0.5, (2, 50))
    (coupling,) = found("coupling", {"a": a, "b": b, "y": 1 - a - b}, "y ~ a + b")
    assert coupling.evidence["equation"] == "y = 1 - a - b"


@pytest.mark.parametrize("seed", [13, 67, 68, 80])
def test_chance_in_few_rows_does_not_put_a_factor_before_a_quotient(seed):
    a, b = np.random.default_rng(seed).normal(50, 10, (2, 30))
    ratio = np.round(a / b, 2)
    a[3] += 20
    (broken,) = found("broken_identity", {"a": a, "b": b, "ratio": ratio})
    assert (broken.evidence["equation"], list(broken.rows)) == ("ratio = a / b", [4])
