import pickle

import pytest

from unknot.notes import Count, Note, RowNumber

UNITS = Note("units", "Line {line} was set aside[: {cells}]. Check it.", line=2, cells="[kg] {0}")


def test_a_users_text_is_never_taken_for_wording():
    assert str(UNITS) == "Line 2 was set aside: [kg] {0}. Check it."


def test_quotations_are_left_out_at_any_depth():
    outer = Note("in_files", "[In {file}: ]{note}", file="a.csv", note=UNITS)
    assert str(outer) == f"In a.csv: {UNITS}"
    assert outer.unquoted() == UNITS.unquoted() == "Line 2 was set aside. Check it."


def test_a_note_is_a_value():
    other = UNITS.mapped(lambda value: 3 if value == 2 else value)
    assert other.value("line") == 3
    assert {UNITS, pickle.loads(pickle.dumps(UNITS)), other} == {UNITS, other} != {UNITS}


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (RowNumber(999), "1,000"),
        (Count(1, "row"), "1 row"),
        (Count(1_200, "row"), "1,200 rows"),
        (Count(1, "row", at_least=True), "1 or more rows"),
    ],
)
def test_rows_and_counts(value, shown):
    assert str(Note("any", "{value}", value=value)) == shown
