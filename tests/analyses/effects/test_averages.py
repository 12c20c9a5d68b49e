"""Adjusted means, average effects and contrasts on a curve, against R's marginaleffects."""

import numpy as np
import pytest
from scipy import stats
from support import column, dataset, needs_r, run_r

import unknot as uk

pytestmark = [needs_r, pytest.mark.filterwarnings("error")]

COHORT = dataset("causaldata", "nhefs").iloc[::2].reset_index(drop=True)
COHORT = COHORT[["death", "qsmk", "age", "sex", "wt71", "smokeyrs", "smokeintensity"]].assign(
    school=COHORT.education.map(lambda each: f"s{each}"),
    exercise=COHORT.exercise.astype(int),
    sex=COHORT.sex.astype(int),
    unit=COHORT.index % 40,
    stratum=COHORT.index % 4,
    w=1 + COHORT.index % 3 + (COHORT.age > 50) * 2,
    rare=((COHORT.death == 0) & (COHORT.index % 50 == 0)).astype(int),
    rarer=((COHORT.death == 1) & (COHORT.index % 60 == 1)).astype(int),
)
RISK = "death ~ qsmk * sex + ns(age, 3) + school + log(wt71)"
COUNT = "smokeintensity ~ qsmk * age + school + offset(log(smokeyrs))"
SURVEY = {"weights": "w", "strata": "stratum", "cluster": "unit"}

# Unless knots are spelt out, marginaleffects 0.32 gives exactly 0 for a year more in every row.
KNOTS = np.quantile(COHORT.age, [1 / 3, 2 / 3, 0, 1]).tolist()
RISK_IN_R = RISK.replace("3", "knots = c({}, {}), Boundary.knots = c({}, {})".format(*KNOTS))
LOGISTIC = f"glm({RISK_IN_R}, binomial, d, epsilon = 1e-13)"
QUIT = "list(qsmk = 0:1)"

# Our formula and keywords, then R's model, what it compares, and any other arguments.
CASES = {
    "two values": (RISK, {"of": "qsmk"}, LOGISTIC, QUIT, ""),
    "factor": (RISK, {"of": "school"}, LOGISTIC, "'school'", ""),
    "spline": (RISK, {"of": "age"}, LOGISTIC, "'age'", ""),
    "per": (RISK, {"of": "wt71", "per": {"wt71": 10}}, LOGISTIC, "list(wt71 = 10)", ""),
    "between": (RISK, {"of": "age", "between": [40, 60]}, LOGISTIC, "list(age = c(40, 60))", ""),
    "HC3": (RISK, {"of": "qsmk", "errors": "HC3"}, LOGISTIC, QUIT, "vcov = 'HC3'"),
    "clusters": (RISK, {"of": "age", "cluster": "unit"}, LOGISTIC, "'age'", "vcov = ~unit"),
    "survey": (
        RISK,
        {"of": "qsmk", **SURVEY},
        f"svyglm({RISK_IN_R}, design, family = quasibinomial, epsilon = 1e-13)",
        QUIT,
        "wts = 'w'",
    ),
    "domain": (
        "death ~ qsmk + poly(age, 2)",
        {"of": "age", "between": [35, 60], "subset": "age > 40", **SURVEY},
        "svyglm(death ~ qsmk + age + I(age^2), subset(design, age > 40), family = quasibinomial,"
        "epsilon = 1e-13)",
        "list(age = c(35, 60))",
        "wts = 'w'",
    ),
    "frequencies": (
        "death ~ qsmk * age",
        {"of": "qsmk", "weights": "w", "weight_type": "frequency"},
        "glm(death ~ qsmk * age, binomial, d, weights = w, epsilon = 1e-13)",
        QUIT,
        "wts = 'w'",
    ),
    "separation elsewhere": (
        "death ~ qsmk + age + rare + rarer",
        {"of": "qsmk"},
        "glm(death ~ qsmk + age + rare + rarer, binomial, d, epsilon = 1e-13, maxit = 99)",
        QUIT,
        "",
    ),
    "poisson": (
        COUNT,
        {"of": "age", "family": "poisson"},
        f"glm({COUNT}, poisson, d, epsilon = 1e-13)",
        "'age'",
        "",
    ),
    "modified poisson": (
        "death ~ qsmk + age",
        {"of": "qsmk", "family": "poisson", "errors": "HC0"},
        "glm(death ~ qsmk + age, poisson, d, epsilon = 1e-13)",
        QUIT,
        "vcov = 'HC0'",
    ),
    "negative binomial": (
        "smokeintensity ~ qsmk * age",
        {"of": "qsmk", "family": "negative_binomial"},
        "MASS::glm.nb(smokeintensity ~ qsmk * age, d, control = glm.control(1e-12, 99))",
        QUIT,
        "",
    ),
    "gamma": (
        "wt71 ~ school + sex * age",
        {"of": "school", "family": "gamma"},
        "glm(wt71 ~ school + sex * age, Gamma('log'), d, epsilon = 1e-13)",
        "'school'",
        "",
    ),
    "linear": ("wt71 ~ sex * age", {"of": "age"}, "lm(wt71 ~ sex * age, d)", "'age'", ""),
    "ordinal": (
        "exercise ~ qsmk * sex + age",
        {"of": "qsmk", "family": "ordinal"},
        "ordinal::clm(ordered ~ qsmk * sex + age, data = d)",
        QUIT,
        "",
    ),
    "multinomial": (
        "exercise ~ qsmk * sex + age",
        {"of": "age", "family": "multinomial"},
        "nnet::multinom(ordered ~ qsmk * sex + age, d, trace = FALSE, reltol = 1e-15)",
        "'age'",
        "",
    ),
}
WITH_MEANS = [name for name, case in CASES.items() if case[3] in (QUIT, "'school'")]


@pytest.fixture(scope="module")
def in_r(tmp_path_factory):
    folder = tmp_path_factory.mktemp("averages")
    COHORT.to_csv(folder / "d.csv", index=False)
    lines = []
    for name, (_, keywords, model, variables, more) in CASES.items():
        rows = f"subset(d, {keywords.get('subset', 'TRUE')})"
        given = f"m, variables = {variables}, newdata = {rows}{more and ', '}{more}"
        means = f"kept(avg_predictions({given}, type = kind(m)))" if name in WITH_MEANS else "NULL"
        lines.append(
            f"m <- {model}; found[['{name}']] <- list(means = {means},"
            f"difference = kept(avg_comparisons({given})),"
            f"ratio = kept(avg_comparisons({given}, comparison = 'lnratioavg')))"
        )
    script = f"""
    suppressMessages({{library(marginaleffects); library(splines); library(survey)}})
    options(marginaleffects_safe = FALSE)
    d <- read.csv("d.csv"); d$ordered <- factor(d$exercise); found <- list()
    design <- svydesign(~unit, strata = ~stratum, weights = ~w, data = d, nest = TRUE)
    kind <- function(m) if (inherits(m, c("glm", "lm"))) "response"
    kept <- function(x) as.data.frame(x)[intersect(c("group", "estimate", "std.error"), names(x))]
    {"; ".join(lines)}
    m <- {LOGISTIC}; at <- list(age = quantile(d$age, c(0.25, 0.75), names = FALSE))
    found$curve <- kept(comparisons(m, d[1, ], variables = at, type = "link", vcov = "HC3"))
    found$by <- lapply(0:1, function(each)
      kept(avg_comparisons(m, variables = {QUIT}, newdata = transform(d, sex = each))))
    say(found)
    """
    return run_r(script, folder)


def figures(table):
    """Estimates and errors, with each category's rows together."""
    table = sorted(table, key=lambda row: row.get("group", ""))
    return np.array([[row["estimate"], row["std.error"]] for row in table]).T


def ours(result, table, measure=None):
    found = result.to_dict()["tables"][table]
    found = [row for row in found if row.get("measure") == measure]
    found.sort(key=lambda row: row.get("outcome", ""))
    keys = "estimate", "std_error", "ci_low", "ci_high"
    return np.array([[row[key] for key in keys] for row in found], dtype=float).T


@pytest.mark.parametrize("name", CASES)
def test_as_marginaleffects(in_r, name):
    """R's errors come from numerical derivatives, so they have fewer digits."""
    formula, keywords, *_ = CASES[name]
    found, expected = uk.effects(COHORT, formula, **keywords), in_r[name]
    pairs = [(ours(found, "average", "difference"), expected["difference"])]
    if name in WITH_MEANS:
        pairs.append((ours(found, "means"), expected["means"]))
    if name != "linear":
        ratio, error, *_ = ours(found, "average", "ratio")
        pairs.append(((np.log(ratio), error / ratio), expected["ratio"]))
    for (estimate, error, *_), table in pairs:
        assert estimate == pytest.approx(figures(table)[0], rel=1e-6)
        assert error == pytest.approx(figures(table)[1], rel=1e-4)


@pytest.mark.parametrize(
    ("name", "quantile"),
    [("two values", stats.norm.ppf(0.95)), ("survey", stats.t.ppf(0.95, 40 - 4 - 11))],
)
def test_a_ratios_interval_is_made_on_the_log_scale(in_r, name, quantile):
    found = uk.effects(COHORT, RISK, level=0.9, **CASES[name][1])
    for measure, back in (("difference", np.array), ("ratio", np.exp)):
        (estimate,), (error,) = figures(in_r[name][measure])
        ends = back([estimate - quantile * error, estimate + quantile * error])
        assert ours(found, "average", measure)[2:, 0] == pytest.approx(ends, rel=1e-4)


def test_a_curve_is_compared_at_its_quartiles(in_r):
    found = uk.effects(COHORT, RISK, of="age", errors="HC3")
    assert ours(found, "contrast")[:2] == pytest.approx(figures(in_r["curve"]), rel=1e-5)
    assert column(found, "odds_ratio", "contrast") == pytest.approx(
        np.exp(figures(in_r["curve"])[0])
    )


def test_a_moderator_is_set_in_every_row(in_r):
    found = uk.effects(COHORT, RISK, of="qsmk", by="sex")
    expected = np.hstack([figures(each) for each in in_r["by"]])
    assert ours(found, "average_by", "difference")[:2] == pytest.approx(expected, rel=1e-4)
