"""Blank text is missing, whatever holds it."""

import pandas as pd
import polars as pl
import pytest

import unknot as uk

CELLS = ["yes", "no", "   ", "yes", "", "no", "yes", "no"]
Y = [1.0, 2, 9, 3, 9, 5, 2, 5]


@pytest.mark.parametrize(
    "frame",
    [
        {"g": CELLS, "y": Y},
        pd.DataFrame({"g": CELLS, "y": Y}),
        pd.DataFrame({"g": pd.Categorical(CELLS), "y": Y}),
        *(
            pl.DataFrame({"g": pl.Series(CELLS, dtype=kind), "y": Y})
            for kind in (pl.String, pl.Categorical, pl.Enum(["", "no", "   ", "yes"]))
        ),
    ],
)
def test_blank_text_in_a_frame_is_missing(frame):
    found = uk.fit(frame, "y ~ g")
    assert found.facts["n"] == 6
    assert found.table["estimate"].to_list() == pytest.approx([4, -2])
