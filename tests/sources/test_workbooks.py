import zipfile
from datetime import date, datetime, time

import openpyxl
import pandas as pd
import pytest
import xlwt
from sources.typed_values import notes, table, values

from unknot.errors import InputError
from unknot.sources import files
from unknot.sources.opening import read

ROWS = [["sex", "dose"], ["f", 1.234], ["m", 2.5], ["f", 1 / 3], ["None", 4]]
TRUE = {"sex": ["f", "m", "f", "None"], "dose": [1.234, 2.5, pytest.approx(1 / 3, 1e-15), 4]}


@pytest.fixture
def save(tmp_path):
    def save(sheets, ending="xlsx"):
        path = tmp_path / f"book.{ending}"
        if ending == "ods":
            with pd.ExcelWriter(path) as book:
                for name, rows in sheets.items():
                    pd.DataFrame(rows).to_excel(book, sheet_name=name, header=False, index=False)
            return path
        book = xlwt.Workbook() if ending == "xls" else openpyxl.Workbook(write_only=True)
        for name, rows in sheets.items():
            sheet = book.add_sheet(name) if ending == "xls" else book.create_sheet(name)
            for down, row in enumerate(rows):
                if ending == "xlsx":
                    sheet.append(row)
                for across, cell in enumerate(row if ending == "xls" else ()):
                    sheet.write(down, across, cell)
        book.save(path)
        return path

    return save


@pytest.mark.parametrize("ending", ["xlsx", "xls", "ods"])
def test_the_table_is_found_on_a_later_sheet_among_titles_and_totals(save, ending):
    rows = [["Trial"], [], ROWS[0], [None, "mg"], *ROWS[1:], ["Total", 8.067], [], ["* by hand"]]
    sheets = {
        "Empty": [],
        "First": [["See the next sheet"]],
        "Data": [[None, *row] for row in rows],
    }
    source = read(save(sheets, ending))
    assert table(source) == TRUE
    for said in ("Sheet 'Data'", "sheet row 3", "units", "summary", "footnote"):
        assert said in notes(source)


@pytest.mark.parametrize("sheet", ["Second", "second", 2, "2"])
def test_a_sheet_by_name_or_number(save, sheet):
    assert table(read(save({"First": [["a"], [1]], "Second": ROWS}), sheet=sheet)) == TRUE


def test_an_unknown_sheet(save):
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        read(save({"Data": ROWS}), sheet="Dta")


def test_stored_numbers_are_never_read_again_as_text(save):
    path = save({"Data": [["x", "y"], [1.234, 1.234], ["2,5", 980], ["#DIV/0!", 999]]})
    assert table(read(path, decimal=",", missing=[999])) == {
        "x": [1.234, 2.5, None],
        "y": [1.234, 980, None],
    }


def test_a_late_stray_is_not_lost(save):
    source = read(save({"Data": [["x", "y"], *([at, 1] for at in range(1500)), ["<5", 1]]}))
    assert "row 1,501 has '<5'" in source.variable("x").doubt


def test_dates_times_and_truths(save):
    rows = [
        ["day", "hour", "ok"],
        [date(1970, 1, 11), time(6), True],
        [datetime(1970, 1, 2, 12), time(18), False],
    ]
    assert table(read(save({"Data": rows}))) == {
        "day": [10, 1.5],
        "hour": [0.25, 0.75],
        "ok": ["TRUE", "FALSE"],
    }


def test_a_cell_merged_down_stands_for_each_row(save):
    book = openpyxl.load_workbook(path := save({"Data": ROWS}))
    book.active.merge_cells("A3:A4")
    book.save(path)
    assert values(read(path), "sex") == ["f", "m", "m", "None"]


@pytest.mark.parametrize("ending", ["xlsx", "xls", "ods"])
def test_a_truncated_workbook(save, write, ending):
    data = save({"Data": ROWS}, ending).read_bytes()
    with pytest.raises(InputError, match="truncated"):
        read(write(data[: len(data) // 3]))


def test_an_empty_workbook_and_a_plain_archive(save, tmp_path):
    with pytest.raises(InputError, match="empty"):
        read(save({"Data": []}))
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data.csv", "a,b\n1,2\n")
    with pytest.raises(InputError, match="Unpack"):
        read(tmp_path / "data.zip")


def test_limits(save, monkeypatch):
    book = openpyxl.load_workbook(path := save({"Data": ROWS}))
    book.active["XFD1048576"] = "stray"
    book.save(path)
    with pytest.raises(InputError, match="XFD1048576"):
        read(path)
    monkeypatch.setattr(files, "UNPACKED", 1000)
    with pytest.raises(InputError, match="unpacks"):
        read(path)
