"""The layout of text and tables in a terminal."""

from unknot.output.blocks import Bullets
from unknot.output.tables import Table
from unknot.output.terminal import to_text


def test_a_wrapped_item_or_label_is_not_taken_for_another():
    item = Bullets(["Dropping weight moves height a long way"])
    assert to_text([item], 30) == "- Dropping weight moves height\n  a long way"
    table = Table({"label": ["health: excellent vs average", "age"], "n": [5, 7]})
    assert to_text([table], 28).split("\n")[1:] == [
        "health: excellent vs       5",
        "  average",
        "age                        7",
    ]


def test_a_column_of_names_is_set_left_even_if_it_begins_with_a_gap():
    table = Table({"row": [1, 2, 3], "text": [None, "age", "income"]})
    assert to_text([table]).split("\n")[1:] == ["  1", "  2  age", "  3  income"]
