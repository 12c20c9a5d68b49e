import zipfile
from datetime import date, datetime, time

import openpyxl
import pandas as pd
import pytest
import xlsxwriter
import xlwt
from data.typed_values import doubted_cell, notes, table, values
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow

from unknot.data.formats import files
from unknot.data.opening import read
from unknot.errors import InputError

ROWS = [["sex", "dose"], ["f", 1.234], ["m", 2.5], ["f", 1 / 3], ["None", 4]]
TRUE = {"sex": ["f", "m", "f", "None"], "dose": [1.234, 2.5, pytest.approx(1 / 3, 1e-15), 4]}


@pytest.fixture
def save(tmp_path):
    def save(sheets, ending="xlsx"):
        path = tmp_path / f"book.{ending}"
        if ending == "ods":
            with pd.ExcelWriter(path, engine="odf") as book:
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
    assert doubted_cell(source, "x") == (1_501, "<5")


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


@pytest.fixture(params=["xlsx", "xlsx 1904", "xls", "xls 1904"])
def formatted(request, tmp_path):
    """A column of serial numbers under a number format, and the workbook's day 0."""

    def formatted(serials, display):
        path, is_1904 = tmp_path / "book", "1904" in request.param
        if "xlsx" in request.param:
            book = xlsxwriter.Workbook(path, {"date_1904": is_1904})
            sheet, style = book.add_worksheet(), book.add_format({"num_format": display})
        else:
            book = xlwt.Workbook()
            book.dates_1904 = is_1904
            sheet, style = book.add_sheet("Data"), xlwt.easyxf(num_format_str=display)
        sheet.write(1, 1, "x")
        for row, serial in enumerate(serials):
            sheet.write(row + 2, 1, serial, style)
        book.close() if "xlsx" in request.param else book.save(path)
        return values(read(path), "x"), date(1904, 1, 1) if is_1904 else date(1899, 12, 30)

    return formatted


@pytest.mark.parametrize("display", ["h:mm", "[h]:mm", "mm:ss", "h:mm;-h:mm", "d h:mm"])
@pytest.mark.parametrize("days", [[-0.25, 0.5], [1.5, 2], [-1.5, 0, 0.25, 1, 2.75, 60.5, 400]])
def test_durations_keep_their_sign_and_their_days(formatted, display, days):
    assert formatted(days, display)[0] == days


def test_dates_before_the_first_day_of_the_workbook(formatted):
    serials = [-5000, -3, 100, 20_000, 45_000]
    found, origin = formatted(serials, "yyyy-mm-dd")
    assert found == [(origin - date(1970, 1, 1)).days + serial for serial in serials]


def test_durations_in_open_document(tmp_path):
    book, sheet = OpenDocumentSpreadsheet(), Table(name="Data")
    book.spreadsheet.addElement(sheet)
    cells = [TableCell(valuetype="string", stringvalue="x")]
    for length in ("PT06H00M00S", "-PT06H00M00S", "PT36H00M00S"):
        cells.append(TableCell(valuetype="time", timevalue=length))
    for cell in cells:
        sheet.addElement(row := TableRow())
        row.addElement(cell)
    book.save(path := tmp_path / "book.ods")
    assert values(read(path), "x") == [0.25, -0.25, 1.5]


def repack(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in members.items():
            archive.writestr(change(name.encode()).decode(), change(data))
    return path


@pytest.mark.parametrize("folder", [b"", b"book/"])
def test_an_xlsx_whose_parts_are_in_another_folder(save, folder):
    path = save({"Data": [["x", "hour"], ["a", time(6)], ["b", time(18)]]})
    repack(path, lambda text: text.replace(b"xl/", folder))
    assert table(read(path)) == {"x": ["a", "b"], "hour": [0.25, 0.75]}


def test_a_workbook_with_a_password(save, write):
    """Each is a plain file, given the mark that its format has for encryption."""
    xls = save({"Data": ROWS}, "xls").read_bytes()
    stream = "Workbook".encode("utf-16-le") + bytes(16)
    xlsx = xls.replace(stream, "EncryptedPackage".encode("utf-16-le"))
    filepass = xls.replace(b"\xe1\x00\x02\x00\xb0\x04", b"\x2f\x00\x02\x00\x01\x00", 1)
    end = b"</manifest:manifest>"
    entry = b"<manifest:file-entry><manifest:encryption-data></manifest:encryption-data>"
    entry += b"</manifest:file-entry>"
    ods = repack(save({"Data": ROWS}, "ods"), lambda text: text.replace(end, entry + end))
    for data in (xlsx, filepass, ods.read_bytes()):
        with pytest.raises(InputError, match="has a password"):
            read(write(data))
