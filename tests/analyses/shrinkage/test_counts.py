"""Negative binomial counts, risks and grouped trials, against glmnet."""

import numpy as np
import pytest
from support import column, dataset, needs_r, run_r

import unknot as uk
from unknot.models.folds import split

STUDIES = {
    "counts": ("quine", "Days", "Eth + Sex + Age + Lrn", "negative_binomial"),
    "risks": ("birthwt", "low", "smoke + age + lwt + ht", "poisson"),
    "trials": ("snails", "cbind(Deaths, N - Deaths)", "Species + Exposure + Rel.Hum + Temp", None),
}
pytestmark = pytest.mark.filterwarnings("error")


def elastic_net(study, **keywords):
    item, outcome, terms, family = STUDIES[study]
    data, formula = dataset("MASS", item), f"{outcome} ~ {terms}"
    return uk.lasso(data, formula, family=family, mixing=0.5, keep=terms.split()[0], **keywords)


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    folder = tmp_path_factory.mktemp("counts")
    ours = {study: elastic_net(study, folds=4) for study in STUDIES}
    script = """library(MASS); out <- list()
        theta <- glm.nb(Days ~ ., quine, control = glm.control(1e-13, 100))$theta
        families <- list(counts = negative.binomial(theta), risks = "poisson", trials = "binomial")
        """
    for study, (item, outcome, terms, _) in STUDIES.items():
        folds = ", ".join(map(str, split(ours[study].model, 4, 0).numbers + 1))
        grid = ", ".join(map(str, column(ours[study], "penalty", "path")[:40:8]))
        script += f"""x <- model.matrix(~ {terms}, {item})[, -1]; y <- with({item}, {outcome})
            m <- glmnet::cv.glmnet(x, if (is.matrix(y)) y[, 2:1] else y, family = families${study},
                alpha = 0.5, penalty.factor = seq(ncol(x)) > 1, foldid = c({folds}),
                lambda = c({grid}),
                control = list(thresh = 1e-20, maxit = 1e8, epsnr = 1e-15, mxitnr = 200))
            out${study} <- list(errors = m$cvm, path = t(as.matrix(coef(m$glmnet.fit))))
            """
    return ours, run_r(script + "say(c(out, theta = theta))", folder)


@needs_r
@pytest.mark.parametrize("study", STUDIES)
def test_the_elastic_net_and_its_errors_equal_glmnet(study, both):
    ours, theirs = (each[study] for each in both)
    penalties = column(ours, "penalty", "path")[:40:8]
    for at in (1, 4):
        found = elastic_net(study, penalty=penalties[at], folds=0)
        assert column(found, "estimate") == pytest.approx(theirs["path"][at], 1e-5)
    assert column(ours, "cv_error", "path")[:40:8] == pytest.approx(theirs["errors"], 2e-3)


@needs_r
def test_theta_is_that_of_the_unpenalized_fit(both):
    assert both[0]["counts"].facts["theta"] == pytest.approx(both[1]["theta"])


def test_grouped_trials_are_shrunk_as_their_single_rows_are():
    snails = dataset("MASS", "snails")
    single = snails.loc[snails.index.repeat(snails.N)]
    single = single.assign(dead=np.tile(np.arange(20), len(snails)) < single.Deaths)
    grouped, each = (
        uk.ridge(data, f"{outcome} ~ Species + Exposure + Temp", penalty=30, folds=0)
        for data, outcome in ((snails, "cbind(Deaths, N - Deaths)"), (single, "dead"))
    )
    assert column(grouped, "estimate") == pytest.approx(column(each, "estimate"))
