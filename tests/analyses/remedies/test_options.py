"""A model's options and family, in `remedies` and in each remedy that rewrites a formula."""

import numpy as np
import pytest
import statsmodels.formula.api as smf
from support import by, column, dataset, needs_r, rows, run_r

import unknot as uk
from unknot.inference.kinds import infer
from unknot.models.folds import split
from unknot.output.blocks import sections

STATES = dataset("plm", "Produc")[["state", "region", "gsp", "pcap", "pc", "emp", "unemp"]]
STATES = STATES.assign(**{name: np.log(STATES[name]) for name in ("pcap", "pc", "emp")})
STATES = STATES.assign(y=np.log(STATES.gsp), high=(STATES.unemp > 7) * 1)
WHOLE = "pcap + pc + emp * unemp"


def said(result):
    return " ".join(str(result).split())


@needs_r
@pytest.mark.parametrize(
    ("outcome", "options", "fit", "covariance"),
    [
        ("y", {"errors": "HC3"}, "lm(f, d)", "vcovHC(m)"),
        ("y", {"cluster": "state"}, "lm(f, d)", "vcovCL(m, d$state)"),
        ("gsp", {"family": "quasipoisson"}, "glm(f, quasipoisson, d, control = k)", "vcov(m)"),
        (
            "gsp",
            {"family": "gamma", "cluster": "state"},
            'glm(f, Gamma("log"), d, control = k)',
            "vcovCL(m, d$state)",
        ),
    ],
)
def test_errors_before_and_after_are_the_models_own(outcome, options, fit, covariance, tmp_path):
    formula, options = f"{outcome} ~ {WHOLE}", options | {"level": 0.9}
    found = [
        uk.prune(STATES, formula, **options),
        uk.center(STATES, formula, **options),
        uk.combine(STATES, formula, variables=["pcap", "pc"], **options),
    ]
    STATES.to_csv(tmp_path / "d.csv")
    formulas = ", ".join(f'"{each}"' for each in [formula, *(each.formula for each in found)])
    before, *after = run_r(
        'library(sandwich); d <- read.csv("d.csv"); k <- list(epsilon = 1e-14, maxit = 100)\n'
        "center <- function(x) x - mean(x)\n"
        f"say(lapply(c({formulas}), function(f) {{\n"
        f"m <- {fit}; unname(sqrt(diag({covariance}))) }}))",
        tmp_path,
    )
    for each, errors in zip(found, after, strict=True):
        assert column(each, "std_error", "coefficients") == pytest.approx(errors, 1e-6)
        assert column(each, "std_error_before", "coefficients")[0] == pytest.approx(before[0], 1e-6)
        assert "AIC" not in said(each)
        assert each.facts["aic"] is None or np.isnan(each.facts["aic"])
        assert all(f"{key}=" in said(each) for key in options)
    unlinked = STATES.drop(columns=["state", "region"]).sample(frac=1, random_state=0)
    compared = uk.remedies(
        STATES if "cluster" in options else unlinked, formula, folds=0, **options
    )
    estimates = rows(compared, "estimates")
    for name, errors in [("as it is", before), ("pruned", after[0]), ("centred", after[1])]:
        own = [row["std_error"] for row in estimates if row["remedy"] == name]
        assert own == pytest.approx(errors[1:], 1e-6)
    assert "90% CI" in said(compared)


@pytest.mark.parametrize("option", ["firth", "profile"])
def test_a_remedied_model_equals_a_fresh_fit_under_the_same_option(option):
    data = dataset("MASS", "birthwt").assign(kg=lambda d: d.lwt / 2.2 + d.age % 3)
    found = uk.prune(data, "low ~ lwt + kg + smoke", **{option: True})
    fresh = uk.fit(data, found.formula, **{option: True})
    for key in ("estimate", "ci_low", "ci_high"):
        assert column(found, key, "coefficients") == pytest.approx(column(fresh, key), 1e-6)
    assert found.facts["deviance"] == pytest.approx(fresh.facts["deviance"])


def test_the_score_is_tested_by_the_models_own_errors():
    found = uk.combine(STATES, "y ~ pcap + pc + unemp", variables=["pcap", "pc"], cluster="state")
    groups = {"groups": STATES.state.factorize()[0]}
    theirs = smf.ols("y ~ pcap + pc + unemp", STATES).fit(cov_type="cluster", cov_kwds=groups)
    expected = theirs.f_test([0, STATES.pcap.std(), -STATES.pc.std(), 0])
    assert found.facts["test_p_value"] == pytest.approx(expected.pvalue)


def test_no_verdict_rests_on_the_errors_of_an_overdispersed_model():
    formula = "gsp ~ pcap + pc + emp + unemp"
    unlinked = STATES.drop(columns=["state", "region"]).sample(frac=1, random_state=0)
    plain, quasi = (
        uk.remedies(unlinked, formula, family=family, exposure="pcap", folds=0)
        for family in ("poisson", "quasipoisson")
    )
    assert plain.findings[0].evidence["kind"] == "overdispersion"
    for key in ("moved", "std_error", "call"):
        assert [row[key] for row in rows(plain)] == [row[key] for row in rows(quasi)]
    plain, quasi = (
        uk.combine(STATES, formula, variables=["pcap", "pc"], family=family)
        for family in ("poisson", "quasipoisson")
    )
    assert "AIC from" not in said(plain)  # The finding has one, against another family.
    assert said(plain).count("Moved by") == said(quasi).count("Moved by")
    assert "Quasi-Poisson F test" in said(plain)


def test_held_out_rows_are_whole_clusters():
    found = uk.remedies(STATES, "y ~ pcap + pc + unemp", cluster="region")
    assert found.facts["folds"] == 9
    total = sum(
        (
            (smf.ols("y ~ pcap + pc + unemp", STATES.drop(held.index)).fit().predict(held) - held.y)
            ** 2
        ).sum()
        for _, held in STATES.groupby("region")
    )
    assert rows(found)[0]["cv_error"] == pytest.approx((total / len(STATES)) ** 0.5)
    assert all('cluster="region"' in row["call"] for row in rows(found))
    assert "whole clusters of region" in said(found)
    names = ["groups", "comparison", "estimates", "calls", "recommendation"]
    assert [each.name for each in sections(found.blocks(), *names)] == names


def test_two_clusters_are_too_few_to_tune_inside_a_fold():
    found = uk.remedies(STATES, "y ~ pcap + pc + emp", cluster="high", goal="predict")
    assert "3 folds and clusters" in by(found, "kind")["ridge"]["note"]
    assert found.facts["recommended"] == "as it is"


def test_shrunk_fits_are_left_out_under_firth():
    found = uk.remedies(STATES[::6], "high ~ pcap + pc + emp", firth=True, folds=3)
    for row in rows(found):
        shrunk = row["kind"] in ("ridge", "lasso", "pcr")
        assert ("Firth" in row["note"]) == shrunk
        assert ("firth=True" in row["call"]) != shrunk


@pytest.mark.parametrize("options", [{"errors": "HC1"}, {"cluster": "state"}])
def test_a_training_model_has_the_robust_errors_of_its_own_rows(options):
    folds = split(uk.fit(STATES, "y ~ pcap + unemp", **options).model, 4, 0)
    numbers = (
        folds.numbers[STATES.state.factorize(sort=True)[0]]
        if "cluster" in options
        else folds.numbers
    )
    expected = uk.fit(STATES[numbers != 1], "y ~ pcap + unemp", **options)
    errors = infer(folds.training(1)).coefficients["std_error"]
    assert errors == pytest.approx(column(expected, "std_error"))


def test_pruned_data_keep_the_cluster_column(tmp_path):
    STATES.to_csv(path := tmp_path / "states.csv", index=False)
    for data in (STATES, path):
        found = uk.prune(data, "y ~ pcap + pc + emp", cluster="state")
        assert "state" in found.data.columns
    copied = STATES.assign(area=STATES.region)
    found = uk.prune(copied, "y ~ area + region", cluster="region", keep="area")
    assert found.facts["dropped"] == ["region"]
    assert "region" in found.data.columns
