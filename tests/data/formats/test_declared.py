import numpy as np
import pandas as pd
import pyreadstat
import pytest
from data.typed_values import notes, values

import unknot as uk

ITEM = {1: "Never", 2: "Sometimes", 3: "Often"}
SEX = {1: "Male", 2: "Female"}


@pytest.fixture(params=["sav", "dta", "xport", "parquet", "feather", "streamed"])
def stored(request, tmp_path, streaming):
    def stored(cells, **options):
        frame = pd.DataFrame({"x": cells, "y": np.arange(len(cells)) ** 2.0})
        kind = request.param
        if kind == "streamed":
            streaming()
            kind = "parquet"
        path = tmp_path / f"data.{kind}"
        if kind in ("parquet", "feather"):
            getattr(frame, f"to_{kind}")(path)
        else:
            getattr(pyreadstat, f"write_{kind}")(frame, path)
        return uk.read(path, **options)

    return stored


@pytest.mark.parametrize(
    "cells",
    [
        ["01", "02", "10", "11"],
        ["1", "2", "3"],
        ["1", "01", "001"],
        ["1.1", "1.10", "1.2"] * 2,
        ["1", "2", "3", "3+"] * 2,
        [str(code) for code in range(100, 130)] * 2,
        [f"0{code}" for code in range(100, 130)],
        [str(10**17 + code) for code in range(30)] * 2,
        ["EU", "NA", "AS"],
    ],
)
def test_codes_stay_text(stored, cells):
    assert values(stored(cells), "x") == cells


def test_codes_get_a_dummy_each_or_one_slope_on_request(stored):
    source = stored(["01", "02", "10"] * 2)
    means = np.array([0 + 9, 1 + 16, 4 + 25]) / 2
    dummies = uk.fit(source, "y ~ x").tables["coefficients"]["estimate"]
    assert list(dummies[1:]) == pytest.approx(means[1:] - means[0])
    slope = uk.fit(source, "y ~ as.numeric(x)").tables["coefficients"]["estimate"][1]
    assert slope == pytest.approx(np.polyfit([1, 2, 10], means, 1)[0])


def test_missing_codes_among_text(stored):
    source = stored(["1", "2", "", "9", "NA", "1"], missing=9)
    assert values(source, "x") == ["1", "2", None, None, None, "1"]


def test_measurements_and_dates_that_are_stored_as_text(stored):
    assert values(stored(["1.5", "2.25", "3"]), "x") == [1.5, 2.25, 3]
    assert values(stored(["1970-01-02", "1970-01-03"] * 2), "x") == [1, 2, 1, 2]


def test_the_name_of_a_folder_declares_no_type(tmp_path):
    for year in (2023, 2024):
        (folder := tmp_path / f"year={year}").mkdir()
        pd.DataFrame({"site": ["1", "2"]}).to_parquet(folder / "part.parquet")
    source = uk.read(tmp_path)
    assert values(source, "year") == [2023, 2023, 2024, 2024]
    assert values(source, "site") == ["1", "2", "1", "2"]


@pytest.fixture
def spss(tmp_path):
    def spss(**columns):
        """Each column is its values, its labels and its measure."""
        pyreadstat.write_sav(
            pd.DataFrame({name: each[0] for name, each in columns.items()}),
            path := tmp_path / "data.sav",
            variable_value_labels={name: each[1] for name, each in columns.items() if each[1]},
            variable_measure={name: each[2] for name, each in columns.items()},
        )
        return uk.read(path)

    return spss


@pytest.mark.parametrize(
    ("cells", "labels", "measure", "expected"),
    [
        ([1, 3, 2], ITEM, "scale", [1, 3, 2]),
        ([1, 3, 2], ITEM, "ordinal", ["Never", "Often", "Sometimes"]),
        ([1, 3, 2], ITEM, "nominal", ["Never", "Often", "Sometimes"]),
        ([1, 3, 2], ITEM, "unknown", ["Never", "Often", "Sometimes"]),
        ([1, 3, 2], {1: "Never"}, "ordinal", [1, 3, 2]),
        ([1, 3, 2], {1: "None"}, "nominal", [1, 3, 2]),
        ([1, 3, 2], {}, "nominal", [1, 3, 2]),
        ([1, 3, 2], {}, "ordinal", [1, 3, 2]),
        ([0, 1, 1], {}, "nominal", [0, 1, 1]),
        ([1.5, 3, 2], {}, "nominal", [1.5, 3, 2]),
        (list(range(30)), {}, "nominal", list(range(30))),
    ],
)
def test_the_level_of_measurement(spss, cells, labels, measure, expected):
    assert values(spss(x=(cells, labels, measure)), "x") == expected


def test_a_count_that_is_marked_nominal_keeps_one_slope(spss):
    children, y = [0, 1, 2, 3, 1, 2], [1.0, 2.5, 2.0, 5.0, 3.0, 4.5]
    source = spss(children=(children, {}, "nominal"), y=(y, {}, "scale"))
    estimates = uk.fit(source, "y ~ children").table["estimate"]
    assert list(estimates) == pytest.approx(np.polyfit(children, y, 1)[::-1])
    assert "factor(children)" in notes(source, "children")


def test_scale_counts_unless_it_was_left_on_every_variable(spss):
    chosen = spss(item=([1, 3, 2], ITEM, "scale"), sex=([1, 2, 1], SEX, "nominal"))
    assert values(chosen, "item") == [1, 3, 2]
    assert "factor(item)" in notes(chosen, "item")
    left = spss(item=([1, 3, 2], ITEM, "scale"), sex=([1, 2, 1], SEX, "scale"))
    assert values(left, "item") == ["Never", "Often", "Sometimes"]
    assert values(left, "sex") == ["Male", "Female", "Male"]
