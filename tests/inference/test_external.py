"""Other libraries' robust fits, against their own errors."""

import pickle
import re

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from lifelines import CoxPHFitter
from support import by, column, dataset

import unknot as uk

pytestmark = pytest.mark.filterwarnings("ignore")

BIRTHS = dataset("MASS", "birthwt").assign(ward=np.arange(189) % 40, day=np.arange(189) // 7)
RIGHT = " ~ age + lwt + C(race)"
GAMMA = sm.families.Gamma(sm.families.links.Log())
MODELS = {
    "ols": lambda: smf.ols("bwt" + RIGHT, BIRTHS),
    "dummies": lambda: smf.ols("bwt ~ 0 + C(race) + age + lwt", BIRTHS),
    "wls": lambda: smf.wls("bwt" + RIGHT, BIRTHS, weights=1 + BIRTHS.ftv),
    "logit": lambda: smf.logit("low" + RIGHT, BIRTHS),
    "poisson": lambda: smf.glm("ftv" + RIGHT, BIRTHS, family=sm.families.Poisson()),
    "gaussian": lambda: smf.glm("bwt" + RIGHT, BIRTHS),
    "gamma": lambda: smf.glm("I(1 + ftv)" + RIGHT, BIRTHS, family=GAMMA),
    "probit": lambda: smf.probit("low" + RIGHT, BIRTHS),
}
ERRORS = {
    "HC1": {"cov_type": "HC1"},
    "HC3": {"cov_type": "HC3"},
    "cluster": {"cov_type": "cluster", "cov_kwds": {"groups": BIRTHS.ward}},
    "HAC": {"cov_type": "HAC", "cov_kwds": {"maxlags": 3}},
    "two-way": {"cov_type": "cluster", "cov_kwds": {"groups": BIRTHS[["ward", "day"]].to_numpy()}},
}


@pytest.mark.parametrize("errors", ERRORS)
@pytest.mark.parametrize("kind", MODELS)
def test_a_robust_fit_keeps_its_errors_and_its_vifs(kind, errors):
    theirs, plain = MODELS[kind]().fit(**ERRORS[errors]), MODELS[kind]().fit()
    found = uk.check(theirs)
    assert found.facts["errors"] != "ordinary"
    theirs_for = {re.sub(r"\[(T\.)?|\]", "", name): name for name in theirs.params.index}
    theirs_for["(Intercept)"] = "Intercept"
    for name, row in by(found, "name", "coefficients").items():
        name = theirs_for[name]
        assert row["estimate"] == pytest.approx(theirs.params[name], rel=1e-4)
        assert row["std_error"] == pytest.approx(theirs.bse[name], rel=1e-5)
    assert column(uk.vif(theirs), "gvif") == pytest.approx(column(uk.vif(plain), "gvif"))
    assert column(uk.belsley(theirs), "index") == pytest.approx(column(uk.belsley(plain), "index"))
    assert not uk.dependencies(theirs).findings
    assert "nan" not in str(found).split()


@pytest.mark.parametrize(("kind", "errors"), [("ols", "HC3"), ("logit", "HC0")])
def test_matched_errors_reach_a_refit(kind, errors):
    assert uk.fit(MODELS[kind]().fit(cov_type="HC3")).facts["errors"] == errors
    data = BIRTHS.assign(age=BIRTHS.age.mask(BIRTHS.index == 5))
    model = getattr(smf, kind)("low" + RIGHT, data)
    theirs = model.fit(cov_type="cluster", cov_kwds={"groups": data.ward.drop(5)})
    found = uk.residuals(pickle.loads(pickle.dumps(uk.fit(theirs))), without=1)
    rest = data.drop([0, 5])
    without = getattr(smf, kind)("low" + RIGHT, rest).fit(
        cov_type="cluster", cov_kwds={"groups": rest.ward}
    )
    ours = by(found, "name", "coefficients")["age"]["std_error_without"]
    assert ours == pytest.approx(without.bse["age"], rel=1e-6)
    assert by(found, "test", "tests")["reset"]["valid"]


def test_clusters_without_a_correction_get_that_of_r():
    settings = {"groups": BIRTHS.ward, "use_correction": False}
    theirs = MODELS["logit"]().fit(cov_type="cluster", cov_kwds=settings)
    ours = by(uk.fit(theirs), "name")["age"]["std_error"]
    assert ours == pytest.approx(theirs.bse["age"] * np.sqrt(40 / 39))


@pytest.mark.parametrize("own", [{}, ERRORS["HC3"], ERRORS["HAC"]])
@pytest.mark.parametrize(
    ("asked", "errors"), [({"errors": "HC1"}, "HC1"), ({"cluster": "ward"}, "cluster")]
)
def test_other_errors_can_be_asked_for(own, asked, errors):
    ours = by(uk.fit(MODELS["ols"]().fit(**own), **asked), "name")["age"]["std_error"]
    assert ours == pytest.approx(MODELS["ols"]().fit(**ERRORS[errors]).bse["age"])


@pytest.mark.parametrize("own", ["HC3", "cluster", "HAC"])
@pytest.mark.parametrize("kind", ["ols", "probit"])
def test_ordinary_errors_can_be_asked_for(kind, own):
    found = uk.check(MODELS[kind]().fit(**ERRORS[own]), errors="ordinary")
    expected = column(uk.check(MODELS[kind]().fit()), "std_error", "coefficients")
    assert column(found, "std_error", "coefficients") == pytest.approx(expected)


def test_errors_that_no_refit_would_have_are_not_refitted():
    with pytest.raises(uk.InputError, match="OLS with HAC errors"):
        uk.residuals(MODELS["ols"]().fit(**ERRORS["HAC"]))


@pytest.mark.parametrize("robust", [{"robust": True}, {"cluster_col": "ward"}])
def test_a_robust_lifelines_fit_has_its_own_errors_but_no_joint_test(robust):
    options = {"duration_col": "bwt", "formula": "age + lwt + smoke"}
    theirs, plain = (CoxPHFitter().fit(BIRTHS, **options, **each) for each in (robust, {}))
    assert column(uk.vif(theirs), "vif") == pytest.approx(column(uk.vif(plain), "vif"))
    for model, options in ((theirs, {}), (plain, {"errors": "ordinary"})):
        errors = column(uk.check(theirs, **options), "std_error", "coefficients")
        assert errors == pytest.approx(model.standard_errors_.tolist())
    sums = uk.effects(theirs, combination=["2 * age", "age + lwt"])
    expected = [2 * theirs.standard_errors_["age"], np.nan]
    assert sums.table["std_error"].tolist() == pytest.approx(expected, nan_ok=True)
    factor = CoxPHFitter().fit(BIRTHS, "bwt", formula="age + C(race)", **robust)
    assert uk.effects(factor).table["p_value"].isna().tolist() == [False, True]


def test_a_clustered_cox_model_keeps_its_errors():
    theirs = smf.phreg("bwt ~ age + lwt", BIRTHS).fit(groups=BIRTHS.ward)
    assert column(uk.check(theirs), "std_error", "coefficients") == pytest.approx(theirs.bse)


@pytest.mark.parametrize(
    ("kind", "options", "family"),
    [("gamma", {}, "gamma"), ("poisson", {"scale": "X2"}, "quasipoisson")],
)
def test_families_with_an_estimated_dispersion_are_refitted(kind, options, family):
    theirs = MODELS[kind]().fit(tol=1e-13, **options)
    found = uk.fit(theirs)
    assert found.facts["family"] == family
    assert by(found, "name")["age"]["std_error"] == pytest.approx(theirs.bse["age"], rel=1e-6)


def test_pairs_get_no_ordinary_p_values_from_a_fit_with_other_errors():
    data, formula = dataset("geepack", "dietox").dropna(), "Weight ~ Time + Start"
    autocorrelated = smf.ols(formula, data).fit(cov_type="HAC", cov_kwds={"maxlags": 5})
    for fitted in (autocorrelated, smf.mixedlm(formula, data, groups="Pig").fit()):
        found = uk.correlations(fitted)
        assert column(found, "value") == pytest.approx([data.Time.corr(data.Start)])
        assert found.table[["p_value", "partial_p_value"]].isna().all(axis=None)


@pytest.mark.filterwarnings("ignore:The Sqrt link")
def test_a_poisson_fit_that_cannot_be_refitted_gives_its_dispersion():
    family = sm.families.Poisson(sm.families.links.Sqrt())
    model = smf.glm("Days ~ Eth + Sex", dataset("MASS", "quine"), family=family)
    dispersion = model.fit(scale="X2").scale
    assert f"estimate is {dispersion:.2f}" in " ".join(uk.check(model.fit()).facts["notes"])
