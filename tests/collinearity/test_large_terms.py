"""A factor of many levels, against plain algebra on its dummies. The data are simulated."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.anova import anova_lm

import unknot as uk
from unknot.collinearity.attribution import attribution
from unknot.collinearity.large_terms import large_term
from unknot.collinearity.vif import inflation
from unknot.diagnostics.deletion import extremes
from unknot.inference.crude import crude_effects
from unknot.inference.kinds import infer
from unknot.models.rows import leaving_out
from unknot.models.submodels import restricted

FORMULA = "y ~ a + g + b + c + h"


def sites(seed, levels=70, rows=900):
    """`a` varies little within a level of `g`, `c` is nearly `b`, and two levels are rare."""
    random = np.random.default_rng(seed)
    codes = np.append([0, 1, 1], 2 + np.arange(rows - 3) % (levels - 2))
    a, b, c, noise = random.normal(size=(4, rows))
    data = pd.DataFrame({"a": random.normal(size=levels)[codes] + 0.2 * a, "b": b + 50})
    data = data.assign(c=b + 0.3 * c + 0.3 * data.a, h=random.choice(list("uvw"), rows))
    return data.assign(g=[f"g{at:03}" for at in levels - codes], y=data.a + 0.3 * b + 2 * noise)


@pytest.mark.parametrize("formula", [FORMULA, "y ~ a * h + g + I(a^2) + b", "y ~ g"])
def test_vifs_come_from_the_canonical_correlations(formula):
    data = sites(0)
    model = uk.fit(data, formula).model
    term = model.design.names.index("g")
    assert large_term(model.base) == term
    fit = smf.ols(formula.replace("^", "**"), data)
    centred = (fit.exog - fit.exog.mean(axis=0))[:, 1:]
    own = np.char.startswith(fit.exog_names[1:], "g[")
    cosines = np.linalg.qr(centred[:, own]).Q.T @ np.linalg.qr(centred[:, ~own]).Q
    vifs = 1 / (1 - np.linalg.svd(cosines, compute_uv=False) ** 2)
    found = inflation(model.base)
    assert found.gvif[term] == pytest.approx(vifs.prod(), rel=1e-9)
    assert found.worst[term] == pytest.approx(vifs.max(initial=1), rel=1e-9)


def test_a_balanced_factor_has_no_inflation():
    data = pd.DataFrame({"g": [f"g{at // 2}" for at in range(120)], "x": [0, 1] * 60})
    found = inflation(uk.fit(data.assign(y=np.sin(np.arange(120))), "y ~ g + x").model.base)
    assert [*found.gvif, *found.worst] == pytest.approx([1] * 4)


def test_the_axes_that_are_left_out_explain_nothing():
    model = uk.fit(sites(1), FORMULA).model
    whole, short = (attribution(model.base, model.n, complete) for complete in (True, False))
    terms = range(5)
    assert short.absent([1]) > 60
    assert short.similarities(terms) == pytest.approx(whole.similarities(terms))
    for term in terms:
        assert short.explainers(term, 0.8, 0.01) == whole.explainers(term, 0.8, 0.01)
    assert short.closeness(1, 4) == pytest.approx(whole.closeness(1, 4))
    for group, outside in (([1, 2], [0, 3, 4]), ([0, 3], [1, 2, 4])):
        (*ours, rank), (*theirs, whole_rank) = short.on_group(group), whole.on_group(group)
        assert np.array(ours)[:, outside] == pytest.approx(np.array(theirs)[:, outside])
        assert rank == whole_rank


def test_its_f_test_and_crude_effects_are_those_of_statsmodels():
    data = sites(2)
    model = uk.fit(data, FORMULA).model
    expected = anova_lm(smf.ols(FORMULA, data).fit(), typ=2).loc["g"]
    assert infer(model).test([1]).statistic == pytest.approx(expected.F)
    alone, crude = smf.ols("y ~ g", data).fit(), crude_effects(model)[1].coefficients
    assert crude["estimate"] == pytest.approx(alone.params[1:].to_numpy())
    assert crude["std_error"] == pytest.approx(alone.bse[1:].to_numpy())


def test_no_rows_change_a_vif_by_more_than_their_reach():
    data = sites(3)
    data.loc[10, "a"] += 15
    data.loc[20, ["b", "c"]] += 60
    model = uk.fit(data, FORMULA).model
    kept, before = extremes(model), inflation(model.base).worst
    reaches = []
    for rows in ([2], [11], [21], [2, 11, 21]):
        reaches.append(kept.vif_reach(np.flatnonzero(np.isin(kept.rows, rows))))
        change = inflation(leaving_out(model, rows).base).worst / before
        assert np.exp(np.abs(np.log(change)).max()) <= reaches[-1]
    assert reaches[0] < 1.1 < 2 < min(reaches[1:])


@pytest.mark.parametrize("separated", [[], ["g005", "g100"], ["g001", "g100"]])
def test_a_wide_logistic_refit_is_that_of_statsmodels(separated):
    data = sites(4, levels=212, rows=4_000).iloc[3:]
    data["y"] = (data.y > data.a).astype(int)
    pure = data.g.isin(separated)
    data.loc[pure, "y"] = 1
    model = uk.fit(data, FORMULA).model
    assert (model.separation.rows if model.separation else 0) == pure.sum()
    smaller = restricted(model, model.design.spans[3])
    expected = smf.logit("y ~ a + g + b + h", data[~pure]).fit(disp=0)
    table, at = infer(smaller).coefficients, model.design.firsts[2]
    assert smaller.deviance == pytest.approx(-2 * expected.llf, rel=1e-10)
    assert table["estimate"][at] == pytest.approx(expected.params["b"], rel=1e-7)
    assert table["std_error"][at] == pytest.approx(expected.bse["b"], rel=1e-6)
