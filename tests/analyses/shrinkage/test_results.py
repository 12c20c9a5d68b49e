"""Ridge, the lasso and components, against R, scikit-learn and their own definitions."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from support import REFERENCE, cases, codes, column, dataset, needs_r, rows, run_r

import unknot as uk
from unknot.models.folds import split
from unknot.remedy.shrinkage.ridge import Ridge as OurRidge
from unknot.remedy.shrinkage.training import Training

CARS = dataset("datasets", "mtcars")
BIRTHS = dataset("MASS", "birthwt")
every = pytest.mark.parametrize("method", [uk.ridge, uk.lasso, uk.pcr, uk.pls])
pytestmark = pytest.mark.filterwarnings("error")


def run_case(method, case, **keywords):
    return method(REFERENCE / case["data"], case["formula"], family=case["family"], **keywords)


def assert_coefficients(found, expected, rel):
    assert [row["name"] for row in rows(found)] == [row["name"] for row in expected]
    wanted = [row["estimate"] for row in expected]
    assert column(found, "estimate") == pytest.approx(wanted, rel=rel, abs=0)


@pytest.mark.parametrize("case", cases("ridge"))
def test_ridge_equals_mass(case):
    expected = case["expected"]
    for fit in expected["fits"]:
        found = run_case(uk.ridge, case, penalty=fit["lambda"])
        assert_coefficients(found, fit["coefficients"], 1e-7)
        ours = [found.facts[key] for key in ("effective_df", "gcv", "penalty_hkb", "penalty_lw")]
        theirs = [fit["df"], fit["gcv"], expected["lambda_hkb"], expected["lambda_lw"]]
        assert ours == pytest.approx(theirs, 1e-7)
    best = run_case(uk.ridge, case, rule="gcv").facts["penalty"]
    assert best == pytest.approx(expected["best_lambda"], rel=0.2)  # Theirs is a coarser grid.


@pytest.mark.parametrize("case", cases("elastic_net"))
def test_the_elastic_net_equals_glmnet(case):
    for fit in case["expected"]["fits"]:
        found = run_case(uk.lasso, case, penalty=fit["lambda"], mixing=fit["alpha"], folds=0)
        assert_coefficients(found, fit["coefficients"], 1e-5)


@pytest.mark.parametrize("case", cases("pcr", "pls"))
def test_components_equal_those_of_pls(case):
    for fit in case["expected"]["fits"]:
        count, method = fit["components"], getattr(uk, case["task"])
        found = run_case(method, case, components=count, folds=case["expected"]["n"])
        assert_coefficients(found, fit["coefficients"], 1e-7)
        share = column(found, "x_variance_share", "components")[count - 1]
        theirs = [fit["r2"], fit["loo_rmse"], fit["x_variance_share"]]
        assert [found.facts["r2"], found.facts["cv_error"], share] == pytest.approx(theirs, 1e-7)


@needs_r
@pytest.mark.parametrize(
    ("outcome", "family", "theirs", "rel"),
    [
        ("bwt", "linear", "gaussian", 1e-4),
        ("low", "logistic", "binomial", 1e-3),
        ("ptl", "poisson", "poisson", 2e-3),
    ],
)
def test_cross_validation_with_weights_and_an_offset_equals_glmnet(
    outcome, family, theirs, rel, tmp_path
):
    data, terms = BIRTHS.assign(w=1 + BIRTHS.ftv, o=BIRTHS.ui / 2), "age * lwt + factor(race) + ht"
    formula = f"{outcome} ~ {terms} + offset(o)"
    found = uk.lasso(
        data,
        formula,
        family=family,
        weights="w",
        weight_type="precision",
        mixing=0.7,
        folds=4,
        rule="1se",
    )
    data.assign(fold=split(found.model, 4, 0).numbers + 1).to_csv(tmp_path / "d.csv")
    np.savetxt(tmp_path / "grid", column(found, "penalty", "path"))
    script = f"""d <- read.csv("d.csv")
        m <- glmnet::cv.glmnet(model.matrix(~ {terms}, d)[, -1], d${outcome}, weights = d$w,
            offset = d$o, family = "{theirs}", alpha = 0.7, foldid = d$fold,
            lambda = scan("grid", quiet = TRUE), control = list(thresh = 1e-20, maxit = 1e8))
        say(list(m$cvm, m$cvsd, m$lambda.1se, as.vector(coef(m))))"""
    errors, spreads, penalty, estimates = run_r(script, tmp_path)
    mean, spread = "cv_error", "cv_std_error"
    if family == "linear":
        mean, spread = "cv_mse", "cv_mse_std_error"
        halved = spreads / (2 * np.sqrt(errors))
        assert column(found, "cv_std_error", "path") == pytest.approx(
            halved, abs=rel * errors[0] ** 0.5
        )
    assert column(found, mean, "path") == pytest.approx(errors, rel)
    assert column(found, spread, "path") == pytest.approx(spreads, abs=rel * errors[0])
    assert found.facts["penalty"] == pytest.approx(penalty)
    assert column(found, "estimate") == pytest.approx(estimates, 1e-5)


def test_the_nested_error_is_that_of_a_search_inside_each_fold():
    found = uk.ridge(CARS, "mpg ~ .", folds=4, nested=True)
    folds, x, y = split(found.model, 4, 0), CARS.drop(columns="mpg").to_numpy(), CARS.mpg.to_numpy()
    total = 0
    for fold in range(4):
        train = folds.numbers != fold
        grid = Training(found.model, found.model.base.summary).grid(OurRidge())
        # One outcome a penalty fits them all at once.
        pipeline = make_pipeline(StandardScaler(), Ridge(alpha=grid))

        def squares(fit, test, pipeline=pipeline):
            pipeline.fit(x[fit], np.tile(y[fit, None], 100))
            return ((pipeline.predict(x[test]) - y[test, None]) ** 2).sum(axis=0)

        inner = [folds.numbers == at for at in range(4) if at != fold]
        total += squares(train, ~train)[sum(squares(train & ~i, i) for i in inner).argmin()]
    assert found.facts["nested_cv_error"] == pytest.approx((total / 32) ** 0.5)


def test_pls_chooses_as_a_grid_search_does():
    found = uk.pls(CARS, "mpg ~ .", folds=4, seed=2)
    folds = PredefinedSplit(split(found.model, 4, 2).numbers)
    grid = {"n_components": range(1, 11)}
    search = GridSearchCV(PLSRegression(), grid, cv=folds, scoring="neg_mean_squared_error")
    search.fit(CARS.drop(columns="mpg"), CARS.mpg)
    assert found.facts["components"] == search.best_params_["n_components"]
    assert found.facts["cv_mse"] == pytest.approx(-search.best_score_)


def test_logistic_ridge_is_finite_under_separation():
    x = CARS[["wt", "qsec", "gear"]]
    found = uk.ridge(CARS, "am ~ wt + qsec + gear", penalty=0.01, new_data=x, folds=0)
    # At the optimum the residuals sum to zero, and each score equals the penalty times its slope.
    residuals = CARS.am.to_numpy() - column(found, "estimate")
    slopes = column(found, "estimate", "coefficients")[1:] * x.std(ddof=0).to_numpy()
    assert residuals.sum() == pytest.approx(0, abs=1e-8)
    assert residuals @ scale(x) == pytest.approx(0.01 * slopes, rel=1e-6)
    assert codes(found) == ["separation"]
    with pytest.raises(uk.InputError, match="no finite estimates"):
        uk.ridge(CARS, "am ~ wt + qsec + gear", penalty=0, folds=0)


def test_logistic_pcr_is_a_fit_to_the_scores():
    found = uk.pcr(BIRTHS, "low ~ age + lwt + ptl + ftv", components=2)
    pca = PCA(2).fit(x := scale(BIRTHS[["age", "lwt", "ptl", "ftv"]]))
    theirs = sm.Logit(BIRTHS.low, sm.add_constant(pca.transform(x))).fit(disp=0)
    assert column(found.predict(BIRTHS), "estimate") == pytest.approx(theirs.predict())
    assert found.facts["deviance"] == pytest.approx(-2 * theirs.llf)
    assert column(found, "component_2", "loadings") == pytest.approx(pca.components_[1])


def test_a_choice_of_components_stops_short_of_separation():
    found = uk.pcr(CARS.assign(rare=np.eye(32)[3]), "vs ~ wt + rare", folds=3)
    assert found.facts["components"] < 2
    assert rows(found, "path")[2]["deviance"] is None
    assert "The path ends early" in " ".join(str(found).split())


def test_ridge_vifs_are_marquardts():
    r = CARS[["wt", "hp", "disp"]].corr().to_numpy()
    inverse = np.linalg.inv(r + np.eye(3) * 2 / 32)
    found = uk.ridge(CARS, "mpg ~ wt + hp + disp", penalty=2)
    assert column(found, "ridge_vif")[1:] == pytest.approx(np.diag(inverse @ r @ inverse))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.sampled_from([8, 60]), st.sampled_from([1, 0.4]), st.booleans())
def test_the_lasso_is_at_its_minimum_whatever_the_columns(seed, height, mixing, binary):
    random = np.random.default_rng(seed)
    x = random.normal(size=(height, 1)) + random.normal(size=(height, 12)) / 10 ** (seed % 4)
    x[:, 2], x[:, 3] = x[:, 0] + x[:, 1], x[:, 4]
    y = x[:, 0] + random.normal(size=height)
    y, penalty = (y > np.median(y)) * 1.0 if binary else y, 10 ** random.uniform(-4, -1)
    data = np.column_stack([y, x * 10.0 ** random.integers(-3, 4, 12), np.full(height, 0.1)])
    found = uk.lasso(data, "x1 ~ .", penalty=penalty, mixing=mixing, folds=0)
    slopes = (column(found, "estimate") * data.std(axis=0))[1:-1]
    residuals = y - column(found.predict(data), "estimate")
    l1, l2 = penalty * mixing, penalty * (1 - mixing) / (1 if binary else y.std())
    pull = residuals @ scale(x) / height - l2 * slopes
    allowed = np.where(slopes == 0, np.clip(pull, -l1, l1), l1 * np.sign(slopes))
    assert pull == pytest.approx(allowed, abs=1e-9)
    assert residuals.sum() == pytest.approx(0, abs=1e-8)
    assert rows(found)[-1]["estimate"] == 0


@pytest.mark.parametrize(
    ("method", "setting", "peer"),
    [
        (uk.ridge, {"penalty": 3}, make_pipeline(StandardScaler(), Ridge(3))),
        (uk.pls, {"components": 4}, PLSRegression(4)),
        (uk.pcr, {"components": 4}, make_pipeline(StandardScaler(), PCA(4), Ridge(0))),
    ],
)
def test_more_columns_than_rows_predicts_new_rows(method, setting, peer, random):
    data = random.normal(size=(20, 41))
    found = method(data[:15], "x1 ~ .", **setting).predict(data[15:])
    expected = peer.fit(data[:15, 1:], data[:15, 0]).predict(data[15:, 1:])
    assert column(found, "estimate") == pytest.approx(expected)
    assert not {"std_error", "ci_low", "pi_low"} & set(found.table.columns)


@every
@pytest.mark.parametrize(
    "terms",
    ["wt * hp * factor(am) + I(wt^2)", "0 + factor(cyl) + wt + offset(drat)", "0 + wt + hp"],
)
def test_with_no_shrinkage_it_is_least_squares(method, terms):
    theirs = uk.fit(CARS, f"mpg ~ {terms}", weights="carb")
    count = len(theirs.table) - (not terms.startswith("0"))
    found = method(
        theirs, **{"components": count} if method in (uk.pcr, uk.pls) else {"penalty": 0}
    )
    assert column(found, "estimate") == pytest.approx(column(theirs, "estimate"))
    expected = column(theirs.predict(CARS), "estimate")
    assert column(found.predict(CARS), "estimate") == pytest.approx(expected)


@every
def test_dependencies_and_constants_stop_nothing(method):
    data = CARS.assign(both=CARS.wt + CARS.drat, k=0.1, rare=np.eye(32)[0], twin=CARS.wt)
    found = method(data, "mpg ~ wt + drat + both + k + rare + twin", folds=32, nested=False)
    assert {"constant", "dependency"} == set(codes(found))
    assert np.isfinite(column(found, "cv_error", "path")).all()
    assert column(found, "estimate")[4] == 0
    assert "p_value" not in found.render("json").partition('"findings"')[0]


def test_a_discarded_component_that_matters_is_named(random):
    a, gap, other, noise = random.normal(size=(4, 100))
    data = {"a": a, "b": a + gap / 10, "c": other, "y": gap + noise / 3, "z": a + noise}
    found = uk.pcr(data, "y ~ a + b + c", components=2)
    assert found.facts["discarded_that_matter"] == [3]
    assert "Component 3 is left out but matters" in str(found)
    assert uk.pcr(data, "z ~ a + b + c", components=2).facts["discarded_that_matter"] == []


def test_a_matrix_serves_where_no_rows_are_held_out():
    matrix = uk.matrix(CARS.cov(), n=32)
    ours, theirs = (uk.ridge(each, "mpg ~ .", rule="gcv") for each in (matrix, CARS))
    assert column(ours, "estimate")[1:] == pytest.approx(column(theirs, "estimate")[1:])
    with pytest.raises(uk.InputError, match="does not keep its rows"):
        uk.lasso(matrix, "mpg ~ .")


@pytest.mark.parametrize(
    ("method", "formula", "keywords", "message"),
    [
        (uk.ridge, "mpg ~ wt", {"penalty": -1}, "from 0 to"),
        (uk.ridge, "mpg ~ wt", {"penalty": "big"}, "must be a number"),
        (uk.ridge, "mpg ~ wt", {"folds": 0}, "Give the penalty"),
        (uk.ridge, "mpg ~ wt", {"folds": 2, "nested": True}, "at least 3 folds"),
        (uk.ridge, "mpg ~ wt", {"penalty": 1, "nested": True}, "none is made"),
        (uk.ridge, "vs ~ wt", {"rule": "gcv"}, "for linear models"),
        (uk.ridge, "wt + hp", {}, "has no outcome"),
        (uk.ridge, "I(mpg > 33) ~ wt", {}, "too rare"),
        (uk.lasso, "mpg ~ wt", {"mixing": 2}, "from 0 to 1"),
        (uk.lasso, "mpg ~ wt", {"rule": "gcv"}, "no rule"),
        (uk.pcr, "mpg ~ wt + hp", {"components": 3}, "only 2 components"),
        (uk.pcr, "mpg ~ wt + hp", {"components": 1.5}, "whole number"),
        (uk.pls, "vs ~ wt + hp", {}, "for linear models"),
    ],
)
def test_refusals(method, formula, keywords, message):
    with pytest.raises(uk.InputError, match=message):
        method(CARS, formula, **keywords)


def test_a_linear_error_is_shown_in_the_units_of_the_outcome():
    """With no penalty and one row a fold, it is the root of PRESS / n, as in `compare`."""
    peer = sm.OLS(CARS.mpg, sm.add_constant(CARS[["wt", "hp"]])).fit()
    expected = np.sqrt(peer.get_influence().ess_press / 32)
    found = uk.pcr(CARS, "mpg ~ wt + hp", components=2, folds=32)
    assert f"{expected:.3f} (root mean squared error)" in " ".join(str(found).split())
    assert f" {expected:.3f} " in next(line for line in str(found).split("\n") if "← used" in line)
    assert f" {expected:.3f} " in str(uk.compare(CARS, ["mpg ~ wt + hp"], folds=32))
    assert found.plot().axes[1].lines[0].get_ydata()[-1] == pytest.approx(expected)
    assert found.facts["cv_error"] == pytest.approx(expected)


def test_a_level_for_predictions_is_refused_with_the_reason():
    with pytest.raises(uk.InputError, match=r"no interval.*predict from fit"):
        uk.ridge(CARS, "mpg ~ wt + hp", penalty=1).predict(CARS, level=0.9)


@pytest.mark.parametrize(("family", "ending"), [("linear", ""), ("logistic", " deviance")])
def test_a_share_of_deviance_is_not_called_variance(family, ending):
    common, difference, noise = np.random.default_rng(0).standard_normal((3, 200))
    data = {"a": 3 * common + difference, "b": 3 * common - difference}
    data["y"] = (difference + noise > 0).astype(float)
    found = uk.pcr(data, "y ~ a + b", components=1, family=family)
    assert found.facts["discarded_that_matter"] == [2]
    assert f"of the outcome's{ending}, more than chance" in " ".join(str(found).split())
    assert found.charts()["scree"].description.endswith(f"of the outcome's{ending}.")
