"""Faults in the data: finding them, and judging the rest of the model without them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from support import by, codes, dataset, only

import unknot as uk


def follow(finding, data):
    return eval(finding.command, {"uk": uk, "df": data})


@pytest.fixture
def sensors(random):
    """Simulated, with unrelated predictors."""
    data = pd.DataFrame(random.normal(20, 4, (200, 3)).round(2), columns=list("abc"))
    return data.assign(y=(0.3 * data.a + random.normal(size=200)).round(2))


@pytest.mark.parametrize(
    ("package", "item", "formula", "rows"),
    [
        ("carData", "Duncan", "prestige ~ income + education", [6, 16]),
        ("carData", "Davis", "weight ~ height + sex", [12]),
        ("robustbase", "hbk", "Y ~ X1 + X2 + X3", list(range(1, 11))),
        ("robustbase", "wood", "y ~ x1 + x2 + x3 + x4 + x5", [4, 6, 8, 19]),
        ("MASS", "phones", "calls ~ year", list(range(15, 21))),
    ],
)
def test_published_outliers_are_named_in_any_order(package, item, formula, rows):
    data = dataset(package, item).reset_index(drop=True)
    found = uk.check(data, formula).findings[0]
    assert (found.code, found.rows) == ("influential_rows", rows)
    without = smf.ols(formula, data.drop(np.subtract(rows, 1))).fit().params
    first = found.evidence["terms"][0]
    assert found.evidence["estimate_without"][0] == pytest.approx(without[first])
    shuffled = data.sample(frac=1, random_state=1)
    again = only(uk.check(shuffled, formula), "influential_rows").rows
    assert sorted(shuffled.index[np.subtract(again, 1)] + 1) == rows


def test_a_swapped_row_absorbs_its_sign_reversal():
    found = uk.check(dataset("carData", "Davis"), "weight ~ height + sex")
    cause = found.findings[0]
    assert (cause.severity, cause.evidence["swapped"]) == ("serious", ["weight", "height"])
    assert [each["code"] for each in cause.evidence["symptoms"]] == ["sign_reversal"]
    assert "sign_reversal" not in codes(found)
    assert "sign reversal" not in found.facts["fine"]


@pytest.mark.parametrize(("n", "family"), [(100, "linear"), (20_000, "linear"), (200, "logistic")])
def test_rows_that_mask_each_other(random, n, family):
    x, z = random.normal(size=(2, n))
    y = x + random.normal(size=n) if family == "linear" else 2 * x + random.logistic(size=n) > 0
    x[10:16], y[10:16] = random.normal(max(8, n / 400), 0.1, 6), 0
    found = uk.check({"x": x, "z": z, "y": y}, "y ~ x + z")
    assert (codes(found), found.findings[0].rows) == (["influential_rows"], list(range(11, 17)))


def test_rows_that_move_only_a_control_are_a_note(sensors):
    sensors.loc[4, ["a", "b", "c", "y"]] = 60, sensors.b.mean(), sensors.c.mean(), 9
    assert only(uk.check(sensors, "y ~ a + b + c", exposure="a"), "influential_rows").rows == [5]
    found = uk.check(sensors, "y ~ a + b + c", exposure="b")
    note = only(found, "influential_rows")
    assert (note.severity, note.rows) == ("note", [5])


@pytest.mark.parametrize(
    ("package", "item", "formula"),
    [("robustbase", "hbk", "Y ~ X1 + X2 + X3"), ("MASS", "phones", "calls ~ year")],
)
def test_adjacent_outliers_are_no_autocorrelation_and_stay_in_the_fit(package, item, formula):
    found = uk.check(dataset(package, item), formula)
    assert "dependent_rows" not in codes(found)
    assert not any("dependent rows" in each for each in found.facts["fine"])
    assert not any(each.action and "subset" in each.action.options for each in found.findings)


def test_an_exposure_that_rests_on_one_row():
    data = dataset("AER", "GrowthSW").assign(gdp=lambda d: np.log(d.rgdp60))
    formula = "growth ~ tradeshare + education + revolutions + assassinations + gdp"
    found = only(uk.check(data, formula, exposure="tradeshare"), "influential_rows")
    without = smf.ols(formula, data.iloc[:-1]).fit().pvalues.tradeshare
    assert (found.rows, found.evidence["p_value_without"]) == ([65], [pytest.approx(without)])


def test_extreme_influence_on_a_null_effect():
    data = dataset("MASS", "Animals").assign(y=lambda d: np.log(d.brain) - 9)
    found = uk.check(data, "y ~ body")
    cooks = smf.ols("y ~ body", data).fit().get_influence().cooks_distance[0]
    assert f"the influence of row {cooks.argmax() + 1}" in " ".join(found.facts["other_signs"])
    assert '"y ~ log(body)"' in found.findings[0].command


def test_a_level_that_varies_more_is_not_blamed_on_its_rows(sensors):
    sensors["g"] = ["wild"] * 7 + ["tame"] * 193
    sensors.loc[:6, "y"] += [40, 45, 38, 42, 0, 1, -9]
    assert "influential_rows" not in codes(uk.check(sensors, "y ~ a + g"))


def test_uneven_sampling_weights_make_no_outliers(random):
    for _ in range(10):
        data = {"x": random.normal(size=60), "w": random.lognormal(0, 1.5, 60)}
        data["y"] = 0.3 * data["x"] + random.normal(size=60)
        found = uk.check(data, "y ~ x", weights="w", weight_type="sampling")
        assert "influential_rows" not in codes(found)


def test_an_outcome_that_is_a_cut_of_a_predictor_but_for_ties(sensors):
    sensors["a"] = (sensors.a * 5).round() / 5
    sensors.loc[:3, "a"] = 20
    sensors["g"] = ["p", "q"] * 100
    sensors["y"] = (sensors.a > 20) | ((sensors.a == 20) & (sensors.g == "p"))
    found = only(uk.check(sensors, "y ~ g + a + b"), "separation")
    assert (found.variables, found.recommended) == (["a"], "y ~ g + b")
    assert found.evidence["rows_fitted"] == (sensors.a != 20).sum()


def test_large_animals_call_for_logarithms():
    data = dataset("MASS", "mammals")
    (found,) = uk.check(data, "brain ~ body", exposure="body").findings
    after = follow(found, data)
    assert (after.facts["formula"], after.findings) == ("log(brain) ~ log(body)", [])


@pytest.mark.parametrize("copies", [1, 30])
def test_a_code_in_every_column_absorbs_its_collinearity(sensors, copies):
    sensors.loc[::20] = -200
    data = pd.concat([sensors] * copies).sample(frac=1, random_state=0)
    found, *others = uk.check(data, "y ~ a + b + c").findings
    assert [each.code for each in others] == ([] if copies == 1 else ["dependent_rows"])
    assert (found.code, found.severity) == ("suspect_values", "serious")
    assert found.evidence["n_rows"] == 10 * copies
    assert "overlap" in [each["code"] for each in found.evidence["symptoms"]]
    after = follow(found, data)
    assert (after.facts["n"], "suspect_values" in codes(after)) == (190 * copies, False)


def test_one_code_that_a_sample_misses(random, tmp_path, streaming):
    streaming(cells=9000)
    age = random.integers(18, 90, 9000)
    age[8001] = 9999
    pl.DataFrame({"age": age, "y": random.normal(size=9000)}).write_parquet(tmp_path / "d.parquet")
    assert only(uk.check(tmp_path / "d.parquet", "y ~ age"), "suspect_values").rows == [8002]


def test_a_later_finding_and_its_action_are_of_the_fit_without_the_fault(sensors, random):
    sensors["b"] = (sensors.a + random.normal(0, 0.3, 200)).round(2)
    sensors.loc[7, "y"] = 80
    found = uk.check(sensors, "y ~ a + b + c", subset="c > 12")
    assert codes(found) == ["influential_rows", "overlap"]
    later = found.findings[1]
    rest = sensors.drop(7).query("c > 12")
    assert later.evidence["judged"] == ["without row 8"]
    assert later.evidence["vif"][0] == pytest.approx(
        by(uk.vif(rest, "~ a + b + c"), "term")["a"]["vif"], rel=0.01
    )
    assert follow(later, sensors).facts["n"] == len(rest)


@pytest.mark.parametrize(
    ("values", "rows"),
    [
        (lambda r: np.r_[0, 0, r.normal(72, 12, 198).round()], [1, 2]),
        (lambda r: np.r_[-24, -20, r.integers(15, 26, 198)], [1, 2]),
        (lambda r: np.r_[np.zeros(12), r.lognormal(3, 0.6, 188).round(2)], []),
        (lambda r: np.r_[np.zeros(60), r.normal(40, 5, 140).round()], []),
        (lambda r: r.choice([0, 50, 75, 100], 200, p=[0.07, 0.31, 0.31, 0.31]), []),
        (lambda r: r.poisson(4, 200), []),
        (
            lambda r: ["placebo'", "plcaebo", "Placebo "] + ["placebo", "drug"] * 98 + ["drug"],
            [1, 2, 3],
        ),
        (
            lambda r: (
                ["grade2", "II", "female", "A-", "Aa"] + ["grade1", "I", "male", "A+", "AA"] * 39
            ),
            [],
        ),
    ],
)
def test_impossible_values_and_mistyped_levels(random, values, rows):
    found = uk.check({"x": values(random), "y": random.normal(size=200)}, "y ~ x")
    assert [
        row for each in found.findings if each.code == "suspect_values" for row in each.rows
    ] == rows


def test_near_separation_gives_the_likelihood_ratio(random):
    data = pd.DataFrame({"x": np.arange(80.0), "z": random.normal(size=80)})
    data["y"] = [0] * 38 + [1, 0, 1, 0] + [1] * 38
    found = only(uk.check(data, "y ~ x + z"), "separation")
    full, without = (smf.logit(f, data).fit(disp=0, maxiter=99) for f in ("y ~ x + z", "y ~ z"))
    expected = stats.chi2.sf(2 * (full.llf - without.llf), 1)
    assert found.evidence["p_value"] == [pytest.approx(expected, rel=1e-4, abs=0)]
    after = follow(found, data)
    assert after.findings == []
    assert by(after, "name")["x"]["p_value"] == pytest.approx(expected, rel=1e-3, abs=0)


def test_a_near_copy_of_the_outcome(sensors):
    sensors["y"] = (sensors.y > 6) * 1
    sensors["flag"] = sensors.y.where(sensors.index >= 6, 1 - sensors.y)
    found = only(uk.check(sensors, "y ~ a + flag"), "separation")
    assert found.evidence["correlation"] == pytest.approx(sensors.y.corr(sensors.flag))


@pytest.mark.parametrize(
    ("exposure", "severity"), [("a", "note"), (None, "caution"), ("g", "serious")]
)
def test_a_sparse_level_is_judged_by_the_question(sensors, exposure, severity):
    sensors["g"] = ["rare"] * 4 + ["p", "q"] * 98
    sensors["y"] = (sensors.y > 6) & (sensors.g != "rare")
    found = uk.check(sensors, "y ~ a + g", exposure=exposure)
    assert only(found, "separation").severity == severity


def test_a_weak_sign_reversal_is_a_note():
    found = only(uk.check(dataset("datasets", "swiss"), "Fertility ~ ."), "sign_reversal")
    assert (found.severity, found.variables[0]) == ("note", "Agriculture")


def test_a_sign_in_an_interaction_is_judged_without_it(sensors, random):
    sensors["b"] = sensors.a + random.normal(0, 3, 200)
    sensors["y"] = sensors.b - 0.5 * sensors.a + random.normal(size=200)
    (effect,) = only(uk.check(sensors, "y ~ a * c + b"), "sign_reversal").evidence["effects"]
    assert effect["adjusted"] == pytest.approx(smf.ols("y ~ a + c + b", sensors).fit().params.a)
    assert effect["without"] == pytest.approx(smf.ols("y ~ a + c", sensors).fit().params.a)
    curved = uk.check(sensors, "y ~ a + I(a^2) + b")
    assert len(curved.facts["not_checked"]) == 2  # The curve's sign, and interactions.


@pytest.mark.parametrize(
    ("remedy", "curve"),
    [
        ("logarithm", np.log),
        ("square", lambda x: (x - 9) ** 2 / 30),
        ("spline", lambda x: np.minimum(x, 4)),
    ],
)
def test_the_advised_curve_has_been_tried(random, remedy, curve):
    data = pd.DataFrame({"x": random.uniform(0.3, 20, 300)})
    data["y"] = curve(data.x) - 9 + random.normal(0, 0.2, 300)
    found = only(uk.check(data, "y ~ x"), "assumption")
    before, after = (uk.fit(data, each).facts["r2"] for each in ("y ~ x", found.recommended))
    assert found.evidence["remedy"] == remedy
    assert found.evidence["remedy_share"] == pytest.approx(1 - (1 - after) / (1 - before))


def test_a_subset_may_name_rows(sensors):
    assert uk.fit(sensors, "y ~ a", subset="row_number() > 50").facts["n"] == 150
    with pytest.raises(uk.InputError):
        uk.fit(sensors, "y ~ a", subset="row_number() > a")


def test_a_rounded_copy_in_other_units_is_left_out_before_the_rest_is_judged(random):
    x, q = random.normal(70, 10, 150), random.normal(size=150)
    data = {
        "x": x,
        "z": (x * 2.2046).round(1),
        "q": q,
        "y": x / 20 + q**2 + random.normal(size=150),
    }
    copy, curve = uk.check(data, "y ~ x + z + q", exposure="x").findings
    assert (copy.code, copy.severity, copy.recommended) == ("dependency", "serious", "y ~ x + q")
    assert curve.evidence["judged"] == ["without z"]


def test_imputation_is_advised_without_a_code_for_missing(random):
    x, z = random.normal(size=(2, 400))
    data = {"y": x + z + random.normal(size=400), "x": x, "z": z}
    x[::40], z[1::3] = -999, np.nan
    findings = uk.check(data, "y ~ x + z", exposure="x").findings
    (missing,) = (each for each in findings if each.code == "missing_rows")
    assert missing.action.options["subset"] == "x != -999"
