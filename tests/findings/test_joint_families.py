"""`check` of censored times, and of ordered and unordered categories."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from support import codes, column, dataset, needs_r, only, run_r

import unknot as uk
from unknot.diagnostics.interactions import interaction_tests
from unknot.diagnostics.pulls import largest_dfbetas
from unknot.diagnostics.specification import specification_tests

SURVIVAL = "Surv(time, status) ~ "
SCRIPT = """
library(survival)
score <- function(fit, wider, data) {
  coxph(wider, data, init = c(coef(fit), 0), iter.max = 0)$score
}
m <- coxph(Surv(time, status) ~ karno + age + trt + strata(celltype), veteran)
twice <- coxph(Surv(time, status) ~ sex + nodes, colon, cluster = id)
say(list(
  square = score(m, update(formula(m), . ~ . + I(karno^2)), veteran),
  product = score(m, update(formula(m), . ~ . + I(karno * trt)), veteran),
  dfbeta = unname(residuals(m, "dfbeta")[, 1] / sqrt(vcov(m)[1, 1])),
  crude = unname(coef(coxph(Surv(time, status) ~ karno + strata(celltype), veteran))),
  without = unname(exp(coef(update(m, data = veteran[-4, ])))[1]),
  clustered = unname(sqrt(diag(vcov(twice))))
))
"""
VETERAN = SURVIVAL + "karno + age + trt + strata(celltype)"


@pytest.fixture(scope="module")
def in_r(tmp_path_factory):
    return run_r(SCRIPT, tmp_path_factory.mktemp("r"))


@pytest.fixture(scope="module")
def veteran():
    return dataset("survival", "veteran")


@pytest.fixture(scope="module")
def voters():
    """With a simulated second measure of Europe."""
    data = dataset("carData", "BEPS").head(500)[["vote", "Europe", "Blair"]]
    noise = np.random.default_rng(0).normal(0, 0.5, len(data))
    return data.assign(again=data.Europe + noise, code=data.vote.astype("category").cat.codes)


def follow(finding, data):
    return eval(finding.command, {"uk": uk, "df": data})


def simulated(random, n=300):
    """A sound model of each kind, on the same predictors."""
    x, z = random.normal(size=(2, n))
    signal = 0.6 * x - 0.4 * z
    ends, censoring = random.exponential(np.exp(-signal)), random.exponential(3, n)
    utilities = np.outer(signal, [0, 0.5, 1]) + random.gumbel(size=(n, 3))
    return pd.DataFrame(
        {
            "id": np.arange(n),
            "x": x,
            "z": z,
            "site": random.choice(list("abc"), n),
            "time": np.minimum(ends, censoring),
            "status": (ends < censoring).astype(int),
            "grade": np.digitize(signal + random.logistic(size=n), [-1, 0, 1]),
            "kind": np.array(list("pqr"))[utilities.argmax(axis=1)],
        }
    )


OUTCOMES = ["Surv(time, status)", "ordered(grade)", "kind"]


@needs_r
def test_score_tests_of_a_square_and_a_product_are_coxphs(in_r, veteran):
    model = uk.fit(veteran, VETERAN).model
    assert specification_tests(model).gains[0] == pytest.approx(in_r["square"], rel=1e-5)
    assert interaction_tests(model, [(0, 2)])[0].gain == pytest.approx(in_r["product"], rel=1e-5)


def test_the_score_test_of_a_multinomial_square_is_that_of_statsmodels_derivatives(voters):
    fit = smf.mnlogit("code ~ Europe + Blair", voters).fit(disp=0)
    wider = smf.mnlogit("code ~ Europe + Blair + I(Europe**2)", voters)
    start = np.vstack([fit.params, [0, 0]]).ravel(order="F")
    gradient = wider.score(start)
    expected = gradient @ np.linalg.solve(-wider.hessian(start), gradient)
    model = uk.fit(voters, "vote ~ Europe + Blair").model
    assert specification_tests(model).gains[0] == pytest.approx(expected, rel=1e-5)


@needs_r
def test_the_rows_that_pull_most_have_rs_dfbeta(in_r, veteran):
    found = largest_dfbetas(uk.fit(veteran, VETERAN).model, np.array([[0.0, 1, 0, 0]]), 3)
    sizes = np.abs(in_r["dfbeta"])
    assert list(found) == (np.argsort(-sizes)[:3] + 1).tolist()
    assert list(found.values()) == pytest.approx(np.sort(sizes)[::-1][:3], rel=1e-5)


@needs_r
def test_a_crude_hazard_ratio_keeps_the_strata(in_r, veteran):
    found = uk.check(veteran, VETERAN, exposure="karno")
    assert column(found, "estimate", "crude")[0] == pytest.approx(in_r["crude"], rel=1e-5)
    assert found.facts["answer"][0] == "Effect of karno on the hazard of status = 1 (hazard ratio)."


@needs_r
def test_a_slipped_digit_is_found_and_refitted(in_r, veteran):
    data = veteran.assign(karno=np.where(veteran.index == 3, 600, veteran.karno))
    finding = only(uk.check(data, VETERAN), "influential_rows")
    assert finding.rows == [4]
    assert finding.evidence["estimate_without"][0] == pytest.approx(in_r["without"], rel=1e-5)
    assert follow(finding, data).kind == "residuals"


@needs_r
def test_two_rows_for_each_patient_are_dependent(in_r):
    data = dataset("survival", "colon")
    finding = only(uk.check(data, SURVIVAL + "sex + nodes", exposure="sex"), "dependent_rows")
    assert finding.evidence["options"] == {"cluster": "id"}
    error = finding.evidence["advised"]["std_error"]
    assert error == pytest.approx(in_r["clustered"][0], rel=1e-3)  # Ours has G / (G - 1).
    assert "dependent_rows" not in codes(follow(finding, data))


def test_intervals_are_dependent_only_if_the_event_recurs():
    formula = "Surv(start, stop, event) ~ age + surgery + transplant"
    assert not codes(uk.check(dataset("survival", "heart"), formula, exposure="surgery"))
    data = dataset("survival", "cgd")
    found = uk.check(data, "Surv(tstart, tstop, status) ~ treat", exposure="treat")
    assert only(found, "dependent_rows").variables == ["id"]


def test_each_category_has_its_crude_effect_and_its_choices(voters):
    found = uk.check(voters, "vote ~ Europe + again + Blair", exposure="Europe")
    crude, without = (
        smf.mnlogit(f"code ~ {terms}", voters).fit(disp=0).params.loc["Europe"].to_numpy()
        for terms in ("Europe", "Europe + Blair")
    )
    assert column(found, "estimate", "crude")[::3] == pytest.approx(crude, rel=1e-5)
    assert [line.split("]")[0] for line in found.facts["answer"][1:3]] == [
        "[Labour",
        "[Liberal Democrat",
    ]
    finding = only(found, "overlap")
    refitted = finding.evidence["exposure_without"]["coefficients"]
    assert [each["estimate"] for each in refitted.values()] == pytest.approx(without, rel=1e-5)
    assert finding.severity == "serious"
    assert {"forest", "ellipse"} <= {*found.charts()}


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_a_sign_that_a_covariate_turns_is_reported(outcome, random):
    data = simulated(random, 1500)
    data["exposure"] = 0.8 * data.x + 0.6 * random.normal(size=len(data))
    data["proxy"] = 2 * data.x + data.exposure  # Holding it fixed makes x fall as exposure rises.
    found = uk.check(data, f"{outcome} ~ exposure + proxy + z", exposure="exposure")
    (figures,) = (each.evidence for each in found.findings if each.code != "assumption")
    effects = figures.get("effects") or figures["reversals"]
    assert all(each["crude"] > 0 > each["adjusted"] for each in effects)


@pytest.mark.parametrize(
    ("outcome", "rows"),
    list(zip(OUTCOMES, ["status == 0", "grade == 3", "kind != 'q'"], strict=True)),
)
def test_a_level_that_lacks_an_outcome_is_named_by_every_analysis(outcome, rows, random):
    data = simulated(random)
    data.loc[data.query(rows).index[:8], "site"] = "rare"
    formula = f"{outcome} ~ x + site"
    finding = only(uk.check(data, formula), "separation")
    assert finding.evidence["levels"] == ["site is 'rare'"]
    assert "Firth" not in finding.advice
    assert "separation" not in codes(follow(finding, data))
    assert codes(uk.fit(data, formula)) == codes(uk.vif(data, formula)) == ["separation"]


def test_a_covariate_with_no_events_becomes_strata_but_an_exposure_stays(random):
    data = simulated(random)
    data["drug"] = data.index.isin(data.query("status == 0").index[:10]).astype(int)
    formula = SURVIVAL + "x + drug"
    found = uk.check(data, formula)
    finding = only(found, "separation")
    assert finding.evidence["remedy"] == "strata"
    limit = column(found, "estimate", "coefficients")[0]
    assert column(follow(finding, data), "estimate", "coefficients") == pytest.approx([limit])
    asked = only(uk.check(data, formula, exposure="drug"), "separation")
    assert (asked.severity, asked.action) == ("serious", None)


def test_ordered_levels_that_meet_in_one_category_are_separated():
    finding = only(uk.check(dataset("datasets", "mtcars"), "ordered(gear) ~ am + hp"), "separation")
    assert finding.evidence["levels"] == ["am is 0", "am is 1"]


def test_a_separated_reference_category_is_replaced():
    data = dataset("datasets", "iris")
    finding = only(uk.check(data, "Species ~ Petal.Length + Sepal.Width"), "separation")
    assert (finding.variables, finding.evidence["remedy"]) == (["Petal.Length"], "reference")
    two = data.query("Species != 'setosa'").rename(columns=lambda name: name.replace(".", ""))
    two["y"] = (two.Species == "virginica").astype(int)
    expected = smf.logit("y ~ PetalLength + SepalWidth", two).fit(disp=0).params
    estimates = column(follow(finding, data), "estimate", "coefficients")
    assert estimates[-3:] == pytest.approx(expected.to_numpy(), rel=1e-4)


def test_a_sparse_cell_of_the_exposure_is_a_caution(random):
    data = simulated(random)
    rows = [data.index[data.kind == kind][:n] for kind, n in zip("pqr", (9, 2, 9), strict=True)]
    data["rare"] = data.index.isin(np.concatenate(rows)).astype(int)
    finding = only(uk.check(data, "kind ~ x + rare", exposure="rare"), "too_few_rows")
    assert finding.severity == "caution"
    assert (finding.evidence["category"], finding.evidence["n"]) == (["q"], [2])
    assert not codes(uk.check(data, "kind ~ x + rare", exposure="x"))


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_the_rarest_outcome_limits_the_coefficients(outcome, random):
    data = simulated(random, 36)
    data[["u", "v"]] = random.normal(size=(36, 2))
    counts = data.status.sum(), 36 - data.grade.value_counts().max(), data.kind.value_counts().min()
    figures = only(uk.check(data, f"{outcome} ~ x + z + u + v"), "too_few_rows").evidence
    assert (figures["count"], figures["coefficients"]) == (counts[OUTCOMES.index(outcome)], 4)


def test_bilirubin_needs_its_logarithm():
    data = dataset("survival", "pbc")
    found = uk.check(data, "Surv(time, status == 2) ~ age + bili + albumin")
    (finding,) = (each for each in found.findings if each.evidence.get("kind") == "curvature")
    assert finding.recommended == "Surv(time, status == 2) ~ age + log(bili) + albumin"


@pytest.mark.parametrize(("outcome", "name"), [(OUTCOMES[0], "time"), (OUTCOMES[1], "grade")])
def test_a_code_for_missing_in_the_outcome_is_suspect(outcome, name, random):
    data = simulated(random)
    data.loc[:5, name] = 999
    finding = only(uk.check(data, f"{outcome} ~ x + z"), "suspect_values")
    assert (finding.variables, finding.rows) == ([name], [1, 2, 3, 4, 5, 6])


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_sound_models_raise_no_alarm(outcome):
    for seed in range(8):
        data = simulated(np.random.default_rng(seed))
        found = uk.check(data, f"{outcome} ~ x + z + site", exposure="x" if seed % 2 else None)
        assert {each.severity for each in found.findings} <= {"note"}


@pytest.mark.parametrize("outcome", OUTCOMES)
def test_streamed_rows_give_the_same_findings(outcome, random, streaming, tmp_path):
    data = simulated(random)
    data["again"] = data.x + random.normal(0, 0.15, len(data))
    data.loc[7, "z"] = 60
    data.to_csv(tmp_path / "rows.csv", index=False)
    formula = f"{outcome} ~ x + again + z + site"
    expected = uk.check(tmp_path / "rows.csv", formula, exposure="x")
    streaming()
    found = uk.check(tmp_path / "rows.csv", formula, exposure="x")
    assert found.model.source.stream
    assert "overlap" in codes(expected)
    assert [each.message for each in found.findings] == [each.message for each in expected.findings]


def test_a_two_by_two_table_needs_no_spare_row():
    table = pd.DataFrame({"arm": ["a", "b"], "died": [30, 50], "lived": [70, 50]})
    assert not codes(uk.check(table, "cbind(died, lived) ~ arm"))
    assert codes(uk.check(table.assign(died=[0, 50]), "cbind(died, lived) ~ arm")) == ["separation"]


def test_more_coefficients_than_rows_are_counted_without_a_constant(random):
    data = pd.DataFrame(random.normal(size=(20, 30))).add_prefix("x")
    data = data.assign(time=random.exponential(size=20), status=1)
    assert only(uk.check(data, SURVIVAL + "."), "too_few_rows").evidence["columns"] == 30


def test_a_number_of_trials_is_no_coupling_but_a_cut_of_a_predictor_is():
    grouped = uk.check(dataset("lme4", "cbpp"), "cbind(incidence, size - incidence) ~ size")
    assert "coupling" not in codes(grouped)
    risks = uk.check(dataset("MASS", "birthwt"), "low ~ smoke + bwt", family="poisson")
    assert only(risks, "coupling").variables == ["bwt"]
