"""Descriptions, against pandas and SciPy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from support import by, dataset, rows

import unknot as uk

pytestmark = pytest.mark.filterwarnings("error")
BIRTHS, AIR = dataset("MASS", "birthwt"), dataset("datasets", "airquality")
AGES = list(range(20, 61))
KEYS = {"mean": "mean", "sd": "std", "min": "min", "max": "max", "n": "count"}
KEYS |= {"q1": "25%", "median": "50%", "q3": "75%"}


def doubts(values, **options):
    found = uk.describe({"x": values}, **options).to_dict()["tables"].get("suspects", [])
    return [(row["values"], row["reason"].split()[0]) for row in found]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.integers(-(10**6), 10**6).map(lambda n: n / 8) | st.just(np.nan), min_size=1))
def test_figures_are_those_of_pandas(values):
    (found,), expected = rows(uk.describe({"x": values})), pd.Series(values).describe()
    for ours, theirs in KEYS.items():
        value = np.nan if found[ours] is None else found[ours]
        assert value == pytest.approx(expected[theirs], nan_ok=True, abs=1e-9)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("streamed", [False, True])
def test_the_sd_is_right_where_squares_are_out_of_range(scale, streamed, tmp_path, streaming):
    if streamed:
        streaming(cells=700)
    n = 3000
    pd.DataFrame({"x": np.arange(1, n + 1) * scale}).to_parquet(path := tmp_path / "d.parquet")
    (found,) = rows(uk.describe(path))
    assert found["mean"] / scale == pytest.approx((n + 1) / 2, rel=1e-12)
    assert found["sd"] / scale == pytest.approx((n * (n + 1) / 12) ** 0.5, rel=1e-12)


def test_each_variable_keeps_its_own_rows():
    found = uk.describe(AIR, "Temp ~ Ozone + Solar.R")
    for name, row in by(found, "variable").items():
        assert (row["missing"], row["mean"]) == pytest.approx(
            (AIR[name].isna().sum(), AIR[name].mean())
        )
    for name, row in by(found, "variable", "outcome").items():
        pair = AIR[[name, "Temp"]].dropna()
        expected = (len(pair), *stats.pearsonr(pair[name], pair.Temp))
        assert (row["n"], row["value"], row["p_value"]) == pytest.approx(expected)
    assert found.facts["n"] == found.facts["n_complete"] == len(AIR.dropna())


def test_nothing_in_a_bare_table_stops_it(tmp_path):
    lines = ["id,seen,crp,blank,a,b,twice,twice,site"] + [
        f"P{n},2024-03-{n:02},{'<5' if n == 7 else n / 3},,{n if n % 2 else ''},"
        f"{'' if n % 2 else n / 7},1,2,x"
        for n in range(1, 31)
    ]
    (path := tmp_path / "messy.csv").write_text("\n".join(lines))
    found = uk.describe(path)
    kinds = [row["kind"] for row in rows(found)]
    assert kinds[:6] == ["identifier", "date", "faulty", "empty", "discrete", "continuous"]
    assert kinds[-1] == "constant"
    assert (found.facts["n"], found.facts["n_complete"]) == (30, 0)
    assert by(found, "variable")["a"]["n"] == 15
    said = " ".join(str(found).split())
    assert "2024-03-01 to 2024-03-30" in said
    assert "row 7 has '<5'" in said
    assert "leaves out crp" in str(uk.describe(path, "a ~ crp + seen"))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([*AGES, 999, 999, -9], [(["-9", "999"], "looks")]),
        ([1, 2, 3, 4, 5] * 8 + [9], [(["9"], "looks")]),
        ([0, 1] * 20 + [3], [(["3"], "the")]),
        ([0, 1] * 20 + [2], [(["2"], "the")]),
        ([*AGES, 450], [(["450"], "far")]),
        ([*AGES, np.inf], [(["infinite"], "left")]),
        (["a", "b"] * 20 + ["c"], [(["c"], "rare")]),
        (list(range(18, 100)), []),
        (list(range(-12, 30)), []),
        ([-1, 0, 1] * 10, []),
        ([1, 3, 9] * 10, []),
        ([0] * 180 + [1] * 19 + [2], []),
        (list("aabb"), []),
    ],
)
def test_suspects(values, expected):
    assert doubts(values) == expected


@pytest.mark.parametrize("limits", [(21, 59), "21:59", "21 to 59", [21.0, "59"]])
def test_a_valid_range(limits):
    (found,) = rows(uk.describe({"x": AGES}, valid={"x": limits}), "suspects")
    assert (found["values"], found["rows"]) == (["20", "60"], [1, 41])


def test_an_open_range_replaces_the_guesses():
    assert doubts([*AGES, 999], valid={"x": "0:"}) == []


def test_with_a_binary_outcome():
    found = uk.describe(BIRTHS, "low ~ age + factor(race) + smoke")
    linked, cells = by(found, "variable", "outcome"), rows(found, "crosstabs")
    for name in ("race", "smoke"):
        table = pd.crosstab(BIRTHS[name], BIRTHS.low)
        assert [c["count"] for c in cells if c["variable"] == name] == list(table.to_numpy().flat)
        test = stats.chi2_contingency(table, correction=False)
        assert (linked[name]["chi_squared"], linked[name]["p_value"]) == pytest.approx(test[:2])
        assert linked[name]["value"] == pytest.approx(stats.contingency.association(table))
    ages = [part for _, part in BIRTHS.groupby("low").age]
    assert linked["age"]["p_value"] == pytest.approx(stats.ttest_ind(*ages).pvalue)
    for row, part in zip(rows(found, "groups"), ages, strict=True):
        assert (row["n"], row["mean"], row["sd"]) == pytest.approx(
            (len(part), part.mean(), part.std())
        )
    assert found.facts["events_per_coefficient"] == BIRTHS.low.sum() / 4
    assert found.facts["rows_per_coefficient"] == len(BIRTHS) / 4


def test_an_outcome_of_many_levels():
    found = by(uk.describe(BIRTHS, "factor(race) ~ age + smoke"), "variable", "outcome")
    ages = [part for _, part in BIRTHS.groupby("race").age]
    assert found["age"]["p_value"] == pytest.approx(stats.f_oneway(*ages).pvalue)


@pytest.mark.parametrize("formula", [None, "y ~ g"])
def test_the_coding_is_what_a_fit_uses(formula):
    data = {"g": list("baBbaBba"), "y": [1, 4, 2, 8, 5, 7, 3, 6]}
    coding = rows(uk.describe(data, formula), "coding")
    assert [(row["level"], row["column"]) for row in coding] == [
        ("B", None),
        ("a", "ga"),
        ("b", "gb"),
    ]
    assert list(by(uk.fit(data, "y ~ g"), "name"))[1:] == ["ga", "gb"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"valid": {"agee": (0, 1)}}, "Did you mean 'age'"),
        ({"valid": {"age": (9, 1)}}, "least and greatest"),
        ({"valid": {"age": 5}}, "least and greatest"),
        ({"valid": {"g": (0, 1)}}, "is categorical"),
        ({"valid": "age"}, "each variable its range"),
        ({"weights": "lwt"}, "weight_type"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(uk.InputError, match=message):
        uk.describe(BIRTHS.assign(g="a"), **options)


@pytest.mark.parametrize("term", ["factor(race)", "i.race", 'relevel(factor(race), ref = "2")'])
def test_a_number_used_as_a_factor_is_counted_and_not_averaged(term):
    found = uk.describe(BIRTHS, f"bwt ~ {term} + ftv + factor(ptl) + ptl:age")
    variables = by(found, "variable")
    assert (variables["race"]["kind"], variables["race"]["mean"]) == ("categorical", None)
    assert variables["ptl"]["mean"] == pytest.approx(BIRTHS.ptl.mean())
    counts = [row["count"] for row in rows(found, "frequencies") if row["variable"] == "race"]
    assert counts == BIRTHS.race.value_counts().sort_index().tolist()
    assert "race" not in str(found).partition("Numbers")[2].partition("Categories")[0]
