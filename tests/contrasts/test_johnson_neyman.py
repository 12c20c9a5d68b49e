"""Johnson-Neyman regions against the interval itself, on a grid. The data are simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import rows

import unknot as uk

MODELS = {
    "a:b": lambda a, b: [a * b],
    "b + a:b": lambda a, b: [b, a * b],
    "a * b": lambda a, b: [a, b, a * b],
    "a:I(b - 2)": lambda a, b: [a * (b - 2)],
    "a:I(b^2)": lambda a, b: [a * b**2],
    "a:I(b^3)": lambda a, b: [a * b**3],
    "a * (b + I(b^2))": lambda a, b: [a, b, b**2, a * b, a * b**2],
    "a:log(b)": lambda a, b: [a * np.log(b)],
    "a * log(b)": lambda a, b: [a, np.log(b), a * np.log(b)],
}


def directions(data, columns, at):
    def design(a, b):
        return np.column_stack([np.ones(len(b)), *columns(a + 0 * b, b)])

    x, change = design(data.a, data.b), design(1, at) - design(0, at)
    inverse, df = np.linalg.pinv(x), len(x) - x.shape[1]
    sigma = np.linalg.norm(data.y - x @ inverse @ data.y) / df**0.5
    margin = stats.t.ppf(0.975, df) * sigma * np.linalg.norm(change @ inverse, axis=1)
    effect = change @ inverse @ data.y
    return np.select([effect > margin, effect < -margin], ["positive", "negative"], "uncertain")


@pytest.mark.parametrize("right", MODELS)
def test_regions_agree_with_the_interval_everywhere(right):
    for seed in range(25):
        random = np.random.default_rng(seed)
        a, b = random.normal(size=(2, 60))
        b = np.exp(4 * b) if "log" in right else b * random.choice([1, 3]) + random.choice([0, 2])
        signal = sum(random.normal() * each / each.std() for each in MODELS[right](a, b))
        noise = random.choice([1e-3, 1, 5]) * random.normal(size=60)
        data = pd.DataFrame({"a": a, "b": b, "y": signal + noise})
        found = rows(uk.effects(data, f"y ~ {right}", of="a"), "johnson_neyman")
        grid = np.append(b, random.uniform(b.min(), b.max(), 500))
        bounds = [each["high"] for each in found[:-1]]
        said = np.array([each["direction"] for each in found])
        assert (said[np.searchsorted(bounds, grid)] == directions(data, MODELS[right], grid)).all()
        assert (said[1:] != said[:-1]).all()
        assert sum(each["n"] for each in found) == 60


def test_rows_where_the_effect_is_zero_by_construction_have_no_sign(random):
    a, b = random.normal(size=70), np.arange(70) % 14 - 4.0
    data = {"a": a, "b": b, "y": a * b + random.normal(size=70)}
    found = rows(uk.effects(data, "y ~ a:b", of="a"), "johnson_neyman")
    expected = [("negative", 20), ("uncertain", 5), ("positive", 45)]
    assert [(each["direction"], each["n"]) for each in found] == expected
    assert found[1]["low"] == found[1]["high"] == 0
