import pytest
from data.typed_values import codes, notes, values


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


def test_unseen_padding_makes_no_new_level(read_text):
    assert values(read_text("g,x\na,1\na\u200b,2\nb,3\n"), "g") == ["a", "a", "b"]
