"""Collinear predictors beside a curve, a trend or a chance result. The data are simulated."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import of_kind

import unknot as uk


def pair(random, rows=300):
    """They correlate at 0.93, and the outcome depends on one alone, through its square."""
    a = random.gamma(4, 1, rows)
    data = pd.DataFrame({"a": a, "b": 3 * np.sqrt(a) + random.normal(0, 0.5, rows)})
    return data.assign(y=a**2 + random.normal(0, 2, rows))


def test_collinearity_is_told_with_the_estimate_that_allows_for_a_curve(random):
    data = pair(random, 1000)
    result = uk.check(data, "y ~ a + b", exposure="b")
    (told,) = (each for each in result.findings if each.code == "overlap")
    peer = smf.ols("y ~ a + b + I(a**2)", data).fit().params["b"]
    assert told.headline.startswith("With the curve:")
    quoted = told.suggestion.split("the estimate is ")[1].split()[0]
    assert float(quoted) == pytest.approx(peer, rel=0.01)


def test_an_interaction_that_stands_in_for_a_square_is_said_to_go(random):
    data = pair(random)
    (found,) = of_kind(uk.check(data, "y ~ a * b", exposure="a"), "curvature")
    peer = smf.ols("y ~ a * b + I(a**2)", data).fit().params["a:b"]
    assert found.severity == "serious"
    assert found.evidence["estimate_refit"] == pytest.approx(peer)


def test_random_walks_get_no_curve_under_newey_west_errors(random):
    for _ in range(10):
        data = pd.DataFrame(random.normal(0.5, 1, (100, 3)).cumsum(axis=0), columns=[*"yab"])
        result = uk.check(data.assign(year=range(1900, 2000)), "y ~ a + b", errors="HAC")
        assert not [each for each in of_kind(result, "curvature") if each.severity == "serious"]


def test_a_score_takes_in_the_only_significant_item(random):
    trait = random.normal(size=200)
    data = pd.DataFrame({name: trait + random.normal(0, 0.3, 200) for name in "abc"})
    data["y"] = 2 * data.a + random.normal(size=200)
    assert (smf.ols("y ~ a + b + c", data).fit().pvalues[1:] < 0.05).tolist() == [1, 0, 0]
    text = str(uk.remedies(data, "y ~ a + b + c", folds=0))
    (command,) = (line for line in text.splitlines() if "uk.combine" in line)
    assert all(f'"{name}"' in command for name in "abc")
