"""Codes for missing values that match nothing, or that can be read two ways."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from data.typed_values import codes, notes, values

import unknot as uk

POINTS = "a,b\n1.5,99\n99.9,9\n2.25,unknown\n"


@pytest.mark.parametrize("options", [{}, {"decimal": "."}])
def test_a_decimal_comma_is_refused_where_decimals_are_points(read_text, options):
    with pytest.raises(uk.InputError, match="--missing 99 --missing 9 "):
        read_text(POINTS, missing="99,9", **options)


def test_a_decimal_comma_is_a_number_where_decimals_are_commas(read_text):
    source = read_text("a;b\n1,50;1\n99,90;2\n", missing="99,9")
    assert values(source, "a") == [1.5, None]
    assert "unmatched_code" not in codes(source)


def test_only_a_code_that_matches_nothing_is_remarked_on(read_text):
    source = read_text(POINTS, missing=["99.90", 9.0, "Unknown,99", -999, "refused"])
    assert [str(note) for note in source.notes if note.code == "unmatched_code"] == [
        "The missing code '-999' matches no cell.",
        "The missing code 'refused' matches no cell.",
    ]


def test_codes_in_a_file_of_typed_columns(tmp_path):
    path = tmp_path / "d.parquet"
    pl.DataFrame({"a": pl.Series([1.5, 99.9], dtype=pl.Float32), "b": [1, 2]}).write_parquet(path)
    assert notes(uk.read(path, missing=[99.9, 2.5])) == "The missing code '2.5' matches no cell."
    with pytest.raises(uk.InputError, match="--missing 99 --missing 9 "):
        uk.read(path, missing="99,9")


def test_codes_in_a_stata_file(tmp_path):
    path = tmp_path / "d.dta"
    frame = pd.DataFrame({"f": np.float32([7.1, 99.9, 6.9]), "g": np.int8([1, 2, 1])})
    frame.to_stata(path, write_index=False, value_labels={"g": {1: "yes", 2: "refused"}})
    source = uk.read(path, missing=[99.9, "Refused", -9])
    assert values(source, "f")[1] is None
    assert notes(source) == "The missing code '-9' matches no cell."
    with pytest.raises(uk.InputError, match="--missing 99 --missing 9 "):
        uk.read(path, missing="99,9")
