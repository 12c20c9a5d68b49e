import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from support import assert_same, by, codes, column, dataset, needs_r, only, run_r, survey

import unknot as uk

CARS = dataset("datasets", "mtcars")
DUNCAN = dataset("carData", "Duncan")
BIRTHS = dataset("MASS", "birthwt")
pytestmark = pytest.mark.filterwarnings("error")


@needs_r
def test_every_row_against_r(tmp_path, random):
    data = BIRTHS.assign(w=random.integers(1, 4, 189), g=random.integers(20, size=189))
    data.loc[[3, 50], "age"] = np.nan
    data.to_csv(tmp_path / "d.csv", index=False)
    models = [
        ("bwt ~ age * smoke + factor(g) + offset(lwt)", "linear", "gaussian"),
        ("bwt ~ 0 + age + lwt", "linear", "gaussian"),
        ("low ~ age + factor(race)", "logistic", "binomial"),
        ("ftv ~ age + offset(log(lwt))", "poisson", "poisson"),
        ("ftv ~ age + offset(log(lwt))", "quasipoisson", "quasipoisson"),
        ("bwt ~ age + factor(race)", "gamma", "Gamma('log')"),
    ]
    calls = ", ".join(
        f"one(lm({formula}, d, weights = w))"
        if family == "linear"
        else f"one(sharp(glm({formula}, {name}, d, weights = w, epsilon = 1e-14)))"
        for formula, family, name in models
    )
    script = f"""d <- read.csv("d.csv")
    # A gamma fit's deviance settles before its estimates do.
    sharp <- function(m) {{ for (i in 1:5) m <- update(m, start = coef(m)); m }}
    one <- function(m) list(rows = list(hat = hatvalues(m), cooks_distance = cooks.distance(m),
        studentized = rstudent(m), standardized = rstandard(m), fitted = fitted(m),
        residual = residuals(m, "response"), pearson = residuals(m, "pearson")),
      dfbetas = unname(dfbetas(m)), score = if (!inherits(m, "glm")) car::ncvTest(m)$ChiSquare)
    say(list({calls}))"""
    for (formula, family, _), theirs in zip(models, run_r(script, tmp_path), strict=True):
        found = uk.residuals(
            data, formula, family=family, weights="w", weight_type="precision", dfbetas=True
        )
        assert found.table["row"].tolist() == (data.dropna().index + 1).tolist()
        for key, values in theirs["rows"].items():
            assert_allclose(found.table[key], values, 1e-6, err_msg=key)
        pulls = found.tables["dfbetas"].drop(columns="row")
        assert_allclose(pulls, theirs["dfbetas"], 1e-6, 1e-8)
        if family == "linear":
            ours = by(found, "test", "tests")["breusch_pagan_fitted"]["statistic"]
            assert ours == pytest.approx(theirs["score"])


@pytest.mark.parametrize(
    ("options", "rows"),
    [({}, [6, 16, 9]), ({"max_cooks": 0.2}, [6, 16]), ({"without": "27, 6"}, [27, 6])],
)
def test_the_fit_without_some_rows(options, rows):
    formula = "prestige ~ income + education"
    found = uk.residuals(DUNCAN, formula, **options)
    rest = smf.ols(formula, DUNCAN.drop(index=np.array(rows) - 1)).fit()
    assert found.facts["without"] == rows
    keys = [f"{key}_without" for key in ("estimate", "std_error", "p_value")]
    assert_allclose(found.tables["coefficients"][keys].T, [rest.params, rest.bse, rest.pvalues])
    pulls = smf.ols(formula, DUNCAN).fit().get_influence().dfbetas[np.array(rows) - 1, 1:]
    assert_allclose(column(found, "dfbetas", "influential"), [max(p, key=abs) for p in pulls])


@pytest.mark.parametrize("terms", ["0 + wt + hp", "C(cyl) + wt", "I(cyl + 0)"])
def test_reset_is_the_test_of_the_added_powers(terms):
    plain = smf.wls(f"mpg ~ {terms}", CARS, weights=CARS.carb).fit()
    added = "I(z**2)" if terms == "I(cyl + 0)" else "I(z**2) + I(z**3)"  # It has three values.
    data = CARS.assign(z=plain.fittedvalues)
    statistic, p_value, df = (
        smf.wls(f"mpg ~ {terms} + {added}", data, weights=CARS.carb).fit().compare_f_test(plain)
    )
    found = uk.residuals(CARS, f"mpg ~ {terms.replace('C(', 'factor(')}", weights="carb")
    ours = by(found, "test", "tests")["reset"]
    assert [ours["statistic"], ours["p_value"], ours["df"]] == pytest.approx(
        [statistic, p_value, df]
    )


def validity(found):
    return {name: row["valid"] for name, row in by(found, "test", "tests").items()}


@needs_r
def test_robust_reset_dfbetas_and_refits_against_r(tmp_path):
    data = BIRTHS.assign(ward=np.arange(189) % 40)
    data.loc[[3, 50], "age"] = np.nan
    data.to_csv(tmp_path / "d.csv", index=False)
    models = [
        ("bwt", "linear", "lm(f, d)"),
        ("low", "logistic", "glm(f, binomial, d, epsilon = 1e-14)"),
        ("ftv", "quasipoisson", "glm(f, quasipoisson, d, epsilon = 1e-14)"),
        ("bwt", "gamma", "glm(f, Gamma('log'), d, epsilon = 1e-14)"),
    ]
    kinds = [({"errors": "HC3"}, "vcovHC(m)"), ({"cluster": "ward"}, "vcovCL(m, d$ward)")]
    calls = ", ".join(
        f"one({outcome} ~ age + lwt + smoke, function(f, d) {fit}, function(m, d) {errors})"
        for outcome, _, fit in models
        for _, errors in kinds
    )
    script = f"""library(sandwich); d <- na.omit(read.csv("d.csv"))
    one <- function(f, fit, errors) {{
      m <- fit(f, d); d$z <- c(scale(predict(m))); wide <- fit(update(f, ~ . + I(z^2) + I(z^3)), d)
      b <- coef(wide)[5:6]; rest <- d[-1, ]
      list(wald = c(b %*% solve(errors(wide, d)[5:6, 5:6], b)),
        dfbetas = unname(t(t(dfbeta(m)) / sqrt(diag(errors(m, d))))),
        without = unname(sqrt(diag(errors(fit(f, rest), rest)))))
    }}
    say(list({calls}))"""
    answers = iter(run_r(script, tmp_path))
    for outcome, family, _ in models:
        for options, _ in kinds:
            theirs, formula = next(answers), f"{outcome} ~ age + lwt + smoke"
            found = uk.residuals(data, formula, family=family, without=1, dfbetas=True, **options)
            reset = by(found, "test", "tests")["reset"]
            wald = reset["statistic"] * (2 if family == "linear" else 1)
            assert (wald, reset["valid"]) == (pytest.approx(theirs["wald"], rel=1e-6), True)
            changes = found.tables["dfbetas"].drop(columns="row")
            assert_allclose(changes, theirs["dfbetas"], 1e-6, 1e-8)
            errors = column(found, "std_error_without", "coefficients")
            assert_allclose(errors, theirs["without"], 1e-6)


@pytest.mark.parametrize(
    ("formula", "options", "valid"),
    [
        ("bwt", {"errors": "HC3"}, {"breusch_pagan", "breusch_pagan_fitted", "reset"}),
        ("bwt", {"cluster": "age"}, {"reset"}),
        ("low", {"cluster": "age"}, {"reset"}),
        ("ftv", {"family": "poisson", "errors": "HC0"}, {"dispersion", "reset"}),
        ("ftv", {"family": "poisson", "cluster": "age"}, {"reset"}),
        ("ftv", {"family": "quasipoisson"}, {"reset"}),
        ("bwt", {"family": "gamma"}, {"breusch_pagan", "breusch_pagan_fitted", "reset"}),
    ],
)
def test_only_the_tests_that_hold_are_valid(formula, options, valid):
    tests = by(uk.residuals(BIRTHS, f"{formula} ~ lwt + smoke", **options), "test", "tests")
    assert {name for name, row in tests.items() if row["valid"]} == valid
    assert all(row["valid"] is not bool(row["reason"]) for row in tests.values())


def test_robust_reset_of_a_stream_is_that_of_the_frame(streaming):
    data, formula = survey(), "y ~ a + b + c"
    expected = uk.residuals(data, formula, cluster="site")
    streaming(cells=4_000)
    found = uk.residuals(data.lazy(), formula, cluster="site")
    assert found.model.source.stream
    assert_same(found, expected)


def test_too_few_clusters_leave_no_valid_reset():
    assert not any(validity(uk.residuals(CARS, "mpg ~ wt + hp", cluster="am")).values())


def test_a_gamma_models_variance_is_tested_on_its_deviance_residuals():
    gamma = sm.families.Gamma(sm.families.links.Log())
    plain = smf.glm("mpg ~ wt + hp", CARS, family=gamma).fit(tol=1e-13)
    auxiliary = smf.ols("d ~ wt + hp", CARS.assign(d=plain.resid_deviance**2)).fit()
    ours = by(uk.residuals(CARS, "mpg ~ wt + hp", family="gamma"), "test", "tests")
    assert ours["breusch_pagan"]["statistic"] == pytest.approx(32 * auxiliary.rsquared)


def test_a_firth_fit_is_measured_at_its_own_estimates():
    formula = "I(wt > 3) ~ wt + hp"  # It is separated.
    found = uk.residuals(CARS, formula, firth=True, without=1)
    design = CARS[["wt", "hp"]].assign(one=1).to_numpy()
    fitted = found.table["fitted"].to_numpy()
    rooted = design * np.sqrt(fitted * (1 - fitted))[:, None]
    hat = np.diag(rooted @ np.linalg.pinv(rooted))
    assert_allclose(found.table["hat"], hat, 1e-6)
    modified_score = design.T @ ((CARS.wt > 3) - fitted + hat * (0.5 - fitted))
    assert_allclose(modified_score, 0, atol=1e-4)
    assert not validity(found)["reset"]
    rest = uk.fit(CARS[1:], formula, firth=True)
    assert_allclose(column(found, "estimate_without", "coefficients"), column(rest, "estimate"))


def test_many_rows_get_jarque_bera(random):
    data = pd.DataFrame({"x": random.normal(size=5001), "y": random.standard_t(30, 5001)})
    found, theirs = uk.residuals(data, "y ~ x"), stats.jarque_bera(smf.ols("y~x", data).fit().resid)
    ours = by(found, "test", "tests")["jarque_bera"]
    assert (ours["statistic"], ours["p_value"]) == pytest.approx(tuple(theirs))
    assert "Above 5,000 rows" in " ".join(str(found).split())


def test_grouped_rows_are_judged_as_their_trials():
    terms = "factor(race) + smoke + ui + ht"
    groups = BIRTHS.groupby(["race", "smoke", "ui", "ht"]).low.agg(["mean", "size"]).reset_index()
    grouped = uk.residuals(groups, f"mean ~ {terms}", family="logistic", weights="size")
    single = uk.residuals(BIRTHS, f"low ~ {terms}")
    fitted = smf.logit("low ~ C(race) + smoke + ui + ht", BIRTHS).fit(disp=0).predict().round(10)
    tops = np.unique(np.quantile(fitted, np.arange(1, 11) / 10))
    cells = BIRTHS.assign(p=fitted).groupby(np.searchsorted(tops, fitted))
    n, observed, expected = cells.size(), cells.low.sum(), cells.p.sum()
    statistic = ((observed - expected) ** 2 / (expected * (1 - expected / n))).sum()
    pairs = stats.mannwhitneyu(fitted[BIRTHS.low == 1], fitted[BIRTHS.low == 0]).statistic
    assert len(n) < 10
    for found in (grouped, single):
        test = by(found, "test", "tests")["hosmer_lemeshow"]
        assert (test["statistic"], test["df"]) == (pytest.approx(statistic), len(n) - 2)
        assert found.facts["auc"] == pytest.approx(pairs / (59 * 130))
        assert found.facts["brier"] == pytest.approx(np.mean((BIRTHS.low - fitted) ** 2))
    for key in ("mcfadden_r2", "nagelkerke_r2", "patterns"):
        assert grouped.facts[key] == pytest.approx(single.facts[key])


@pytest.mark.parametrize(("terms", "valid"), [("age + lwt", False), ("smoke + I(age > 22)", True)])
def test_pearsons_test_is_shown_only_where_patterns_are_filled(terms, valid):
    found = uk.residuals(BIRTHS, f"low ~ {terms}")
    assert by(found, "test", "tests")["pearson_patterns"]["valid"] is valid
    assert ("by covariate pattern" in str(found)) is valid


def test_a_row_of_leverage_one_is_named():
    found = uk.residuals(CARS, "mpg ~ wt + factor(carb)")
    assert found.facts["leverage_one"] == [30, 31]
    assert np.isnan(column(found, "cooks_distance")).nonzero()[0].tolist() == [29, 30]


@pytest.mark.parametrize("formula", ["I(2 * wt + hp) ~ wt + hp", "I(wt > 3) ~ wt + hp"])
def test_no_residuals_are_invented_for_a_perfect_fit(formula):
    found = uk.residuals(CARS, formula, dfbetas=True)
    assert_allclose(
        found.table["hat"], smf.ols("mpg ~ wt + hp", CARS).fit().get_influence().hat_matrix_diag
    )
    assert found.table["studentized"].isna().all()
    assert found.tables["dfbetas"]["wt"].isna().all()
    assert found.tables["tests"].empty


@given(st.integers(0, 1000), st.integers(2, 9), st.sampled_from(["mpg", "vs", "carb"]))
def test_few_rows_never_break_it(seed, height, outcome):
    family = "poisson" if outcome == "carb" else None
    data = CARS.sample(height, random_state=seed)
    if data[outcome].nunique() > 1:
        found = uk.residuals(data, f"{outcome} ~ drat + am", family=family, dfbetas=True)
        rank = np.linalg.matrix_rank(data[["drat", "am"]].assign(one=1))
        assert found.table["hat"].sum() == pytest.approx(rank)
        assert "nan" not in str(found).lower().split()


def test_another_librarys_model():
    theirs = smf.ols("mpg ~ wt + hp", CARS).fit()
    assert_allclose(
        uk.residuals(theirs).table["cooks_distance"], theirs.get_influence().cooks_distance[0]
    )


def test_advice_leads_here_and_then_to_robust_errors(random):
    davis, formula = dataset("carData", "Davis"), "repwt ~ weight + height + sex"
    step = only(uk.check(davis, formula), "influential_rows").command
    found = eval(step, {"uk": uk, "df": davis})
    assert (found.facts["without"], only(found, "influential_rows").command) == ([12], "")
    x = random.normal(size=600)
    data = {"x": x, "y": 3 * x + np.exp(x / 2) * random.normal(size=600)}
    assert "assumption" in codes(found := uk.residuals(data, "y ~ x"))
    assert eval(only(found, "assumption").command, {"uk": uk, "df": data}).facts["errors"] == "HC3"


def test_no_design_sized_matrix_unless_asked(random, monkeypatch):
    monkeypatch.setattr("unknot.engine.passes._MOST_THREADS", 2)
    monkeypatch.setattr("unknot.engine.passes.BATCH_CELLS", 400_000)  # Small beside these data.
    matrix = random.normal(size=(150_000, 80))
    model = uk.fit(matrix, "x1 ~ .")
    tracemalloc.start()
    uk.residuals(model)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix.nbytes / 2


def test_scipy_stats_is_loaded_only_for_shapiro_wilk():
    script = (
        "import sys, unknot as uk; d = uk.example(); uk.residuals(d, 'smoker ~ age');"
        "uk.fit(d, 'CAL ~ age', errors='HC3').predict(d); sys.exit('scipy.stats' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"without": 33}, "Row 33 is not among"),
        ({"without": [0]}, "Row 0 is not among"),
        ({"without": [1.5]}, "row numbers"),
        ({"max_cooks": -1}, "above 0"),
        ({"max_cooks": 1, "without": 2}, "either"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(uk.InputError, match=message):
        uk.residuals(CARS, "mpg ~ wt", **options)


def test_a_matrix_has_no_residuals():
    with pytest.raises(uk.InputError, match="does not keep its rows"):
        uk.residuals(uk.matrix(CARS.corr(), n=32), "mpg ~ wt")


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("cbind(events, others) ~ x", {}),
        ("share ~ x", {"family": "logistic", "weights": "trials"}),
        ("share ~ x", {"family": "quasibinomial"}),
    ],
)
def test_a_proportion_can_be_an_outlier_however_it_is_written(formula, options):
    random = np.random.default_rng(0)
    x = random.normal(size=60)
    events = random.binomial(50, 1 / (1 + np.exp(-x / 2)))
    wrong = np.sort(np.argsort(x)[-14:-11])
    events[wrong] = 3
    data = {"x": x, "events": events, "others": 50 - events, "share": events / 50}
    data["trials"] = np.full(60, 50)
    (finding,) = uk.check(data, formula, **options).findings
    assert (finding.code, list(finding.rows)) == ("influential_rows", (wrong + 1).tolist())
