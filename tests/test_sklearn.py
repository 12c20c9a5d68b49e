"""The scikit-learn selector."""

import importlib
import sys

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import dataset

import unknot as uk
from unknot.sklearn import VIFSelector

CARS = dataset("datasets", "mtcars")
FEATURES = CARS.drop(columns="mpg")


@parametrize_with_checks([VIFSelector(), VIFSelector(by_outcome=True)])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("keep", ["disp", 1, ["disp"], np.array([1])])
def test_it_agrees_with_prune_and_keeps_names(keep):
    selector = VIFSelector(keep=keep).set_output(transform="pandas")
    found, pruned = selector.fit_transform(FEATURES), uk.prune(FEATURES, keep="disp")
    assert found.equals(pruned.data)
    assert selector.dropped_ == pruned.facts["dropped"]
    assert selector.vif_ == pytest.approx(np.linalg.inv(found.corr()).diagonal())


def test_in_a_grid_search():
    pipeline = make_pipeline(VIFSelector(), LinearRegression())
    search = GridSearchCV(pipeline, {"vifselector__max_vif": [3, 1000]}, cv=4, error_score="raise")
    scores = search.fit(FEATURES, CARS.mpg).cv_results_["mean_test_score"]
    unpruned = GridSearchCV(LinearRegression(), {}, cv=4).fit(FEATURES, CARS.mpg).best_score_
    assert scores[1] == pytest.approx(unpruned)
    assert scores[0] != pytest.approx(unpruned)


@pytest.mark.parametrize(("keep", "message"), [("dsp", "mean 'disp'"), (10, "from 0 to 9")])
def test_an_unknown_feature(keep, message):
    with pytest.raises(uk.InputError, match=message):
        VIFSelector(keep=keep).fit(FEATURES)


def test_a_missing_extra_is_explained(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.base", None)
    monkeypatch.delitem(sys.modules, "unknot.sklearn")
    with pytest.raises(ImportError, match="pip install scikit-learn"):
        importlib.import_module("unknot.sklearn")
