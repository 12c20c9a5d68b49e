"""Cross-validation where a fold lacks a level or leaves columns aliased. The data are simulated."""

import numpy as np
import pandas as pd
import pytest
from support import column

import unknot as uk
from unknot.models.folds import split


@pytest.fixture
def data(random):
    n = 90
    data = pd.DataFrame({"x": 50 + random.normal(size=n), "z": random.normal(size=n)})
    data["g"] = [*random.choice(list("abc"), n - 3), "once", "twice", "twice"]
    data["h"] = ["lone", *random.choice(list("pq"), n - 1)]
    data["twin"] = data.z + (data.index == 5)
    data["w"] = random.uniform(1, 3, n)
    data["y"] = 2 * data.x + data.z + 3 * (data.g == "b") + random.normal(size=n)
    data["count"] = 1 + random.poisson(np.exp(1 + data.z / 3 + (data.g == "b")))
    return data


def errors(data, *formulas, **options):
    fits = (uk.compare(data, ["y ~ 1", each], folds=5, **options) for each in formulas)
    return [column(each, "cv_error")[1] for each in fits]


def recodings(data):
    for g, h in (("a b c once twice", "lone p q"), ("once twice c a b", "p lone q")):
        yield data.assign(g=pd.Categorical(data.g, g.split()), h=pd.Categorical(data.h, h.split()))


def test_a_level_that_was_not_seen_gets_the_average_effect_of_the_rest(data):
    folds, squares = split(uk.fit(data, "y ~ x + g").model, 5, 0).numbers, 0
    for fold in range(5):
        train, test = data[folds != fold], data[folds == fold]
        dummies = pd.get_dummies(train.g, dtype=float)
        slope, *effects = np.linalg.lstsq(np.column_stack([train.x, dummies]), train.y)[0]
        effect = data.g.map(dict(zip(dummies, effects, strict=True)))
        predicted = slope * test.x + effect.fillna(effect.mean())[test.index]
        squares += ((test.y - predicted) ** 2).sum()
    assert errors(data, "y ~ x + g", seed=0) == pytest.approx([np.sqrt(squares / len(data))])


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    "formulas",
    [
        ("y ~ x + g + h", "y ~ h + g + x", "y ~ 0 + g + h + x", "y ~ I(1000 * x - 7) + h + g"),
        ("y ~ z + twin + g", "y ~ g + twin + z"),
        ("y ~ g * x", "y ~ center(x) * g", "y ~ g / x", "y ~ 0 + g + g:x"),
        ("y ~ x + g * h", "y ~ h * g + x", "y ~ x + g:h", "y ~ x + g / h"),
    ],
)
def test_the_error_is_the_same_under_any_coding(data, formulas, weights):
    found = [e for each in recodings(data) for e in errors(each, *formulas, weights=weights)]
    assert found == pytest.approx([found[0]] * len(found), 1e-7)


def test_dummies_made_by_hand_count_as_their_factor(data):
    data = data.join(pd.get_dummies(data.g, dtype=int)).assign(sex=data.index % 2)
    levels = ["a", "b", "c", "once", "twice"]
    formulas = (f"y ~ x + sex + {' + '.join(np.setdiff1d(levels, each))}" for each in levels)
    assert errors(data, *formulas) == pytest.approx(errors(data, "y ~ x + sex + g") * 5)


def test_a_poisson_model_too(data):
    formulas = ["count ~ z + g", "count ~ z + g + h"]
    one, other = (
        column(uk.compare(each, formulas, family="poisson", folds=5), "cv_error")
        for each in recodings(data)
    )
    assert np.isfinite(one).all()
    assert one == pytest.approx(other, 1e-6)


def test_remedies_that_do_not_shrink_ignore_the_coding(data):
    one, other = (
        uk.remedies(each, "y ~ x + z + twin + g + h", goal="predict", folds=3).table
        for each in recodings(data)
    )
    one, other = (each[~each.kind.isin(["ridge", "lasso", "pcr", "pls"])] for each in (one, other))
    assert len(one) > 2
    assert one.cv_error.tolist() == pytest.approx(other.cv_error.tolist())


@pytest.mark.parametrize(
    ("method", "setting"),
    [
        (uk.ridge, {"penalty": 0}),
        (uk.lasso, {"penalty": 0}),
        (uk.pcr, {"components": 7}),
        (uk.pls, {"components": 7}),
    ],
)
def test_with_no_shrinkage_the_error_is_that_of_the_ordinary_fit(data, method, setting):
    formula = "y ~ x + g + h"
    found = [
        method(each, formula, folds=5, **setting).facts["cv_error"] for each in recodings(data)
    ]
    assert found == pytest.approx(errors(data, formula) * 2)


@pytest.mark.parametrize("method", [uk.ridge, uk.lasso, uk.pcr, uk.pls])
def test_shrunk_errors_ignore_the_order_of_the_terms(data, method):
    one, other = (
        column(method(data, formula, folds=5), "cv_error", "path")
        for formula in ("y ~ x + z + twin + g + h", "y ~ h + g + twin + z + x")
    )
    assert one == pytest.approx(other, 1e-4)
