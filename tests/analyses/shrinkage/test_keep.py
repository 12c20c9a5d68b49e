"""Terms that are not penalized, against glmnet's penalty factors and against matrix algebra."""

import numpy as np
import pytest
from support import by, column, dataset, needs_r, rows, run_r

import unknot as uk
from unknot.models.folds import split

CARS = dataset("datasets", "mtcars")
BIRTHS = dataset("MASS", "birthwt").assign(w=lambda d: 1 + d.ftv, o=lambda d: d.ui / 2)
TERMS = "age + lwt + factor(race) + ht + smoke + age:lwt"
FAMILIES = {
    "linear": ("bwt", '"gaussian"'),
    "logistic": ("low", '"binomial"'),
    "poisson": ("ptl", '"poisson"'),
    "gamma": ("bwt", 'Gamma("log")'),
}
pytestmark = pytest.mark.filterwarnings("error")


def elastic_net(family, **keywords):
    formula = f"{FAMILIES[family][0]} ~ {TERMS} + offset(o)"
    options = {"family": family, "weights": "w", "weight_type": "precision"}
    return uk.lasso(BIRTHS, formula, keep=["race", "age"], mixing=0.7, **options, **keywords)


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    """Our fits, and those of glmnet on the same folds and penalties."""
    folder = tmp_path_factory.mktemp("glmnet")
    ours = {family: elastic_net(family, folds=4) for family in FAMILIES}
    BIRTHS.assign(fold=split(ours["linear"].model, 4, 0).numbers + 1).to_csv(folder / "d.csv")
    script = f"""d <- read.csv("d.csv"); x <- model.matrix(~ {TERMS}, d)[, -1]; out <- list()
        glmnet::glmnet.control(epsnr = 1e-14, mxitnr = 200)
        fit <- function(how, ...) how(x, ..., weights = d$w, offset = d$o, alpha = 0.7,
            penalty.factor = c(0, 1, 0, 0, 1, 1, 1), control = list(thresh = 1e-20, maxit = 1e8))
        """
    for family, (outcome, theirs) in FAMILIES.items():
        np.savetxt(folder / family, column(ours[family], "penalty", "path")[:40:8])
        script += f"""m <- fit(glmnet::cv.glmnet, d${outcome}, family = {theirs}, foldid = d$fold,
                lambda = scan("{family}", quiet = TRUE))
            out${family} <- list(errors = m$cvm, path = t(as.matrix(coef(m$glmnet.fit))))
            """
    return ours, run_r(script + "say(out)", folder)


@needs_r
@pytest.mark.parametrize("family", FAMILIES)
def test_the_elastic_net_equals_glmnet_with_penalty_factors_of_zero(family, both):
    ours, theirs = (each[family] for each in both)
    penalties = column(ours, "penalty", "path")[:40:8]
    for at in (1, 4):
        found = elastic_net(family, penalty=penalties[at], folds=0)
        assert column(found, "estimate") == pytest.approx(theirs["path"][at], 1e-5)
    errors = column(ours, "cv_mse" if family == "linear" else "cv_error", "path")
    assert errors[:40:8] == pytest.approx(theirs["errors"], 2e-3)


@pytest.mark.parametrize("outcome", ["bwt", "low"])
def test_the_path_starts_at_the_fit_of_the_kept_terms_alone(outcome):
    formula = f"{outcome} ~ {TERMS}"
    penalties = column(
        uk.lasso(BIRTHS, formula, keep="race", penalty=0, folds=0), "penalty", "path"
    )
    first, second = (
        uk.lasso(BIRTHS, formula, keep="race", penalty=each, folds=0)
        for each in (penalties[0], 0.999 * penalties[0])
    )
    alone = by(uk.fit(BIRTHS, f"{outcome} ~ factor(race)"), "name")
    expected = [alone.get(name, {"estimate": 0})["estimate"] for name in by(first, "name")]
    assert column(first, "estimate") == pytest.approx(expected)
    assert first.facts["keep"] == first.facts["kept"] == ["factor(race)"]
    assert len(second.facts["kept"]) == 2


def test_ridge_and_its_variances_are_those_of_a_diagonal_penalty():
    found = uk.ridge(CARS, "mpg ~ wt * hp + disp + qsec", keep=["wt:hp", "qsec"], penalty=3)
    x = CARS[["wt", "hp", "disp", "qsec"]].assign(both=CARS.wt * CARS.hp).to_numpy()
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    solver = np.linalg.solve(z.T @ z + np.diag([3, 3, 3, 0, 0]), z.T)
    assert column(found, "estimate")[1:] == pytest.approx(solver @ CARS.mpg / x.std(axis=0))
    assert column(found, "ridge_vif")[1:] == pytest.approx(32 * np.diag(solver @ solver.T))
    assert found.facts["effective_df"] == pytest.approx(np.trace(z @ solver))
    assert [row["penalized"] for row in rows(found)] == [False, True, True, True, False, False]


@pytest.mark.parametrize("method", [uk.ridge, uk.lasso])
@pytest.mark.parametrize("outcome", ["mpg", "vs"])
def test_what_repeats_a_kept_term_gets_no_slope(method, outcome):
    data = CARS.assign(twin=2 * CARS.wt, triplet=CARS.wt - 1, k=1.0)
    formula = f"{outcome} ~ wt + drat + twin + triplet + k"
    found = method(data, formula, keep="wt,twin,k", penalty=1e3, folds=0)
    plain = method(data, f"{outcome} ~ wt + drat", keep="wt", penalty=1e3, folds=0)
    assert column(found, "estimate") == pytest.approx([*column(plain, "estimate"), 0, 0, 0])


@pytest.mark.parametrize("method", [uk.ridge, uk.lasso])
def test_a_kept_term_is_shown_however_small_among_many(method, random):
    data = random.normal(size=(30, 41))
    data[:, 0] = 5 * data[:, 1:40].sum(axis=1)
    found = method(data, "x1 ~ .", keep="x41", folds=3, nested=True)
    assert next(line for line in str(found).split("\n") if "x41" in line).endswith("not penalized")


def test_remedies_shrink_neither_the_exposure_nor_what_is_kept():
    formula = "mpg ~ wt + disp + hp + cyl"
    found = uk.remedies(CARS, formula, exposure="disp", keep="hp")
    for kind in ("ridge", "lasso"):
        row = by(found, "remedy")[kind]
        own = getattr(uk, kind)(CARS, formula, keep=["disp", "hp"])
        assert row["estimate"] == pytest.approx(by(own, "name")["disp"]["estimate"])
        assert row["call"] == f'uk.{kind}(df, "{formula}", keep=["disp", "hp"])'


@pytest.mark.parametrize(
    ("data", "formula", "keep", "message"),
    [
        (CARS, "mpg ~ wt + hp", "wtt", "given as keep"),
        (CARS, "mpg ~ wt + hp", ["wt", "hp"], "none is left to penalize"),
        (CARS[:4], "mpg ~ wt + hp + qsec + disp", "wt,hp,qsec", "too few"),
        (CARS, "am ~ wt + factor(gear)", "gear", "even by themselves"),
    ],
)
def test_refusals(data, formula, keep, message):
    with pytest.raises(uk.InputError, match=message):
        uk.lasso(data, formula, keep=keep)
