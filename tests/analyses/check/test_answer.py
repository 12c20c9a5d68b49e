"""What `check` opens with, when there is an exposure. Figures are statsmodels'."""

import re

import numpy as np
import pytest
import statsmodels.formula.api as smf
from support import dataset

import unknot as uk


def figures(sentence):
    text = re.sub(r"95%|; p [=<] [\d.]+", "", sentence.rpartition(": ")[2])
    return [float(each.replace(",", "")) for each in re.findall(r"-?\d[\d,]*\.?\d*", text)]


def interval(fitted, name):
    return [fitted.params[name], *fitted.conf_int().loc[name]]


def test_it_opens_with_the_crude_and_the_adjusted_effect():
    data = dataset("causaldata", "nhefs")
    found = uk.check(data, "death ~ qsmk + factor(sex) + age", exposure="qsmk")
    crude, adjusted = (
        interval(smf.logit(each, data).fit(disp=0), "qsmk")
        for each in ("death ~ qsmk", "death ~ qsmk + sex + age")
    )
    lead, effect, _ = found.facts["answer"]
    assert figures(effect) == pytest.approx(np.exp(crude + adjusted), rel=5e-3)
    assert str(found).splitlines()[1] == lead


def test_under_an_interaction_the_effect_is_given_at_each_level():
    data = dataset("MASS", "birthwt")
    found = uk.check(data, "bwt ~ age * factor(smoke)", exposure="age")
    for level, sentence in enumerate(found.facts["answer"][1:3]):
        fitted = smf.ols(f"bwt ~ age * C(smoke, Treatment({level}))", data).fit()
        assert figures(sentence) == pytest.approx(interval(fitted, "age"), rel=5e-3)


def test_overdispersed_counts_get_intervals_that_allow_for_it():
    data = dataset("MASS", "quine")
    found = uk.check(data, "Days ~ Eth + Sex", exposure="Eth", family="poisson")
    quasi = uk.fit(data, "Days ~ Eth + Sex", family="quasipoisson").table.iloc[1]
    expected = np.exp(quasi[["estimate", "ci_low", "ci_high"]].astype(float))
    assert figures(found.facts["answer"][1])[3:] == pytest.approx(list(expected), rel=5e-3)


def test_reference_levels_follow_the_findings():
    text = str(uk.check(uk.example(), "CAL_change ~ group + CAL + PPD + GMP"))
    assert text.index("CAL = PPD + GMP") < text.index("Reference levels")


def test_names_are_not_broken():
    random = np.random.default_rng(0)
    names = [f"total_basement_square_feet_of_house_{at}" for at in range(3)]
    data = {name: random.normal(size=50) for name in ["y", *names]}
    for analysis in (uk.check, uk.fit, uk.vif):
        assert set(names) <= set(str(analysis(data, "y ~ .")).split())


def test_a_stored_square_moves_with_the_exposure():
    data = dataset("wooldridge", "mroz")
    found = uk.check(data, "hours ~ educ + exper + expersq", exposure="exper")
    fitted = smf.ols("hours ~ educ + exper + expersq", data).fit()
    slope = fitted.t_test([0, 0, 1, 2 * data["exper"].median()])
    expected = [slope.effect[0], *slope.conf_int()[0]]
    assert figures(found.facts["answer"][2]) == pytest.approx(expected, rel=5e-3)


def test_a_swapped_row_gets_the_effect_without_it_too():
    data = dataset("carData", "Davis")
    found = uk.check(data, "weight ~ height + sex", exposure="height")
    fitted = smf.ols("weight ~ height + sex", data.drop(index=11)).fit()
    expected = interval(fitted, "height")
    assert figures(found.facts["answer"][3])[3:] == pytest.approx(expected, rel=5e-3)


def test_dependent_rows_get_intervals_that_allow_for_them():
    data = dataset("survival", "colon")
    found = uk.check(data, "status ~ node4 + age", exposure="node4")
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": data["id"]}}
    fitted = smf.logit("status ~ node4 + age", data).fit(disp=0, **clustered)
    expected = np.exp(interval(fitted, "node4"))
    assert figures(found.facts["answer"][1])[3:] == pytest.approx(expected, rel=5e-3)


def test_an_interaction_can_be_the_exposure():
    data = dataset("wooldridge", "kielmc")
    found = uk.check(data, "lrprice ~ y81 * nearinc", exposure="y81:nearinc")
    expected = interval(smf.ols("lrprice ~ y81 * nearinc", data).fit(), "y81:nearinc")
    assert figures(found.facts["answer"][1]) == pytest.approx(expected, rel=5e-3)
