"""With no intercept a factor gives components of equal variance. The data are simulated."""

import numpy as np
import pandas as pd
import pytest

import unknot as uk


@pytest.fixture
def data(random):
    data = pd.DataFrame({"x": random.normal(size=120), "g": random.choice(list("pqrst"), 120)})
    data["y"] = data.x + (data.g == "q") + random.normal(size=120)
    return data.assign(event=(data.y > 0.5) * 1)


@pytest.mark.parametrize(
    ("method", "outcome", "setting"),
    [
        (uk.pcr, "y", {"components": 2}),
        (uk.pcr, "y", {"components": 3}),
        (uk.pcr, "event", {"components": 3}),
        (uk.pls, "y", {"components": 2}),
        (uk.ridge, "y", {"penalty": 3}),
        (uk.lasso, "y", {"penalty": 0.05}),
    ],
)
def test_the_fit_ignores_the_order_of_rows_and_terms(data, method, outcome, setting):
    found = [
        method(data.sample(frac=1, random_state=seed), f"{outcome} ~ 0 + {right}", **setting)
        for seed, right in enumerate(["g + x", "x + g"] * 2)
    ]
    deviances = [each.facts["deviance"] for each in found]
    assert deviances == pytest.approx([deviances[0]] * 4, 1e-8)


def test_the_first_of_the_tied_components_holds_all_that_they_explain(data):
    x = np.column_stack([pd.get_dummies(data.g), data.x]).astype(float)
    scores = np.linalg.svd(x / np.linalg.norm(x, axis=0), full_matrices=False).U[:, :5]
    expected = data.y @ data.y - ((data.y @ scores) ** 2).sum()
    found = uk.pcr(data, "y ~ 0 + g + x", components=2)
    assert found.facts["deviance"] == pytest.approx(expected)
