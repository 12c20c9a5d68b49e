"""Effects, against derivatives worked by hand on statsmodels' fits, and against R."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chi2
from support import by, codes, column, needs_r, rows, run_r

import unknot as uk
from unknot.cli.main import main

pytestmark = pytest.mark.filterwarnings("error")


def simulated(n=300):
    random = np.random.default_rng(5)
    data = pd.DataFrame({"x": random.uniform(1, 9, n), "z": random.normal(50, 8, n)})
    data["g"], data["h"] = random.choice(list("abc"), n), random.choice(["no", "yes"], n)
    signal = 0.04 * (data.x - 5) * (data.z - 50) + 0.3 * (data.g == "b") * (data.x - 4)
    return data.assign(
        y=signal - 0.1 * (data.x - 5) ** 2 + random.normal(size=n),
        event=(signal + random.logistic(size=n) > 0) * 1,
        count=random.poisson(np.exp(signal / 3)),
        w=random.uniform(0.5, 2, n),
        k=random.choice([4, 6, 8], n),
    )


DATA = simulated()
FAMILIES = {"y": ("linear", sm.families.Gaussian()), "event": ("logistic", sm.families.Binomial())}
FAMILIES["count"] = ("poisson", sm.families.Poisson())


def peer(formula):
    return smf.glm(formula, DATA, family=FAMILIES[formula.split()[0]][1]).fit(tol=1e-13)


def same(found, fit, sums):
    weights = np.array([[each.get(name, 0) for name in fit.params.index] for each in sums])
    assert all(set(each) <= set(fit.params.index) for each in sums)
    errors = np.sqrt(np.diag(weights @ fit.cov_params().to_numpy() @ weights.T))
    assert column(found, "estimate") == pytest.approx(weights @ fit.params, rel=1e-7)
    assert column(found, "std_error") == pytest.approx(errors, rel=1e-6)


def text(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize("outcome", FAMILIES)
def test_a_three_way_term_with_the_third_held_at_its_mean(outcome):
    formula, mean = f"{outcome} ~ x * z * g", DATA.z.mean()
    found = uk.effects(DATA, formula, family=FAMILIES[outcome][0], of="x", by="g")
    base = {"x": 1, "x:z": mean}
    sums = [base, *(base | {f"x:g[T.{g}]": 1, f"x:z:g[T.{g}]": mean} for g in "bc")]
    same(found, peer(formula), sums)
    assert found.facts["held"] == pytest.approx({"z": mean})
    assert "held fixed: z = " in text(found)
    if outcome != "y":
        ratio = column(found, "odds_ratio" if outcome == "event" else "rate_ratio")
        assert ratio == pytest.approx(np.exp(column(found, "estimate")))


def test_two_factors():
    found = uk.effects(DATA, "y ~ g * h", of="g", by="h")
    means = DATA.groupby(["g", "h"]).y.mean()
    expected = [means[g, h] - means["a", h] for g in "bc" for h in ("no", "yes")]
    assert column(found, "estimate") == pytest.approx(expected)
    chosen = uk.effects(DATA, "y ~ g * h", of="g", at={"g": "c,b", "h": "yes"})
    assert column(chosen, "estimate") == pytest.approx([means["b", "yes"] - means["c", "yes"]])


@pytest.mark.parametrize("x", [0.01, 1, 5, 400])
def test_squares_and_logs_are_differentiated(x):
    found = uk.effects(DATA, "y ~ x + I(x^2) + log(x) * z", of="x", at={"x": x, "z": [40, 60]})
    slope = {"x": 1, "I(x ** 2)": 2 * x, "np.log(x)": 1 / x}
    sums = [slope | {"np.log(x):z": z / x} for z in (40, 60)]
    same(found, peer("y ~ x + I(x ** 2) + np.log(x) * z"), sums)


@settings(max_examples=12, derandomize=True, deadline=None)
@given(
    st.sampled_from(["poly(x, 2) * g", "0 + g / (x + I(x^2))", "(scale(x) + I(scale(x)^2)) * g"]),
    st.sampled_from([1e-6, 1, 1e5]),
    st.sampled_from([0, 2000]),
)
def test_no_coding_unit_or_origin_changes_a_slope(terms, unit, origin):
    data = DATA.assign(x=(DATA.x + origin) * unit)
    found = uk.effects(data, f"y ~ {terms}", of="x", by="g")
    curves = [np.polyder(np.polyfit(part.x, part.y, 2)) for _, part in DATA.groupby("g")]
    expected = [np.polyval(curve, DATA.x.mean()) / unit for curve in curves]
    assert column(found, "estimate") == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(
    ("moderator", "name", "values"),
    [
        ("factor(k)", "k", ["4", "6", "8"]),
        ("I(z > 50)", "z", ["FALSE", "TRUE"]),
        ('relevel(g, "c")', "g", ["c", "a", "b"]),
        ("event", "event", [0, 1]),
    ],
)
def test_levels_are_those_of_the_model(moderator, name, values):
    found = rows(uk.effects(DATA, f"y ~ x * {moderator}", of="x", by=name))
    assert [row["at"] for row in found] == values
    groups = (DATA.z > 50).map({False: "FALSE", True: "TRUE"}) if name == "z" else DATA[name]
    parts = [DATA[groups.astype(str) == str(value)] for value in values]
    assert [r["estimate"] for r in found] == pytest.approx(
        [np.polyfit(p.x, p.y, 1)[0] for p in parts]
    )


@pytest.mark.parametrize(
    ("formula", "moderator"),
    [("y ~ x * z", "z"), ("event ~ x * log(z)", "z"), ("y ~ ns(x, 3)", "x")],
)
def test_at_a_johnson_neyman_bound_p_is_the_level(formula, moderator):
    model = uk.fit(DATA, formula)
    regions = rows(uk.effects(model, of="x", by=moderator, level=0.9), "johnson_neyman")
    assert len(regions) == 3
    assert sum(each["n"] for each in regions) == len(DATA)
    there = uk.effects(model, of="x", by=moderator, at=[each["low"] for each in regions[1:]])
    assert column(there, "p_value") == pytest.approx([0.1, 0.1], rel=1e-6)


def test_a_jump_is_never_taken_for_a_slope():
    found = uk.effects(DATA, "y ~ x + I(x > 4)", of="x", at={"x": [3.999, 4, 6]})
    slope = peer("y ~ x + I(x > 4)").params["x"]
    assert column(found, "estimate") == pytest.approx([slope, np.nan, slope], nan_ok=True)


def test_an_empty_cell_spoils_only_its_own_effect():
    data = DATA[(DATA.g != "c") | (DATA.h == "no")]
    means = data.groupby(["g", "h"]).y.mean()
    found = column(uk.effects(data, "y ~ g * h", of="h"), "estimate")
    expected = [*(means[g, "yes"] - means[g, "no"] for g in "ab"), np.nan]
    assert found == pytest.approx(expected, nan_ok=True)


def test_separation_spoils_only_its_own_level_and_firth_is_honoured():
    data = DATA.assign(event=DATA.event.where((DATA.g != "c") | (DATA.h == "no"), 0))
    counts = data.groupby(["g", "h", "event"]).size().unstack(fill_value=0)

    def ratios(padding, levels):
        odds = (counts[1] + padding) / (counts[0] + padding)
        return [odds[g, "yes"] / odds[g, "no"] for g in levels]

    found = uk.effects(data, "event ~ g * h", of="h")
    assert column(found, "odds_ratio") == pytest.approx([*ratios(0, "ab"), np.nan], nan_ok=True)
    assert "separation" in codes(found)
    firth = uk.effects(uk.fit(data, "event ~ g * h", firth=True), of="h")
    assert column(firth, "odds_ratio") == pytest.approx(ratios(0.5, "abc"))


def test_what_is_assumed_or_extrapolated_is_said():
    assert "assumes that it does not" in text(uk.effects(DATA, "y ~ x + g", of="x", by="g"))
    found = uk.effects(DATA, "y ~ x * log(z)", of="x", by="z", at=[-1, 50])
    assert "at -1 is an extrapolation" in text(found)
    assert np.isnan(column(found, "estimate")).tolist() == [True, False]


@needs_r
def test_terms_as_car_tests_them(tmp_path):
    data = DATA.assign(z=DATA.z.where(DATA.index % 9 > 0))
    data.to_csv(tmp_path / "d.csv", index=False)
    models = [
        ("y ~ x * z * g", "gaussian"),
        ("y ~ 0 + g + z", "gaussian"),
        ("y ~ (z + I(z^2)) * h", "gaussian"),
        ("y ~ h + g + g:x + offset(w)", "gaussian"),
        ("count ~ z + I(z^2) + x * g + offset(log(w))", "poisson"),
    ]
    fits = (
        f"lm({formula}, d, weights = w)"
        if family == "gaussian"
        else f"glm({formula}, {family}, d, weights = w, epsilon = 1e-13)"
        for formula, family in models
    )
    script = f'd <- read.csv("d.csv"); say(lapply(list({", ".join(fits)}), car::Anova))'
    for (formula, family), table in zip(models, run_r(script, tmp_path), strict=True):
        family = family.replace("gaussian", "linear")
        found = by(
            uk.effects(data, formula, family=family, weights="w", weight_type="precision"), "term"
        )
        expected = {row["_row"]: row for row in table if row["_row"] != "Residuals"}
        assert list(found) == list(expected)
        for term, row in expected.items():
            assert found[term]["df"] == row["Df"]
            statistic = row.get("F value", row.get("LR Chisq"))
            assert found[term]["statistic"] == pytest.approx(statistic, rel=1e-6), (formula, term)


def test_a_term_that_others_determine_has_no_test():
    found = by(uk.effects(DATA.assign(s=DATA.x + DATA.z), "event ~ x + z + s + g"), "term")
    assert [found[term]["df"] for term in "xzsg"] == [0, 0, 0, 2]
    gain = peer("event ~ x + z").deviance - peer("event ~ x + z + g").deviance
    assert found["g"]["p_value"] == pytest.approx(chi2.sf(gain, 2))


@pytest.mark.parametrize(
    ("typed", "weights"),
    [
        ("x+x:gb", {"x": 1, "x:g[T.b]": 1}),
        ("gb:x = x:gc", {"x:g[T.b]": 1, "x:g[T.c]": -1}),
        ("-(gb + gc)/2 + 1e1*x", {"g[T.b]": -0.5, "g[T.c]": -0.5, "x": 10}),
        ("(Intercept) + I(z^2) * 2500", {"Intercept": 1, "I(z ** 2)": 2500}),
    ],
)
def test_combinations_as_typed(typed, weights):
    found = uk.effects(DATA, "y ~ x * g + I(z^2)", combination=typed)
    same(found, peer("y ~ x * g + I(z ** 2)"), [weights])


def test_awkward_names_in_a_combination():
    data = DATA.rename(columns={"x": "IL-6"}).replace({"g": {"b": "a + b", "c": "a >= 5"}})
    typed = ["`IL-6` + `IL-6`:ga + b", "IL-6 + ga + b:IL-6", "ga >= 5 = ga + b"]
    slope = {"x": 1, "x:g[T.b]": 1}
    sums = [slope, slope, {"g[T.c]": 1, "g[T.b]": -1}]
    same(uk.effects(data, "y ~ `IL-6` * g", combination=typed), peer("y ~ x * g"), sums)


def test_a_sum_can_be_known_when_its_parts_are_not():
    data, fit = DATA.assign(s=DATA.x + DATA.z), peer("y ~ x + z")
    found = uk.effects(data, "y ~ x + z + s", combination=["x + s = 1", "x"])
    assert column(found, "estimate") == pytest.approx([fit.params["x"] - 1, np.nan], nan_ok=True)


def test_another_librarys_model():
    fit = smf.ols("y ~ x * g", DATA).fit()
    same(uk.effects(fit, combination="x + x:gb"), fit, [{"x": 1, "x:g[T.b]": 1}])
    expected = sm.stats.anova_lm(fit, typ=2)["F"]
    for term, row in by(uk.effects(fit), "term").items():
        assert row["statistic"] == pytest.approx(expected[term])
    with pytest.raises(uk.InputError, match="Pass the data"):
        uk.effects(fit, of="x")


@pytest.mark.parametrize(
    ("formula", "name", "said"),
    [
        ("y ~ x * g", "x", "Where g is a, each extra unit of x"),
        ("y ~ x * g", "gb", "Where x is 0, g = b (vs a)"),
        ("y ~ x * g", "gb", "Zero is outside the range of x"),
        ("y ~ center(x) * g", "gb", "Where x is at its mean, g = b (vs a)"),
        ("y ~ g / x", "gb:x", "Where g is b, each extra unit of x"),
        ("y ~ x * g * h", "x:gb", "Where h is no, the difference in y for each extra unit of x"),
        ("y ~ x * g * h", "x:gb:hyes", "The interaction of"),
        ("y ~ x + I(x^2)", "x", "Where x is 0, the slope of y"),
        ("y ~ x + log(x)", "x", "cannot be read alone"),
        ("y ~ 0 + g + x", "gb", "Where g is b and x is 0, y is expected to be"),
        ("y ~ g#h", "gb:hno", "against the reference cell"),
        ("event ~ x * h", "x:hyes", "The odds ratio for each extra unit of x is multiplied by"),
    ],
)
def test_sentences(formula, name, said):
    assert said in by(uk.effects(DATA, formula), "name", "coefficients")[name]["sentence"]


def test_a_logarithm_is_told_by_doublings():
    fit = peer("event ~ np.log2(x)")
    said = rows(uk.effects(DATA, "event ~ log(x)"), "coefficients")[1]["sentence"]
    assert said.startswith("Each doubling of x goes with the odds of event = 1 multiplied by")
    ratio = float(said.partition("multiplied by ")[2].split()[0])
    assert ratio == pytest.approx(np.exp(fit.params.iloc[1]), abs=0.005)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "g"}, "need of"),
        ({"of": "w"}, "Add it to the formula"),
        ({"of": "x", "by": "gg"}, "Did you mean 'g'"),
        ({"of": "g", "by": "g"}, "both of and by"),
        ({"of": "x", "at": {"g": "d"}}, "no level 'd'"),
        ({"of": "g", "at": {"x": "high"}}, "is a number"),
        ({"of": "g", "at": {"x": []}}, "no value"),
        ({"of": "g", "at": {"x": range(5000)}}, "limit"),
        ({"of": "g", "at": [1]}, "which variable"),
        ({"combination": "x * gb"}, "An interaction is written"),
        ({"combination": "x + gd"}, "'gd' is not a coefficient"),
        ({"combination": "x +"}, "Cannot read"),
        ({"combination": "x / 0"}, "finite weight"),
        ({"combination": [3]}, "must be text"),
        ({"level": 95}, "between 0 and 1"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(uk.InputError, match=message):
        uk.effects(DATA, "y ~ x * g", **options)


def test_the_command(tmp_path):
    DATA.to_csv(path := tmp_path / "d.csv", index=False)
    flags = ["--of", "x", "--by", "z", "--at", "z=40,60", "--format", "json"]
    done = CliRunner().invoke(main, ["effects", str(path), "y ~ x * z", *flags])
    found = [row["estimate"] for row in json.loads(done.output)["tables"]["effects"]]
    fit = peer("y ~ x * z").params
    assert found == pytest.approx([fit["x"] + z * fit["x:z"] for z in (40, 60)])


def test_a_variable_of_zeros_and_ones_is_headed_as_a_contrast():
    data = DATA.assign(smokes=(DATA.h == "yes") * 1)
    assert "Effect of smokes: 1 vs 0 on y" in str(uk.effects(data, "y ~ smokes * x", of="smokes"))


def test_a_number_with_two_values_is_told_as_a_comparison(random):
    data = pd.DataFrame({"y": random.normal(size=200), "w": random.uniform(1, 2, 200)})
    data["smoke"], data["sex"] = random.integers(2, size=200), random.integers(1, 3, 200)
    data["share"] = [0.5, *random.integers(2, size=199)]
    found = by(uk.effects(data, "y ~ smoke * sex + share", weights="w"), "name", "coefficients")
    assert "smoke = 1 (vs 0) goes with" in found["smoke"]["sentence"]
    assert found["smoke:sex"]["sentence"].endswith("with sex = 2 (vs 1).")
    assert found["share"]["sentence"].startswith("Each extra unit of share")
