"""The standard situations: each is named from its values, and its advice does what it says."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from support import by, codes, dataset, only

import unknot as uk
from unknot.collinearity.identities import outcome_formula


def named(result, situation):
    (found,) = (each for each in result.findings if each.evidence.get("situation") == situation)
    return found


def following(finding, data):
    return eval(finding.command, {"uk": uk, "df": data})


def assert_mended(finding, data, r2):
    after = following(finding, data)
    assert finding.evidence["same_fit"]
    assert finding.recommended == finding.evidence["formula"]
    assert "dependency" not in codes(after)
    assert after.facts["r2"] == pytest.approx(r2)
    return after


@pytest.fixture
def data(random):
    n = 300
    frame = pd.DataFrame({"a": random.integers(20, 70, n), "b": random.normal(50, 9, n).round(1)})
    frame["d"] = random.integers(0, 2, n)
    frame["g"] = random.choice(list("pqrs"), n, p=[0.03, 0.3, 0.3, 0.37])
    frame["y"] = (frame.a - 45) ** 2 / 100 + 0.1 * frame.b + random.normal(size=n)
    return frame.join(pd.get_dummies(frame.g, dtype=int))


@pytest.mark.parametrize(
    ("stored", "situation", "written"),
    [
        (lambda d: d.a**2, "polynomial_term", "I(a^2)"),
        (lambda d: (d.a**2 / 100).round(1), "polynomial_term", "I(a^2)"),
        (lambda d: (d.a**3).astype("float32") / 7, "polynomial_term", "I(a^3)"),
        (lambda d: d.a * d.b, "interaction_term", "a:b"),
        (lambda d: d.b * d.d, "interaction_term", "b:d"),
    ],
)
def test_a_stored_power_is_a_relative_of_its_variables(data, stored, situation, written):
    data["z"] = stored(data)
    result, spelt = (uk.check(data, f"y ~ a + b + d + {last}") for last in ("z", written))
    found = named(result, situation)
    assert (found.code, found.severity, found.recommended) == ("coding", "note", None)
    assert codes(result) == codes(spelt)
    assert result.table["essential_vif"].to_list() == pytest.approx(
        spelt.table["essential_vif"].to_list(), rel=0.01
    )
    assert written in following(found, data).facts["formula"]
    assert uk.prune(data, "y ~ a + b + d + z").facts["dropped"] == []


def test_a_pruned_variable_takes_its_stored_square(data, random):
    data = data.assign(z=data.a**2, twin=data.a + random.normal(0, 1, len(data)))
    assert uk.prune(data, "y ~ a + z + twin", keep="twin").facts["dropped"] == ["a", "z"]


def test_a_square_that_fails_beyond_the_sample_is_no_relative(random):
    a = random.integers(20, 70, 20_000)
    z = a**2 + 500 * (np.arange(len(a)) == 12_345)
    result = uk.check({"a": a, "z": z})
    assert not result.model.design.formula.stored
    assert only(result, "broken_identity").rows == [12_346]


@pytest.mark.parametrize("digits", [2, 15])
def test_the_numerator_of_a_rate_is_no_interaction(data, digits):
    data["z"] = (data.a / data.b).round(digits)
    assert named(uk.check(data, "y ~ a + b + z"), "ratio").evidence["equations"] == ["z = a / b"]


@pytest.mark.parametrize("exposure", [None, "s"])
def test_the_dummy_variable_trap(data, exposure):
    result = uk.check(data, "y ~ p + q + r + s + b", exposure=exposure)
    found = named(result, "dummy_variable_trap")
    assert_mended(found, data, smf.ols("y ~ g + b", data).fit().rsquared)


def test_hand_made_dummies_are_one_factor(data):
    result = uk.check(data, "y ~ q + r + s + b")
    assert "overlap" not in codes(result)
    after = following(named(result, "dummy_set"), data)
    assert after.table["gvif"][0] == pytest.approx(uk.vif(data, "y ~ g + b").table["gvif"][0])
    estimates = uk.fit(data, "y ~ dummies(q, r, s) + b").table["estimate"]
    assert estimates.to_list() == pytest.approx(smf.ols("y ~ g + b", data).fit().params.tolist())


@pytest.mark.parametrize(
    "term", ["dummies(q, d)", "dummies(q, a)", 'collapse(g, "z", into = "q")', 'collapse(g, "p")']
)
def test_what_cannot_be_one_factor_is_refused(data, term):
    with pytest.raises(uk.InputError):
        uk.fit(data, f"y ~ {term}")


def test_collapse_merges_levels_in_memory_and_in_a_stream(data):
    expected = smf.ols("y ~ g", data.replace({"g": {"p": "r", "s": "r"}})).fit().params.tolist()
    for source in (data, pl.from_pandas(data).lazy()):
        fit = uk.fit(source, 'y ~ collapse(g, c("p", "s"), into = "r")')
        assert fit.table["estimate"].to_list() == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
@pytest.mark.parametrize("bar", ["", " | a"])
@pytest.mark.parametrize("level", ["aa", "zz"])
def test_a_shared_level_is_merged_whether_or_not_it_is_a_reference(data, random, level, bar):
    for name in "hk":
        data[name] = np.where(data.g == "q", level, random.choice(list("uvw"), len(data)))
    found = named(uk.check(data, f"y ~ g + h + k{bar}"), "shared_level")
    assert found.evidence["equations"] == [f"[g = q] = [{name} = {level}]" for name in "hk"]
    fit = smf.ols("y ~ g + h + k" + (" + C(a)" if bar else ""), data).fit()
    assert_mended(found, data, fit.rsquared)
    equation = uk.dependencies(data, "y ~ g + h").table["equation"][0]
    assert set(equation.split("] = [")) == {"[g = q", f"h = {level}]"}


def test_a_level_of_one_row_is_a_note(data, random):
    data["h"] = random.choice(list("uvw"), len(data))
    data.loc[7, ["g", "h"]] = "odd"
    assert named(uk.check(data, "y ~ g + h"), "shared_level").severity == "note"


@pytest.mark.parametrize("effects", ["+ factor(year) + factor(nr)", "| year + nr"])
def test_fixed_effects_absorb_what_does_not_vary_within_them(effects):
    data = dataset("wooldridge", "wagepan").query("nr < 1500")
    formula = f"lwage ~ educ + exper + expersq + union {effects}"
    expected = smf.ols("lwage ~ expersq + union + C(year) + C(nr)", data).fit()
    found = named(uk.check(data, formula, exposure="union"), "absorbed")
    assert (found.severity, len(found.headline) < 150) == ("note", True)
    after = assert_mended(found, data, expected.rsquared)
    union = by(after, "name", "coefficients")["union"]
    assert union["estimate"] == pytest.approx(expected.params["union"])
    asked = named(uk.check(data, formula, exposure="educ"), "absorbed")
    assert (asked.severity, asked.recommended) == ("serious", None)


@pytest.mark.parametrize("right", ["u + v + w", "u + factor(v) + w", "i.u + i.v + i.w"])
def test_age_period_cohort(data, random, right):
    data["u"], data["v"] = random.integers(0, 6, (2, len(data))) + np.array([[20], [2000]])
    data["w"] = data.v - data.u
    result = uk.check(data, f"y ~ {right}")
    if (found := named(result, "age_period_cohort")).recommended:
        assert_mended(found, data, result.facts["r2"])


def test_parts_that_add_up_exactly(data, random):
    data[["u", "v", "w"]] = random.dirichlet([2, 6, 3], len(data)) * 100
    found = named(uk.check(data, "y ~ u + v + w"), "compositional")
    assert found.recommended == "y ~ u + w"
    assert_mended(found, data, smf.ols("y ~ u + v", data).fit().rsquared)


def test_parts_that_add_up_nearly():
    data = dataset("MASS", "cement")
    result = uk.check(data, "y ~ x1 + x2 + x3 + x4")
    found, total = named(result, "compositional"), data[["x1", "x2", "x3", "x4"]].sum(axis=1)
    assert "overlap" not in codes(result)
    assert found.evidence["total"] == pytest.approx(total.mean())
    vifs = np.linalg.inv(data[["x1", "x3", "x4"]].corr()).diagonal()
    assert found.evidence["vif_after"] == pytest.approx(vifs.max())


def test_a_common_trend_needs_a_time_that_the_rows_follow(random):
    data = dataset("datasets", "longley").rename(columns={"Year": "u"})
    formula = "Employed ~ GNP + Population"
    assert named(uk.check(data, formula), "common_trend").evidence["time"] == "u"
    assert "situation" not in only(uk.check(data.drop(columns="u"), formula), "overlap").evidence


def test_a_ratio_is_seen_past_its_near_misses(data, random):
    data["m"] = random.normal(1.7, 0.1, len(data)).round(3)
    data["z"] = (data.b / data.m**2).round(1)
    data.loc[:24, "z"] += 0.15
    data.loc[41, "m"] = 0.75
    found = only(uk.check(data, "y ~ b + m + z"), "broken_identity")
    assert (found.evidence["equation"], found.rows) == ("z = b / m^2", [42])


def test_a_column_computed_from_the_outcome_is_no_coupling(data, random):
    share = random.uniform(5, 40, len(data))
    data = data.assign(y=share.round(1), z=(3 * data.b * (1 - share / 100)).round(1), b=3 * data.b)
    assert "coupling" not in codes(uk.check(data, "y ~ a + b"))


def test_a_rate_is_not_a_change_between_two_measurements(data):
    data["z"] = data.a * 1000
    found = only(uk.check(data, "I(z / b) ~ b + d"), "coupling")
    assert (found.severity, "oldham" in found.evidence) == ("caution", False)


@pytest.mark.parametrize(
    "leak", [lambda y: pd.cut(y, 4).astype(str), lambda y: (y > 7) * 1, np.round, np.log]
)
def test_a_predictor_made_from_the_outcome_is_leakage(data, leak):
    data["z"] = leak(data.y)
    found = named(uk.check(data, "y ~ b + z"), "target_leakage")
    assert (found.code, found.severity) == ("coupling", "serious")
    assert following(found, data).facts["formula"] == "y ~ b"


def test_a_large_effect_or_a_growing_series_is_no_leakage(data):
    assert "coupling" not in codes(uk.check(data.assign(y=data.y + 30 * data.d), "y ~ b + d"))
    data = data.assign(y=data.b.cumsum(), z=(data.index > 150) * 1)
    assert "coupling" not in codes(uk.check(data, "y ~ a + z"))


def test_a_change_is_found_after_many_other_columns(data, random, monkeypatch):
    noise = pd.DataFrame(random.normal(size=(len(data), 400))).add_prefix("n")
    data = noise.assign(u=data.b, v=data.b + data.y.round(1) - 7).eval("y = v - u")
    assert only(uk.check(data, "y ~ u + n0"), "coupling").evidence["equation"] == "y = v - u"
    monkeypatch.setattr(outcome_formula, "_MOST_CELLS", 1000)
    assert any("coupling" in each for each in uk.check(data, "y ~ u + n0").facts["not_checked"])


def test_what_is_left_of_a_whole_does_not_couple_the_outcome(data):
    data = data.round(1).eval("z = 1440 - y - b")
    assert "coupling" not in codes(uk.check(data, "y ~ a + b"))


@pytest.mark.parametrize(("outcome", "severity"), [("u", "note"), ("total", "caution")])
def test_a_sum_with_an_unused_column_has_no_direction_unless_named(data, outcome, severity):
    data = data.round(1).eval(f"{outcome} = a + b")
    found = only(uk.check(data, f"{outcome} ~ a + d"), "coupling")
    assert (found.severity, bool(found.command)) == (severity, severity != "note")


def test_coding_makes_one_note_whose_call_gives_its_figures(data):
    data["z"] = data.a**2
    found = only(uk.check(data, "y ~ a + z + q + r + s + b"), "coding")
    shown = following(found, data).table["essential_vif"].to_list()[:3]
    assert found.evidence["essential_vif"][:3] == pytest.approx(shown)


def test_a_written_interaction_needs_a_vif_of_ten_for_a_note():
    result = uk.check(dataset("datasets", "ToothGrowth"), "len ~ supp * dose")
    assert 5 < result.table["vif"].max() < 10
    assert "coding" not in codes(result)


@pytest.mark.parametrize(("exposure", "severity"), [(None, "note"), ("v", "serious")])
@pytest.mark.parametrize(("code", "events"), [("constant", 0), ("dependency", 2)])
def test_a_rare_binary_in_few_rows_is_a_note(data, code, events, exposure, severity):
    data = data[:50].assign(u=lambda d: (d.index < 2) * 1, v=lambda d: (d.index < events) * 1)
    assert only(uk.check(data, "y ~ a + u + v", exposure=exposure), code).severity == severity


def test_an_interaction_confounded_with_blocks():
    data = dataset("datasets", "npk").rename(columns={"yield": "y"})
    found = named(uk.check(data, "y ~ factor(block) + N * P * K"), "aliased_interaction")
    assert_mended(found, data, smf.ols("y ~ C(block) + (N + P + K)**2", data).fit().rsquared)


@pytest.mark.parametrize("effects", ["+ factor(nr) + factor(year)", "| nr + year"])
def test_pruning_an_absorbed_variable_keeps_its_square(effects):
    data = dataset("wooldridge", "wagepan")[:400]
    pruned = uk.prune(data, f"lwage ~ exper + expersq + union {effects}")
    assert pruned.facts["dropped"] == ["exper"]


def test_many_parts_of_any_total_are_compositional():
    data = dataset("modeldata", "concrete")
    found = named(uk.check(data, "compressive_strength ~ ."), "compositional")
    assert found.evidence["total"] == pytest.approx(data[found.variables].sum(axis=1).mean())
