"""Imputed values: that they keep what the analysis looks for, and what they must not break.

The data are simulated, and go missing more often where the outcome is high.
"""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import by, codes, column, only, rows

import unknot as uk
from unknot import limits


def study(random, n=300, **more):
    z = random.normal(size=n)
    x = 0.5 * z + random.normal(size=n)
    g = np.array(list("abc"))[np.digitize(z + random.normal(size=n), [-0.6, 0.6])]
    data = pd.DataFrame({"x": x, "z": z, "g": g, "e": random.normal(size=n)})
    return data.assign(y=lambda d: d.x + d.z + d.e).assign(**more)


def punched(random, data, *names):
    chance = 1 / (1 + np.exp(1 - 0.8 * (data.y - data.y.mean()) / data.y.std()))
    return data.assign(
        **{name: data[name].mask(random.random(len(data)) < chance) for name in names}
    )


def copies(result, name):
    return [each.whole[name] for each in result.model.source.imputations.completed]


def counts(random, mean):
    return random.poisson(np.exp(mean))


@pytest.mark.parametrize(
    ("formula", "family", "made"),
    [
        ("y ~ x * z", "linear", lambda r: {"y": lambda d: d.y + d.x * d.z}),
        ("y ~ x + I(x^2) + z", "linear", lambda r: {"y": lambda d: d.y + d.x**2}),
        ("y ~ x * g + z", "linear", lambda r: {"y": lambda d: d.y + d.x * (d.g == "b")}),
        ("y ~ x * z", "logistic", lambda r: {"y": lambda d: (d.y + d.x * d.z + d.e > 0) * 1}),
        ("y ~ x + z + g", "poisson", lambda r: {"y": lambda d: counts(r, 0.4 * (d.x + d.z))}),
        (
            "y ~ x + z",
            "linear",
            lambda r: {"x": lambda d: d.z + d.x / 7, "y": lambda d: d.x + d.z + d.e / 3},
        ),
    ],
)
def test_estimates_stay_near_those_of_the_data_before_the_gaps(random, formula, family, made):
    whole = study(random, 4000, **made(random))
    before = uk.fit(whole, formula, family=family)
    after = uk.fit(punched(random, whole, "x", "z", "g"), formula, family=family, impute=5)
    gaps = column(after, "estimate") - column(before, "estimate")
    assert (abs(gaps) < 3 * column(after, "std_error")).all()
    assert column(after, "std_error").mean() > column(before, "std_error").mean()


def test_it_is_seeded_and_leaves_global_state_alone(random):
    data = punched(random, study(random), "x", "g")
    state = np.random.get_state()[1].copy()
    first = uk.fit(data, "y ~ x * z + g", impute=3)
    assert rows(first) == rows(uk.fit(pl.from_pandas(data), "y ~ x * z + g", impute=3))
    assert (np.random.get_state()[1] == state).all()


def test_units_do_not_matter(random):
    data = punched(random, study(random), "x", "g")
    plain = uk.fit(data, "y ~ x + z + g", impute=3)
    scaled = uk.fit(data.assign(x=data.x * 1e6, z=data.z / 1e5 + 7), "y ~ x + z + g", impute=3)
    assert column(scaled, "p_value")[1:] == pytest.approx(column(plain, "p_value")[1:], rel=1e-4)


def test_observed_values_stay_and_imputed_ones_are_possible(random):
    made = {"x": lambda d: np.maximum(d.x, 0), "z": lambda d: (d.z * 2).round().clip(-2, 2)}
    data = punched(random, study(random, **made), "x", "z").astype({"z": "Int64"})
    fit = uk.fit(data, "y ~ x * z", impute=3)
    for x, z in zip(copies(fit, "x"), copies(fit, "z"), strict=True):
        assert (x[data.x.notna()] == data.x.dropna()).all()
        assert x.min() == 0
        assert set(z) == {-2, -1, 0, 1, 2}


@pytest.mark.parametrize("role", ["y", "weights", "offset", "cluster"])
def test_a_row_without_what_is_never_imputed_is_left_out(random, role):
    data = punched(random, study(random, v=np.arange(300) % 50 + 1.0), "x")
    name, options = ("y", {}) if role == "y" else ("v", {role: "v"})
    data.loc[:19, name] = np.nan
    fit = uk.fit(data, "y ~ x + z", impute=3, **options)
    assert (fit.facts["n"], fit.facts["missing"]) == (280, {name: 20})
    assert fit.facts["imputed"] == {"x": data.x[20:].isna().sum()}
    without = uk.fit(data[20:], "y ~ x + z", impute=3, **options)
    assert column(fit, "estimate") == pytest.approx(column(without, "estimate"))


def test_with_nothing_missing_it_is_the_plain_fit(random):
    data = study(random)
    fit = uk.fit(data, "y ~ x + g", impute=20)
    assert rows(fit) == rows(uk.fit(data, "y ~ x + g"))
    assert fit.facts["imputations"] == 0


@pytest.mark.parametrize(
    ("made", "gaps", "formula", "lost"),
    [
        ({"t": lambda d: d.x + d.z}, "xzt", "y ~ x + z + t + e2", "xzt"),
        ({"t": lambda d: d.x + d.z}, "x", "y ~ x + z + t + e2", "xzt"),
        ({"t": lambda d: 2 * d.x}, "xt", "y ~ x + t + z + e2", "xt"),
        ({"t": lambda d: (d.g == "a") * 1}, "gt", "y ~ x + g + t + e2", ["gb", "gc", "t"]),
        ({"t": lambda d: d.g.str.upper()}, "gt", "y ~ x + g + t + e2", ["gb", "gc", "tB", "tC"]),
        ({"t": 4.0}, "xt", "y ~ x + t + e2", "t"),
    ],
)
def test_imputed_values_do_not_hide_an_exact_relation(random, made, gaps, formula, lost):
    data = punched(random, study(random, e2=random.normal(size=300), **made), *gaps)
    fit = uk.fit(data, formula, impute=3)
    assert {row["name"] for row in rows(fit)[1:] if row["std_error"] is None} == set(lost)
    assert codes(fit) == codes(uk.fit(data, formula))


def test_a_separated_factor_and_a_rare_level_are_imputed_sensibly(random):
    whole = study(random, g=lambda d: np.where(d.z > 0, "high", "low"))
    data = punched(random, whole, "g")
    data.loc[0, "g"] = "rare"
    gaps = data.g.isna()
    for each in copies(uk.fit(data, "y ~ x + z + g", impute=5), "g"):
        assert (np.array(each.levels)[each.codes] == whole.g)[gaps].mean() > 0.75


def test_a_variable_of_clusters_gets_one_value_in_each(random):
    ids = np.arange(300) // 3
    data = study(random, id=ids, x=random.normal(size=100)[ids], g=np.where(ids % 2, "a", "b"))
    data.loc[(ids < 20) | (data.index % 7 == 0), ["x", "g"]] = None
    with pytest.raises(uk.InputError, match="interaction"):
        uk.fit(data, "y ~ x * z + g", cluster="id", impute=3)
    fit = uk.fit(data.assign(z=data.index % 3), "y ~ x * z + g", cluster="id", impute=3)
    for values in (*copies(fit, "x"), *(each.codes for each in copies(fit, "g"))):
        assert (np.ptp(values.reshape(100, 3), axis=1) == 0).all()


def short_panel(random, firms):
    """Two waves, with effects that oppose the slope."""
    firm = np.arange(2 * firms) // 2
    level = random.normal(size=firms)[firm]
    return study(
        random, 2 * firms, firm=firm, x=lambda d: d.x + 2 * level, y=lambda d: d.y - 2 * level
    )


def test_slopes_within_small_groups_are_not_biased(random):
    whole = short_panel(random, 4000)
    data = whole.assign(x=whole.x.mask(random.random(8000) < 0.35))
    after = by(uk.fit(data, "y ~ x + z | firm", impute=5), "name")["x"]
    before = by(uk.fit(whole, "y ~ x + z | firm"), "name")["x"]
    assert after["estimate"] == pytest.approx(before["estimate"], abs=0.04)


@pytest.mark.parametrize(
    "formula", ["y ~ x * z | firm", "y ~ z + g + factor(firm)", "y ~ x + square", "y ~ x + z + xz"]
)
def test_what_would_be_biased_is_refused_and_not_advised(random, formula):
    data = punched(random, short_panel(random, 60), "x", "g")
    data = data.assign(square=(data.x - 3) ** 2 / 100, xz=data.x * data.z)
    with pytest.raises(uk.InputError, match="not possible"):
        uk.fit(data, formula, impute=2)
    assert "impute" not in (only(uk.check(data, formula), "missing_rows").command or "")


@pytest.mark.parametrize("rest", ["| firm + year", "+ factor(year) | firm"])
def test_what_two_factors_determine_gets_no_estimate(random, rest):
    firm, year = np.divmod(np.arange(300), 6)
    data = punched(random, study(random, firm=firm, year=year, age=firm * 7 % 20 + year), "age")
    assert by(uk.fit(data, f"y ~ x + age {rest}", impute=3), "name")["age"]["estimate"] is None


@pytest.mark.parametrize("columns", ["b, c", "a, b, c"])
def test_dummies_are_imputed_as_the_factor_that_they_make(random, columns):
    whole = study(random, 1000, y=lambda d: d.y + 2 * (d.g == "b"))
    whole = whole.join(pd.get_dummies(whole.g, dtype=float))
    formula = f"y ~ x + z + dummies({columns})"
    after = uk.fit(punched(random, whole, *"abc"), formula, impute=5)
    shifts = np.subtract(column(after, "estimate"), column(uk.fit(whole, formula), "estimate"))
    assert (abs(shifts) < 2 * np.array(column(after, "std_error"))).all()


def test_an_interaction_is_tested_under_two_way_clusters(random):
    firm, year = np.divmod(np.arange(300), 6)
    data = punched(random, study(random, firm=firm, year=year), "x")
    assert uk.check(data, "y ~ x * z + g", cluster=["firm", "year"], impute=2).facts["n"] == 300


def test_a_variable_is_dropped_only_if_that_brings_rows_back(random):
    data = study(random)
    data.loc[:90, ["y", "x"]] = np.nan
    assert only(uk.check(data, "y ~ x + z"), "missing_rows").action is None


def test_rows_are_judged_among_the_complete_cases(random):
    data = punched(random, study(random), "x")
    wrong = data.x.first_valid_index()
    data.loc[wrong, ["z", "y"]] = 9, -30
    named = [each.rows for each in uk.check(data, "y ~ x + z", impute=3).findings if each.rows]
    assert named == [each.rows for each in uk.check(data, "y ~ x + z").findings if each.rows]
    assert [wrong + 1] in named


def test_separation_is_counted_in_observed_rows(random):
    data = study(random, y=lambda d: (d.y > 0) & (d.g != "a")).astype({"y": int})
    data = punched(random, data, "x")
    found = only(uk.fit(data, "y ~ x + g", impute=3), "separation")
    assert found.rows == only(uk.fit(data, "y ~ x + g"), "separation").rows


def test_imputed_values_do_not_hide_separation_or_a_perfect_fit(random):
    whole = study(random)
    separated = punched(random, whole.assign(y=(whole.x > 0) * 1), "x", "z")
    assert only(uk.fit(separated, "y ~ x + z", impute=3), "separation").variables == ["x"]
    exact = punched(random, whole.assign(y=whole.x - 2 * whole.z), "x", "z")
    assert codes(uk.fit(exact, "y ~ x + z", impute=3)) == codes(uk.fit(exact, "y ~ x + z")) != []


def test_separation_for_want_of_complete_cases_is_not_reported(random):
    data = study(random, y=lambda d: (d.y > 0) * 1)
    data.loc[(data.g == "a") & (data.y == 1), "x"] = np.nan
    assert "separation" in codes(uk.fit(data, "y ~ x + g"))
    assert not codes(uk.fit(data, "y ~ x + g", impute=3))


def test_a_pickle_holds_no_other_column(random):
    data = punched(random, study(random, secret="hidden words"), "x")
    fit = uk.fit(data, "y ~ x + z", impute=3)
    assert b"hidden words" not in pickle.dumps(fit.model)
    assert len(pickle.loads(pickle.dumps(fit.model)).completed) == 3


@pytest.mark.parametrize(
    ("options", "made", "words"),
    [
        ({"impute": 1}, {}, "from 2 to"),
        ({"impute": -3}, {}, "from 2 to"),
        ({"impute": 5, "firth": True}, {}, "firth"),
        ({"impute": 5}, {"x": np.nan}, "None of the"),
        ({"impute": 5}, {"x": lambda d: d.z.mask(d.index > 2)}, "only 3"),
        ({"impute": 5}, {"x": lambda d: d.x.mask(d.index == 4, np.inf)}, "infinite in row 5"),
    ],
)
def test_what_cannot_be_imputed_is_refused(random, options, made, words):
    data = punched(random, study(random), "x").assign(**made)
    with pytest.raises(uk.InputError, match=words):
        uk.fit(data, "y ~ x + z", **options)


@pytest.mark.parametrize("limit", ["IMPUTED_CELLS", "IMPUTED_COLUMNS", "IMPUTED_LEVELS"])
def test_each_limit_is_named(random, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(uk.InputError, match="limit is 2"):
        uk.fit(punched(random, study(random), "g"), "y ~ x + g", impute=5)


def test_a_streamed_file_is_refused_and_is_not_offered_it(random, streaming, tmp_path):
    punched(random, study(random), "x").to_csv(path := tmp_path / "study.csv", index=False)
    streaming()
    with pytest.raises(uk.InputError, match="streamed"):
        uk.fit(path, "y ~ x + z", impute=5)
    assert "impute" not in only(uk.check(path, "y ~ x + z"), "missing_rows").command


@pytest.mark.parametrize(
    ("name", "count", "severity", "offered"),
    [
        ("x", 30, "note", True),
        ("x", 90, "caution", True),
        ("x", 270, "serious", False),
        ("y", 90, "note", False),
        ("y", 150, "caution", False),
    ],
)
def test_the_finding_offers_it_where_it_would_help(random, name, count, severity, offered):
    data = study(random, **{name: lambda d: d[name].mask(d.index < count)})
    found = only(uk.check(data, "y ~ x + z"), "missing_rows")
    assert (found.severity, found.action is not None and "impute" in found.command) == (
        severity,
        offered,
    )
    assert found.evidence["recoverable"] == (count if name == "x" else 0)


def test_an_interaction_keeps_its_size_where_few_rows_have_both_its_variables(random):
    """A chain that has not left its flat start gives 0.9 or less."""
    x, z, noise = random.normal(size=(3, 1_500))
    gaps = np.where(random.random((2, 1_500)) < 0.7, np.nan, 0)
    data = {"y": x * z + noise / 3, "x": x + gaps[0], "z": z + gaps[1]}
    assert uk.fit(data, "y ~ x * z", impute=2).table["estimate"][3] == pytest.approx(1, abs=0.06)
