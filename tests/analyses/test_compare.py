"""Models side by side, against R's anova and statsmodels."""

import json

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from support import REFERENCE, cases, column, dataset, needs_r, only, rows, run_r

import unknot as uk
from unknot.cli.main import main
from unknot.formula.terms import read_formula
from unknot.models.folds import split
from unknot.models.submodels import refit

CARS = dataset("datasets", "mtcars")
CARS = CARS.assign(both=CARS.wt + CARS.drat, g=CARS.gear.astype(str))
HOLES = CARS.assign(hp=CARS.hp.where(CARS.index > 2), g=CARS.g.where(CARS.index < 30))
pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("case", cases("nested"))
@pytest.mark.parametrize("order", [1, -1])
def test_blocks_as_in_r(case, order):
    found = uk.compare(REFERENCE / case["data"], case["settings"]["formulas"][::order])
    steps, table = case["expected"]["steps"], rows(found)
    tolerance = 1e-7 if case["family"] == "linear" else 1e-6
    assert (found.facts["n"], table[0]["p_value"]) == (case["expected"]["n"], None)
    for row, step in zip(table[::order], steps, strict=True):
        for key in step.keys() - {"formula", "f", "lr_test", "f_change", "lr_change", "r2_change"}:
            assert row[key] == pytest.approx(step[key], rel=tolerance)
        overall = step.get("f") or step["lr_test"]
        assert row["test_statistic"] == pytest.approx(overall["statistic"], rel=tolerance)
    for row, step in zip(table[1:], steps[1:][::order], strict=True):
        ratio = step["lr_change"]
        for prefix, test in (("", step.get("f_change", ratio)), ("lr_", ratio)):
            assert row[f"{prefix}statistic"] == pytest.approx(test["statistic"], rel=tolerance)
            assert row[f"{prefix}p_value"] == pytest.approx(test["p_value"], rel=1e-5, abs=0)
        assert row["df_change"] == ratio["df"]
        if "r2_change" in step:
            assert row["r2_change"] == pytest.approx(order * step["r2_change"], rel=tolerance)


@needs_r
def test_nesting_is_by_span(tmp_path):
    pairs = [
        ("wt", "poly(wt, 3)"),
        ("wt", "ns(wt, 3)"),
        ("cyl", "factor(cyl)"),
        ("both", "wt + drat"),
        ("I(cyl > 4)", "factor(cyl) - 1"),
        ("wt - 1", "wt"),
        ("wt + offset(drat)", "wt + drat"),
        ("scale(wt) + g", "g / wt"),
        ("wt", "wt + drat + both"),
    ]
    CARS.to_csv(tmp_path / "d.csv", index=False)
    calls = ", ".join(f"p(mpg ~ {one}, mpg ~ {other})" for one, other in pairs)
    script = f"""library(splines); d <- transform(read.csv("d.csv"), g = factor(g))
    p <- function(a, b) anova(lm(a, d, weights = carb), lm(b, d, weights = carb))[2, "Pr(>F)"]
    say(c({calls}))"""
    for pair, expected in zip(pairs, run_r(script, tmp_path), strict=True):
        found = uk.compare(CARS, [f"mpg ~ {each}" for each in (*pair, pair[0])], weights="carb")
        assert found.table.relation.tolist()[1:] == ["larger", "smaller"]
        assert column(found, "p_value")[1:] == pytest.approx([expected] * 2, rel=1e-5)


@pytest.mark.parametrize(
    ("one", "other", "relation"),
    [
        ("hp", "wt + qsec", "not nested"),
        ("wt", "log(wt) + hp", "not nested"),
        ("qsec + offset(am)", "qsec + wt", "not nested"),
        ("drat", "drat + wt - 1", "not nested"),
        ("wt * hp", "hp * wt", "same"),
        ("wt + drat", "both + drat", "same"),
        ("wt + I(wt^2)", "poly(wt, 2)", "same"),
    ],
)
def test_no_test_unless_nested(one, other, relation):
    last = rows(uk.compare(CARS, [f"mpg ~ {one}", f"mpg ~ {other}"]))[1]
    assert (last["relation"], last["p_value"]) == (relation, None)


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.integers(0, 1000), st.floats(-6, 6), st.floats(0, 1e5))
def test_units_and_origins_do_not_hide_nesting(seed, power, shift):
    a, b, c, error = np.random.default_rng(seed).normal(size=(4, 40))
    data = {"a": a, "b": b, "c": c, "mix": (a - 2 * b + shift) * 10**power, "y": a + error}
    found = uk.compare(data, ["y ~ mix", "y ~ a + b", "y ~ mix + c"], folds=0)
    assert found.table["relation"].to_list() == [None, "larger", "not nested"]


def test_all_use_the_same_rows_and_the_loss_is_attributed():
    formulas = ["mpg ~ poly(wt, 2)", "mpg ~ wt + hp", "mpg ~ wt + g"]
    found, whole = uk.compare(HOLES, formulas), uk.compare(HOLES.dropna(), formulas)
    assert (found.facts["n"], found.facts["missing"]) == (27, {"hp": 3, "g": 2})
    assert column(found, "n_alone").tolist() == [32, 29, 30]
    assert found.table.aic[2] == pytest.approx(smf.ols(formulas[2], HOLES.dropna()).fit().aic + 2)
    assert column(found, "cv_error") == pytest.approx(column(whole, "cv_error"))
    estimates = (column(each, "estimate", "coefficients") for each in (found, whole))
    assert next(estimates) == pytest.approx(next(estimates))


def test_refit_keeps_rows_family_and_weights():
    model = uk.fit(
        HOLES, "carb ~ wt + hp", family="poisson", weights="gear", weight_type="precision"
    ).model
    again, data = refit(model, read_formula("carb ~ wt", model.source)), HOLES[3:]
    expected = smf.glm("carb ~ wt", data, family=sm.families.Poisson(), var_weights=data.gear).fit()
    assert again.fit.estimates == pytest.approx(expected.params.to_numpy())


@pytest.mark.parametrize(
    ("before", "update", "expected"),
    [
        ("mpg ~ wt + hp", ". ~ . - hp", "mpg ~ wt"),
        ("mpg ~ wt + hp", "~ . + am", "mpg ~ wt + hp + am"),
        ("mpg ~ wt + hp", ".~.^2", "mpg ~ wt + hp + wt:hp"),
        ("mpg ~ wt - 1", ". ~ . * am", "mpg ~ wt + am + wt:am - 1"),
        ("log(mpg) ~ wt + offset(am)", ". ~ . + hp", "log(mpg) ~ wt + hp + offset(am)"),
        ("mpg ~ .", ". ~ . - wt", "mpg ~ hp + am"),
        ("mpg ~ wt", ". ~ 1", "mpg ~ 1"),
        ("mpg ~ wt", "mpg ~ .", "mpg ~ ."),
    ],
)
def test_updates(before, update, expected):
    data = CARS[["mpg", "wt", "hp", "am"]]
    found = uk.compare(data, [before, update])
    assert found.facts["formulas"] == [before, expected]
    assert uk.compare(uk.fit(data, before), update).to_dict() == found.to_dict()


@pytest.mark.parametrize(
    ("formula", "family", "peer"),
    [
        ("mpg ~ wt + hp", "linear", sm.families.Gaussian()),
        ("vs ~ wt", "logistic", sm.families.Binomial()),
        ("carb ~ wt + hp", "poisson", sm.families.Poisson()),
    ],
)
def test_cross_validated_error(formula, family, peer):
    options = {"family": family, "weights": "gear", "weight_type": "precision"}
    found = uk.compare(CARS, [formula, ". ~ 1"], folds=4, seed=3, **options)
    numbers = split(uk.fit(CARS, formula, **options).model, 4, 3).numbers
    for row in rows(found):
        total = 0
        for fold in range(4):
            train, test = CARS[numbers != fold], CARS[numbers == fold]
            fit = smf.glm(row["formula"], train, family=peer, var_weights=train.gear).fit()
            total += peer.deviance(test[formula.split()[0]], fit.predict(test), test.gear)
        mean = total / CARS.gear.sum()
        assert row["cv_error"] == pytest.approx(mean**0.5 if family == "linear" else mean)


def test_estimates_move_only_where_they_mean_the_same():
    found = uk.compare(CARS, ["mpg ~ wt", ". ~ . + am", ". ~ . + wt:am"])
    crude, adjusted = (smf.ols(each, CARS).fit().params.wt for each in ("mpg~wt", "mpg~wt+am"))
    slopes = [row for row in rows(found, "coefficients") if row["name"] == "wt"]
    assert [row["change"] for row in slopes] == [None, pytest.approx(adjusted - crude), None]
    assert slopes[1]["vif"] == pytest.approx(1 / (1 - CARS.wt.corr(CARS.am) ** 2))
    assert "Not the same quantity in every model: wt and am." in str(found)


def test_rounding_is_not_tested():
    last = rows(uk.compare(CARS, ["both ~ wt + drat", ". ~ . + hp"]))[1]
    assert (last["relation"], last["p_value"]) == ("larger", None)


def test_separation_is_named_with_its_model():
    found = uk.compare(CARS.assign(k=CARS.vs * 2 + CARS.wt / 9), ["vs ~ wt", ". ~ . + k"])
    assert only(found, "separation").headline.startswith("Model 2: ")
    assert rows(found)[1]["cv_error"] is None


def test_a_matrix_has_tests_but_no_cross_validation():
    formulas = ["mpg ~ wt", "mpg ~ wt + hp"]
    found = uk.compare(uk.matrix(CARS[["mpg", "wt", "hp"]].corr(), n=32), formulas)
    assert found.table.p_value[1] == pytest.approx(smf.ols(formulas[1], CARS).fit().pvalues.hp)
    assert "CV error" not in str(found)


def test_the_command_takes_several_formulas():
    formulas = ["CAL_change ~ PPD", ". ~ . + group"]
    done = CliRunner().invoke(main, ["compare", "example", *formulas, "--format", "json"])
    assert (
        json.loads(done.stdout)["tables"] == uk.compare(uk.example(), formulas).to_dict()["tables"]
    )


@pytest.mark.parametrize(
    ("formulas", "options", "message"),
    [
        ([], {}, "then the formulas"),
        ([". ~ . + wt"], {}, "cannot come first"),
        (["mpg ~ wt", "log(mpg) ~ wt"], {}, "same outcome"),
        (["mpg ~ wt", "wt + hp"], {}, "has none"),
        (["mpg ~ wt", 3], {}, "formulas as text"),
        (["mpg ~ wt", ". ~ . - wtt"], {}, "Did you mean 'wt'"),
        (["mpg ~ wt"], {"folds": 1}, "folds must be"),
    ],
)
def test_bad_input(formulas, options, message):
    with pytest.raises(uk.InputError, match=message):
        uk.compare(CARS, formulas, **options)
