"""Every figure about a collinear group is adjusted as the model is. The data are simulated."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import by, dataset, only, rows

import unknot as uk

FITS = {"linear": smf.ols, "logistic": smf.logit, "poisson": smf.poisson}
EXPOSURES = ["p", "q", "r"]
MIXTURE = "y ~ p + q + r + age"


def mixture(random, family="linear", n=400):
    """Three exposures that lower y, and rise with age, which raises it by more."""
    age = random.normal(size=n)
    common = age + random.normal(0, 0.4, n)
    data = pd.DataFrame({name: common + random.normal(0, 0.3, n) for name in EXPOSURES})
    signal = age - 0.15 * data.sum(axis=1)
    outcomes = {
        "linear": signal + random.normal(0, 0.5, n),
        "logistic": (signal + random.logistic(size=n) > 0) * 1,
        "poisson": random.poisson(np.exp(signal)),
    }
    return data.assign(age=age, y=outcomes[family])


def panel(random, units):
    unit = np.repeat(np.arange(units), 20)
    level = np.linspace(-3, 3, units)[unit]
    x = level + random.normal(0, 0.3, len(unit))
    z = x + random.normal(0, 0.1, len(unit))
    y = level - 0.5 * x + random.normal(0, 0.3, len(unit))
    return pd.DataFrame({"unit": unit.astype(str), "x": x, "z": z, "y": y})


def width(fit, name):
    return np.ptp(fit.conf_int().loc[name])


@pytest.mark.parametrize("family", FITS)
@pytest.mark.parametrize("roles", [{"exposure": EXPOSURES}, {"keep": "age"}])
def test_a_covariate_stays_in_every_figure(random, family, roles):
    data = mixture(random, family)
    found = only(uk.check(data, MIXTURE, family=family, **roles), "overlap")
    assert sorted(found.variables) == ["age", *EXPOSURES]
    full, null = (FITS[family](each, data).fit(disp=0) for each in (MIXTURE, "y ~ age"))
    statistic = full.compare_f_test(null)[0] if family == "linear" else 2 * (full.llf - null.llf)
    test = found.evidence["joint_test"]
    assert (test["statistic"], sorted(test["terms"])) == (pytest.approx(statistic), EXPOSURES)
    for name in EXPOSURES:
        alone = FITS[family](f"y ~ {name} + age", data).fit(disp=0)
        assert found.evidence["kept_alone"][name] == pytest.approx(alone.params[name], rel=1e-5)
        ratio = width(full, name) / width(alone, name)
        assert found.evidence["ci_ratio"][name] == pytest.approx(ratio, rel=1e-4)
    expected = full.t_test(np.r_[0, data[EXPOSURES].std(), 0]).conf_int()[0]
    effect = found.evidence["joint_effect"]
    assert [effect["ci_low"], effect["ci_high"]] == pytest.approx(expected, rel=1e-5)
    assert "together" not in found.evidence
    assert "exposure_without" not in found.evidence


def test_the_interval_of_the_joint_effect_covers():
    covered = []
    for seed in range(200):
        data = mixture(np.random.default_rng(seed), n=80)
        found = uk.check(data, MIXTURE, exposure=EXPOSURES)
        effect = only(found, "overlap").evidence["joint_effect"]
        covered.append(effect["ci_low"] < -0.15 * sum(effect["sd"].values()) < effect["ci_high"])
    assert 0.91 < np.mean(covered) < 0.99


@pytest.mark.parametrize(
    ("formula", "roles"),
    [
        (MIXTURE, {"exposure": "p"}),
        ("y ~ p + q + I(-r)", {}),
        ("y ~ p * age + q + r", {}),
        ("y ~ p + log(p + 20)", {}),
    ],
)
def test_there_is_no_joint_effect_where_it_would_mean_nothing(random, formula, roles):
    found = only(uk.check(mixture(random), formula, **roles), "overlap")
    assert not {"joint_effect", "together"} & found.evidence.keys()


def test_the_exposure_stays_when_a_covariate_is_left_out(random):
    data = mixture(random)
    evidence = only(uk.check(data, MIXTURE, exposure="p"), "overlap").evidence
    expected = smf.ols("y ~ p + r + age", data).fit().params.p
    assert evidence["exposure_without_each"]["q"]["estimate"] == pytest.approx(expected)
    assert "p" not in evidence["joint_test"]["terms"]


@pytest.mark.parametrize("units", [4, 30])
@pytest.mark.parametrize("formula", ["y ~ x + z + unit", "y ~ 0 + unit + x + z"])
def test_fixed_effects_stay_and_the_price_is_refitted(random, units, formula):
    data = panel(random, units)
    full, without = (smf.ols(each, data).fit() for each in (formula, "y ~ x + unit"))
    ratio = width(full, "x") / width(without, "x")
    found = only(uk.check(data, formula, exposure="x"), "overlap")
    assert "unit" in found.variables
    assert found.evidence["kept_alone"]["x"] == pytest.approx(without.params.x)
    refit = found.evidence["exposure_without"]
    assert [refit["estimate"], refit["ci_ratio"]] == pytest.approx([without.params.x, ratio])
    remedies = uk.remedies(data, formula, exposure="x", folds=0)
    for said in (found.advice, remedies.facts["reason"]):
        assert f"{ratio:.1f}× wider" in said
    for row in rows(remedies):
        assert "unit" not in row["dropped"] or (units, row["remedy"]) == (4, "without unit")


def test_fixed_effects_that_were_coded_by_hand_stay(random):
    data = panel(random, 10)
    coded = pd.get_dummies(data, drop_first=True, dtype=int)
    evidence = only(uk.check(coded, "y ~ ."), "overlap").evidence
    expected = smf.ols("y ~ x + unit", data).fit().params.x
    assert evidence["kept_alone"]["x"] == pytest.approx(expected)
    assert sorted(evidence["joint_test"]["terms"]) == ["x", "z"]


def test_public_capital_within_states():
    data, terms = dataset("plm", "Produc"), "log(pcap) + log(pc) + log(emp) + unemp"
    found = only(uk.check(data, f"log(gsp) ~ {terms} + factor(state)", exposure="pcap"), "overlap")
    dropped = found.evidence["exposure_without"]["dropped"]
    rest = "state" if "unemp" in dropped else "state + unemp"
    without = smf.ols(f"np.log(gsp) ~ np.log(pcap) + {rest}", data).fit()
    assert {"emp", "pc"} <= set(dropped)
    expected = without.params["np.log(pcap)"]
    assert found.evidence["exposure_without"]["estimate"] == pytest.approx(expected)
    assert "20×" not in found.message + found.advice


def test_no_remedy_drops_the_covariate_of_a_group_of_exposures(random):
    found = by(uk.remedies(mixture(random), MIXTURE, exposure=EXPOSURES, folds=0), "remedy")
    assert not any(row["dropped"] for row in found.values())


def test_a_reversal_is_put_down_to_covariates_that_make_over_half_of_it():
    """Gelbach's decomposition: each covariate's effect, times its slope on the exposure."""
    data = dataset("MatchIt", "lalonde")
    formula = "re78 ~ treat + age + educ + race + married + nodegree + re74 + re75"
    peer = smf.ols(formula, data).fit()
    columns = pd.DataFrame(peer.model.exog, columns=peer.params.index)
    gaps = columns.groupby(data["treat"]).mean().diff().iloc[1]
    parts = (peer.params * gaps).drop("treat")
    shares = parts / parts.sum()
    assert shares["re74"] == shares.max() < 0.5 < shares.filter(regex="re74|race").sum()
    found = only(uk.check(data, formula, exposure="treat"), "sign_reversal")
    assert found.evidence["effects"][0]["turned_by"] == ["re74"]
    assert found.evidence["effects"][0]["mostly_due_to"] == ["re74", "race"]


def test_a_yes_or_no_cannot_rise_by_an_sd_in_a_joint_effect():
    data = dataset("Stat2Data", "Gunnels")
    found = only(uk.check(data, "Gunnel ~ .", family="logistic"), "overlap")
    assert {*found.variables} == {"Subst", "Cobble"}
    assert "joint_test" in found.evidence
    assert "joint_effect" not in found.evidence
