import numpy as np
import pandas as pd
import pyreadstat
import pytest
from data.typed_values import values

import unknot as uk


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
