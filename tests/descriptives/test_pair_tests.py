"""Robust tests of pairs, against R's sandwich and lmtest."""

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from support import assert_same, by, column, dataset, needs_r, rows, run_r

import unknot as uk
from unknot.descriptives import pair_tests

FORMULA = "y ~ a + b + sex + site"
WALD = """
d <- na.omit(read.csv("d.csv", na.strings = "")); d$male <- as.numeric(d$sex == "m")
p <- function(target, tested, given = NULL) {
  m <- lm(reformulate(c(given, tested), target), d, weights = w)
  at <- which(attr(model.matrix(m), "assign") == length(given) + 1)
  f <- coef(m)[at] %*% solve(COVARIANCE[at, at], coef(m)[at]) / length(at)
  pf(drop(f), length(at), DF, lower.tail = FALSE)
}
all <- c("a", "b", "sex", "site")
say(list(
  a_b = max(p("a", "b"), p("b", "a")), a_sex = max(p("a", "sex"), p("male", "a")),
  a_site = p("a", "site"), sex_site = p("male", "site"),
  partial = max(p("a", "b", c("sex", "site")), p("b", "a", c("sex", "site"))),
  crude = unname(sapply(all, function(x) p("y", x))),
  adjusted = unname(sapply(all, function(x) p("y", x, setdiff(all, x))))
))
"""


@pytest.fixture
def visits(random):
    """Simulated: five visits for each of 40 patients, a few of them with no id."""
    patient = np.repeat(np.arange(40), 5)
    a, b, y = random.normal(size=(3, 40))[:, patient] + random.normal(size=(3, 200)) / 2
    columns = {"y": y + a / 3, "a": a + 1000, "b": b + a / 4, "w": random.integers(1, 4, 200)}
    columns |= {"sex": random.choice([*"fm"], 40)[patient], "site": random.choice([*"pqr"], 200)}
    ids = np.where(np.arange(200) % 31, patient, np.nan)
    return pl.DataFrame(columns | {"patient": ids}, nan_to_null=True)


def pairs(found, key="p_value"):
    return {"_".join(sorted([row["first"], row["second"]])): row[key] for row in rows(found)}


@needs_r
@pytest.mark.parametrize(
    ("options", "covariance", "df"),
    [
        ({"errors": "HC3"}, 'sandwich::vcovHC(m, "HC3")', "df.residual(m)"),
        ({"cluster": "patient"}, "sandwich::vcovCL(m, d$patient)", "39"),
    ],
)
def test_each_p_value_is_that_of_sandwich(visits, tmp_path, options, covariance, df):
    data = visits if "cluster" in options else visits.drop("patient")
    data.write_csv(tmp_path / "d.csv")
    expected = run_r(WALD.replace("COVARIANCE", covariance).replace("DF", df), tmp_path)
    found = uk.correlations(data, FORMULA, weights="w", **options)
    for key in ("a_b", "a_sex", "a_site", "sex_site"):
        assert pairs(found)[key] == pytest.approx(expected[key], rel=1e-7)
    assert pairs(found, "partial_p_value")["a_b"] == pytest.approx(expected["partial"], rel=1e-7)
    assert column(found, "zero_order_p_value", "outcome") == pytest.approx(expected["crude"])
    assert column(found, "p_value", "outcome") == pytest.approx(expected["adjusted"])
    assert pairs(found)["a_y"] == pytest.approx(expected["crude"][0])
    assert np.isnan([column(found, key) for key in ("chi_squared", "yates_p_value")]).all()
    described = uk.describe(data, FORMULA, weights="w", **options)
    assert column(described, "p_value", "outcome") == pytest.approx(expected["crude"])


def test_clusters_change_the_rows_and_the_tests_but_not_the_measures(visits):
    found = uk.correlations(visits, "y ~ .", cluster="patient")
    plain = uk.correlations(visits.drop_nulls().drop("patient"), "y ~ .")
    assert found.facts["n"] == plain.facts["n"] == 193
    assert_same(rows(found, "matrix"), rows(plain, "matrix"))
    for key in ("partial", "semi_partial"):
        assert column(found, key, "outcome") == pytest.approx(column(plain, key, "outcome"))
    described = uk.describe(visits, "y ~ .", cluster="patient")
    assert "patient" not in by(described, "variable")
    assert set(column(described, "n", "outcome")) == {193}


def test_the_order_of_two_predictors_does_not_matter(visits):
    one, other = (
        uk.correlations(visits, formula, cluster="patient")
        for formula in ("~ a + b + sex + site", "~ site + sex + b + a")
    )
    for key in ("p_value", "partial_p_value"):
        assert pairs(one, key) == pytest.approx(pairs(other, key))


def test_streamed_rows_give_the_same_tests(visits, tmp_path, streaming):
    expected = uk.correlations(visits, FORMULA, cluster="patient")
    visits.write_parquet(path := tmp_path / "visits.parquet")
    streaming(300)
    assert_same(rows(uk.correlations(path, FORMULA, cluster="patient")), rows(expected))


def test_a_binary_outcome_is_regressed_on_the_predictor():
    data = dataset("geepack", "respiratory").eval("patient = 1000 * center + id")
    found = uk.describe(uk.fit(data, "outcome ~ treat + age", cluster="patient"))
    options = {"cov_type": "cluster", "cov_kwds": {"groups": data.patient}, "use_t": True}
    for name, row in by(found, "variable", "outcome").items():
        expected = smf.ols(f"outcome ~ {name}", data).fit(**options).pvalues.iloc[1]
        assert row["p_value"] == pytest.approx(expected)


def test_another_librarys_model_takes_robust_errors():
    cars = dataset("datasets", "mtcars")
    found = uk.correlations(smf.ols("mpg ~ wt + hp", cars).fit(), errors="HC3")
    assert pairs(found) == pytest.approx(
        pairs(uk.correlations(cars, "mpg ~ wt + hp", errors="HC3"))
    )


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("~ site + factor(w)", "both have over two levels"),
        ("~ a + factor(y)", "too many for a robust test"),
        ("~ a + factor(patient)", "too few rows or clusters"),
    ],
)
def test_a_pair_with_no_robust_test_has_no_p_value(visits, formula, reason):
    found = uk.correlations(visits, formula, cluster="patient")
    assert rows(found)[0]["p_value"] is None
    assert reason in found.facts["notes"][-1]


def test_of_many_variables_only_the_strongest_pairs_are_tested(random, monkeypatch):
    monkeypatch.setattr(pair_tests, "_MOST_PASSES", 5)
    found = uk.correlations(random.normal(size=(60, 9)), "x1 ~ .", errors="HC1")
    tested = [row["p_value"] is not None for row in rows(found) if row["second"] != "x1"]
    assert tested == [True] * 5 + [False] * 23
    assert np.isnan(column(found, "partial_p_value")).all()
    assert np.isfinite(column(found, "zero_order_p_value", "outcome")).all()
    assert sum("name fewer variables" in note for note in found.facts["notes"]) == 2


@pytest.mark.parametrize(
    ("analysis", "options", "purpose"),
    [
        (uk.correlations, {}, "44,850 pairs of 300 variables"),
        (uk.clusters, {}, "Clustering 300 variables"),
        (uk.select, {"direction": "forward"}, "A search among 300 columns"),
        (uk.lasso, {}, "Shrinking 300 columns"),
    ],
)
def test_wide_work_that_cannot_fit_in_memory_is_refused(monkeypatch, analysis, options, purpose):
    values = np.random.default_rng(0).normal(size=(20, 301))
    monkeypatch.setattr("unknot.limits.machine_memory", lambda: 8 * 7 * values.size)
    with pytest.raises(uk.InputError, match=f"{purpose} needs at least"):
        analysis(values, "x301 ~ .", **options)


def test_a_wide_simulated_table_against_scipy():
    values = np.random.default_rng(0).normal(size=(12, 460)).round(1)
    pairs = uk.correlations(values).table
    first, second = ([int(name[1:]) - 1 for name in pairs[key]] for key in ("first", "second"))
    expected = stats.pearsonr(values[:, first], values[:, second])
    assert len(pairs) == 460 * 459 / 2
    assert (np.diff(np.abs(pairs["value"])) <= 0).all()
    assert np.allclose(pairs["value"], expected.statistic, atol=1e-12)
    assert np.allclose(pairs["p_value"], expected.pvalue, atol=0)
    assert np.allclose(pairs["spearman"], stats.spearmanr(values).statistic[first, second])
