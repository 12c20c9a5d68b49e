import pytest
from data.typed_values import doubted_cell, values

from unknot.errors import InputError


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-01"],
        ["2024/1/31", "2024/2/1"],
        ["31/01/2024", "01/02/2024"],
        ["1/31/2024", "2/1/2024"],
        ["31.01.24", "01.02.24"],
        ["31 Jan 2024", "1-Feb-24"],
        ["31JAN2024", "February 1, 2024"],
        ["2024-01-31 00:00:00", "2024-02-01T05:30:00+05:30"],
        ["1/31/2024 12:00 AM", "2024-01-31T20:30-03:30"],
    ],
)
def test_dates_are_days_since_1970(column, cells):
    source = column(cells)
    assert values(source, "x") == pytest.approx([19753, 19754], abs=1e-9)
    assert source.variable("x").temporal == "date"


def test_times(column):
    assert values(column(["1970-01-02 6:00 pm", "1970-01-01T06:00Z"]), "x") == [1.75, 0.25]
    assert values(column(["36:00:00", "0:45:00"]), "x") == [1.5, 1 / 32]


def test_a_date_with_two_readings(column):
    cells = ["01/02/2024", "03/02/2024"]
    with pytest.raises(InputError, match=r"'01/02/2024' in row 1, .* --dates dmy"):
        column(cells).variable("x")
    assert values(column(cells, dates="dmy"), "x") == [19754, 19756]
    assert values(column(cells, dates="mdy"), "x") == [19724, 19784]
    with pytest.raises(InputError, match="1955 or in 2055"):
        column(["25/11/55", "26/11/55"]).variable("x")


def test_an_impossible_date_raises_a_doubt(column):
    source = column(["2024-01-31", "2024-02-30", "2024-03-01"])
    assert doubted_cell(source, "x") == (2, "2024-02-30")
