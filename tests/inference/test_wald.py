"""Robust errors and tests in every family, against R's sandwich and lmtest on public data."""

import numpy as np
import pytest
from support import assert_same, column, dataset, needs_r, run_r

import unknot as uk
from unknot.inference.kinds import infer
from unknot.models.folds import split
from unknot.models.resampling import bootstrap, drawn

R_FITS = {
    "linear": "lm({}, d)",
    "logistic": "glm({}, binomial(), d, control = tight)",
    "poisson": "glm({}, poisson(), d, control = tight)",
    "quasipoisson": "glm({}, quasipoisson(), d, control = tight)",
    "gamma": 'glm({}, Gamma("log"), d, control = tight)',
}


@pytest.fixture(scope="module")
def epilepsy():
    data = dataset("MASS", "epil")
    return data.assign(many=(data["y"] > 4) * 1, positive=data["y"] + 0.5)


@needs_r
@pytest.mark.parametrize("family", R_FITS)
def test_errors_and_nested_tests_equal_sandwich(family, epilepsy, tmp_path):
    outcome = {"logistic": "many", "gamma": "positive"}.get(family, "y")
    formula = f"{outcome} ~ lbase * trt + lage + factor(period)"
    epilepsy.to_csv(tmp_path / "d.csv", index=False)
    r = run_r(
        f"""d <- read.csv("d.csv"); tight <- list(epsilon = 1e-15, maxit = 500)
        m <- {R_FITS[family].format(formula)}
        if (inherits(m, "glm")) m <- update(m, start = coef(m))
        both <- function(v) list(errors = unname(sqrt(diag(v))),
            trend = car::linearHypothesis(m, c("factor(period)3 = 2 * factor(period)2",
                "factor(period)4 = 3 * factor(period)2"), vcov. = v, test = "Chisq")$Chisq[2],
            terms = if (inherits(m, "glm")) car::Anova(m, vcov. = v, test.statistic = "Wald")
                    else car::Anova(m, vcov. = v))
        kinds <- sapply(paste0("HC", 0:3), sandwich::vcovHC, x = m, simplify = FALSE)
        say(lapply(c(kinds, list(cluster = sandwich::vcovCL(m, ~subject))), both))""",
        tmp_path,
    )
    trend = uk.fit(epilepsy, formula.replace("factor(period)", "period"), family=family).model
    for kind, expected in r.items():
        options = {"cluster": "subject"} if kind == "cluster" else {"errors": kind}
        fit = uk.fit(epilepsy, formula, family=family, **options)
        assert column(fit, "std_error") == pytest.approx(expected["errors"], rel=1e-6), kind
        inference, is_f = infer(fit.model), family == "linear"
        test = inference.test_against(trend)
        assert test.statistic * (2 if is_f else 1) == pytest.approx(expected["trend"], rel=1e-6)
        terms = [inference.type_ii_test(term).statistic for term in range(5)]
        theirs = [row["F" if is_f else "Chisq"] for row in expected["terms"][:5]]
        assert terms == pytest.approx(theirs, rel=1e-6), kind


@pytest.mark.parametrize(
    "formula", ["y ~ lage + I(lage^2) + trt", "y ~ 0 + trt + lage", "y ~ lage + I(2 * lage) + trt"]
)
def test_wald_tests_of_awkward_terms_equal_those_of_nested_fits_by_hand(formula, epilepsy):
    model = uk.fit(epilepsy, formula, errors="HC0").model
    x = model.design.code(model.source.whole).full()[:, :-1]
    x = x @ np.linalg.inv(model.design.centring.to_model(np.eye(x.shape[1])))
    x, y = x[:, model.design.fitted], epilepsy["y"].to_numpy()
    for term, span in enumerate(model.design.spans):
        rest = x[:, ~np.isin(model.design.fitted, span)]
        left = x - rest @ np.linalg.lstsq(rest, x)[0]
        axes, sizes, _ = np.linalg.svd(left, full_matrices=False)
        added, residuals = axes[:, sizes > 1e-8], y - x @ np.linalg.lstsq(x, y)[0]
        test = infer(model).type_ii_test(term)
        assert test.df == added.shape[1]
        if test.df:
            meat = (added.T * residuals**2) @ added
            expected = y @ added @ np.linalg.solve(meat, added.T @ y) / test.df
            assert test.statistic == pytest.approx(expected, rel=1e-8)


def test_folds_and_resamples_keep_each_cluster_whole(epilepsy):
    shuffled = epilepsy.sample(frac=1, random_state=1)
    model = uk.fit(shuffled, "y ~ trt + lbase", cluster="subject").model
    folds = drawn(model, split(model, 5, 0).numbers)(model.source.whole)
    repeats = bootstrap(model, np.random.default_rng(0))().repeats(model.source.whole)
    per_cluster = shuffled.assign(fold=folds, repeats=repeats).groupby("subject")[
        ["fold", "repeats"]
    ]
    assert (per_cluster.nunique() == 1).all(axis=None)
    assert set(folds) == set(range(5))
    assert per_cluster.first()["repeats"].sum() == 59


def test_a_cluster_drawn_twice_counts_as_two(epilepsy):
    model = uk.fit(epilepsy, "many ~ trt + lbase", cluster="subject").model
    resample = bootstrap(model, np.random.default_rng(0))()
    repeats = resample.repeats(model.source.whole)
    copies = epilepsy.loc[epilepsy.index.repeat(repeats)]
    copies["copy"] = copies["subject"] * 100 + copies.groupby(level=0).cumcount()
    theirs = column(uk.fit(copies, "many ~ trt + lbase", cluster="copy"), "std_error")
    assert infer(resample).coefficients["std_error"] == pytest.approx(theirs, rel=0.01)


@pytest.mark.parametrize("ids", [int, "patient {}".format])
def test_clusters_in_a_streamed_file_equal_those_in_memory(ids, epilepsy, streaming, tmp_path):
    data = epilepsy.assign(subject=epilepsy["subject"].map(ids)).sample(frac=1, random_state=2)
    data.to_parquet(path := tmp_path / "d.parquet", index=False)
    formulas = ["many ~ lbase", "many ~ lbase + trt + lage"]
    held = uk.compare(path, formulas, cluster="subject", folds=3)
    streaming(200)
    assert_same(uk.compare(path, formulas, cluster="subject", folds=3), held)


def test_options_given_with_a_fitted_model_change_only_themselves(epilepsy):
    clustered = uk.fit(epilepsy, "many ~ trt + lbase", cluster="subject", level=0.9)
    assert uk.fit(clustered, errors="hc1").facts["n_clusters"] == 59
    plain = uk.fit(epilepsy, "many ~ trt + lbase", level=0.9)
    assert_same(uk.fit(clustered, errors="ordinary"), plain)
    assert_same(uk.fit(uk.fit(plain, firth=True), firth=False), plain)
