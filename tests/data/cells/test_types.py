import pytest
from data.typed_values import doubted_cell, values


@pytest.mark.parametrize("gap", ["", "NA", "N/A", "NaN", ".", "?", "#N/A", "#NULL!", "#DIV/0!"])
def test_spellings_of_missing(column, gap):
    assert values(column(["1", gap, "3"]), "x") == [1, None, 3]
    assert values(column(["None", gap, "Mild"]), "x") == ["None", None, "Mild"]


def test_more_missing_codes(column):
    source = column(["1.5", "999", "999.0", "Unknown"], missing=["999", "unknown"])
    assert values(source, "x") == [1.5, None, None, None]
    assert values(column(["1", "999", "2"], sep=",", missing=999), "x") == [1, None, 2]
    assert values(column(["a", "unknown"], missing="unknown"), "x") == ["a", None]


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
