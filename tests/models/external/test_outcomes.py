"""Other libraries' fits of survival, counts, risks and categories, against their own figures."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from lifelines import CoxPHFitter, CoxTimeVaryingFitter
from statsmodels.miscmodels.ordinal_model import OrderedModel
from support import by, column, dataset

import unknot as uk

pytestmark = pytest.mark.filterwarnings("ignore")

LUNG = dataset("survival", "cancer").rename(columns=lambda name: name.replace(".", "_"))
LUNG = LUNG.assign(dead=LUNG.status - 1)
HEART = dataset("survival", "heart")
QUINE = dataset("MASS", "quine")
BIRTHS = dataset("MASS", "birthwt")
BIRTHS = BIRTHS.assign(
    age=BIRTHS.age.mask(BIRTHS.index < 3),
    size=pd.cut(BIRTHS.bwt, [0, 2500, 3200, 9000], labels=["small", "middling", "large"]),
)
ESOPH = dataset("datasets", "esoph")
SURVIVAL = "C(sex) + age + ph_ecog"
DAYS = "Days ~ Eth + Age"
LOW = "low ~ C(race) + age + smoke"
SIZE = "size ~ C(race) + age + smoke"
CASES = "ncases + ncontrols ~ alcgp"
TIGHT = {"method": "newton", "disp": 0, "maxiter": 200}
EXACT = {"fit_options": {"precision": 1e-12, "r_precision": 1e-15}}
LOG_BINOMIAL = sm.families.Binomial(sm.families.links.Log())


def lifelines(penalizer=0.0, **options):
    rows = LUNG.dropna(subset="ph_ecog")
    fitter = CoxPHFitter(penalizer=penalizer)
    return fitter.fit(rows, "time", "dead", formula=SURVIVAL, **EXACT, **options)


def time_varying():
    rows = HEART[["start", "stop", "event", "age", "transplant"]]
    return CoxTimeVaryingFitter().fit(rows, "event", **EXACT)


def phreg(right=SURVIVAL, **options):
    return smf.phreg(f"time ~ {right}", LUNG, status=LUNG.dead, **options).fit()


def entering(lag):
    entry = HEART.start + lag * (HEART.start > 0)
    rows = HEART.assign(start=entry)
    model = smf.phreg("stop ~ age + transplant", rows, status="event", entry="start", ties="efron")
    return model.fit(), rows


def ordered(link):
    rows = BIRTHS.dropna()
    return OrderedModel.from_formula(SIZE, rows, distr=link).fit(**TIGHT)


def counts(**options):
    start = [*smf.poisson(DAYS, QUINE).fit(disp=0).params, 1]
    return smf.negativebinomial(DAYS, QUINE, **options).fit(start, maxiter=200, gtol=1e-9, disp=0)


def glm(formula, data, family, **options):
    return smf.glm(formula, data, family=family).fit(tol=1e-12, maxiter=500, **options)


COX = LUNG, f"Surv(time, dead) ~ {SURVIVAL}"
COUNTS = QUINE, DAYS, {"family": "negative_binomial"}
REFITTED = {
    "Efron": (lambda: phreg(ties="efron"), *COX, {}),
    "strata": (
        lambda: phreg("age + ph_ecog", ties="efron", strata=LUNG.sex),
        LUNG,
        "Surv(time, dead) ~ age + ph_ecog + strata(sex)",
        {},
    ),
    "entry": (
        lambda: entering(0.25)[0],
        HEART.assign(start=HEART.start + 0.25 * (HEART.start > 0)),
        "Surv(start, stop, event) ~ age + transplant",
        {},
    ),
    "NB2": (counts, *COUNTS),
    "NBP": (lambda: sm.NegativeBinomialP.from_formula(DAYS, QUINE).fit(disp=0), *COUNTS),
    "ordered logit": (lambda: ordered("logit"), BIRTHS, SIZE, {}),
    "MNLogit": (
        lambda: smf.mnlogit("race ~ age + smoke", BIRTHS).fit(disp=0),
        BIRTHS,
        "race ~ age + smoke",
        {"family": "multinomial"},
    ),
    "robust MNLogit": (
        lambda: smf.mnlogit("race ~ age + smoke", BIRTHS).fit(disp=0, cov_type="HC0"),
        BIRTHS,
        "race ~ age + smoke",
        {"family": "multinomial", "errors": "HC0"},
    ),
    "two columns": (
        lambda: glm(CASES, ESOPH, sm.families.Binomial()),
        ESOPH,
        "cbind(ncases, ncontrols) ~ alcgp",
        {},
    ),
    "risks": (
        lambda: glm(LOW, BIRTHS, sm.families.Poisson(), cov_type="HC0"),
        BIRTHS,
        LOW,
        {"family": "poisson"},
    ),
    "ordinary risks": (
        lambda: glm(LOW, BIRTHS, sm.families.Poisson()),
        BIRTHS,
        LOW,
        {"family": "poisson", "errors": "ordinary"},
    ),
}
KEPT = {
    "lifelines": (lifelines, "cox", "hazard_ratio"),
    "robust lifelines": (lambda: lifelines(robust=True), "cox", "hazard_ratio"),
    "penalized": (lambda: lifelines(0.1), "cox", "hazard_ratio"),
    "time-varying": (time_varying, "cox", "hazard_ratio"),
    "Breslow": (phreg, "cox", "hazard_ratio"),
    "entry at an event": (lambda: entering(0)[0], "cox", "hazard_ratio"),
    "NB1": (lambda: counts(loglike_method="nb1"), "negative_binomial", "rate_ratio"),
    "fixed alpha": (
        lambda: glm(DAYS, QUINE, sm.families.NegativeBinomial(alpha=0.3)),
        "negative_binomial",
        "rate_ratio",
    ),
    "log-binomial": (lambda: glm(LOW, BIRTHS, LOG_BINOMIAL), "log_binomial", "risk_ratio"),
    "ordered probit": (lambda: ordered("probit"), None, None),
    "cloglog": (
        lambda: glm(LOW, BIRTHS, sm.families.Binomial(sm.families.links.CLogLog())),
        None,
        None,
    ),
}


@cache
def fitted(kind):
    return (REFITTED | KEPT)[kind][0]()


def own_figures(theirs):
    """Estimates and standard errors, for each equation in turn, with no threshold or alpha."""
    if hasattr(theirs, "params_"):
        return theirs.params_.to_numpy(), theirs.standard_errors_.to_numpy()
    size = theirs.model.exog.shape[1]
    return (np.asarray(each)[:size].T.ravel() for each in (theirs.params, theirs.bse))


@pytest.mark.parametrize("kind", REFITTED)
def test_a_fit_that_is_repeated_here_reads_as_one_made_here(kind):
    _, data, formula, options = REFITTED[kind]
    found, native = uk.fit(fitted(kind)), uk.fit(data, formula, **options)
    assert found.tables.keys() == native.tables.keys()
    for name, table in native.tables.items():
        pd.testing.assert_frame_equal(found.tables[name], table, rtol=1e-6)
    for fact in ("family", "event", "categories", "n", "n_events", "errors", "aic"):
        assert found.facts.get(fact) == pytest.approx(native.facts.get(fact), nan_ok=True)
    estimates, errors = own_figures(fitted(kind))
    assert column(found, "estimate") == pytest.approx(estimates, abs=1e-3)
    gap = np.abs(column(found, "std_error") / errors - 1).max()
    assert gap < 0.01 or f"by up to {gap:.0%}" in " ".join(found.facts["notes"])


@pytest.mark.parametrize("kind", KEPT)
def test_any_other_keeps_its_own_figures_on_its_own_scale(kind):
    _, family, ratio = KEPT[kind]
    found = uk.check(fitted(kind))
    table = found.tables["coefficients"]
    estimates, errors = (each[-len(table) :] for each in own_figures(fitted(kind)))
    assert found.facts["family"] == family
    assert table["estimate"].tolist() == pytest.approx(estimates)
    assert table["std_error"].tolist() == pytest.approx(errors, rel=1e-4)
    last = uk.effects(fitted(kind), combination=table["name"].iloc[-1]).table
    assert [key for key in last if key.endswith("_ratio")] == ([ratio] if ratio else [])
    if ratio:
        assert last[ratio][0] == pytest.approx(np.exp(estimates[-1]))
        assert ratio.replace("_", " ") in str(found)
    else:
        assert "odds ratio" not in str(found)


@pytest.mark.parametrize("kind", ["strata", "ordered logit", "MNLogit", "two columns", "Breslow"])
def test_each_can_be_reported(kind):
    assert "nan" not in str(uk.report(fitted(kind))).split()


def test_a_cox_model_without_its_rows_has_the_names_and_facts_of_ours():
    found, native = (uk.check(*given, exposure="sex") for given in ([lifelines()], COX))
    theirs, ours = (each.tables["coefficients"] for each in (found, native))
    pd.testing.assert_frame_equal(theirs, ours[list(theirs)], rtol=1e-6)
    for fact in ("family", "formula", "event", "n", "n_events"):
        assert found.facts[fact] == native.facts[fact]
    assert "Per unit" not in str(found)


def test_a_penalty_hides_no_collinearity(random):
    """The second measure is simulated."""
    rows = LUNG[["time", "dead", "age"]].assign(again=LUNG.age + random.normal(0, 1, len(LUNG)))
    theirs = CoxPHFitter(penalizer=0.5).fit(rows, "time", "dead", **EXACT)
    same = sm.PHReg(rows.time, rows[["age", "again"]], status=rows.dead, ties="efron")
    information = -same.hessian(theirs.params_.to_numpy())
    expected = information.diagonal() * np.linalg.inv(information).diagonal()
    assert column(uk.vif(theirs), "vif") == pytest.approx(expected, rel=1e-5)
    with pytest.raises(uk.InputError, match="exactly dependent"):
        uk.vif(CoxPHFitter(penalizer=0.5).fit(rows.assign(again=2 * rows.age), "time", "dead"))


def test_breslows_method_without_ties_is_fitted_again():
    untied = LUNG.time + LUNG.index / 1000
    theirs = sm.PHReg(untied, LUNG[["age", "sex"]], status=LUNG.dead).fit()
    assert column(uk.fit(theirs), "std_error") == pytest.approx(theirs.bse)


def test_a_status_of_1_and_2_is_refused():
    with pytest.raises(uk.InputError, match="not 0 or 1"):
        uk.vif(smf.phreg("time ~ age", LUNG, status="status", ties="efron").fit())


def test_a_poisson_fit_of_events_in_some_time_gives_rates():
    model = smf.glm("dead ~ age", LUNG, family=sm.families.Poisson(), exposure=LUNG.time)
    assert "rate_ratio" in uk.fit(model.fit()).table


def test_categories_of_text_keep_their_reference():
    theirs = sm.MNLogit(BIRTHS["size"], sm.add_constant(BIRTHS[["lwt"]])).fit(disp=0)
    found = uk.fit(theirs)
    assert found.facts["categories"] == ["small", "middling", "large"]
    assert column(found, "estimate") == pytest.approx(theirs.params.T.to_numpy().ravel())


def test_errors_of_several_equations_are_never_replaced():
    model = smf.mnlogit("race ~ lwt + smoke", BIRTHS)
    theirs = model.fit(disp=0, cov_type="HAC", cov_kwds={"maxlags": 4})
    with pytest.raises(uk.InputError, match="HAC errors"):
        uk.vif(theirs)
    assert uk.fit(theirs, errors="HC0").facts["errors"] == "HC0"


@pytest.mark.parametrize("right", ["C(race) * age", "0 + C(race) + age", "C(race) * drinks"])
def test_dummies_have_the_names_and_labels_of_ours(right):
    data = BIRTHS.assign(drinks=BIRTHS.smoke == 1)
    found, native = uk.fit(smf.ols(f"bwt ~ {right}", data).fit()), uk.fit(data, f"bwt ~ {right}")
    for name, row in by(native, "name").items():
        assert by(found, "name")[name]["label"] == row["label"]
        assert by(found, "name")[name]["estimate"] == pytest.approx(row["estimate"])


@pytest.mark.parametrize("contrast", ["Sum", "Helmert", "Diff", "Poly"])
def test_other_contrasts_are_not_taken_for_dummies(contrast):
    theirs = smf.ols(f"bwt ~ C(race, {contrast}) + age", BIRTHS).fit()
    assert uk.fit(theirs).table["label"].tolist()[1:] == theirs.model.exog_names[1:]


def test_a_dummy_does_not_take_the_name_of_a_variable():
    theirs = smf.ols("Days ~ Eth + EthN", QUINE.assign(EthN=QUINE.index)).fit()
    assert uk.fit(theirs).table["name"].tolist()[1:] == ["Eth[T.N]", "EthN"]
