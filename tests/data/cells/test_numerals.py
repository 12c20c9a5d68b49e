from math import inf

import pytest
from data.typed_values import values

from unknot.errors import InputError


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
