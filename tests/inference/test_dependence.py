"""Multi-way clusters, corrections for few clusters, HAC errors and the Durbin-Watson test."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from scipy import stats
from support import by, column, dataset, needs_r, run_r

import unknot as uk
from unknot.cli.main import main
from unknot.inference.few_clusters import thin_columns
from unknot.inference.kinds import infer
from unknot.models.folds import split
from unknot.models.resampling import bootstrap, drawn

pytestmark = pytest.mark.filterwarnings("error")
PRODUC = dataset("plm", "Produc")
BARIUM = dataset("wooldridge", "barium")
OUTPUT = "log(gsp) ~ log(pcap) + log(emp) + unemp"
IMPORTS = "lchnimp ~ lchempi + lgas + lrtwex"


def errors(*data, **options):
    return np.array(column(uk.fit(*data, **options), "std_error"), float)


@needs_r
def test_against_sandwich_and_lmtest(tmp_path):
    series = BARIUM.assign(count=BARIUM["chnimp"].round()).sample(frac=1, random_state=1)
    series.loc[[5, 60], "lgas"] = np.nan
    panel = PRODUC.assign(high=(PRODUC["unemp"] > 7) * 1, third=np.arange(816) % 11)
    panel.to_csv(tmp_path / "p.csv")
    series.to_csv(tmp_path / "s.csv")
    theirs = run_r(
        f"""library(sandwich); p <- read.csv("p.csv"); s <- read.csv("s.csv")
        s <- s[!is.na(s$lgas), ]; se <- function(v) sqrt(diag(v))
        m <- lm({OUTPUT}, p); g <- glm(high ~ log(emp), binomial, p, epsilon = 1e-14)
        f <- lm({OUTPUT} + factor(year), p); l <- lm({IMPORTS}, s)
        k <- glm(count ~ lchempi + lgas, poisson, s, epsilon = 1e-14)
        nw <- function(m, lag) se(NeweyWest(m, lag, s$t, prewhite = FALSE, adjust = TRUE))
        dw <- function(d) unlist(lmtest::dwtest({IMPORTS}, d$t, data = d)[c(1, 4)])
        say(list(se(vcovCL(m, ~ state + year)), se(vcovCL(m, ~ state + year + third)),
          se(vcovCL(g, ~ region + year)), se(vcovCL(f, ~ state + year))[2:4],
          se(vcovCL(m, paste(p$region, p$year))),
          nw(l, NULL), nw(l, 4), nw(l, 0), nw(k, NULL), nw(k, 3),
          se(vcovPL(m, ~state, ~year)), dw(s), dw(s[s$t <= 40, ])))""",
        tmp_path,
    )

    def durbin_watson(data):
        test = by(uk.residuals(data, IMPORTS, time="t"), "test", "tests")["durbin_watson"]
        return test["statistic"], test["p_value"]

    hac = {"errors": "HAC", "time": "t"}
    counts = {"family": "poisson", **hac}
    ours = [
        errors(panel, OUTPUT, cluster=["state", "year"]),
        errors(panel, OUTPUT, cluster=["state", "year", "third"]),
        errors(panel, "high ~ log(emp)", family="logistic", cluster=["region", "year"]),
        errors(panel, f"{OUTPUT} + factor(year)", cluster=["state", "year"])[1:4],
        errors(panel, OUTPUT, cluster="region:year"),
        *(errors(series, IMPORTS, lags=lags, **hac) for lags in (None, 4, 0)),
        *(errors(series, "count ~ lchempi + lgas", lags=lags, **counts) for lags in (None, 3)),
        errors(panel, OUTPUT, errors="HAC", time="year"),
        durbin_watson(series),
        durbin_watson(series[series["t"] <= 40]),
    ]
    for at, (found, expected) in enumerate(zip(ours, theirs, strict=True)):
        assert_allclose(found, expected, rtol=1e-6, err_msg=str(at))


@needs_r
def test_every_type_of_vcovcl(tmp_path):
    panel = PRODUC.iloc[::5].assign(high=lambda d: (d["unemp"] > 7) * 1, w=lambda d: d["hwy"] / 1e4)
    panel = panel.assign(count=panel["unemp"].round())
    panel.to_csv(tmp_path / "p.csv")
    theirs = run_r(
        """library(sandwich); p <- read.csv("p.csv"); found <- list()
        for (v in list(NULL, p$w)) for (m in list(lm(unemp ~ log(emp), p, weights = v),
            glm(high ~ log(emp), quasibinomial, p, v, epsilon = 1e-14),
            glm(count ~ log(emp), poisson, p, v, epsilon = 1e-14)))
          for (by in list("region", c("region", "year"), c("state", "year"))) for (type in 0:3)
            found <- c(found, list(sqrt(diag(vcovCL(m, p[by], paste0("HC", type))))))
        say(found)""",
        tmp_path,
    )
    ours = [
        errors(panel, f"{y} ~ log(emp)", family=family, cluster=by, errors=f"HC{kind}", **weights)
        for weights in ({}, {"weights": "w", "weight_type": "sampling"})
        for y, family in (("unemp", "linear"), ("high", "logistic"), ("count", "poisson"))
        for by in ("region", ["region", "year"], ["state", "year"])
        for kind in range(4)
    ]
    assert_allclose(ours, theirs, rtol=1e-6)


@needs_r
def test_absorbed_two_way_errors_are_fixests(tmp_path):
    training = dataset("wooldridge", "jtrain").rename(columns={"fcode": "state"})
    PRODUC.to_csv(tmp_path / "p.csv")
    training.to_csv(tmp_path / "t.csv")
    plain, repaired = f"{OUTPUT} | state + year", "lscrap ~ grant + grant_1 | state + year"
    script = f"""of <- function(formula, file) {{
      m <- fixest::feols(formula, read.csv(file), cluster = ~ state + year)
      c(fixest::se(m), fixest::pvalue(m)) }}
    say(list(of({plain}, "p.csv"), of({repaired}, "t.csv")))"""
    models = [(PRODUC, plain), (training, repaired)]
    for model, theirs in zip(models, run_r(script, tmp_path), strict=True):
        found = uk.fit(*model, cluster=["state", "year"])
        assert_allclose([*column(found, "std_error"), *column(found, "p_value")], theirs, rtol=1e-6)


def test_cr2_and_its_degrees_of_freedom_by_brute_force(random):
    group = np.repeat(np.arange(9), random.integers(2, 12, 9))
    count = len(group)
    data = pd.DataFrame({"g": group, "a": random.normal(size=count), "b": group % 3 == 0})
    data = data.assign(b=data["b"] * 1.0, y=random.normal(size=count))
    design = np.column_stack([np.ones(count), data["a"], data["b"]])
    solver = np.linalg.pinv(design)
    maker = np.eye(count) - design @ solver
    parts = []  # Each cluster's share of the estimates' errors, as a function of the outcome.
    for each in range(9):
        own = group == each
        sizes, axes = np.linalg.eigh(maker[np.ix_(own, own)])
        parts.append(solver[:, own] @ (axes / np.sqrt(sizes)) @ axes.T @ maker[own])
    parts = np.array(parts)

    def wishart_df(chosen):
        root = np.linalg.cholesky((solver @ solver.T)[np.ix_(chosen, chosen)])
        scaled = np.linalg.inv(root) @ parts[:, chosen]
        forms = np.einsum("gsi,gtj->stij", scaled, scaled)
        variance = np.sum(forms * forms) + np.sum(forms * forms.transpose(0, 1, 3, 2))
        return len(chosen) * (len(chosen) + 1) / variance

    found = uk.fit(data, "y ~ a + b", cluster="g", errors="HC2")
    shifts, estimates = parts @ data["y"].to_numpy(), solver @ data["y"]
    covariance = shifts.T @ shifts
    expected = np.sqrt(covariance.diagonal())
    df = [wishart_df([at]) for at in range(3)]
    assert_allclose(column(found, "std_error"), expected)
    assert_allclose(column(found, "p_value"), 2 * stats.t.sf(np.abs(estimates / expected), df))
    assert_allclose(column(found, "ci_high"), estimates + stats.t.ppf(0.975, df) * expected)
    joint = wishart_df([1, 2])
    ratio = estimates[1:] @ np.linalg.solve(covariance[1:, 1:], estimates[1:]) / 2
    p_value = stats.f.sf(ratio * (joint - 1) / joint, 2, joint - 1)
    assert_allclose(infer(found.model).overall_test().p_value, p_value)


@pytest.mark.parametrize(("formula", "weights"), [(OUTPUT, None), (f"{OUTPUT} | state", "emp")])
def test_cr3_is_the_jackknife(formula, weights):
    def slopes(data):
        return np.array(column(uk.fit(data, formula, weights=weights), "estimate"))

    left_out = [slopes(PRODUC[PRODUC["region"] != at]) for at in range(1, 10)]
    expected = np.linalg.norm(left_out - slopes(PRODUC), axis=0)
    found = errors(PRODUC, formula, weights=weights, cluster="region", errors="HC3")
    assert_allclose(found, expected, rtol=1e-6)


def test_a_level_in_few_clusters(random):
    site = np.repeat(np.arange(60), 500)
    arm = np.where(site < 2, "two", np.where(site == 2, "one", "many"))
    data = {"site": site, "arm": arm, "x": random.normal(size=len(site))}
    data["y"] = random.normal(size=60)[site] + random.normal(size=len(site))
    plain = uk.fit(data, "y ~ x + arm", cluster="site")
    assert thin_columns(plain.model) == pytest.approx({2: 1, 3: 2}, rel=0.1)
    corrected = by(uk.fit(plain, errors="HC2"), "name")
    assert corrected["armone"]["std_error"] is None
    margin = corrected["armtwo"]["ci_high"] - corrected["armtwo"]["estimate"]
    assert margin > 8 * corrected["armtwo"]["std_error"]  # About one degree of freedom.


def test_a_negative_variance_gives_no_error_and_no_test():
    data, formula = dataset("plm", "EmplUK"), "log(emp) ~ log(wage) + log(capital) + factor(year)"
    found = uk.fit(data, formula, cluster=["firm", "year"])
    assert np.isnan(errors(found)).tolist() == [False] * 3 + [True] * 8  # As in vcovCL.
    assert np.isnan(infer(found.model).test([2]).p_value)
    assert any("1977" in each for each in found.facts["cautions"])


def test_lags_are_given_for_each_model_and_many_get_a_caution():
    data, hac = dataset("wooldridge", "hseinv"), {"errors": "HAC", "time": "year"}
    formulas = ["linvpc ~ lprice", "linvpc ~ lprice + year"]
    printed = " ".join(str(uk.compare(data, formulas, **hac)).split())
    for at, formula in enumerate(formulas, 1):
        assert f"{uk.fit(data, formula, **hac).facts['lags']} lags in model {at}" in printed
    few, many = (uk.fit(BARIUM, IMPORTS, errors="HAC", lags=lags) for lags in (4, 100))
    assert (len(few.facts["cautions"]), len(many.facts["cautions"])) == (0, 1)


@pytest.mark.parametrize(
    "options",
    [
        {"cluster": ["state", "year", "region"]},
        {"cluster": "region:year"},
        {"cluster": "region", "errors": "HC2"},
        {"cluster": ["state", "year"], "errors": "HC3"},
        {"errors": "HAC", "time": "year"},
    ],
)
def test_streams_and_flags_give_the_same(options, tmp_path, streaming):
    expected = uk.fit(PRODUC, OUTPUT, **options)
    PRODUC.sample(frac=1, random_state=2).to_csv(path := tmp_path / "p.csv", index=False)
    flags = [f"--{key}={each}" for key, value in options.items() for each in np.ravel(value)]
    printed = CliRunner().invoke(main, ["fit", str(path), OUTPUT, *flags]).output
    assert printed.split() == str(expected).split()
    streaming(1500)
    found = uk.fit(path, OUTPUT, **options)
    assert found.model.source.stream
    assert_allclose(column(found, "ci_low"), column(expected, "ci_low"))


def test_times_may_be_dates_or_text_or_the_order_of_the_rows():
    months = pd.date_range("1978-02-01", periods=len(BARIUM), freq="MS")
    data = BARIUM.assign(date=months, text=months.strftime("%Ym%m"))
    expected = errors(data, IMPORTS, errors="HAC")
    for time in ("t", "date", "text"):
        shuffled = data.sample(frac=1, random_state=3)
        assert_allclose(errors(shuffled, IMPORTS, errors="HAC", time=time), expected)
    assert_allclose(errors(uk.fit(data, IMPORTS), errors="HAC"), expected)


def test_folds_and_resamples_are_blocks_of_time(random):
    data = BARIUM.sample(frac=1, random_state=4)
    model = uk.fit(data, IMPORTS, time="t").model
    order, whole = np.argsort(data["t"].to_numpy()), model.source.whole
    folds = drawn(model, split(model, 5, 0).numbers)(whole)[order]
    assert (np.diff(folds) >= 0).all()
    assert np.bincount(folds).tolist() == [27, 26, 26, 26, 26]
    repeats = bootstrap(model, random)().repeats(whole)[order]
    assert repeats.sum() == 131
    assert np.count_nonzero(np.diff(repeats)) <= 2 * 14  # Each block has two ends.


def test_multiway_folds_keep_the_way_with_fewest_clusters_whole():
    model = uk.fit(PRODUC, OUTPUT, cluster=["state", "year"]).model
    folds = drawn(model, split(model, 5, 0).numbers)(model.source.whole)
    assert PRODUC.assign(fold=folds).groupby("year")["fold"].nunique().max() == 1


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        (OUTPUT, {"errors": "HAC", "cluster": "state"}),
        (OUTPUT, {"errors": "HAC", "time": "state"}),
        (OUTPUT, {"errors": "HAC", "time": "year", "lags": 17}),
        (OUTPUT, {"errors": "HAC", "lags": -1}),
        (OUTPUT, {"lags": 2}),
        (OUTPUT, {"cluster": ["state", "year"], "strata": "region"}),
        (OUTPUT, {"cluster": "state:nothing"}),
        (f"{OUTPUT} | year", {"cluster": "state", "errors": "HC3"}),
    ],
)
def test_refusals(formula, options):
    with pytest.raises(uk.InputError):
        uk.fit(PRODUC, formula, **options)


def test_a_column_may_have_a_colon_in_its_name():
    found = uk.fit(PRODUC.rename(columns={"state": "a:b"}), OUTPUT, cluster="a:b")
    assert_allclose(column(found, "std_error"), errors(PRODUC, OUTPUT, cluster="state"))
