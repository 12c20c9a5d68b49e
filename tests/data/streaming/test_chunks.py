"""Text too large to hold, with its surprises in the last chunk."""

import gc
import os
import stat
import tempfile

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from data.typed_values import codes, notes, table, values

import unknot as uk
from unknot import limits
from unknot.data.streaming import chunks, distinct_cells

COUNT = 600


@pytest.fixture
def late(write, streaming):
    """A file whose column x has one kind of cell throughout, and then some others."""
    streaming(chunk=700)

    def late(usual, *last, sep=",", encoding="utf-8", **options):
        cells = [*(usual(at) for at in range(COUNT)), *last]
        lines = [f"n{sep}x", *(f"{at}{sep}{cell}" for at, cell in enumerate(cells))]
        source = uk.read(write("\n".join([*lines, ""]).encode(encoding)), **options)
        assert source.stream
        return source

    return late


@pytest.mark.parametrize(
    ("cell", "true"),
    [("45.6", 45.6), (" 7 ", 7), ("N/A", None), ("NULL", None), ("$5", 5), ('"1,200"', 1200)],
)
def test_a_late_way_to_write_a_number(late, cell, true):
    assert values(late(str, cell), "x") == [*range(COUNT), true]


def test_a_late_decimal_comma_settles_the_whole_column(late):
    assert values(late(str, "1,234", "4,5", sep=";"), "x") == [*range(COUNT), 1.234, 4.5]
    with pytest.raises(uk.InputError, match=r"'1\.234' in row 601, which can be read two ways"):
        values(late(str, "1.234", sep=";"), "x")


def test_a_point_among_decimal_commas_parts_thousands(late):
    found = values(late(lambda at: f"{at},5", "1.234", sep=";"), "x")
    assert found == [*(at + 0.5 for at in range(COUNT)), 1234]


def test_a_late_level_and_a_late_spelling(late):
    source = late(lambda at: "ab"[at % 2] * 3, "new", "AAA")
    assert values(source, "x")[-3:] == ["bbb", "new", "aaa"]
    assert codes(source, "x") == ["spellings_merged"]


def test_numbers_that_turn_out_to_be_levels(late):
    source = late(lambda at: at % 3, *["3+"] * 100)
    assert values(source, "x") == [*(str(at % 3) for at in range(COUNT)), *["3+"] * 100]


def test_a_late_day_settles_the_order_of_dates(late):
    assert values(late(lambda at: "02/01/1970", "31/01/1970"), "x")[-2:] == [1, 30]
    assert values(late(lambda at: "02/01/1970", "01/31/1970"), "x")[-2:] == [31, 30]


@pytest.mark.parametrize("most", [12_000, 20])
def test_a_late_stray_is_named_by_its_own_row(late, monkeypatch, most):
    monkeypatch.setattr(limits, "COLUMNS", most)
    with pytest.raises(uk.InputError, match="row 601 has '<5'"):
        uk.vif(late(lambda at: at % 97 + 0.5, "<5"), "n + x")
    with pytest.raises(uk.InputError, match=r"mixes units.* row 601"):
        values(late(lambda at: f"${at}", "€3"), "x")


def test_a_stray_past_all_kept_cells_is_still_not_taken_as_missing(late, monkeypatch):
    monkeypatch.setattr(limits, "COLUMNS", 20)
    monkeypatch.setattr(distinct_cells, "_MOST_SHAPES", 0)
    with pytest.raises(uk.InputError, match="'<5' in row 601"):
        values(late(str, "<5"), "x")


def test_few_levels_in_too_many_spellings_are_not_miscounted(late, monkeypatch):
    monkeypatch.setattr(limits, "COLUMNS", 20)
    source = late(lambda at: ("aaa" if at < 200 else "bbb") + " " * (at % 15))
    tables = uk.describe(source).to_dict()["tables"]
    assert tables["variables"][1]["n"] == COUNT
    assert tables["variables"][1]["distinct"] is None
    assert "frequencies" not in tables


def test_only_row_numbers_are_those_of_the_data(write, streaming):
    streaming(chunk=700)
    cells = [*(at % 2 + 0.5 for at in range(COUNT)), "it's row 2"]
    source = uk.read(write("n,x' row 1\n" + "".join(f"1,{cell}\n" for cell in cells)))
    assert str(source.variable("x' row 1").doubt).startswith(
        "'x' row 1' holds numbers, but row 601 has 'it's row 2',"
    )


def test_a_count_of_only_some_cells_says_so(late, monkeypatch):
    monkeypatch.setattr(distinct_cells, "_MOST_CELLS", 100)
    source = late(lambda at: "refused" if at % 2 else "yes", missing="refused")
    count = source.variable("x").notes[0].value("count")
    assert count.at_least
    assert count.number <= COUNT / 2


def test_codes_for_missing(late):
    source = late(str, "999.0", "refused", "$999", missing=[999, "refused"])
    assert values(source, "x") == [*range(COUNT), None, None, None]
    assert "read as missing: 999, refused" in notes(source)


def test_line_breaks_and_inches_within_cells(late):
    assert values(late(lambda at: '"one\ntwo"', "end"), "x") == [*["one two"] * COUNT, "end"]
    assert values(late(lambda at: '5" nail' if at == 9 else "tack"), "x").count("tack") == COUNT - 1


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_encodings(late, encoding):
    source = late(lambda at: "café crème", "thé", encoding=encoding)
    assert values(source, "x") == [*["café crème"] * COUNT, "thé"]


def test_faults_are_named_by_their_line_in_the_file(late):
    with pytest.raises(uk.InputError, match=r"Line 602 .* has 3 cells"):
        late(str, "1,2", "3")
    with pytest.raises(uk.InputError, match=r"Line 602 .* quotation mark"):
        late(str, '"open', "3")


def test_titles_empty_rows_and_totals(write, streaming):
    streaming(chunk=700)
    rows = "".join(f"{at},{at + 1}," + "\n" * (1 + (at == 300)) for at in range(COUNT))
    source = uk.read(write(f"Ward census\n\na,b,\n{rows}7,8,9\n\nTotal,180308,\n"))
    assert table(source) == {
        "a": [*range(COUNT), 7],
        "b": [*range(1, COUNT + 1), 8],
        "column3": [*[None] * COUNT, 9],
    }
    assert all(each in notes(source) for each in ("Ward census", "1 empty row", "Line 607"))


@pytest.fixture
def spooled(write, streaming, monkeypatch, tmp_path):
    """A function that opens simulated events, their fit, each later parse, and the spare files."""
    streaming(chunk=4_000)
    random = np.random.default_rng(0)
    data = pd.DataFrame({"x": random.normal(size=COUNT), "g": random.choice(["a", "b"], COUNT)})
    data["y"] = 1 * (data.x + random.logistic(size=COUNT) > 0)
    path, parsed, reloaded = write(data.to_csv(index=False).encode()), [], chunks._reloaded

    def counted(load, layout, as_text):
        parsed.extend((load, column) for column in as_text)
        return reloaded(load, layout, as_text)

    (folder := tmp_path / "spare").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setattr(chunks, "_reloaded", counted)
    monkeypatch.setattr(limits, "SPARE_DISK", 0)
    expected = smf.logit("y ~ g + x", data).fit(disp=0).params.tolist()
    return lambda: uk.read(path), pytest.approx(expected), parsed, folder


def estimates(source):
    return uk.fit(source, "y ~ g + x").table["estimate"].to_list()


def test_passes_share_one_parse_through_private_files_that_are_deleted(spooled):
    opened, expected, parsed, folder = spooled
    source = opened()
    assert estimates(source) == expected
    assert 3 < len(parsed) == len(set(parsed))
    if os.name == "posix":
        assert {stat.S_IMODE(each.stat().st_mode) for each in folder.iterdir()} == {0o600}
    del source
    gc.collect()
    assert not list(folder.iterdir())


def test_text_is_parsed_again_if_its_files_are_cleared_away(spooled):
    opened, expected, _, folder = spooled
    estimates(source := opened())
    for each in folder.iterdir():
        each.unlink()
    assert estimates(source) == expected


def test_a_disk_that_is_nearly_full_is_left_alone(spooled, monkeypatch):
    opened, expected, _, folder = spooled
    monkeypatch.setattr(limits, "SPARE_DISK", np.inf)
    source = opened()
    assert estimates(source) == expected
    assert not list(folder.iterdir())
