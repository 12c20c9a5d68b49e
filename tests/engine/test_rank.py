import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from support import by, codes, column, rows

import unknot as uk
from unknot.engine.block import DesignBlock
from unknot.inference.kinds import infer
from unknot.models.submodels import restricted


@pytest.fixture
def data(random):
    frame = pd.DataFrame(random.normal(10, 2, (240, 3)), columns=["a", "b", "z"])
    at = np.arange(240)
    frame["z"] += frame.a / 2
    frame["total"] = frame.a + frame.b
    frame[["a32", "b32", "total32"]] = frame[["a", "b", "total"]].astype(np.float32)
    frame[["d1", "d2", "d3"]] = np.eye(3)[at % 3]
    frame["town"] = np.array(list("ABCDEF"))[at % 6]
    frame["region"] = np.array(list("NNNSSS"))[at % 6]
    frame["g"] = np.array(list("pq"))[at % 2]
    frame["h"] = np.array(list("uuvvwu"))[at % 6]
    return frame.assign(y=frame.z + random.normal(size=240), ill=random.integers(0, 2, 240))


@pytest.mark.parametrize(("outcome", "model"), [("y", smf.ols), ("ill", smf.logit)])
@pytest.mark.parametrize(
    ("terms", "members", "reduced"),
    [
        ("total + a + b", {"a", "b", "total"}, "a + b"),
        ("a32 + b32 + total32", {"a32", "b32", "total32"}, "a32 + b32"),
        ("a + I(1.8 * a + 32)", {"a"}, "a"),
        ("d1 + d2 + d3", {"d1", "d2", "d3"}, "d1 + d2"),
        ("region + town", {"region", "town"}, "town"),
        ("g * h", {"g", "h"}, "C(g + h)"),
        ("g:region", {"g", "region"}, "g * region"),
    ],
)
def test_a_dependency_leaves_other_terms_right(data, terms, members, reduced, outcome, model):
    ours = uk.fit(data, f"{outcome} ~ {terms} + z")
    theirs = model(f"{outcome} ~ {reduced} + z", data).fit()
    z = by(ours, "name")["z"]
    assert_allclose([z["estimate"], z["std_error"]], [theirs.params.z, theirs.bse.z], 1e-6)
    assert ours.facts["log_likelihood"] == pytest.approx(theirs.llf)
    assert "dependency" in codes(ours)
    assert {name for row in rows(uk.dependencies(ours)) for name in row["variables"]} == members
    covariance = theirs.cov_params().to_numpy()[1:, 1:]
    expected = covariance[-1, -1] * np.linalg.inv(covariance)[-1, -1]
    assert by(uk.vif(ours), "term")["z"]["vif"] == pytest.approx(expected)


@pytest.mark.parametrize("outcome", ["y", "ill"])
def test_members_get_an_infinite_vif_and_no_estimate(data, outcome):
    model = uk.fit(data, f"{outcome} ~ a + total + z + b")
    assert list(np.isinf(column(uk.vif(model), "vif"))) == [True, True, False, True]
    for key in ("estimate", "std_error", "p_value", "ci_low"):
        assert list(np.isnan(column(model, key))) == [False, True, True, False, True]


@pytest.mark.parametrize(
    ("terms", "equations"),
    [
        ("total + a + b + z", ["total = a + b"]),
        ("a32 + b32 + total32", ["total32 = a32 + b32"]),
        ("d1 + d2 + d3", ["d1 + d2 + d3 = 1"]),
        ("a + b + z", []),
    ],
)
def test_equations_are_in_the_users_names(data, terms, equations):
    assert list(uk.dependencies(data, terms).table["equation"]) == equations


def test_dependencies_are_found_among_many_columns(random):
    matrix = random.normal(size=(400, 150))
    matrix[:, 140], matrix[:, 70] = matrix[:, 3] + matrix[:, 100], -2 * matrix[:, 69]
    found, members = column(uk.vif(matrix), "vif"), [3, 69, 70, 100, 140]
    expected = np.linalg.inv(np.corrcoef(np.delete(matrix, [70, 140], 1).T)).diagonal()
    assert list(np.flatnonzero(np.isinf(found))) == members
    assert_allclose(np.delete(found, members), np.delete(expected, [3, 69, 99]), 1e-9)


@pytest.mark.parametrize("size", [1e-6, 1, 3e4, 4e5])
@pytest.mark.parametrize("stored", [np.float32, np.float64])
def test_a_sum_rounded_to_single_precision_is_exact_at_any_size(size, stored, random):
    a, b = random.normal(size, size / 100, (2, 50))
    matrix = np.column_stack([a, b, a + b]).astype(np.float32).astype(stored)
    assert list(uk.dependencies(matrix).table["equation"]) == ["x3 = x1 + x2"]


def test_far_more_columns_than_rows_are_fitted_without_cross_products(random, monkeypatch):
    monkeypatch.delattr(DesignBlock, "cross_products")
    matrix = random.normal(size=(70, 300))
    matrix[:, 5], matrix[:, 200] = matrix[:, 1] - matrix[:, 2], 3
    found = uk.vif(matrix)
    assert list(np.flatnonzero(~np.isinf(column(found, "vif")))) == [200]
    relations = found.model.base.relations
    assert relations.shape == (301, 231) == (301, np.linalg.matrix_rank(relations))
    assert_allclose(relations[0] + matrix @ relations[1:], 0, atol=1e-9)


@pytest.mark.parametrize("gone", [[1], [3, 12], [2, 7, 8]])
@pytest.mark.parametrize("closeness", [1, 1e-5])
def test_holding_a_few_columns_at_zero_is_a_fit_without_them(gone, closeness, random):
    x = random.normal(size=(200, 16))
    x[:, 1] = x[:, 0] + closeness * x[:, 1]
    x[:, 6] = x[:, 7] - x[:, 2] + closeness * x[:, 6]
    y = x.sum(axis=1) + random.normal(size=200)
    model = restricted(uk.fit(np.column_stack([x, y]), "x17 ~ .").model, np.array(gone))
    theirs = sm.OLS(y, np.delete(sm.add_constant(x), gone, axis=1)).fit()
    ours = {key: np.delete(each, gone) for key, each in infer(model).coefficients.items()}
    assert_allclose([ours["estimate"], ours["std_error"]], [theirs.params, theirs.bse], 1e-8)
    assert model.deviance == pytest.approx(theirs.ssr, 1e-10)
