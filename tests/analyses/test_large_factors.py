"""A factor of hundreds of levels is shortened for people, and whole in the tables. Simulated."""

import numpy as np
import pytest
from support import by

import unknot as uk

random = np.random.default_rng(2)
DATA = {"id": np.repeat(np.arange(120), 3), "x": random.normal(size=360)}
DATA["y"] = DATA["x"] + random.normal(size=360)
FORMULA = "y ~ factor(id) + x"


@pytest.mark.parametrize(
    ("analysis", "keywords"),
    [
        ("fit", {}),
        ("compare", {"folds": 0}),
        ("effects", {}),
        ("residuals", {}),
        ("select", {"keep": "id"}),
        ("stability", {"resamples": 20}),
    ],
)
def test_the_text_is_short_and_still_shows_the_other_terms(analysis, keywords):
    found = getattr(uk, analysis)(DATA, FORMULA, **keywords)
    lines = str(found).splitlines()
    assert len(lines) < 80
    assert any(line.startswith("x ") for line in lines)
    assert len(by(found, "name", "coefficients")) == 121


def test_absorbing_is_suggested_only_where_it_is_possible():
    assert '"y ~ x | id"' in str(uk.fit(DATA, FORMULA))
    assert "|" not in str(uk.fit(DATA, "y ~ factor(id) * x"))
