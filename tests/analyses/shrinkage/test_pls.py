"""Unscaled columns and VIP scores, against scikit-learn and the definition."""

import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from support import column, dataset

import unknot as uk

CARS = dataset("datasets", "mtcars").rename(columns={"mpg": "y"})
MEATS = dataset("modeldata", "meats").drop(columns=["water", "protein"])
SPECTRA = MEATS.rename(columns={"fat": "y"})[:60]


def theirs(data, count, unscaled):
    return PLSRegression(count, scale=not unscaled).fit(data.drop(columns="y"), data.y)


@pytest.mark.parametrize("unscaled", [False, True])
@pytest.mark.parametrize(("data", "count"), [(CARS, 1), (CARS, 4), (SPECTRA, 5)])
def test_estimates_shares_and_vips(data, count, unscaled):
    found = uk.pls(data, "y ~ .", components=count, unscaled=unscaled, folds=0)
    peer, x = theirs(data, count, unscaled), data.drop(columns="y")
    assert column(found, "estimate")[1:] == pytest.approx(peer.coef_[0], rel=1e-7)
    assert column(found.predict(data), "estimate") == pytest.approx(peer.predict(x), rel=1e-8)

    sizes = (peer.x_scores_**2).sum(axis=0)
    explained = sizes * peer.y_loadings_[0] ** 2
    vips = np.sqrt(x.shape[1] * peer.x_weights_**2 @ explained / explained.sum())
    assert column(found, "vip")[1:] == pytest.approx(vips, rel=1e-7)

    total = (len(x) - 1) * (x.var().sum() if unscaled else x.shape[1])
    shares = sizes * (peer.x_loadings_**2).sum(axis=0) / total
    assert column(found, "x_variance_share", "components")[:count] == pytest.approx(shares)


def test_unscaled_columns_are_cross_validated_unscaled():
    found = uk.pls(CARS, "y ~ .", components=3, unscaled=True, folds=len(CARS))
    peer = PLSRegression(3, scale=False)
    errors = cross_val_predict(peer, CARS.drop(columns="y"), CARS.y, cv=LeaveOneOut()) - CARS.y
    assert found.facts["cv_mse"] == pytest.approx(np.mean(errors**2))


def test_a_constant_has_no_vip_and_changes_no_other():
    found, plain = (
        column(uk.pls(data, "y ~ .", components=2, unscaled=True), "vip")
        for data in (CARS.assign(k=3.0), CARS)
    )
    assert found == pytest.approx([*plain, np.nan], nan_ok=True)


def test_without_components_there_is_no_vip():
    found = uk.pls(CARS, "y ~ .", components=0)
    assert np.isnan(column(found, "vip")).all()
    assert "VIP" not in str(found)


def test_unlike_units_are_pointed_out():
    said = [
        " ".join(str(uk.pls(data, "y ~ .", components=2, unscaled=True)).split())
        for data in (CARS, SPECTRA)
    ]
    assert f"SD of disp is {CARS.disp.std() / CARS.am.std():.0f} times that of am" in said[0]
    assert "times that of" not in said[1]
