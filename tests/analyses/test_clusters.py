"""`clusters`, against R's hclust and simulated blocks."""

import numpy as np
import pandas as pd
import pytest
from support import by, column, dataset, needs_r, run_r

import unknot as uk

CARS = dataset("datasets", "mtcars")


def same_cluster(numbers):
    return np.equal.outer(numbers, numbers).tolist()


@needs_r
def test_clusters_are_those_of_hclust(tmp_path):
    expected = run_r(
        'tree <- hclust(as.dist(1 - cor(MASS::Boston)^2), "average")\n'
        "say(list(cutree(tree, h = 0.5), cutree(tree, h = 0.7), cutree(tree, k = 4)))",
        tmp_path,
    )
    data = dataset("MASS", "Boston")
    for cut, numbers in zip([{}, {"min_similarity": 0.3}, {"count": 4}], expected, strict=True):
        assert same_cluster(column(uk.clusters(data, **cut), "cluster")) == same_cluster(numbers)


def test_a_factor_joins_the_number_that_it_was_cut_from(random):
    x, z, other = random.normal(size=(3, 400))
    data = pd.DataFrame({"x": x + 0.4 * z, "twin": x - 0.4 * z, "other": other})
    data["band"] = pd.qcut(x, 8, labels=list("hcafbged")).astype(str)
    found = by(uk.clusters(data), "variable")
    assert [row["cluster"] for row in found.values()] == [1, 1, 2, 1]
    assert [name for name, row in found.items() if row["representative"]] == ["other", "band"]
    eta2 = data.groupby("band").x.transform("mean").var() / data.x.var()
    assert found["x"]["similarity"] == pytest.approx(eta2)


@pytest.mark.parametrize("right", ["wt * hp + disp + I(wt^2)", "wt + hp + disp - 1"])
def test_only_the_predictors_themselves_take_part(right):
    found = by(uk.clusters(CARS, f"mpg ~ {right}", count=1), "variable")
    assert list(found) == ["wt", "hp", "disp"]
    assert found["wt"]["similarity"] == pytest.approx(CARS.wt.corr(CARS.disp) ** 2)


def test_more_variables_than_rows(random):
    values = np.repeat(random.normal(size=(100, 40)), 5, axis=1)
    found = uk.clusters(pd.DataFrame(values + random.normal(0, 0.3, values.shape)).add_prefix("x"))
    assert same_cluster(column(found, "cluster")) == same_cluster(np.arange(200) // 5)


@pytest.mark.parametrize(
    "options",
    [{"count": 0}, {"count": 12}, {"min_similarity": 2}, {"count": 2, "min_similarity": 0}],
)
def test_refusals(options):
    with pytest.raises(uk.InputError, match=next(iter(options))):
        uk.clusters(CARS, **options)


def test_check_splits_a_large_group_into_the_same_clusters(random):
    things = random.normal(size=(500, 3))
    values = np.repeat(things, 3, axis=1) + random.normal(0, 0.2, (500, 9))
    data = pd.DataFrame(values).add_prefix("x").assign(link=things.sum(axis=1))
    found = by(uk.clusters(data), "variable")
    blocks = [[f"x{at}" for at in range(start, start + 3)] for start in (0, 3, 6)]
    assert [{found[name]["cluster"] for name in block} for block in blocks] == [{1}, {2}, {3}]
    groups = [sorted({*each.variables} - {"link"}) for each in uk.check(data).findings]
    assert sorted(groups) == blocks


def test_findings_are_of_the_variables_alone():
    data = CARS.assign(heavy=CARS.wt > 3.3, hp=CARS.hp.where(CARS.index < 7))
    assert not uk.clusters(data, "heavy ~ wt + qsec").findings
    assert [each.variables for each in uk.clusters(data, "~ wt + qsec + hp").findings] == [["hp"]]
