"""Models fitted by statsmodels and lifelines, against car::vif and rms::vif on the same models."""

import warnings

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from lifelines import CoxPHFitter, WeibullAFTFitter
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.stats.outliers_influence import variance_inflation_factor
from support import by, codes, column, dataset, needs_r, only, run_r

import unknot as uk

RIGHT = "C(race) + age + lwt + smoke"


@pytest.fixture(scope="module")
def births():
    data = dataset("MASS", "birthwt")
    return data.assign(
        w=1 + data.age % 3,
        grade=np.digitize(data.bwt, [2500, 3200]),
        ward=data.bwt.rank(method="first").astype(int) // 25,
        time=data.bwt + np.arange(len(data)) / 1000,
        visits=data.ftv * (1 + data.ptl + data.ui),
    )


def glm(outcome, family, **options):
    return lambda d: smf.glm(f"{outcome} ~ {RIGHT}", d, family=family, **options).fit(tol=1e-13)


NEWTON = {"method": "newton", "disp": 0, "maxiter": 200}
GLM = "glm({} ~ RIGHT, {}, d, epsilon = 1e-14, maxit = 200)"
KINDS = {
    "ols": (lambda d: smf.ols(f"bwt ~ {RIGHT}", d).fit(cov_type="HC3"), "lm(bwt ~ RIGHT, d)"),
    "wls": (
        lambda d: smf.wls(f"bwt ~ {RIGHT}", d, weights=d.w).fit(),
        "lm(bwt ~ RIGHT, d, weights = w)",
    ),
    "logit": (lambda d: smf.logit(f"low ~ {RIGHT}", d).fit(disp=0), GLM.format("low", "binomial")),
    "probit": (
        lambda d: smf.probit(f"low ~ {RIGHT}", d).fit(disp=0),
        GLM.format("low", "binomial('probit')"),
    ),
    "poisson": (
        lambda d: smf.poisson(f"ftv ~ {RIGHT}", d, exposure=d.w).fit(disp=0),
        GLM.format("ftv", "poisson").replace("RIGHT", "RIGHT + offset(log(w))"),
    ),
    "binomial": (glm("low", sm.families.Binomial()), GLM.format("low", "binomial")),
    "gamma": (glm("bwt", sm.families.Gamma()), GLM.format("bwt", "Gamma")),
    "negative binomial": (
        lambda d: smf.negativebinomial(f"visits ~ {RIGHT}", d).fit(
            method="bfgs", gtol=1e-9, maxiter=500, disp=0
        ),
        "MASS::glm.nb(visits ~ RIGHT, d, control = glm.control(1e-13, 200))",
    ),
    "mixed": (
        lambda d: smf.mixedlm(f"I(bwt / 1000) ~ {RIGHT}", d, groups=d.ward).fit(
            method="bfgs", gtol=1e-10
        ),
        "lme4::lmer(I(bwt / 1000) ~ RIGHT + (1 | ward), d)",
    ),
    "ordinal": (
        lambda d: OrderedModel.from_formula(f"grade ~ {RIGHT}", d, distr="logit").fit(**NEWTON),
        "MASS::polr(factor(grade) ~ RIGHT, transform(d, lwt = lwt / 30, age = age / 5), "
        "Hess = TRUE, control = list(reltol = 1e-14, ndeps = rep(1e-5, 7)))",
    ),
    "cox": (
        lambda d: smf.phreg(f"time ~ {RIGHT}", d, status=1 - d.ht).fit(),
        "coxph(Surv(time, 1 - ht) ~ RIGHT, d)",
    ),
    "lifelines": (
        lambda d: CoxPHFitter().fit(
            d.assign(seen=1 - d.ht),
            "time",
            "seen",
            formula=RIGHT,
            fit_options={"precision": 1e-12, "r_precision": 1e-15},
        ),
        "coxph(Surv(time, 1 - ht) ~ RIGHT, d)",
    ),
}


def fitted(kind, data):
    with warnings.catch_warnings(action="ignore"):
        return KINDS[kind][0](data)


@pytest.fixture(scope="module")
def from_r(births, tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    births.to_csv(folder / "d.csv")
    calls = ", ".join(f"`{kind}` = car::vif({call})[, 1]" for kind, (_, call) in KINDS.items())
    cox = "rms = rms::vif(rms::cph(Surv(time, 1 - ht) ~ age + lwt + smoke, d, eps = 1e-10))"
    script = f"library(survival); d <- read.csv('d.csv'); say(list({calls}, {cox}))"
    return run_r(script.replace("RIGHT", RIGHT.replace("C(", "factor(")), folder)


@needs_r
@pytest.mark.parametrize("kind", KINDS)
def test_vifs_equal_those_of_car(kind, births, from_r):
    found = by(uk.vif(fitted(kind, births)), "term")
    ours = [found[term]["gvif"] for term in RIGHT.split(" + ")]
    assert found["C(race)"]["df"] == 2
    assert ours == pytest.approx(from_r[kind], rel=1e-6)


@needs_r
def test_a_cox_model_keeps_its_first_predictor(births, from_r):
    data = births[["age", "lwt", "smoke", "time"]].assign(seen=1 - births.ht)
    arrays = sm.PHReg(data.time, data[["age", "lwt", "smoke"]], status=data.seen).fit()
    for model in (arrays, CoxPHFitter().fit(data, "time", "seen")):
        assert column(uk.vif(model), "gvif") == pytest.approx(from_r["rms"], rel=1e-6)


@pytest.mark.parametrize("kind", KINDS)
def test_check_does_what_it_can_and_says_what_it_cannot(kind, births):
    # The wards are cut from the outcome, so they would call for clustered errors, and a refit.
    model = fitted(kind, births if kind == "mixed" else births.drop(columns="ward"))
    found = uk.check(model)
    # "ols" has HC3, so its RESET needs a refit.
    own = kind not in ("ols", "probit", "gamma", "mixed", "lifelines")
    assert ("a pattern in the residuals" not in " ".join(found.facts["not_checked"])) == own
    assert "Not checked" in str(found)
    assert "collinearity" in found.facts["fine"]
    theirs = (
        model.params_["age"]
        if kind == "lifelines"
        else dict(zip(model.model.exog_names, model.params, strict=False))["age"]
    )
    assert by(found, "name", "coefficients")["age"]["estimate"] == pytest.approx(theirs, rel=1e-6)


@pytest.mark.parametrize("place", [0, 2, None])
def test_the_intercept_is_found_wherever_it_is(births, place):
    design = births[["age", "lwt"]].to_numpy(float)
    design = design if place is None else np.insert(design, place, 1, axis=1)
    found = column(uk.vif(sm.OLS(births.bwt.to_numpy(), design).fit()), "vif")
    cosine = design[:, 0] @ design[:, 1] / np.prod(np.linalg.norm(design[:, :2], axis=0))
    expected = 1 / (1 - (cosine if place is None else births.age.corr(births.lwt)) ** 2)
    assert found == pytest.approx([expected] * 2)


def test_interactions_and_powers_keep_their_relatives(births):
    model = smf.ols("bwt ~ age * C(race) + lwt + I(lwt ** 2)", births).fit()
    theirs, ours = by(uk.vif(model), "term"), uk.vif(births, "bwt ~ age * C(race) + lwt + I(lwt^2)")
    for term, row in by(ours, "term").items():
        assert theirs[term]["essential_vif"] == pytest.approx(row["essential_vif"])
    at = model.model.exog_names.index("lwt")
    assert theirs["lwt"]["vif"] == pytest.approx(variance_inflation_factor(model.model.exog, at))


@pytest.mark.parametrize("fit", [smf.ols, smf.probit])
def test_rows_keep_their_numbers_when_the_fit_dropped_some(births, fit):
    data = births.assign(total=births.age + births.lwt, age=births.age.mask(births.index < 5))
    data.loc[40, "total"] += 60
    with warnings.catch_warnings(action="ignore"):  # The one row separates a probit model.
        model = fit("low ~ age + lwt + total", data).fit(disp=0)
    found = uk.check(model)
    assert (found.facts["n"], found.facts["n_dropped"]) == (184, 5)
    assert only(found, "broken_identity").rows == [41]
    assert not only(found, "broken_identity").advice.endswith(":")


def test_an_overlap_in_a_cox_model_has_its_joint_test(births, random):
    data = births[["age", "lwt", "time"]].assign(
        again=births.lwt + random.normal(0, 3, len(births))
    )
    model = CoxPHFitter().fit(data, "time")
    pair = ["lwt", "again"]
    estimates, covariance = model.params_[pair], model.variance_matrix_.loc[pair, pair]
    test = only(uk.check(model), "overlap").evidence["joint_test"]
    assert test["statistic"] == pytest.approx(estimates @ np.linalg.solve(covariance, estimates))


def test_an_exact_dependency_that_statsmodels_fitted_in_silence(births):
    with warnings.catch_warnings(action="ignore"):
        model = smf.ols(
            "bwt ~ age + lwt + total + smoke", births.assign(total=births.age + births.lwt)
        ).fit()
    found = uk.vif(model)
    assert codes(found) == ["dependency"]
    assert found.table["vif"].tolist()[:3] == [np.inf] * 3


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda d: smf.quantreg("bwt ~ age + lwt", d).fit(), "QuantReg"),
        (lambda d: smf.gee("bwt ~ age + lwt", "ward", d).fit(), "GEE"),
        (lambda d: smf.ols("bwt ~ age + lwt", d), "has not been fitted"),
        (lambda d: smf.ols("bwt ~ age + lwt", d).fit_regularized(alpha=1), "penalized OLS"),
        (lambda d: CoxPHFitter(), "has not been fitted"),
        (lambda d: CoxPHFitter(penalizer=1, l1_ratio=1).fit(d[["age", "time"]], "time"), "L1"),
        (lambda d: WeibullAFTFitter(), "WeibullAFTFitter"),
    ],
)
def test_other_kinds_are_refused_by_name(births, make, named):
    with pytest.raises(uk.InputError, match=named):
        uk.vif(make(births))


@pytest.mark.parametrize("kind", ["logit", "probit", "lifelines"])
@pytest.mark.parametrize("name", ["fit", "belsley", "dependencies", "correlations", "commonality"])
def test_every_analysis_answers_or_refuses_clearly(births, kind, name):
    refused = {
        "probit": ("fit", "commonality"),
        "lifelines": ("fit", "commonality", "belsley", "correlations"),
    }
    if name in refused.get(kind, ()):
        with pytest.raises(uk.InputError, match=r"Probit|CoxPHFitter"):
            getattr(uk, name)(fitted(kind, births))
    else:
        assert "189 of 189 rows" in str(getattr(uk, name)(fitted(kind, births)))
