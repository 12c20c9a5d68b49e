"""Each finding, on simulated data in which its cause was planted."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import by, codes, dataset, needs_reference, only, reference_data

import unknot as uk


def table(random, n=200, **columns):
    data = pd.DataFrame({name: random.normal(100, 10, n) for name in "abc"})
    data["y"] = 0.1 * data.a + random.normal(size=n)
    return data.assign(**columns)


def test_a_sound_model_gets_an_all_clear_that_lists_what_was_checked(random):
    found = uk.check(table(random), "y ~ .")
    assert found.findings == []
    assert "No findings" in str(found)
    looked_for = {"collinearity", "exact linear dependencies", "influential rows"}
    assert looked_for <= set(found.facts["fine"])


def test_a_balanced_factorial_has_nothing_to_report(random):
    data = pd.DataFrame(list(product("abcd", "pqrs")) * 5, columns=["g", "h"])
    found = uk.check(data.assign(y=random.normal(size=80)), "y ~ g * h")
    assert found.findings == []


def test_a_vif_that_coding_made_is_a_note(random):
    found = uk.check(table(random), "y ~ a * b")
    assert [(each.code, each.severity) for each in found.findings] == [("coding", "note")]
    assert found.findings[0].command == 'uk.vif(df, "y ~ a * b")'


def test_the_example_gives_its_identity_and_its_coupling():
    found = uk.check(uk.example(), "CAL_change ~ group + CAL + PPD + GMP")
    assert only(found, "dependency").evidence["equations"] == ["CAL = PPD + GMP"]
    assert only(found, "coupling").evidence["equation"] == "CAL_change = CAL_followup - CAL"


@needs_reference
def test_seatpos_is_one_group_of_seven():
    (found,) = uk.check(reference_data("seatpos"), "hipcenter ~ .").findings
    assert found.variables == ["Ht", "HtShoes", "Seated", "Leg", "Arm", "Weight", "Thigh"]
    assert found.severity == "serious"
    data = pd.read_csv(reference_data("seatpos"))
    fit = smf.ols(f"hipcenter ~ Age + {' + '.join(found.variables)}", data).fit()
    expected = fit.t_test(np.r_[0, 0, data[found.variables].std()]).conf_int()[0]
    effect = found.evidence["joint_effect"]
    assert [effect["ci_low"], effect["ci_high"]] == pytest.approx(expected)


@needs_reference
@pytest.mark.parametrize(
    ("name", "formula", "code", "variables", "words"),
    [
        (
            "lungfun",
            "fev1 ~ age + wt + ht + armsp + ulna + farm",
            "overlap",
            "wt ht armsp ulna farm",
            "",
        ),
        (
            "carprice",
            "price ~ citympg + highwaympg + horsepower + enginesize + stroke + carwidth + peakrpm"
            " + compressionratio + boreratio",
            "overlap",
            "citympg highwaympg",
            "",
        ),
        (
            "hers",
            "glucose ~ LDL + HDL + TG + tchol",
            "dependency",
            "TG",
            "tchol = LDL + HDL + 0.2 TG",
        ),
        ("uti", "case ~ .", "separation", "dia", "all 7 rows where dia is 1"),
    ],
)
def test_known_cases(name, formula, code, variables, words):
    found = only(uk.check(reference_data(name), formula), code)
    assert set(variables.split()) <= set(found.variables)
    assert words in found.message


@pytest.mark.parametrize("family", ["linear", "logistic", "poisson"])
def test_an_overlap_has_the_joint_test_and_each_choice(random, family):
    data = table(random, b=lambda d: d.a + random.normal(0, 1, 200))
    data["y"] = {"linear": data.y, "logistic": (data.y > 10) * 1, "poisson": data.y.round()}[family]
    fit = {"linear": smf.ols, "logistic": smf.logit, "poisson": smf.poisson}[family]
    full, without, alone = (
        fit(f"y ~ {right}", data).fit(disp=0) for right in ("a+b+c", "c", "a+c")
    )
    found = only(uk.check(data, "y ~ a + b + c", family=family), "overlap")
    statistic = (
        full.compare_f_test(without)[0] if family == "linear" else 2 * (full.llf - without.llf)
    )
    assert sorted(found.variables) == ["a", "b"]
    assert found.evidence["joint_test"]["statistic"] == pytest.approx(statistic)
    assert found.evidence["kept_alone"]["a"] == pytest.approx(alone.params["a"])


def test_modest_correlations_that_add_up(random):
    data = table(random, total=lambda d: d.a + d.b + d.c + random.normal(0, 2, 200))
    assert set(only(uk.check(data.drop(columns="y")), "overlap").variables) == {*"abc", "total"}


def test_two_associated_factors_get_cramers_v(random):
    g = random.choice(list("pqr"), 400)
    h = np.where(random.random(400) < 0.95, g, random.choice(list("pqr"), 400))
    counts = pd.crosstab(g, h).to_numpy()
    expected = np.outer(counts.sum(1), counts.sum(0)) / 400
    strength = np.sqrt(((counts - expected) ** 2 / expected).sum() / 400 / 2)
    assert f"Cramér's V {strength:.2f}" in only(uk.check({"g": g, "h": h}), "overlap").message


def test_one_bad_contrast_of_a_large_factor(random):
    site = random.integers(20, size=2000)
    data = {"site": site.astype(str), "height": site + random.normal(0, 0.5, 2000)}
    found = uk.check(data)
    assert by(found, "term")["site"]["vif"] < 1.5
    assert sorted(only(found, "overlap").variables) == ["height", "site"]


def test_a_significant_model_with_no_significant_term_lowers_the_bar():
    for seed in range(100):
        random = np.random.default_rng(seed)
        data = table(random, 40, b=lambda d, r=random: d.a + r.normal(0, 6.5, 40))
        data["y"] = 0.03 * (data.a + data.b) + random.normal(size=40)
        fit = smf.ols("y ~ a + b", data).fit()
        if fit.f_pvalue < 0.05 < fit.pvalues[1:].min() and data.a.corr(data.b) ** 2 < 0.8:
            break
    assert only(uk.check(data, "y ~ a + b"), "overlap").severity == "note"
    assert "overlap" not in codes(uk.check(data, "~ a + b"))


def test_thresholds_can_be_set(random):
    data = table(random, b=lambda d: d.a + random.normal(0, 6, 200)).drop(columns="y")
    assert codes(uk.check(data)) == []
    assert codes(uk.check(data, thresholds={"vif": 2.5})) == ["overlap"]
    with pytest.raises(uk.InputError, match="Did you mean 'vif'"):
        uk.check(data, thresholds={"viff": 2})


@pytest.mark.parametrize("n", [60, 50_000])
def test_a_typo_that_hides_a_sum(random, n):
    data = pd.DataFrame({"PPD": random.integers(3, 10, n), "GMP": random.integers(0, 4, n)})
    data["CAL"] = data.PPD + data.GMP
    data.loc[16] = 6, 1, 17
    (found,) = uk.check(data).findings
    assert (found.code, found.rows) == ("broken_identity", [17])
    assert found.headline == f"CAL = PPD + GMP in {n - 1:,} of {n:,} rows."
    assert "PPD 6, GMP 1 and CAL 17, where 7 is expected" in found.message
    assert found.evidence["vif_without_rows"] == np.inf


@pytest.mark.parametrize("typos", [[], [3, 90]])
def test_body_mass_index(random, typos):
    data = pd.DataFrame({"kg": random.normal(75, 12, 150), "m": random.normal(1.7, 0.1, 150)})
    data = data.assign(BMI=data.kg / data.m**2).round({"kg": 1, "m": 2, "BMI": 2})
    data.loc[typos, "kg"] *= 10
    (found,) = uk.check(data).findings
    assert found.code == ("broken_identity" if typos else "dependency")
    assert found.headline.startswith("BMI = kg / m^2")
    assert found.rows == [row + 1 for row in typos]


def test_rare_indicators_and_a_mostly_zero_part_break_no_identity(random):
    rare = {f"r{at}": (random.random(200) < 0.04) * 1 for at in range(6)}
    data = table(random, **rare, extra=lambda d: d.r0 * 7.5, total=lambda d: d.a + d.b + d.extra)
    assert "broken_identity" not in codes(uk.check(data.drop(columns="r0"), "y ~ ."))


@pytest.mark.parametrize(
    ("outcome", "equation"),
    [
        ("v - u", "y = v - u"),
        ("u - v", "y = u - v"),
        ("v / u", "y = v / u"),
        ("100 * (v - u) / u", "y = 100 × v / u - 100"),
    ],
)
def test_coupling_from_a_column_outside_the_model(random, outcome, equation):
    data = table(random, u=lambda d: d.b + random.normal(0, 7, 200), v=lambda d: d.b - d.c / 9)
    data = data.round(1).eval(f"y = {outcome}")
    found = only(uk.check(data, "y ~ a + u"), "coupling")
    assert (found.evidence["equation"], found.severity) == (equation, "serious")
    assert "Oldham" in found.message
    assert f'"{"log(v) ~ a + log(u)" if "/" in outcome else "v ~ a + u"}"' in found.command
    assert "coupling" not in codes(uk.check(data, "v ~ a + u"))
    assert "coupling" not in codes(uk.check(data, "y ~ a"))


def test_simpsons_paradox_names_the_covariate_that_turns_it():
    data = dataset("ISLR", "Default")
    found = only(uk.check(data, "default ~ student + balance + income"), "sign_reversal")
    (effect,) = found.evidence["effects"]
    crude = smf.logit("I(1 * (default == 'Yes')) ~ student", data).fit(disp=0).params.iloc[1]
    assert effect["crude"] == pytest.approx(crude)
    assert (effect["adjusted"] < 0, effect["turned_by"]) == (True, ["balance"])


@pytest.mark.parametrize(
    ("verb", "noise", "row"), [("create", 10, (500, 400)), ("hide", 1, (60, 140))]
)
def test_a_row_that_creates_or_hides_an_overlap(random, verb, noise, row):
    data = table(
        random, 60, b=lambda d: (d.a if verb == "hide" else 100) + random.normal(0, noise, 60)
    )
    data.loc[9, ["a", "b"]] = row
    found = only(uk.check(data, "~ a + b + c"), "influential_rows")
    assert (found.rows, found.variables, found.evidence["effect"]) == ([10], ["a", "b"], verb)


def test_a_row_of_leverage_one_is_not_lost(random):
    data = table(random, 40, p=lambda d: (d.a > 100) * 1.0, q=lambda d: d.p)
    data.loc[4, "q"] = 1 - data.loc[4, "q"]
    found = only(uk.check(data, "y ~ p + q + c"), "influential_rows")
    assert found.rows == [5]
    assert "leverage 1" in found.message


def test_a_wrong_row_is_one_finding_and_not_a_curve_too():
    found = uk.check(dataset("carData", "Davis"), "repwt ~ weight + height + sex")
    assert only(found, "influential_rows").rows == [12]
    assert not any(
        "height" in each.variables for each in found.findings if each.code == "assumption"
    )


@pytest.mark.parametrize(
    ("kind", "family", "outcome"),
    [
        ("curvature", "linear", lambda z, r: z**2 + r.normal(size=600)),
        ("curvature", "logistic", lambda z, r: z**2 + r.logistic(size=600) > 1),
        ("unequal_variance", "linear", lambda z, r: 3 * z + np.exp(z / 2) * r.normal(size=600)),
        ("overdispersion", "poisson", lambda z, r: r.poisson(r.gamma(2, 3, 600))),
    ],
)
def test_assumptions(random, kind, family, outcome):
    data = table(random, 600, y=lambda d: outcome((d.a - 100) / 10, random))
    found = only(uk.check(data, "y ~ a + b", family=family), "assumption")
    assert found.evidence["kind"] == kind


def test_curvature_is_measured_as_by_adding_the_square(random):
    data = table(
        random, g=random.integers(25, size=200).astype(str), y=lambda d: d.y + (d.a - 100) ** 2 / 99
    )
    straight, curved = (
        smf.ols(f"y ~ a + b + g{more}", data).fit() for more in ("", " + I(a ** 2)")
    )
    found = only(uk.check(data, "y ~ a + b + g"), "assumption")
    assert found.evidence["share"] == pytest.approx(1 - curved.ssr / straight.ssr)


def test_missing_rows_are_traced_to_their_variable(random):
    found = only(
        uk.check(table(random, b=lambda d: d.b.mask(d.index < 70)), "y ~ ."), "missing_rows"
    )
    assert (found.variables, found.evidence["lost"], found.severity) == (["b"], 70, "caution")


def test_too_few_rows_never_blames_correlation(random):
    found = uk.check(random.normal(size=(24, 21)), "x1 ~ .")
    assert codes(found) == ["too_few_rows"]


def test_a_poisson_level_with_no_events_is_separation(random):
    data = table(random, g=np.resize(list("pqr"), 200), y=lambda d: d.y.round() * (d.g != "p"))
    found = only(uk.check(data, "y ~ a + g", family="poisson"), "separation")
    assert (found.variables, found.rows) == (["g"], list(range(1, 201, 3)))


def test_five_hundred_predictors_fit_two_screens(random):
    values = np.repeat(random.normal(size=(3000, 100)), 5, axis=1) + random.normal(
        0, 0.2, (3000, 500)
    )
    found = uk.check(np.column_stack([values, values[:, 0] + random.normal(size=3000)]), "x501 ~ .")
    told = [each.evidence for each in found.findings if each.code == "overlap"]
    groups = {frozenset(g) for each in told for g in [each["terms"], *each.get("other_groups", ())]}
    assert groups == {frozenset(f"x{5 * g + at}" for at in range(1, 6)) for g in range(100)}
    assert len(str(found).splitlines()) <= 100


def test_a_declared_baseline_does_not_lift_the_limit_on_searches(random):
    found = uk.check(random.normal(size=(1500, 303)), "x1 ~ .", baseline="x2")
    assert only(found, "coupling").variables == ["x1", "x2"]
    assert found.facts["not_checked"][0] == (
        "predictors computed from others, as there are more than 300 numeric predictors"
    )


@pytest.mark.parametrize(("rare", "unit"), [(1, "event"), (0, "row without the event")])
def test_one_event_is_counted_in_the_singular(random, rare, unit):
    data = table(random, y=np.where(np.arange(200) == 3, rare, 1 - rare))
    found = only(uk.check(data, "y ~ a + b"), "too_few_rows")
    assert found.headline.startswith(f"Only 1 {unit} for 2 coefficients")
