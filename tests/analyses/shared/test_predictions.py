"""New rows that lie outside the pattern of the rows fitted."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import dataset, rows

import unknot as uk

CARS = dataset("datasets", "mtcars")


def test_a_new_combination_of_ordinary_values_is_flagged():
    formula = "CAL_change ~ plaque + bleeding + age + smoker"
    new = {"plaque": [50, 30, 50, None], "bleeding": [45, 65, 45, 900], "age": [50, 50, 150, 50]}
    new["smoker"] = ["no"] * 4
    for found in (
        uk.fit(uk.example(), formula).predict(new),
        uk.fit(uk.example(), formula, new_data=new),
    ):
        assert found.table["unusual"].to_list() == [False, True, True, False]
        inside, outside = rows(found, "unusual")
        assert (set(inside["terms"]), inside["out_of_range"]) == ({"plaque", "bleeding"}, [])
        assert outside["terms"] == outside["out_of_range"] == ["age"]
        assert "the combination is new" in " ".join(str(found).split())


def test_breaking_an_exact_relation_is_flagged():
    model = uk.fit(CARS.assign(both=CARS.wt + CARS.hp), "mpg ~ wt + hp + both + drat")
    found = model.predict({"wt": [3, 3], "hp": [120, 120], "both": [123, 124], "drat": [3.5, 3.5]})
    assert rows(found, "unusual") == [{"row": 2, "terms": ["wt", "hp", "both"], "out_of_range": []}]


@pytest.mark.parametrize("draw", ["normal", "lognormal"])
def test_the_rate_of_false_flags(draw, random):
    def sample(n):
        values = getattr(random, draw)(size=(n, 4))
        frame = pd.DataFrame(values + 2 * values[:, :1], columns=list("abcd"))
        return frame.assign(g=random.choice(list("pqr"), n), y=random.normal(size=n))

    rates = [
        uk.fit(sample(999), "y ~ a * b + c + d + g").predict(sample(2000)).table["unusual"].mean()
        for _ in range(25)
    ]
    assert np.mean(rates) == pytest.approx(0.01, abs=0.0025)  # Three standard errors.


def test_without_rows_the_limit_is_hotellings(random):
    known = CARS[["mpg", "wt", "hp"]]
    centred = known - known.mean()
    new = pd.DataFrame(random.normal(size=(300, 2)) * [2, 130], columns=["wt", "hp"])
    distances = np.sum(new @ np.linalg.inv(centred[["wt", "hp"]].cov()) * new.to_numpy(), axis=1)
    limit = stats.f.ppf(0.99, 2, 30) * 2 * 31 * 33 / (32 * 30)
    found = uk.fit(uk.matrix(centred.cov(), n=32), "mpg ~ wt + hp").predict(new)
    assert found.table["unusual"].tolist() == (distances > limit).tolist()


def test_folds_keep_clusters_whole_so_new_clusters_are_not_all_flagged(random):
    def sample(patients):
        values = np.repeat(random.normal(size=(patients, 60)), 3, axis=0)
        frame = pd.DataFrame(values + 0.05 * random.normal(size=values.shape)).add_prefix("x")
        return frame.assign(y=random.normal(size=len(frame)), patient=frame.index // 3)

    model = uk.fit(sample(15), "y ~ . - patient", cluster="patient")
    assert model.predict(sample(100)).table["unusual"].mean() < 0.1
