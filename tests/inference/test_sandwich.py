import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from support import by, column, dataset, needs_r, run_r

import unknot as uk

CARS = dataset("datasets", "mtcars")
pytestmark = pytest.mark.filterwarnings("error")


@needs_r
def test_against_sandwich(tmp_path, random):
    data = dataset("MASS", "birthwt").assign(
        w=random.integers(1, 4, 189), g=random.integers(18, size=189), id=np.arange(189) % 45.0
    )
    data.loc[[3, 50], "age"] = data.loc[[7, 50], "id"] = np.nan
    data.to_csv(tmp_path / "d.csv", index=False)
    models = {
        "bwt ~ age * smoke + factor(g) + offset(lwt)": "linear",
        "bwt ~ 0 + factor(race) + lwt": "linear",
        "low ~ age + factor(race)": "logistic",
        "ftv ~ age + offset(log(lwt))": "poisson",
    }
    options = [{"errors": f"HC{at}"} for at in range(4)]
    options += [{"cluster": "id"}, *({"cluster": "id", "errors": f"HC{at}"} for at in range(2))]
    fits = ", ".join(
        f"function(d) lm({formula}, d, weights = w)"
        if family == "linear"
        else f"function(d) glm({formula}, {family.replace('logistic', 'binomial')}, d, "
        "weights = w, epsilon = 1e-14)"
        for formula, family in models.items()
    )
    script = f"""library(sandwich); d <- read.csv("d.csv"); k <- na.omit(d)
    one <- function(m, v) {{
      b <- coef(m); s <- names(b) != "(Intercept)"; x <- model.matrix(m)[1:3, ]
      list(se = sqrt(diag(v)), wald = sum(b[s] * solve(v[s, s], b[s])),
           at = sqrt(diag(x %*% v %*% t(x))) * family(m)$variance(fitted(m)[1:3]))
    }}
    say(lapply(list({fits}), function(f) {{
      m <- f(d); r <- if ("age" %in% all.vars(formula(m))) k else d[!is.na(d$id), ]; n <- f(r)
      c(lapply(paste0("HC", 0:3), function(t) one(m, vcovHC(m, t))),
        lapply(list(NULL, "HC0", "HC1"), function(t) one(n, vcovCL(n, r$id, t))))
    }}))"""
    for (formula, family), answers in zip(models.items(), run_r(script, tmp_path), strict=True):
        for option, theirs in zip(options, answers, strict=True):
            found = uk.fit(
                data, formula, family=family, weights="w", weight_type="precision", **option
            )
            assert_allclose(column(found, "std_error"), theirs["se"], 1e-6)
            df = found.facts["test_df"] if family == "linear" else 1
            assert found.facts["test_statistic"] * df == pytest.approx(theirs["wald"], rel=1e-6)
            assert_allclose(found.predict(data[:3]).table["std_error"], theirs["at"], 1e-6)


def test_intervals_tests_and_predictions_over_many_batches(random):
    n = 70_000
    data = pd.DataFrame({"x": random.normal(size=n), "id": random.integers(40, size=n)})
    data["y"] = random.normal(size=40)[data.id] * data.x + random.normal(size=n)
    for rows in (data, data.sort_values("id")):
        ours = uk.fit(rows.assign(id=rows.id.map("p{}".format)), "y ~ .", cluster="id", level=0.9)
        theirs = smf.ols("y ~ x", rows).fit(
            cov_type="cluster", cov_kwds={"groups": rows.id}, use_t=True
        )
        assert_allclose(ours.table[["ci_low", "ci_high"]], theirs.conf_int(0.1))
        assert_allclose(ours.table["p_value"], theirs.pvalues)
        assert ours.facts["test_statistic"] == pytest.approx(theirs.fvalue)
        assert ours.facts["test_p_value"] == pytest.approx(theirs.pvalues["x"])  # The only slope.
        assert "F(1, 39)" in str(ours)
    new = pd.DataFrame({"x": [-1.0, 2]})
    margins = ours.predict(new).table.eval("ci_high - estimate")
    limits = theirs.t_test(np.column_stack([[1, 1], new.x]))
    assert_allclose(margins, limits.conf_int(0.1)[:, 1] - limits.effect)


@pytest.mark.parametrize("ids", [np.arange(32.0) // 2, list("abcdefgh") * 4])
def test_a_missing_cluster_is_a_missing_value(ids):
    data = CARS.assign(id=ids)
    data.loc[[29, 30], "id"] = None  # The only rows of two levels of carb.
    formula = "mpg ~ scale(wt) + factor(carb)"
    expected = uk.fit(data.dropna(), formula, cluster="id").table
    for found in (uk.fit(data, formula, cluster="id"), uk.fit(uk.fit(data, formula), cluster="id")):
        assert (found.facts["n_dropped"], found.facts["missing"]) == (2, {"id": 2})
        pd.testing.assert_frame_equal(found.table, expected)
        assert "errors may well be too small" in " ".join(str(found).split())


def test_a_row_of_leverage_one_costs_only_its_own_error():
    found = uk.fit(CARS, "mpg ~ wt + factor(carb)", errors="hc3")
    rest = smf.ols("mpg ~ wt + C(carb)", CARS[CARS.carb < 6]).fit(cov_type="HC3")
    table = by(found, "name")
    assert table["wt"]["std_error"] == pytest.approx(rest.bse["wt"])
    assert table["factor(carb)8"]["std_error"] is found.facts["test_p_value"] is None
    assert "No robust error for carb: 6 vs 1" in " ".join(str(found).split())


def test_an_exact_dependency_leaves_the_other_errors():
    found = uk.fit(CARS.assign(both=CARS.wt + CARS.hp), "mpg ~ wt + hp + both + am", errors="HC3")
    theirs = smf.ols("mpg ~ wt + hp + am", CARS).fit(cov_type="HC3", use_t=True)
    assert by(found, "name")["am"]["p_value"] == pytest.approx(theirs.pvalues["am"])
    assert found.facts["test_statistic"] == pytest.approx(theirs.fvalue)


def test_too_few_clusters_give_no_overall_test():
    found = uk.fit(CARS, "mpg ~ wt + hp + disp", cluster="cyl")
    assert found.facts["test_p_value"] is None
    assert "too few clusters" in " ".join(str(found).split())


def test_under_separation_the_finite_coefficients_keep_their_robust_errors():
    data = CARS.assign(rare=(CARS.carb > 4) * 1)
    found = uk.fit(data, "vs ~ mpg + rare", errors="HC0")
    theirs = smf.logit("vs ~ mpg", data[data.rare == 0]).fit(disp=0, cov_type="HC0")
    assert_allclose(found.table["std_error"], [*theirs.bse, np.nan], 1e-6)
    assert uk.fit(CARS, "I(wt > 3) ~ wt", errors="HC3").table["std_error"].isna().all()


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("mpg ~ wt", {"errors": "robust"}, "must be HC3"),
        ("mpg ~ wt", {"errors": "HAC", "cluster": "cyl"}, "already allow"),
        ("mpg ~ wt", {"cluster": "cly"}, "Did you mean 'cyl'"),
        ("mpg ~ wt", {"cluster": CARS.cyl}, "name of a column"),
        ("mpg ~ wt", {"cluster": "one"}, "has one value"),
        ("vs ~ wt", {"errors": "HC3", "firth": True}, "without firth"),
    ],
)
def test_what_cannot_be_done_is_explained(formula, options, message):
    with pytest.raises(uk.InputError, match=message):
        uk.fit(CARS.assign(one=1), formula, **options)


def test_clusters_replace_a_fitted_models_other_errors():
    found = uk.fit(uk.fit(CARS, "mpg ~ wt", errors="HC3"), cluster="carb")
    theirs = smf.ols("mpg ~ wt", CARS).fit(cov_type="cluster", cov_kwds={"groups": CARS.carb})
    assert_allclose(found.table["std_error"], theirs.bse)


def test_streamed_ids_of_mixed_length_stay_apart(tmp_path, streaming):
    groups = np.arange(32) // 2
    path = tmp_path / "cars.csv"
    CARS.assign(id=np.where(groups < 8, groups, groups + 10**17)).to_csv(path, index=False)
    streaming(cells=20, chunk=500)
    theirs = smf.ols("mpg ~ wt", CARS).fit(cov_type="cluster", cov_kwds={"groups": groups})
    assert_allclose(uk.fit(path, "mpg ~ wt", cluster="id").table["std_error"], theirs.bse)
