import re

import numpy as np
import pandas as pd
import pytest
from support import column

import unknot as uk

EVENTS = np.array([1, 1, 1, 0, 1, 0, 0, 0])
X = [1, 1, 1, 1, 0, 0, 0, 0]


@pytest.mark.parametrize(
    ("y", "event"),
    [
        (EVENTS, "1"),
        (EVENTS + 1, "2"),
        (EVENTS == 1, "TRUE"),
        (np.where(EVENTS, "yes", "no"), "yes"),
        (pd.Categorical.from_codes(EVENTS + 1, ["unknown", "well", "ill"]), "ill"),
    ],
)
def test_the_event_is_the_second_level_and_is_stated(y, event):
    found = uk.fit({"y": y, "x": X}, "y ~ x")
    assert (found.facts["family"], found.facts["event"]) == ("logistic", event)
    assert f"The event is y = {event}" in str(found)
    assert column(found, "odds_ratio")[1] == pytest.approx(9)


@pytest.mark.parametrize("y", [EVENTS, EVENTS == 1])
def test_a_two_valued_outcome_can_be_linear(y):
    found = uk.fit({"y": y, "x": X}, "y ~ x", family="linear")
    assert column(found, "estimate") == pytest.approx([0.25, 0.5])


@pytest.mark.parametrize(
    ("y", "family", "message"),
    [
        (list("abcabcab"), "logistic", "has 3 levels (a, b, c)"),
        (["a"] * 8, None, "is 'a' in every row"),
        ([0.1] * 8, None, "same value in every row"),
        ([1] * 8, "logistic", "same value in every row"),
        ([0] * 8, "poisson", "same value in every row"),
        (range(8), "logistic", "is 2 in row 3, but a logistic model needs two values"),
        (range(5, -3, -1), "poisson", "is -1 in row 7"),
        (EVENTS, "logit", "Did you mean 'logistic'?"),
    ],
)
def test_an_unfit_outcome_is_explained(y, family, message):
    with pytest.raises(uk.InputError, match=re.escape(message)):
        uk.fit({"y": y, "x": X}, "y ~ x", family=family)
