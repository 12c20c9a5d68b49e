import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import assert_same, codes, column, survey

import unknot as uk

DATA = survey(600)
CONDITION = 'c > -0.5 & site != "q"'
INSIDE = (pl.col("c") > -0.5) & (pl.col("site") != "q")
FORMULA = "y ~ ns(a, 3) + scale(b) + site"


@pytest.mark.parametrize("analysis", ["fit", "vif", "correlations", "describe"])
def test_a_subset_is_its_rows_alone(analysis, tmp_path, streaming):
    run = getattr(uk, analysis)
    expected = run(DATA.filter(INSIDE), FORMULA).to_dict()
    found = run(DATA, FORMULA, subset=CONDITION)
    for name in expected["tables"].keys() - {"suspects"}:
        assert_same(found.to_dict()["tables"][name], expected["tables"][name])
    for key in ("n", "n_dropped", "missing"):
        assert found.facts[key] == expected["facts"][key]
    assert found.facts["n_outside"] == DATA.filter(~INSIDE).height
    DATA.write_parquet(tmp_path / "d.parquet")
    streaming()
    streamed = run(tmp_path / "d.parquet", FORMULA, subset=CONDITION)
    assert_same(streamed.to_dict()["tables"], found.to_dict()["tables"])


def test_rows_keep_their_numbers_and_are_not_missing():
    found = uk.residuals(DATA, "y ~ a", subset=CONDITION)
    assert column(found, "row", "rows").tolist() == [*np.flatnonzero(DATA.select(INSIDE)) + 1]
    assert "missing_rows" not in codes(uk.check(DATA, "y ~ a", subset=CONDITION))


def test_a_fitted_model_takes_and_keeps_a_subset():
    model = uk.fit(uk.fit(DATA, "y ~ a + b"), subset=CONDITION)
    expected = uk.fit(DATA.filter(INSIDE), "y ~ a + b")
    kept = pickle.loads(pickle.dumps(model))
    assert_same(uk.vif(kept).to_dict()["tables"], uk.vif(expected).to_dict()["tables"])
    new = {"a": [100.0], "b": [0.0]}
    assert column(kept.predict(new), "estimate") == pytest.approx(
        column(expected.predict(new), "estimate")
    )


@pytest.mark.parametrize(
    ("condition", "count"),
    [
        ("p == 1", 3),
        ("p == 1 | q == 1", 5),
        ("p & q", 1),
        ("!(p & q)", 5),
        ("!(p %in% c(1))", 6),
        ("!is.na(p) & is.na(q)", 2),
        ('day >= "2020-01-08"', 2),
    ],
)
def test_missing_values_follow_the_logic_of_r(condition, count):
    values = [0, 1, np.nan]
    data = pd.DataFrame({"p": np.repeat(values, 3), "q": np.tile(values, 3)})
    data["day"] = pd.date_range("2020-01-01", periods=9)
    assert uk.describe(data, subset=condition).facts["n"] == count


@pytest.mark.parametrize(
    "condition",
    ["", "a", "a > mean(a)", "nothing > 1", 'site == "Q"', "y ~ a", "a < 0", "__import__('os')"],
)
def test_a_wrong_condition_is_refused(condition):
    with pytest.raises(uk.InputError, match="subset"):
        uk.fit(DATA, "y ~ a", subset=condition)


DAYS = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=30), "x": np.arange(30) % 7})
DAYS = DAYS.assign(start=DAYS["day"][0], y=np.arange(30) % 4)


@pytest.mark.parametrize(
    "condition", ["day >= 2020-01-11", "2020 < day", "day + 1 > x", "day %in% c(2020)"]
)
def test_a_date_is_not_compared_with_a_number(condition):
    with pytest.raises(uk.InputError, match="is a date"):
        uk.fit(DAYS, "y ~ x", subset=condition)


def test_a_number_is_not_compared_with_a_date():
    with pytest.raises(uk.InputError, match="x does not hold dates"):
        uk.fit(DAYS, "y ~ x", subset="x > '2020-01-04'")


@pytest.mark.parametrize(
    "condition",
    [
        "'2020-01-04' >= day",
        "day - start < 4",
        "day < start + 4",
        "day %in% c('2020-01-01', '2020-01-02', '2020-01-03', '2020-01-09')",
    ],
)
def test_dates_in_a_condition(condition):
    assert uk.fit(DAYS, "y ~ x", subset=condition).facts["n"] == 4


@pytest.mark.parametrize("options", [{}, {"impute": 2}, {"weights": "w", "strata": "event"}])
def test_a_pickle_holds_neither_its_folder_nor_the_rows_outside(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.write_parquet("d.parquet")
    model = uk.fit("d.parquet", "y ~ a + b + site", subset='site != "l"', **options)
    content = pickle.dumps(model)
    assert tmp_path.name.encode() not in content
    assert DATA["y"].to_numpy()[0].tobytes() in content
    assert DATA["y"].to_numpy()[-1].tobytes() not in content
    kept = pickle.loads(content)
    assert "l" not in kept.model.source.variable("site").values.levels
    assert_same(uk.describe(kept), uk.describe(model))
    with pytest.raises(uk.InputError, match="pickled"):
        uk.fit(kept, subset="a > 100")
