"""Pruning, against a loop that regresses afresh after every drop."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from support import (
    by,
    codes,
    column,
    dataset,
    needs_r,
    needs_reference,
    only,
    reference_data,
    rows,
    run_r,
)

import unknot as uk
from unknot.models.folds import split
from unknot.remedy.pruning.dropping import Rules
from unknot.remedy.pruning.prune import prune_model

CARS = dataset("datasets", "mtcars")
pytestmark = pytest.mark.filterwarnings("error")
seeds = st.integers(0, 10**6)


def tangled(seed, height=80, width=12):
    random = np.random.default_rng(seed)
    values = random.normal(size=(height, 4)) @ random.normal(size=(4, width))
    values += random.normal(size=(height, width)) * random.uniform(0.1, 1, width)
    return pd.DataFrame(values + 10).add_prefix("v")


def plain_vifs(data):
    centred = (data - data.mean()) / np.linalg.norm(data - data.mean(), axis=0)
    return pd.Series((np.linalg.inv(np.linalg.qr(centred).R) ** 2).sum(axis=1), data.columns)


def afresh(data, limit):
    steps = {}
    while (vifs := plain_vifs(data.drop(columns=list(steps)))).max() > limit:
        steps[vifs.idxmax()] = vifs.max()
    return steps


@given(seeds)
def test_the_steps_are_those_of_a_fresh_regression_each_time(seed):
    steps, found = afresh(data := tangled(seed), 5), uk.prune(data)
    assert found.facts["dropped"] == list(steps)
    assert column(found, "vif") == pytest.approx(list(steps.values()), rel=1e-9)
    assert column(uk.vif(found), "vif") == pytest.approx(plain_vifs(found.data).values, rel=1e-9)


def test_updates_do_not_drift_after_huge_vifs(random):
    data = tangled(1, 400, 100)
    for at in range(20):
        mixed = data.iloc[:, 3 * at : 3 * at + 3] @ random.uniform(0.5, 2, 3)
        data = data.assign(**{f"w{at}": mixed + random.normal(size=400) * 10 ** (-at / 4.5)}).copy()
    steps, found = afresh(data, 5), uk.prune(data)
    assert max(steps.values()) > 1e9
    assert found.facts["dropped"] == list(steps)
    assert column(found, "vif") == pytest.approx(list(steps.values()), rel=1e-7)


@given(seeds, st.sampled_from([6, 80]), st.sampled_from([None, 0.7]))
def test_order_and_units_do_not_matter(seed, height, max_correlation):
    data, random = tangled(seed, height, 8), np.random.default_rng(seed)
    data = data.assign(twin=data.v0, total=data.v1 + data.v2, k=3.0, zero=0.0)
    other = (data * 10 ** random.uniform(-3, 3, 12))[random.permutation(data.columns)][::-1]
    one, two = (uk.prune(each, max_correlation=max_correlation) for each in (data, other))
    assert one.facts["dropped"] == two.facts["dropped"]
    assert [row["tied_with"] for row in rows(one)] == [row["tied_with"] for row in rows(two)]
    assert plain_vifs(one.data).max() <= 5


@needs_r
@pytest.mark.parametrize(
    ("outcome", "family", "weights"),
    [("bwt", "gaussian", "age"), ("low", "binomial", None), ("ftv", "poisson", None)],
)
def test_factors_and_weights_against_a_loop_over_car(outcome, family, weights, random, tmp_path):
    data = dataset("MASS", "birthwt")
    data = data.assign(
        race=data.race.astype(str) + "r",
        band=pd.qcut(data.lwt + random.normal(0, 5, 189), 3, labels=list("abc")).astype(str),
        size=data.lwt + data.age + random.normal(0, 6, 189),
        other=data.age + 5 * data.smoke + random.normal(0, 2, 189),
    )
    data.to_csv(tmp_path / "d.csv", index=False)
    formula = f"{outcome} ~ age + lwt + race + band + size + other + smoke"
    script = f"""d <- read.csv("d.csv"); f <- {formula}; steps <- list()
    repeat {{
      m <- glm(f, {family}, d, weights = {weights or "NULL"}, epsilon = 1e-14)
      v <- car::vif(m); v <- v[, 1]^(1 / v[, 2])
      if (max(v) <= 1.5) break
      steps[[names(which.max(v))]] <- max(v); f <- update(f, paste("~ . -", names(which.max(v))))
    }}
    say(list(steps = steps, vif = v, coef = coef(m), aic = AIC(m)))"""
    expected = run_r(script, tmp_path)
    ours = {"gaussian": "linear", "binomial": "logistic"}.get(family, family)
    found = uk.prune(data, formula, max_vif=1.5, family=ours, weights=weights)
    assert found.facts["dropped"] == list(expected["steps"])
    assert column(found, "vif") == pytest.approx(list(expected["steps"].values()), rel=1e-6)
    assert column(uk.vif(found), "vif") == pytest.approx(expected["vif"], rel=1e-6)
    assert column(uk.fit(found), "estimate") == pytest.approx(expected["coef"], rel=1e-6)
    assert found.facts["aic"] == pytest.approx(expected["aic"], rel=1e-7)


def test_a_wide_logistic_model_meets_the_limit_under_its_own_weights(random):
    data = tangled(2, 1500, 70)
    data["y"] = (data.v0 - 10 + 2 * random.logistic(size=1500) > 0).astype(int)
    found = uk.prune(data, "y ~ .")
    covariance = smf.logit(found.formula, data).fit(disp=0).cov_params().iloc[1:, 1:].values
    assert (covariance.diagonal() * np.linalg.inv(covariance).diagonal()).max() <= 5


@pytest.mark.parametrize(
    "terms",
    [
        "wt * factor(am) + hp + I(hp^2) + disp * qsec + factor(cyl)",
        "factor(am) + poly(disp, 2) + wt + hp - 1",
        "wt + hp + disp + qsec - 1",
        "wt:factor(am) + wt:factor(vs) + hp + disp",
        "factor(cyl) * factor(gear) + wt + disp",
    ],
)
def test_each_logged_vif_is_the_essential_one_of_the_model_then(terms):
    found, formula = uk.prune(CARS, f"mpg ~ {terms}", max_vif=2), f"mpg ~ {terms}"
    assert found.facts["dropped"]
    for step in rows(found):
        if step["reason"] != "hierarchy":
            then = by(uk.vif(CARS, formula), "term")
            vifs = {term: float(row["essential_vif"]) for term, row in then.items()}
            assert float(step["vif"]) == pytest.approx(vifs[step["term"]], rel=1e-7)
            assert float(step["vif"]) == pytest.approx(max(vifs.values()), rel=1e-7)
        formula += f" - {step['term']}"
    assert column(uk.vif(CARS, found.formula), "essential_vif").max() <= 2
    assert column(uk.fit(found), "estimate") == pytest.approx(
        column(uk.fit(CARS, found.formula), "estimate"), rel=1e-7
    )


def test_coding_drops_nothing(random):
    data = pd.DataFrame(random.normal(100, 1, (200, 3)), columns=list("aby"))
    found = uk.prune(data, "y ~ a * b + I(a^2)")
    assert found.facts["dropped"] == []
    assert column(found, "vif", "vif").min() > 1000


def test_a_variable_takes_its_interactions_and_a_kept_interaction_holds_its_parts():
    formula = "mpg ~ disp * am + wt + cyl"
    assert uk.prune(CARS, formula).facts["dropped"][:2] == ["disp", "disp:am"]
    assert {"disp", "am", "disp:am"} <= set(uk.prune(CARS, formula, keep="disp:am").facts["kept"])


def test_partners_leave_for_a_protected_term(random):
    data = pd.DataFrame(random.normal(size=(300, 9)), columns=list("abcdefghz"))
    data["total"] = data[list("abcdefgh")].sum(axis=1) + random.normal(size=300)
    (step,) = rows(found := uk.prune(data, keep="total", max_vif=7))
    left = {name: plain_vifs(data.drop(columns=name))["total"] for name in "abcdefghz"}
    assert (step["term"], step["reason"]) == (min(left, key=left.get), "keep")
    assert found.facts["met"]


def test_protected_terms_that_overlap_are_explained_and_cost_no_bystander():
    found = uk.prune(CARS, "disp + cyl + qsec", keep=["disp", "cyl"])
    assert (found.facts["dropped"], found.facts["met"]) == ([], False)
    least = only(found, "overlap").evidence["least_vif"]
    assert least == pytest.approx([1 / (1 - CARS.disp.corr(CARS.cyl) ** 2)] * 2)


def test_a_protected_dependency_or_constant_stops_nothing_else():
    data = CARS[["wt", "disp", "cyl", "hp"]].assign(twin=CARS.hp, k=1)
    found = uk.prune(data, keep="hp,twin,k")
    assert found.facts["dropped"] == list(afresh(data.iloc[:, :4], 5))
    assert {"dependency", "constant", "overlap"} == set(codes(found))


def test_preference_decides_and_ties_are_reported():
    data = CARS[["disp", "cyl"]]
    assert rows(uk.prune(data))[0]["tied_with"] == ["cyl"]
    assert uk.prune(data, prefer="disp").facts["kept"] == ["disp"]
    assert uk.prune(data, prefer=["cyl", "disp"]).facts["kept"] == ["cyl"]


def test_a_limit_on_correlation():
    found = uk.prune(CARS, max_vif=np.inf, max_correlation=0.7)
    assert (found.data.corr().abs().values - np.eye(found.data.shape[1])).max() <= 0.7
    for step in rows(found):
        assert step["correlation"] == pytest.approx(
            abs(CARS[step["term"]].corr(CARS[step["partner"]]))
        )
    assert not uk.prune(CARS, "wt + hp", max_correlation=0.5, keep="wt,hp").facts["met"]


def test_before_and_after_share_their_rows():
    data = CARS.assign(disp=CARS.disp.where(CARS.carb != 3), g=list("ab") * 16)
    found = uk.prune(data, "mpg ~ wt + disp + cyl + g")
    assert found.facts["dropped"] == ["disp"]
    expected = smf.ols(found.formula, data.dropna()).fit()
    assert uk.fit(found).facts["r2"] == pytest.approx(expected.rsquared)
    assert len(uk.fit(found).predict(data).table.dropna()) == len(found.data) == 32
    assert uk.check(found).facts["missing"] == {"disp": 3}
    assert "lack only disp" in " ".join(str(found).split())
    alone = uk.prune(data, "g + wt + disp + cyl")
    assert uk.correlations(alone).facts["n"] == 29


@pytest.mark.parametrize(
    "convert", [pd.DataFrame.copy, pl.from_pandas, np.array, lambda frame: frame.to_dict("list")]
)
def test_the_data_come_back_as_they_were_given(convert):
    data = tangled(3)
    found, expected = uk.prune(convert(data)).data, convert(data.drop(columns=[*afresh(data, 5)]))
    assert type(found) is type(expected)
    assert np.array_equal(found, expected)


def test_the_data_of_a_file_give_the_same_model(tmp_path):
    CARS.assign(g=list("ba") * 16).to_csv(path := tmp_path / "cars.csv", index=False)
    found = uk.prune(path, "mpg ~ wt + disp + cyl + g")
    assert found.data.columns == ["mpg", "cyl", "wt", "g"]
    assert uk.fit(found.data, found.formula).facts["r2"] == pytest.approx(found.facts["r2"])


def test_a_matrix_and_a_statsmodels_fit_are_pruned_like_their_data():
    data = CARS[["mpg", "wt", "disp", "cyl", "hp"]]
    dropped = list(afresh(data.drop(columns="mpg"), 5))
    expected = smf.ols("mpg ~ wt + cyl + hp", data).fit().rsquared
    for found in (
        uk.prune(uk.matrix(data.corr(), n=32), "mpg ~ ."),
        uk.prune(smf.ols("mpg ~ wt + disp + cyl + hp", data).fit()),
    ):
        assert found.facts["dropped"] == dropped
        assert uk.fit(found).facts["r2"] == pytest.approx(expected)
        assert "disp" in str(found)


def test_a_fold_is_pruned_on_its_training_rows_alone():
    data = tangled(4)
    folds = split(uk.fit(data, "v0 ~ .").model, 3, 0)
    found = prune_model(folds.training(1), Rules())
    training = data[folds.numbers != 1].drop(columns="v0")
    assert [training.columns[term] for term in found.dropped] == list(afresh(training, 5))


@needs_reference
def test_the_cost_of_dropping_education_is_shown():
    found = uk.prune(reference_data("duncan"), "prestige ~ income + education + type")
    text = " ".join(str(found).split())
    assert "0.91 to 0.89" in text
    assert "16.7 to 33.2" in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_vif": 0.5}, "1 or more"),
        ({"max_vif": np.nan}, "must be a number"),
        ({"max_vif": "5"}, "must be a number"),
        ({"max_correlation": 80}, "at most 1"),
        ({"keep": "wgt"}, "Did you mean 'wt'"),
        ({"prefer": {"wt", "hp"}}, "Pass a list"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(uk.InputError, match=message):
        uk.prune(CARS, **options)


def test_what_is_preferred_goes_last(random):
    data = pd.DataFrame(random.normal(size=(300, 8)), columns=list("abcdefgh"))
    data["total"] = data.sum(axis=1) + random.normal(0, 0.8, 300)
    assert uk.prune(data).facts["dropped"] == ["total"]
    pruned = uk.prune(data, prefer="total")
    assert pruned.facts["dropped"] == uk.prune(data, keep="total").facts["dropped"]
    assert set(pruned.tables["steps"]["reason"]) == {"prefer"}
    assert uk.prune(data, prefer=[*"abcdefgh", "total"]).facts["dropped"] == ["total"]
