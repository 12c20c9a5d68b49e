"""Outcomes that the formula builds from a predictor. All data are simulated."""

import numpy as np
import pytest
from findings.planted import frame

import unknot as uk


def test_ratios_that_share_a_denominator_are_tried_beside_it(random):
    data = np.exp(frame(random, 200, "gas", "income", "people"))
    (found,) = uk.check(data, "log(gas / people) ~ log(income / people)").findings
    assert (found.severity, found.evidence["kind"]) == ("note", "denominator")
    assert found.action.formula == "log(gas / people) ~ log(income / people) + log(people)"


def test_a_comparison_with_a_predictor_keeps_its_outcome(random):
    data = frame(random, 200, "before", "after")
    result = uk.check(data, "I(after < before) ~ before", family="logistic")
    (found,) = [each for each in result.findings if each.code == "coupling"]
    assert (found.severity, found.action) == ("note", None)


@pytest.mark.parametrize(
    "formula", ["I(a - b) ~ I((a + b) / 2)", "I(100 * a / b) ~ I(100 * c / b) + I(1 / b)"]
)
def test_the_usual_remedies_for_coupling_are_not_coupling(random, formula):
    result = uk.check(frame(random, 200, "a", "b", "c") + 10, formula)
    assert "coupling" not in [each.code for each in result.findings]
    assert "mathematical coupling" not in result.facts["fine"]


@pytest.mark.parametrize("outcome", ["log1p(a / b)", "log(a / b, 2)", "I(log(a) - log(b))"])
def test_no_other_logarithm_is_said_to_give_the_same_fit(random, outcome):
    data = frame(random, 200, "a", "b", "x") + 10
    found = uk.check(data, f"{outcome} ~ log(b) + x").findings[0]
    assert found.code == "coupling"
    assert found.action.formula.replace(" ", "") == f"{outcome}~x".replace(" ", "")
