import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from support import codes, column, dataset

import unknot as uk

BIRTHS = dataset("MASS", "birthwt").astype({"age": float, "lwt": float})
OUTCOMES = st.sampled_from([("bwt", None), ("low", None), ("ftv", "poisson")])
UNITS = st.sampled_from([1e-12, 1e-3, 1, 7, 1e12])


@given(OUTCOMES, UNITS, UNITS, st.sampled_from([0, 2000, -1e6, 1e12]))
def test_units_and_origins_change_nothing(outcome, one, other, shift):
    formula, family = f"{outcome[0]} ~ age + lwt + factor(race)", outcome[1]
    moved = BIRTHS.assign(age=BIRTHS.age * one, lwt=BIRTHS.lwt + shift, bwt=BIRTHS.bwt * other)
    before, after = (uk.check(data, formula, family=family) for data in (BIRTHS, moved))
    assert_allclose(column(after, "gvif"), column(before, "gvif"), 1e-8)
    assert_allclose(
        *(column(each, "p_value", "coefficients")[1:] for each in (after, before)), 1e-7
    )
    assert codes(after) == codes(before)


@pytest.mark.parametrize(
    "terms", ["t + I(t^2) + I(t^3)", "poly(t, 3, raw = TRUE)", "c.t##c.t##c.t"]
)
def test_a_cubic_in_calendar_years_keeps_its_digits(terms):
    t = 2015.0 + np.arange(189) % 8
    expected = np.polynomial.Polynomial.fit(t, BIRTHS.bwt, 3)
    found = uk.fit(BIRTHS.assign(t=t), f"bwt ~ {terms}")
    assert_allclose(column(found, "estimate"), expected.convert().coef, 1e-9)
    assert_allclose(column(found.predict({"t": t}), "estimate"), expected(t), 1e-10)


@given(OUTCOMES, st.sampled_from([1, 2, 3]), st.sampled_from([-23, 2000, 1e6]), UNITS)
def test_the_essential_vif_ignores_origin_and_reference(outcome, reference, shift, unit):
    formula = outcome[0] + " ~ age * {} + I(age^2) + lwt"
    before = uk.vif(BIRTHS, formula.format("i.race"), family=outcome[1])
    moved = BIRTHS.assign(age=(BIRTHS.age + shift) * unit)
    after = uk.vif(moved, formula.format(f"ib{reference}.race"), family=outcome[1])
    assert_allclose(column(after, "essential_vif"), column(before, "essential_vif"), 1e-7)
