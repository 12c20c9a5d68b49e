"""The comparison of remedies, against statsmodels refitted fold by fold."""

import shlex

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats.outliers_influence import variance_inflation_factor
from support import by, dataset, needs_reference, only, reference_data, rows

import unknot as uk
from unknot.cli.main import main
from unknot.models.folds import split
from unknot.models.submodels import submodel

pytestmark = pytest.mark.filterwarnings("error")
DUNCAN = dataset("carData", "Duncan")
FAMILIES = {
    "linear": sm.families.Gaussian(),
    "logistic": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
}


def tangled(family="linear", n=120, seed=1):
    """a and b are near copies, of opposite sign and on different scales."""
    random = np.random.default_rng(seed)
    a, c, noise = random.normal(size=(3, n))
    data = pd.DataFrame({"a": a, "b": -3 * (a + 0.25 * noise), "c": c})
    signal = 0.5 * a + 0.4 * c
    outcomes = {
        "linear": signal + random.normal(size=n),
        "logistic": (signal + random.logistic(size=n) > 0).astype(int),
        "poisson": random.poisson(np.exp(signal)),
    }
    return data.assign(y=outcomes[family], w=random.integers(1, 4, n), g=list("pqr") * (n // 3))


def said(result):
    return " ".join(str(result).split())


def by_hand(data, family, formula_for, count):
    numbers, total = np.random.default_rng(0).permutation(len(data)) % count, 0
    for fold in range(count):
        train, test = data[numbers != fold], data[numbers == fold]
        fit = smf.glm(formula_for(train), train, family=FAMILIES[family]).fit(tol=1e-12)
        total += FAMILIES[family].deviance(test.y.to_numpy(), fit.predict(test).to_numpy())
    return (total / len(data)) ** (0.5 if family == "linear" else 1)


@needs_reference
def test_car_prices():
    data, gone = reference_data("carprice"), "highwaympg - horsepower - boreratio"
    formula = "price ~ citympg + highwaympg + horsepower + enginesize + stroke + carwidth + peakrpm"
    formula += " + compressionratio + boreratio"
    both = rows(uk.compare(data, [formula, f". ~ . - {gone}"]), "coefficients")
    errors = [row["std_error"] for row in both if row["name"] == "citympg"]
    assert errors == pytest.approx([169.14, 60.30], abs=0.005)
    found = by(uk.remedies(data, formula, exposure="citympg", folds=0), "remedy")
    assert found["as it is"]["std_error"] == pytest.approx(169.14, abs=0.005)
    assert "highwaympg" in found["pruned"]["dropped"]


@needs_reference
def test_lung_function_one_measure_at_a_time():
    data = pd.read_csv(reference_data("lungfun"))
    found = uk.remedies(data, "fev1 ~ age + wt + ht + armsp + ulna + farm", keep="age")
    for measure in ("wt", "ht", "armsp", "ulna", "farm"):
        row = by(found, "remedy")[f"age and {measure} alone"]
        fit = smf.ols(f"fev1 ~ age + {measure}", data).fit()
        expected = [fit.params[measure], *fit.conf_int().loc[measure], fit.rsquared]
        assert [row[k] for k in ("estimate", "ci_low", "ci_high", "r2")] == pytest.approx(expected)
        assert f"age and {measure} alone {measure} " in said(found)


def test_the_cost_of_dropping_education():
    found = uk.remedies(DUNCAN, "prestige ~ income + education + type")
    cost = "education moves type: prof vs bc from 16.7 to 33.2, while R² goes from 0.91 to 0.89"
    assert cost in said(found)
    assert "typeprof" in by(found, "remedy")["pruned"]["moved"]
    assert found.facts["recommended"] == "as it is"


@pytest.mark.parametrize("family", FAMILIES)
def test_errors_equal_refits_in_each_fold(family):
    data = tangled(family, seed=2)
    found = by(uk.remedies(data, "y ~ a + b + c", family=family, folds=4), "remedy")
    formulas = {
        "as it is": lambda train: "y ~ a + b + c",
        "a alone": lambda train: "y ~ a + c",
        "b alone": lambda train: "y ~ b + c",
        "combined": lambda train: f"y ~ I(a / {train.a.std()} - b / {train.b.std()}) + c",
    }
    for name, formula_for in formulas.items():
        assert found[name]["cv_error"] == pytest.approx(by_hand(data, family, formula_for, 4))


def test_pruning_is_repeated_in_each_fold():
    half, chosen = tangled(n=60), set()
    # With a and b swapped in a second half, only the fold decides which has the larger VIF.
    data = pd.concat([half, half.assign(a=half.b / -3, b=half.a * -3)], ignore_index=True)

    def formula_for(train):
        x = sm.add_constant(train[["a", "b", "c"]]).to_numpy()
        chosen.add(kept := "ab"[np.argmin([variance_inflation_factor(x, at) for at in (1, 2)])])
        return f"y ~ {kept} + c"

    expected = by_hand(data, "linear", formula_for, 10)
    assert chosen == {"a", "b"}  # Or one choice for all folds would pass.
    found = by(uk.remedies(data, "y ~ a + b + c"), "remedy")
    assert found["pruned"]["cv_error"] == pytest.approx(expected)


def test_a_refit_inside_a_fold_cannot_see_the_rows_held_out():
    data = tangled()
    folds = split(uk.fit(data, "y ~ g + a + b - 1").model, 3, 0)
    recoded = submodel(folds.training(0), [1, 2])
    expected = smf.ols("y ~ a + b - 1", data[folds.numbers != 0]).fit().params
    assert recoded.fit.estimates[1:] == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize("formula", ["y ~ a + b + c * g", "a + b + c * g"])
def test_every_call_runs_as_printed_and_makes_its_row(formula, tmp_path):
    data = tangled().rename(columns={"b": "b 2"})
    data.to_csv(path := tmp_path / "my data.csv", index=False)
    formula, options = formula.replace("b", "`b 2`"), {"weights": "w", "keep": ["c", "g"]}
    options |= {"folds": 3, "seed": 4}
    found, on_file = (uk.remedies(each, formula, **options) for each in (data, path))
    kinds = {"keep", "alone", "center", "combine", "prune"}
    assert {row["kind"] for row in rows(found)} == kinds | (
        {"ridge", "lasso", "pcr", "pls"} if "~" in formula else set()
    )
    printed = [line.strip() for line in str(on_file).splitlines()]
    for row, other in zip(rows(found), rows(on_file), strict=True):
        made = eval(row["call"], {"uk": uk, "df": data})
        assert made.facts.get("deviance") == pytest.approx(row.get("deviance"))
        assert other["call"] in printed
        assert CliRunner().invoke(main, shlex.split(other["call"])[1:]).exit_code == 0


@settings(max_examples=12, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from(["explain", "predict"]), st.permutations("abcd"))
def test_nothing_protected_is_dropped(seed, goal, names):
    data = tangled(n=45, seed=seed).eval("d = a + c")
    options = {"goal": goal, "exposure": names[0], "keep": names[1], "folds": 3}
    for row in rows(uk.remedies(data, "y ~ a + b + c + d", **options)):
        if row["kind"] != "lasso" or row["recommended"]:
            assert not {*names[:2]} & {*row["dropped"]}


def test_an_exact_dependency_loses_a_term_and_no_fit():
    found = uk.remedies(uk.example(), "CAL_change ~ CAL + PPD + GMP", exposure="CAL", keep="GMP")
    assert found.facts["recommended"] == "CAL and GMP alone"
    assert [row["r2"] for row in rows(found)[:2]] == pytest.approx([rows(found)[0]["r2"]] * 2)


def test_a_product_is_a_group(random):
    data = pd.DataFrame({"kg": random.normal(75, 12, 80), "m": random.normal(1.7, 0.1, 80)})
    found = uk.remedies(data.eval("bmi = kg / m ** 2"))
    assert [sorted(each) for each in found.facts["groups"]] == [["bmi", "kg", "m"]]
    assert {"bmi alone", "without bmi"} <= set(by(found, "remedy"))


def test_nothing_tangled_is_said_briefly():
    found = uk.remedies(tangled(), "y ~ a + c")
    assert (len(rows(found)), found.facts["folds"]) == (1, 0)
    assert len(str(found).splitlines()) <= 3


def test_all_remedies_use_the_same_rows():
    data = tangled()
    data.loc[:9, "b"] = np.nan
    found = by(uk.remedies(data, "y ~ a + b + c", folds=3), "remedy")["a alone"]
    assert found["r2"] == pytest.approx(smf.ols("y ~ a + c", data[10:]).fit().rsquared)
    expected = by_hand(data[10:], "linear", lambda train: "y ~ a + c", 3)
    assert found["cv_error"] == pytest.approx(expected)


def test_three_hundred_predictors_stay_readable(random):
    data = random.normal(size=(900, 60)).repeat(5, 1) + random.normal(0, 0.25, (900, 300))
    found = uk.remedies(data)
    assert len(found.facts["groups"]) == 60
    assert len(str(found).splitlines()) < 100


def test_check_hands_its_question_on(tmp_path):
    tangled().to_csv(path := tmp_path / "data.csv", index=False)
    options = {"exposure": "a", "keep": ["c", "g"], "thresholds": {"vif": 4}}
    line = only(uk.check(path, "y ~ a + b + c + g", **options), "overlap").command
    ran = CliRunner().invoke(main, shlex.split(line)[1:])
    assert ran.output.strip() == str(uk.remedies(path, "y ~ a + b + c + g", **options))


@pytest.mark.parametrize(
    "options", [{"folds": 2}, {"folds": "a"}, {"seed": -1}, {"goal": "guess"}, {"keep": "z"}]
)
def test_bad_options(options):
    with pytest.raises(uk.InputError):
        uk.remedies(tangled(), "y ~ a + c", **options)


def test_each_row_has_its_call_in_the_list():
    found = uk.remedies(uk.example(), "CAL_followup ~ CAL + plaque + bleeding", folds=3)
    lines = [each.strip() for each in str(found).splitlines()]
    assert all(lines[lines.index(f"{row['remedy']}:") + 1] == row["call"] for row in rows(found))
