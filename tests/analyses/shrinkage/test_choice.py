"""Shrinkage under a model's options, and in each family."""

import numpy as np
import pytest
import statsmodels.api as sm
from support import column, dataset, needs_r, rows, run_r

import unknot as uk

CARS = dataset("datasets", "mtcars")
NAMES = ["wt", "disp", "drat", "qsec"]
RIGHT = " + ".join(NAMES)
X = CARS[NAMES].to_numpy()
Z = (X - X.mean(axis=0)) / X.std(axis=0)
METHODS = [uk.ridge, uk.lasso, uk.pcr, uk.pls]


@pytest.mark.parametrize("method", METHODS)
def test_errors_profile_and_level_change_nothing(method):
    plain = method(CARS, f"mpg ~ {RIGHT}")
    other = method(CARS, f"mpg ~ {RIGHT}", errors="HC3", profile=True, level=0.8)
    assert str(other) == str(plain)
    assert other.to_dict()["tables"] == plain.to_dict()["tables"]
    assert uk.fit(other).facts["errors"] == "HC3"


@pytest.mark.parametrize("method", METHODS)
def test_firth_is_refused(method):
    with pytest.raises(uk.InputError, match=r"second penalty|for linear models"):
        method(CARS, "am ~ wt + drat", firth=True)


@pytest.mark.parametrize("family", ["quasipoisson", "gamma"])
def test_pls_needs_normal_errors(family):
    with pytest.raises(uk.InputError, match="for linear models"):
        uk.pls(CARS, f"hp ~ {RIGHT}", family=family)


@pytest.mark.parametrize("method", METHODS[:3])
def test_quasipoisson_is_shrunk_as_poisson(method):
    plain, quasi = (
        method(CARS, f"hp ~ {RIGHT}", family=f, folds=3) for f in ("poisson", "quasipoisson")
    )
    assert rows(quasi) == rows(plain)


@pytest.mark.parametrize("unit", [1, 1e-15])
def test_gamma_ridge_has_no_gradient(unit):
    found = uk.ridge(CARS.assign(hp=CARS.hp * unit), f"hp ~ {RIGHT}", family="gamma", penalty=7)
    estimates = column(found, "estimate")
    means = np.exp(estimates[0] + X @ estimates[1:])
    scores = CARS.hp.to_numpy() * unit / means - 1
    assert scores.sum() == pytest.approx(0, abs=1e-7)
    assert scores @ Z == pytest.approx(7 * estimates[1:] * X.std(axis=0), abs=1e-7)
    assert column(found, "mean_ratio") == pytest.approx(np.exp(estimates))
    assert column(found.predict(CARS), "estimate") == pytest.approx(means, abs=0, rel=1e-9)
    sizes = np.linalg.eigvalsh(Z.T @ Z)
    assert found.facts["effective_df"] == pytest.approx((sizes / (sizes + 7)).sum())


def test_gamma_pcr_is_a_fit_to_the_scores():
    found = uk.pcr(CARS, f"hp ~ {RIGHT}", family="gamma", components=2)
    scores = sm.add_constant(Z @ np.linalg.svd(Z).Vh[:2].T)
    theirs = sm.GLM(CARS.hp, scores, sm.families.Gamma(sm.families.links.Log())).fit(tol=1e-13)
    assert found.facts["deviance"] == pytest.approx(theirs.deviance)


@needs_r
@pytest.mark.parametrize(
    ("family", "theirs", "penalty"), [("gamma", 'Gamma("log")', 0.05), ("poisson", "poisson()", 20)]
)
def test_the_elastic_net_equals_glmnet(family, theirs, penalty, tmp_path):
    expected = run_r(
        "suppressMessages(library(glmnet)); glmnet.control(epsnr = 1e-14, mxitnr = 200)\n"
        f"x <- model.matrix(~ {RIGHT}, mtcars)[, -1]\n"
        f"say(lapply(c(1, 0.3), function(a) as.numeric(coef(glmnet(x, mtcars$hp, {theirs}, "
        f"alpha = a, lambda = {penalty}, thresh = 1e-20)))))",
        tmp_path,
    )
    for mixing, estimates in zip([1, 0.3], expected, strict=True):
        found = uk.lasso(CARS, f"hp ~ {RIGHT}", family=family, penalty=penalty, mixing=mixing)
        assert column(found, "estimate") == pytest.approx(estimates, rel=1e-5, abs=1e-9)


def test_folds_hold_out_whole_clusters():
    found = uk.ridge(CARS, f"mpg ~ {RIGHT}", cluster="carb", penalty=3)
    total = 0
    for level in CARS.carb.unique():
        held, y = (CARS.carb == level).to_numpy(), CARS.mpg.to_numpy()
        z = (X - X[~held].mean(axis=0)) / X[~held].std(axis=0)
        slopes = np.linalg.solve(z[~held].T @ z[~held] + 3 * np.eye(4), y[~held] @ z[~held])
        total += ((y[held] - y[~held].mean() - z[held] @ slopes) ** 2).sum()
    assert found.facts["folds"] == 6
    assert found.facts["cv_error"] == pytest.approx((total / 32) ** 0.5)
    assert not {"gcv", "penalty_hkb"} & {*found.facts, *rows(found, "path")[0]}


def test_clusters_are_never_left_out_one_row_at_a_time():
    data = CARS.assign(car=range(32), one=1)
    assert "leave-one-out" not in str(uk.ridge(data, "mpg ~ wt + hp", cluster="car", folds=32))
    for options, message in [
        ({"cluster": "carb", "rule": "gcv"}, "split the clusters"),
        ({"cluster": "am", "nested": True}, "3 folds and clusters"),
        ({"cluster": "one"}, "has one value"),
    ]:
        with pytest.raises(uk.InputError, match=message):
            uk.ridge(data, "mpg ~ wt + hp", **options)


def test_a_discarded_component_is_judged_by_errors_that_hold(random):
    """Simulated noise: repeating each row, or multiplying each count, adds no evidence."""
    a, b, y = random.normal(size=(3, 20))
    data = {"a": a, "b": a + b / 3, "y": y, "count": (100 * np.exp(y)).round(), "id": range(20)}
    data = {name: np.repeat(values, 50) for name, values in data.items()}

    def missed(outcome, data, **options):
        found = uk.pcr(data, f"{outcome} ~ a + b", components=0, folds=0, **options)
        return found.facts["discarded_that_matter"]

    assert missed("y", data)
    assert not missed("y", data, cluster="id")
    assert not missed("count", {name: each[::50] for name, each in data.items()}, family="poisson")
