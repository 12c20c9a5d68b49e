"""Each caution on robust errors gives the true cause. The data are simulated."""

import numpy as np
import pandas as pd
import pytest

import unknot as uk

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def data(random):
    x = random.normal(size=120)
    frame = pd.DataFrame({"x": x, "g": list("abc") * 40, "site": np.arange(120) // 10})
    return frame.assign(y=(x + random.logistic(size=120) > 0) * 1)


def test_separation_is_not_blamed_on_the_clusters(data):
    found = uk.fit(data.assign(y=data.y.where(data.g != "c", 0)), "y ~ x + g", cluster="site")
    assert np.isfinite(found.table["std_error"]).tolist() == [True, True, True, False]
    few, overall = found.facts["cautions"]
    assert "HC2" in few
    assert overall == "There is no overall test, as Wald's needs finite estimates."


def test_errors_that_are_not_given_are_not_called_too_small(data):
    found = uk.fit(data.assign(y=(data.x > 0) * 1), "y ~ x", cluster="site")
    assert found.facts["cautions"] == [
        "There is no overall test, as Wald's needs finite estimates."
    ]


def test_too_few_clusters_for_the_overall_test(data):
    found = uk.fit(data.assign(half=data.site // 6), "y ~ x + g", cluster="half")
    assert "too few clusters" in found.facts["cautions"][-1]


@pytest.mark.parametrize("family", ["linear", "logistic"])
def test_a_level_found_in_one_cluster_is_named(data, family):
    data = data.assign(rare=(data.site == 3) * 1)
    found = uk.fit(data, "y ~ x + rare", family=family, cluster="site")
    assert "robust error for rare. It is too small" in found.facts["cautions"][1]
    shared = data.assign(rare=(data.site % 3 == 0) * 1)
    found = uk.fit(shared, "y ~ x + rare", family=family, cluster="site")
    assert len(found.facts["cautions"]) == 1


def test_a_level_found_in_one_row_is_named(data):
    found = uk.fit(data.assign(rare=(data.index == 3) * 1), "x ~ y + rare", errors="HC1")
    assert "robust error for rare. It is too small" in found.facts["cautions"][0]
