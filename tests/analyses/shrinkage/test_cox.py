"""Penalized Cox models and their cross-validation, against glmnet and coxph."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale
from support import column, dataset, needs_r, run_r

import unknot as uk
from unknot.models.folds import cv_error, split

VETERAN = dataset("survival", "veteran").assign(w=lambda d: 1 + d.prior / 20)
HEART = dataset("survival", "heart").assign(w=1.0)
STUDIES = {
    "ties": (VETERAN, "Surv(time, status)", "age + karno + diagtime + celltype", ""),
    "strata": (VETERAN, "Surv(time, status)", "age + karno * trt + diagtime", "celltype"),
    "entry": (HEART, "Surv(start, stop, event)", "age + year + surgery + transplant", ""),
}
pytestmark = pytest.mark.filterwarnings("error")


def run(method, study, **keywords):
    data, outcome, terms, strata = STUDIES[study]
    formula = f"{outcome} ~ {terms}" + (f" + strata({strata})" if strata else "")
    return method(data, formula, weights="w", weight_type="precision", **keywords)


def elastic_net(study, **keywords):
    return run(uk.lasso, study, mixing=0.7, keep="age", **keywords)


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cox")
    ours = {study: elastic_net(study, folds=4) for study in STUDIES}
    script = """library(survival); out <- list()
        answers <- function(d, y, x, s, grid) {
            net <- function(use) as.matrix(coef(glmnet::glmnet(
                x[use, ], glmnet::stratifySurv(y[use], s[use]), "cox", d$w[use], alpha = 0.7,
                lambda = grid, penalty.factor = colnames(x) != "age", cox.ties = "efron",
                control = list(thresh = 1e-20, maxit = 1e8, epsnr = 1e-14, mxitnr = 200))))
            cox <- function(use, ...) coxph(y[use] ~ x[use, ] + strata(s[use]),
                weights = d$w[use], robust = FALSE, ...)
            at <- function(use, b) cox(use, init = b, iter.max = 0)$loglik[1]
            cv <- function(fit) rowSums(rbind(sapply(1:4, function(k) {
                use <- d$fold != k
                apply(cbind(fit(use)), 2, function(b) 2 * (at(use, b) - at(TRUE, b)))
            }))) / sum(d$w)
            z <- scale(x, scale = sqrt(diag(cov.wt(x, d$w, method = "ML")$cov)))
            ridged <- coxph(y ~ ridge(z, theta = 20, scale = FALSE) + strata(s), weights = d$w,
                robust = FALSE, eps = 1e-11)
            list(path = t(net(TRUE)), errors = cv(net), plain = cv(function(use) coef(cox(use))),
                ridge = unname(coef(ridged) / attr(z, "scaled:scale")), df = ridged$df)
        }
        """
    for study, (data, outcome, terms, strata) in STUDIES.items():
        data.assign(fold=split(ours[study].model, 4, 0).numbers + 1).to_csv(folder / study)
        grid = ", ".join(map(str, column(ours[study], "penalty", "path")[:40:8]))
        script += f"""d <- read.csv("{study}")
            out${study} <- answers(d, with(d, {outcome}), model.matrix(~ {terms}, d)[, -1],
                with(d, {strata or "rep(1, nrow(d))"}), c({grid}))
            """
    return ours, run_r(script + "say(out)", folder)


@needs_r
@pytest.mark.parametrize("study", STUDIES)
def test_the_elastic_net_equals_glmnet(study, both):
    ours, theirs = (each[study] for each in both)
    penalties = column(ours, "penalty", "path")[:40:8]
    for at in (1, 4):
        found = elastic_net(study, penalty=penalties[at], folds=0)
        assert column(found, "estimate") == pytest.approx(theirs["path"][at], 1e-5)


@needs_r
@pytest.mark.parametrize("study", STUDIES)
def test_cross_validation_is_verweij_and_van_houwelingens(study, both):
    ours, theirs = (each[study] for each in both)
    assert column(ours, "cv_error", "path")[:40:8] == pytest.approx(theirs["errors"], 1e-4)
    assert cv_error(ours.model, split(ours.model, 4, 0)) == pytest.approx(theirs["plain"], 1e-7)


@needs_r
@pytest.mark.parametrize("study", STUDIES)
def test_ridge_equals_that_of_coxph(study, both):
    found, theirs = run(uk.ridge, study, penalty=20, folds=0), both[1][study]
    assert column(found, "estimate") == pytest.approx(theirs["ridge"], 1e-6)
    assert found.facts["effective_df"] == pytest.approx(theirs["df"], 1e-4)


@pytest.mark.parametrize("method", [uk.ridge, uk.lasso])
def test_with_no_penalty_it_is_the_ordinary_fit(method):
    formula = "Surv(time, status) ~ age + karno + diagtime + offset(prior / 10)"
    found, ordinary = method(VETERAN, formula, penalty=0, folds=0), uk.fit(VETERAN, formula)
    assert column(found, "estimate") == pytest.approx(column(ordinary, "estimate"))
    assert found.facts["deviance"] == pytest.approx(ordinary.model.deviance)
    assert set(found.tables["trace"]["name"]) == {"age", "karno", "diagtime"}
    if method is uk.ridge:
        assert column(found, "ridge_vif") == pytest.approx(column(uk.vif(ordinary), "vif"))


def test_pcr_is_a_fit_to_the_scores():
    found = uk.pcr(VETERAN, "Surv(time, status) ~ age + karno + diagtime", components=2, folds=0)
    x = VETERAN[["age", "karno", "diagtime"]]
    pca = PCA(2).fit(scale(x))
    a, b = pca.transform(scale(x)).T
    slopes = column(uk.fit(VETERAN.assign(a=a, b=b), "Surv(time, status) ~ a + b"), "estimate")
    expected = slopes @ pca.components_ / x.std(ddof=0).to_numpy()
    assert column(found, "estimate") == pytest.approx(expected)


def test_a_fold_that_is_set_aside_is_not_even_at_risk():
    formula = "Surv(time, status) ~ age + karno"
    folds = split(uk.fit(VETERAN, formula).model, 4, 0)
    estimates = folds.model.fit.working.estimates[:, None]
    moved = VETERAN.assign(time=np.where(folds.numbers == 3, 500, VETERAN.time))
    others = split(uk.fit(moved, formula).model, 4, 0)
    assert others.deviances(0, estimates, [3]) == pytest.approx(folds.deviances(0, estimates, [3]))
    assert others.deviances(0, estimates) != pytest.approx(folds.deviances(0, estimates))


def test_a_penalty_makes_a_monotone_likelihood_finite():
    data = VETERAN.assign(late=(VETERAN.time > 300) * 1.0)
    formula = "Surv(time, status) ~ late + karno"
    assert -9 < column(uk.ridge(data, formula, penalty=1, folds=0), "estimate")[0] < -1
    with pytest.raises(uk.InputError, match="no finite estimates"):
        uk.ridge(data, formula, penalty=0, folds=0)
    with pytest.raises(uk.InputError, match="even by themselves"):
        uk.ridge(data, formula, keep="late")


@pytest.mark.parametrize("method", [uk.ridge, uk.lasso, uk.pcr, uk.pls])
@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
def test_categories_are_refused(method, family):
    with pytest.raises(uk.InputError, match="has no shrinkage for"):
        method(dataset("ordinal", "wine"), "rating ~ temp + contact", family=family)
