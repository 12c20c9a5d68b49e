from math import inf

import pytest
from data.typed_values import codes, doubted_cell, notes, values

from unknot.errors import InputError


@pytest.fixture
def column(read_text):
    def column(cells, sep=";", beside="1", **options):
        rows = "".join(f'{beside}{sep}"{cell}"\n' for cell in cells)
        return read_text(f"other{sep}x\n{rows}", **options)

    return column


@pytest.mark.parametrize(
    ("cells", "true"),
    [
        (["1,5", "2", "1,234"], [1.5, 2, 1.234]),
        (["1,234.5", "12,000", "3"], [1234.5, 12000, 3]),
        (["1.234,5", "12.000", "3"], [1234.5, 12000, 3]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1 234,5", "12\u00a0000", "1\u202f000"], [1234.5, 12000, 1000]),
        (["1'234.5", "12,34,567"], [1234.5, 1234567]),
        (["$1,200", "-$5", "$-6", "($7)"], [1200, -5, -6, -7]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["45%", "7.5 %", "0"], [45, 7.5, 0]),
        (["−3.5", "(2)", "4-", "+1", "１２．５"], [-3.5, -2, -4, 1, 12.5]),
        ([" 1e3 ", "1.5E-2", ".5", "007"], [1000, 0.015, 0.5, 7]),
        (["Inf", "-inf", "1"], [inf, -inf, 1]),
        (["0.125", "1.234"], [0.125, 1.234]),
    ],
)
def test_numbers_as_people_write_them(column, cells, true):
    assert values(column(cells), "x") == true


@pytest.mark.parametrize("gap", ["", "NA", "N/A", "NaN", ".", "?", "#N/A", "#NULL!", "#DIV/0!"])
def test_spellings_of_missing(column, gap):
    assert values(column(["1", gap, "3"]), "x") == [1, None, 3]
    assert values(column(["None", gap, "Mild"]), "x") == ["None", None, "Mild"]


def test_more_missing_codes(column):
    source = column(["1.5", "999", "999.0", "Unknown"], missing=["999", "unknown"])
    assert values(source, "x") == [1.5, None, None, None]
    assert values(column(["1", "999", "2"], sep=",", missing=999), "x") == [1, None, 2]
    assert values(column(["a", "unknown"], missing="unknown"), "x") == ["a", None]


@pytest.mark.parametrize(
    ("cells", "sep"),
    [
        (["1,234", "2,500"], ";"),
        (["1.234", "2.500"], ";"),
        (["1,234", "2,500"], ","),
        (["1.234", "980"], "\t"),
        (["1.234"] * 9 + ["3,5"], ","),
    ],
)
def test_a_number_with_two_readings_is_refused_when_used(column, cells, sep):
    source = column(cells, sep)
    assert set(values(source, "other")) == {1}
    with pytest.raises(InputError, match=r"'x' has '1.234' in row 1, .* --decimal"):
        source.variable("x")


@pytest.mark.parametrize(
    ("cell", "sep", "beside", "true"),
    [
        ("1,234", ";", "0,5", 1.234),
        ("1.234", ";", "0,5", 1234),
        ("1,234", ",", "0.5", 1234),
        ("1.234", ",", "1", 1.234),
    ],
)
def test_the_rest_of_the_table_can_settle_it(column, cell, sep, beside, true):
    assert values(column([cell, cell], sep, beside), "x") == [true, true]


@pytest.mark.parametrize("cells", [["$5", "€6"], ["45%", "0.5"]])
def test_mixed_units_are_refused(column, cells):
    with pytest.raises(InputError, match="mixes units"):
        column(cells).variable("x")


@pytest.mark.parametrize("stray", ["<5", "12 kg", "10²", "1.2.3", "-", "None", "2,5"])
def test_a_stray_entry_raises_a_doubt(column, stray):
    source = column(["1.5", "2.25", stray, "4.5"])
    assert doubted_cell(source, "x") == (3, stray)
    assert "--missing" in str(source.variable("x").doubt)
    assert values(source, "x")[2] == stray


def test_many_values_below_a_limit_raise_a_doubt(column):
    assert doubted_cell(column([*range(5, 30), *["<5"] * 60]), "x") == (26, "<5")


def test_points_and_commas_in_equal_parts_raise_a_doubt(column):
    assert doubted_cell(column(["1.5", "2,5"] * 5), "x") == (2, "2,5")


def test_numbers_with_a_unit_raise_a_doubt(column):
    assert column([f"{at} kg" for at in range(40)]).variable("x").doubt.value("unit") == "kg"


@pytest.mark.parametrize("cells", [["0", "1", "2", "3+"] * 5, ["50-", "55-"], ["10mg", "20mg"]])
def test_levels_that_look_like_numbers_are_a_factor(column, cells):
    source = column(cells)
    assert (values(source, "x"), source.variable("x").doubt) == (cells, None)


def test_truths(column):
    source = column(["True", "FALSE", "", "true"])
    assert values(source, "x") == ["TRUE", "FALSE", None, "TRUE"]
    assert source.variable("x").values.numbers == (0, 1)


def test_spellings_of_one_level_are_merged(column):
    source = column(["Male", "male ", "Male", "Male.", "Ne\u0301e", "N\u00e9e"])
    assert values(source, "x") == ["Male"] * 4 + ["N\u00e9e"] * 2
    assert "'male'" in notes(source, "x")
    assert values(column(["M", "m", "M", "F", "f"]), "x") == ["M", "M", "M", "F", "F"]


@pytest.mark.parametrize("cells", [["AA", "Aa", "aa"], list("aAbBcC")])
def test_case_that_is_meant_is_kept(column, cells):
    source = column(cells)
    assert values(source, "x") == cells
    assert codes(source, "x") == ["case_kept"]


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


def test_unseen_padding_makes_no_new_level(read_text):
    assert values(read_text("g,x\na,1\na\u200b,2\nb,3\n"), "g") == ["a", "a", "b"]
