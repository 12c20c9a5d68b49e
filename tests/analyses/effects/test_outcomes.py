"""Effects and predictions in Cox, ordinal and multinomial models, against R."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from support import column, dataset, needs_r, rows, run_r

import unknot as uk

pytestmark = pytest.mark.filterwarnings("error")
VETERANS = dataset("survival", "veteran").eval("treated = trt - 1").assign(id=np.arange(137) // 3)
VOTES = dataset("carData", "BEPS").rename(columns={"political.knowledge": "knowledge"})
VALUES = dataset("carData", "WVS")[::6].reset_index(drop=True)
ORDER = ["Too Little", "About Right", "Too Much"]
VALUES["poverty"] = pd.Categorical(VALUES.poverty, ORDER, ordered=True)
ADDITIVE = "Surv(time, status) ~ log(karno) + age + treated + celltype"
COX = "Surv(time, status) ~ karno * age + celltype"
STRATIFIED = "Surv(time, status) ~ karno * strata(celltype) + age"
ORDINAL = "poverty ~ age * gender + country"
MULTINOMIAL = "vote ~ Europe * knowledge + gender"
NEW = [0, 20, 50, 100, 130]

SCRIPT = f"""
library(survival)
veterans <- read.csv("veterans.csv"); votes <- read.csv("votes.csv", stringsAsFactors = TRUE)
values <- read.csv("values.csv")
values$poverty <- ordered(values$poverty, c("Too Little", "About Right", "Too Much"))
new <- c({", ".join(map(str, NEW))}) + 1
parts <- function(b, v) list(b = as.vector(b), v = unname(v))
risk <- function(fit) {{
  found <- predict(fit, veterans[new, ], type = "lp", se.fit = TRUE, reference = "sample")
  list(risk = unname(predict(fit, veterans[new, ], type = "risk", reference = "sample")),
       error = unname(found$se.fit))
}}
cox <- coxph({COX}, veterans); stratified <- coxph({STRATIFIED}, veterans)
clustered <- coxph({COX}, veterans, cluster = id)
ordinal <- ordinal::clm({ORDINAL}, data = values, control = list(gradTol = 1e-10))
chances <- predict(ordinal, values[new, names(values) != "poverty"], se.fit = TRUE, interval = TRUE,
                   level = 0.9)
multinomial <- nnet::multinom({MULTINOMIAL}, votes, reltol = 1e-16, maxit = 999, Hess = TRUE,
                              trace = FALSE)
say(list(
  additive = risk(coxph({ADDITIVE}, veterans)),
  weighted = risk(coxph({ADDITIVE}, veterans, weights = 1 + prior, robust = FALSE)),
  cox = parts(coef(cox), vcov(cox)), stratified = parts(coef(stratified), vcov(stratified)),
  clustered = parts(coef(clustered), vcov(clustered) * 46 / 45),  # As vcovCL, for 46 clusters.
  ordinal = parts(coef(ordinal), vcov(ordinal)), chances = lapply(chances, unname),
  multinomial = parts(t(coef(multinomial)), vcov(multinomial)),
  votes = unname(predict(multinomial, votes[new, ], "probs")),
  classes = predict(multinomial, votes[new, ]),
  tests = list(
    cox = car::Anova(cox)[["LR Chisq"]],
    ordinal = car::Anova(MASS::polr({ORDINAL}, values, control = list(reltol = 1e-14)))[[1]],
    multinomial = car::Anova(multinomial)[[1]])))
"""


@pytest.fixture(scope="module")
def r(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outcomes")
    for name, data in {"veterans": VETERANS, "votes": VOTES, "values": VALUES}.items():
        data.to_csv(folder / f"{name}.csv", index=False)
    return run_r(SCRIPT, folder)


def sums(fit, weights):
    """Their estimates and errors, from R's coefficients and covariance."""
    weights = np.atleast_2d(weights)
    return weights @ fit["b"], np.sqrt(np.diag(weights @ fit["v"] @ weights.T))


def assert_sums(found, table, fit, weights):
    estimates, errors = sums(fit, weights)
    assert column(found, "estimate", table) == pytest.approx(estimates, rel=1e-5)
    assert column(found, "std_error", table) == pytest.approx(errors, rel=1e-5)


def lines(found):
    """For each panel of the interaction's picture, its curves."""
    panels = found.plot("interaction").axes
    return [[each for each in axes.lines if " = " in each.get_label()] for axes in panels]


@needs_r
@pytest.mark.parametrize("name", ["additive", "weighted"])
def test_hazard_ratios_as_predict_coxph(r, name):
    options = {"weights": "w", "weight_type": "precision"} if name == "weighted" else {}
    model = uk.fit(VETERANS.eval("w = 1 + prior"), ADDITIVE, **options)
    found = model.predict(VETERANS.loc[NEW, ["karno", "age", "treated", "celltype"]])
    risk, errors = np.array(r[name]["risk"]), np.array(r[name]["error"])
    assert column(found, "estimate") == pytest.approx(risk, rel=1e-6)
    high = risk * np.exp(stats.norm.ppf(0.975) * errors)
    assert column(found, "ci_high") == pytest.approx(high, rel=1e-6)


@needs_r
def test_a_hazard_is_against_a_row_of_its_own_stratum(r):
    new = {"karno": [30, 30], "age": [70, 70], "celltype": ["adeno", "smallcell"]}
    found = uk.fit(VETERANS, STRATIFIED, new_data=new)
    karno, age = 30 - VETERANS.karno.mean(), 70 - VETERANS.age.mean()
    estimates, errors = sums(r["stratified"], [[karno, age, 0, 0, 0], [karno, age, 0, karno, 0]])
    assert column(found, "estimate") == pytest.approx(np.exp(estimates), rel=1e-6)
    assert column(found, "std_error") == pytest.approx(np.exp(estimates) * errors, rel=1e-6)


def test_the_reference_that_is_stated_has_a_ratio_of_one():
    model = uk.fit(VETERANS, f"{COX} + treated * I(age^2) + strata(prior)")
    stated = rows(model.predict(VETERANS[:1]), "reference")
    new = {row["name"]: [row["level"] or row["value"]] for row in stated if row["name"] != "prior"}
    assert new["treated"] == [0]
    (found,) = rows(model.predict(new))
    assert [found[key] for key in ("estimate", "ci_low", "ci_high")] == pytest.approx([1, 1, 1])


@needs_r
def test_probabilities_as_predict_clm(r):
    found = uk.fit(VALUES, ORDINAL).predict(VALUES.drop(columns="poverty").loc[NEW], level=0.9)
    assert [row["outcome"] for row in rows(found)] == ORDER * len(NEW)
    keys = {"estimate": "fit", "std_error": "se.fit", "ci_low": "lwr", "ci_high": "upr"}
    for ours, theirs in keys.items():
        assert column(found, ours) == pytest.approx(np.ravel(r["chances"][theirs]), rel=1e-6)


@needs_r
def test_probabilities_as_predict_multinom(r):
    new = VOTES.drop(columns="vote").loc[NEW]
    found = uk.fit(VOTES, MULTINOMIAL, new_data=new)
    assert column(found, "estimate") == pytest.approx(np.ravel(r["votes"]), rel=1e-5)
    assert [row["outcome"] for row in rows(found) if row["most_likely"]] == r["classes"]
    europe, knowledge = new.Europe, new.knowledge
    design = np.column_stack(
        [europe**0, europe, knowledge, new.gender == "male", europe * knowledge]
    )

    def chances(estimates):
        logs = np.pad(design @ estimates.reshape(2, -1).T, ((0, 0), (1, 0)))
        return special.softmax(logs, axis=1).ravel()

    at = np.array(r["multinomial"]["b"])
    slopes = [(chances(at + step) - chances(at - step)) / 2e-6 for step in 1e-6 * np.eye(len(at))]
    _, errors = sums(r["multinomial"], np.transpose(slopes))
    assert column(found, "std_error") == pytest.approx(errors, rel=1e-5)


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
@pytest.mark.parametrize("options", [{}, {"cluster": "age"}, {"errors": "HC0"}])
def test_two_categories_predict_as_a_logistic_model(family, options):
    formula, new = "gender ~ age + Europe", {"age": [30, 5_000], "Europe": [2, 9]}
    found = uk.fit(VOTES, formula, family=family, **options).predict(new)
    expected = uk.fit(VOTES, formula, **options).predict(new)
    for key in ("estimate", "std_error", "ci_low", "ci_high"):
        assert column(found, key)[1::2] == pytest.approx(column(expected, key), rel=1e-5)


def test_probabilities_do_not_depend_on_the_reference_category():
    new = VOTES[:3]
    first = uk.fit(VOTES, MULTINOMIAL, cluster="age").predict(new).table
    formula = MULTINOMIAL.replace("vote", 'relevel(vote, ref = "Labour")')
    other = uk.fit(VOTES, formula, cluster="age").predict(new).table
    other = other.sort_values(["row", "outcome"], ignore_index=True)
    pd.testing.assert_frame_equal(first, other, rtol=1e-6)


def test_an_offset_moves_ordered_probabilities_as_a_predictor_does():
    new = {"age": [20, 80]}
    found = uk.fit(VALUES, "poverty ~ age + offset(age / 50)").predict(new)
    expected = uk.fit(VALUES, "poverty ~ age").predict(new)
    for key in ("estimate", "ci_low"):
        assert column(found, key) == pytest.approx(column(expected, key), rel=1e-6)


def test_a_row_with_an_infinite_estimate_or_a_gap_has_no_probability():
    rare = (VOTES.vote != "Labour") & (VOTES.index % 9 == 0)
    model = uk.fit(VOTES.assign(g=np.where(rare, "rare", "usual")), "vote ~ age + g")
    found = model.predict({"age": [50, 50, None], "g": ["usual", "rare", "usual"]})
    assert [row["row"] for row in rows(found, "unknown")] == [2, 3]
    assert column(found, "estimate")[:3].sum() == pytest.approx(1)
    assert np.isnan(column(found, "estimate")[3:]).all()
    assert column(found, "most_likely").sum() == 1


@needs_r
@pytest.mark.parametrize(("name", "options"), [("cox", {}), ("clustered", {"cluster": "id"})])
def test_simple_slopes_and_regions_as_hazard_ratios(r, name, options):
    found = uk.effects(VETERANS, COX, of="karno", at={"age": [45, 70]}, **options)
    assert_sums(found, "effects", r[name], [[1, 0, 0, 0, 0, age] for age in (45, 70)])
    assert column(found, "hazard_ratio") == pytest.approx(np.exp(column(found, "estimate")))
    bounds = column(found, "high", "johnson_neyman")[:-1]
    assert len(bounds)
    estimates, errors = sums(r[name], [[1, 0, 0, 0, 0, age] for age in bounds])
    assert np.abs(estimates / errors) == pytest.approx(stats.norm.ppf(0.975), rel=1e-5)


@needs_r
def test_a_contrast_of_ordered_odds(r):
    found = uk.effects(VALUES, ORDINAL, of="gender", at={"age": [30, 60]})
    weights = [[0, 0, 0, 1, 0, 0, 0, age] for age in (30, 60)]
    assert_sums(found, "effects", r["ordinal"], weights)


@needs_r
def test_each_category_has_its_effects_and_all_have_one_test(r):
    question = {"of": "Europe", "at": {"knowledge": [0, 3]}}
    found = uk.effects(VOTES, MULTINOMIAL, **question, combination="Europe + 2 * Europe:knowledge")
    fit = r["multinomial"]

    def slopes(*values):
        return np.kron(np.eye(2), [[0, 1, 0, 0, each] for each in values])

    assert_sums(found, "effects", fit, slopes(0, 3))
    assert_sums(found, "combinations", fit, slopes(2))
    assert [row["outcome"] for row in rows(found)] == ["Labour"] * 2 + ["Liberal Democrat"] * 2
    for row, weights in zip(rows(found, "joint"), map(slopes, (0, 3)), strict=True):
        estimates = weights @ fit["b"]
        wald = estimates @ np.linalg.solve(weights @ fit["v"] @ weights.T, estimates)
        assert (row["df"], row["statistic"]) == pytest.approx((2, wald), rel=1e-5)
    bounds = [row for row in rows(found, "johnson_neyman") if np.isfinite(float(row["high"]))]
    assert len(bounds) == 4
    for row in bounds:
        estimate, error = sums(fit, slopes(row["high"])[int(row["outcome"] != "Labour")])
        assert abs(estimate / error) == pytest.approx(stats.norm.ppf(0.975), rel=1e-5)


@needs_r
@pytest.mark.parametrize(
    ("name", "data", "formula"),
    [("cox", VETERANS, COX), ("ordinal", VALUES, ORDINAL), ("multinomial", VOTES, MULTINOMIAL)],
)
def test_terms_as_car_tests_them(r, name, data, formula):
    found = column(uk.effects(data, formula), "statistic", "terms")
    assert found == pytest.approx(r["tests"][name], rel=1e-5, abs=1e-6)


@pytest.mark.parametrize(
    ("data", "formula"), [(VALUES, "poverty ~ age * gender"), (VOTES, "vote ~ age * gender")]
)
def test_the_picture_shows_the_probabilities_that_are_predicted(data, formula):
    model = uk.fit(data, formula)
    panels = lines(uk.effects(model))
    assert len(panels) == 3
    for at, (_, men) in enumerate(panels):
        expected = model.predict({"age": men.get_xdata(), "gender": ["male"] * 80})
        assert men.get_ydata() == pytest.approx(column(expected, "estimate")[at::3])


@needs_r
def test_the_picture_compares_hazards_only_within_a_stratum(r):
    ((_, large, *_),) = lines(uk.effects(VETERANS, STRATIFIED))
    (slope,), _ = sums(r["stratified"], [1, 0, 1, 0, 0])
    expected = np.exp(slope * (large.get_xdata() - VETERANS.karno.mean()))
    assert large.get_ydata() == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("formula", [STRATIFIED, "Surv(time, status) ~ age + strata(celltype)"])
def test_strata_have_no_effect_to_show(formula):
    with pytest.raises(uk.InputError, match="strata"):
        uk.effects(VETERANS, formula, of="celltype")


@pytest.mark.parametrize(
    ("data", "formula", "words"),
    [
        (VETERANS, "Surv(time, status) ~ age", "the hazard of status = 1 multiplied"),
        (VALUES, "poverty ~ age", "the odds of a higher category of poverty multiplied"),
        (
            VOTES,
            "vote ~ age",
            "the odds of vote = Liberal Democrat against Conservative multiplied",
        ),
    ],
)
def test_a_sentence_says_what_is_compared(data, formula, words):
    assert words in rows(uk.effects(data, formula), "coefficients")[-1]["sentence"]


def test_a_predicted_risk_above_one_is_flagged():
    births = dataset("MASS", "birthwt")
    found = uk.fit(births, "low ~ lwt", family="poisson").predict({"lwt": [120, 10]})
    assert column(found, "above_one").tolist() == [False, True]
    assert "above 1 in 1 row" in found.facts["notes"][0]


def test_a_cut_off_beside_a_slope_leaves_the_variable_a_number():
    formula = "Surv(time, status) ~ age + factor(age > 50)"
    slope, jump = column(uk.fit(VETERANS, formula), "estimate", "coefficients")
    found = uk.effects(VETERANS, formula, of="age", between=[40, 60])
    assert column(found, "estimate", "effects") == pytest.approx([slope] * 3)
    assert column(found, "estimate", "contrast") == pytest.approx([20 * slope + jump])


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
@pytest.mark.parametrize("category", ["Too Little", "Too Much"])
def test_rows_that_a_covariate_separates_add_nothing_to_an_average_effect(family, category):
    """In the limit they keep their category, so they only dilute the other rows' effect."""
    data = VALUES.assign(rare=(VALUES.poverty == category) & (VALUES.index % 9 == 0))
    found = uk.effects(data, "poverty ~ gender + age + rare", of="gender", family=family)
    others = uk.effects(data[~data.rare], "poverty ~ gender + age", of="gender", family=family)
    for key in ("estimate", "std_error"):
        diluted = column(others, key, "average")[:3] * (1 - data.rare.mean())
        assert column(found, key, "average")[:3] == pytest.approx(diluted, rel=1e-5)


@pytest.mark.parametrize("place", range(3))
def test_no_probability_is_given_in_the_gap_beside_a_separated_category(place):
    """Any boundary between petals of 1.9 and 3 fits equally well, wherever setosa is listed."""
    iris = dataset("datasets", "iris").rename(columns={"Petal.Length": "petal"})
    levels = np.roll(["setosa", "versicolor", "virginica"], place)
    model = uk.fit(iris.assign(Species=pd.Categorical(iris.Species, levels)), "Species ~ petal")
    assert np.isnan(column(model.predict({"petal": [2.5]}), "estimate")).all()
    assert np.isnan(column(uk.effects(model, of="petal"), "estimate", "average")).all()
