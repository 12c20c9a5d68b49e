import bz2
import csv
import gzip
import io
import lzma
import sys

import pytest
from data.typed_values import codes, doubted_cell, notes, table, values
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from unknot.data.formats import files
from unknot.data.opening import read
from unknot.errors import InputError

CLEAN = "name,age,weight\nZoë,47,85.4\nBob,49,94.2\nCy,51,-5.25\nDi,60,70\nEd,33,61.5\n"
TRUE = {
    "name": ["Zoë", "Bob", "Cy", "Di", "Ed"],
    "age": [47, 49, 51, 60, 33],
    "weight": [85.4, 94.2, -5.25, 70, 61.5],
}
HEADER, BODY = CLEAN.split("\n", 1)

FORMS = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "one space": CLEAN.replace(",", " "),
    "runs of spaces": "  " + CLEAN.replace(",", "    ").replace("\n", " \n  "),
    "spaces and decimal commas": CLEAN.replace(",", "  ").replace(".", ","),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "savetxt": "# " + CLEAN.replace(",", " "),
    "ctrl-z": CLEAN + "\x1a",
    "no last line end": CLEAN.strip(),
    "mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 unmarked": CLEAN.encode("utf-16-le"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "bzip2": bz2.compress(CLEAN.encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "padded": CLEAN.replace(",", " , "),
    "quoted": '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "quoted after spaces": '"' + CLEAN.strip().replace(",", '", "').replace("\n", '"\n"') + '"',
    "empty rows": "\n" + CLEAN.replace("Bob", "\n,,\n  \nBob") + ",,\n\n",
    "empty columns": "," + CLEAN.replace(",", ",,").strip().replace("\n", ",\n,") + ",",
    "separator after rows only": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "separator after header only": HEADER + ",\n" + BODY,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "markdown": "|"
    + f"{HEADER}\n---,---,---\n{BODY}".strip().replace("\n", "|\n|").replace(",", "|")
    + "|",
}

SET_ASIDE = {
    "title": ("Clinic data\n\n" + CLEAN, "Clinic data"),
    "padded title": ("Clinic data,,\n" + CLEAN, "Clinic data"),
    "title with a comma": ("Clinic data, spring\n" + CLEAN, "Clinic data"),
    "details": ("Exported,2024-01-05\nRows,5\n" + CLEAN, "Exported"),
    "title over spaces": ("Data from the clinic\nWave 2\n" + FORMS["one space"], "Data"),
    "groups": (",Body,Body\n" + CLEAN, "Body"),
    "units": (f"{HEADER}\n,years,kg\n{BODY}", "as units: 'years, kg'"),
    "units with dashes": (f"{HEADER}\n-,-,(kg)\n{BODY}", "as units"),
    "total": (CLEAN + "Total,240,305.85\n", "Line 7 was set aside as a summary"),
    "unlabelled total": (CLEAN + "\n,240,305.85\n", "as a summary"),
    "mean and sd": (CLEAN + "Mean,48,61.17\nSD,9.7,39.3\n", "Line 8 was set aside as a summary"),
    "stale total": (CLEAN + "Total,200,300\n", "as a summary"),
    "footnote": (CLEAN + "* weighed without shoes\n", "as a footnote"),
    "sentence": (CLEAN + "All were weighed by nurses, without shoes\n", "as a footnote"),
    "units after a gap": (f"{HEADER}\n\ntext,years,kg\n{BODY}", "as units"),
    "source": (CLEAN + "Source: clinic, 2024\n", "as a footnote"),
    "total and note": (CLEAN + "TOTAL:,,305.85\n\nchecked,,\n", "as a summary"),
    "write.csv": (
        '"",' + HEADER + "".join(f'\n"{at}",{row}' for at, row in enumerate(BODY.split(), 1)),
        "row names",
    ),
    "write.table": (
        (HEADER + "".join(f'\n"{at}",{row}' for at, row in enumerate(BODY.split()))).replace(
            ",", " "
        ),
        "row names",
    ),
}


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_clean_table(read_text, content):
    assert table(read_text(content)) == TRUE


@pytest.mark.parametrize(("content", "said"), SET_ASIDE.values(), ids=SET_ASIDE)
def test_what_is_set_aside_is_said(read_text, content, said):
    source = read_text(content)
    assert table(source) == TRUE
    assert said in notes(source)


def test_a_clean_file_has_no_remarks_and_another_encoding_has_one(read_text):
    assert read_text(CLEAN).notes == ()
    assert "1252" in notes(read_text(FORMS["cp1252"]))


@pytest.mark.parametrize(
    "last",
    [
        "Max,20,71",
        "SD,20,71",
        "Total,35,71",
        "Zimbabwe,,",
        "*Flo,20,",
        '"F\nlo",1,2',
        "Flo,NA,NA",
        "NA,NA,NA",
        ",20,71",
    ],
)
def test_a_last_row_of_data_is_kept(read_text, last):
    assert read_text(f"{CLEAN}{last}\n").height == 6


@pytest.mark.parametrize("first", ["Al,<5,<5", "Al,NA,NA", "Al,refused,refused", "Al,-,-", "Al,,"])
def test_a_first_row_of_data_is_not_taken_for_units(read_text, first):
    assert values(read_text(f"{HEADER}\n{first}\n{BODY}"), "name") == ["Al", *TRUE["name"]]


def test_a_row_that_adds_up_under_another_name_is_kept_with_a_remark(read_text):
    source = read_text("state,a,b\nA,1,5\nB,2,6\nC,3,7\nD,4,8\nUSA,10,26\n")
    assert source.height == 5
    assert codes(source) == ["possible_total"]


def test_aligned_cells_may_be_empty_or_hold_spaces(read_text):
    source = read_text(
        "Motor Trend cars of the year 1974\n"
        "model            mpg   hp\n"
        "Mazda RX4       21.0  110\n"
        "Valiant                93\n"
        "Hornet 4 Drive  18.7  175\n"
    )
    assert table(source) == {
        "model": ["Mazda RX4", "Valiant", "Hornet 4 Drive"],
        "mpg": [21, None, 18.7],
        "hp": [110, 93, 175],
    }


def test_aligned_names_may_hold_spaces(read_text):
    source = read_text("id  miles per gal  hp\n 1           21.0  93\n 2           18.7  75\n")
    assert table(source) == {"id": [1, 2], "miles per gal": [21, 18.7], "hp": [93, 75]}


def test_details_above_a_table_as_narrow_as_they_are(read_text):
    source = read_text("Title,\nDate,2024-01-01\n\ny,x\n1,2\n3,4\n5,7\n")
    assert table(source) == {"y": [1, 3, 5], "x": [2, 4, 7]}


def test_quotes_hold_separators_and_line_breaks(read_text):
    source = read_text('x,say\n1,"a, b"\n2,"c\nd"\n3,5" nail\n4,"""so"""\n5,\n')
    assert values(source, "say") == ["a, b", "c d", '5" nail', '"so"', None]


def test_commas_in_names_do_not_hide_the_semicolons(read_text):
    source = read_text("mass, kg;height, m\n70,5;1,75\n80,25;1,8\n")
    assert table(source) == {"mass, kg": [70.5, 80.25], "height, m": [1.75, 1.8]}


def test_one_column(read_text):
    assert table(read_text("blood pressure\n1\n2.5\n")) == {"blood pressure": [1, 2.5]}


def test_names_may_be_years_but_a_row_of_data_is_no_header(read_text):
    assert read_text("land,2019,2020\nA,5,6\nB,7,8\n").names == ("land", "2019", "2020")
    with pytest.raises(InputError, match="no column names"):
        read_text("5.1,3.5\n4.9,3\n4.7,3.2\n")
    assert values(read_text("5.1,3.5\n4.9,3\n", header_row=0), "x1") == [5.1, 4.9]


def test_options_override_what_is_detected(read_text):
    content = "a:b\nимя:вес\nЯн:1.250\nЛи:2.500\n".encode("cp1251")
    source = read_text(content, sep=":", decimal=",", encoding="cp1251", header_row=2)
    assert table(source) == {"имя": ["Ян", "Ли"], "вес": [1250, 2500]}


@pytest.mark.parametrize("sep", ["\\t", "tab", "\t"])
def test_a_tab_can_be_typed(read_text, sep):
    assert table(read_text(FORMS["tabs"], sep=sep)) == TRUE


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(FORMS["gzip"])))
    source = read("-")
    assert (table(source), source.path) == (TRUE, "-")


def test_duplicate_names_stop_only_their_own_use(read_text):
    source = read_text("x,x,y\n1,2,3\n4,5,6\n")
    assert values(source, source.find("Y")) == [3, 6]
    with pytest.raises(InputError, match="Columns 1 and 2"):
        source.variable("x")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (" \n\n", "empty"),
        (HEADER, "only the header"),
        (CLEAN.replace("49,", "49,1,"), "Line 3 .* 4 cells"),
        (CLEAN.replace("49,", ""), "Line 3 .* 2 cells"),
        ("a,b\n1,2,5\n2,3,5\n3,4,5\n", "Line 2 .* 3 cells"),
        (CLEAN + "Flo,4", "Line 7 .* truncated"),
        (CLEAN + "Fl", "Line 7 .* truncated"),
        (CLEAN.replace("94.2", '"94.2'), "Line 3 .* quotation mark"),
        (CLEAN + 'Flo,4,"7', "Line 7 .* quotation mark"),
        (bytes(range(256)) * 4, "binary"),
        (FORMS["gzip"][:-12], "truncated"),
        (FORMS["utf-16"][:-1], "truncated"),
        ('[{"a": 1, "b": 2}]', "JSON"),
        ("<html><table></table></html>", "web page"),
    ],
)
def test_a_faulty_file_is_refused_with_the_cause(read_text, content, cause):
    with pytest.raises(InputError, match=cause):
        read_text(content)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sep": ";;"}, "one character"),
        ({"decimal": ";"}, "decimal mark"),
        ({"encoding": "klingon"}, "no encoding"),
        ({"encoding": "utf-32"}, "Line 1 .* not valid"),
        ({"header_row": -1}, "counts from 1"),
        ({"header_row": 99}, "line 99"),
        ({"dates": "ydm"}, "dmy"),
        ({"sheet": 2}, "workbook"),
    ],
)
def test_a_faulty_option_is_refused(write, options, cause):
    with pytest.raises(InputError, match=cause):
        read(write(CLEAN), **options)


def test_a_path_that_is_no_file(write, tmp_path):
    write(CLEAN, "clinic.csv")
    with pytest.raises(InputError, match=r"Did you mean 'clinic\.csv'"):
        read(tmp_path / "clinc.csv")


@pytest.mark.parametrize("name", ["data.xls", "data.sav", "data", "data [1]*.CSV"])
def test_the_content_matters_and_not_the_name(write, name):
    assert table(read(write(CLEAN, name))) == TRUE


def test_unpacking_stops_at_the_limit(write, monkeypatch):
    monkeypatch.setattr(files, "UNPACKED", 10_000)
    with pytest.raises(InputError, match="limit"):
        read(write(gzip.compress(b"1,2\n" * 10_000)))


def long_file(last):
    return "x,y\n" + "".join(f"{at},{at % 7}\n" for at in range(49_999)) + last


@pytest.mark.parametrize(("cell", "true"), [("45.6", 45.6), ("?", None), ('"1,234.5"', 1234.5)])
def test_a_surprise_in_the_last_of_many_rows(write, cell, true):
    source = read(write(long_file(f"{cell},1\n")))
    assert values(source, "x") == [*range(49_999), true]


def test_a_stray_in_the_last_of_many_rows(write):
    source = read(write(long_file("<5,1\n")))
    assert doubted_cell(source, "x") == (50_000, "<5")
    assert not source.variable("y").doubt
    assert values(source, "x") == [*map(str, range(49_999)), "<5"]


@pytest.mark.parametrize("last", ["1\n2,3\n", "1,2,3\n2,3\n"])
def test_a_ragged_row_late_in_a_large_file(write, last):
    with pytest.raises(InputError, match="Line 50,001"):
        read(write(long_file(last)))


def test_a_bad_byte_beyond_the_part_that_shows_the_encoding(write, monkeypatch):
    monkeypatch.setattr(files, "HEAD", 5000)
    with pytest.raises(InputError, match=r"Line 50,001 .* --encoding"):
        read(write(long_file("é,1\n").encode("cp1252")))


@settings(
    derandomize=True,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    rows=st.lists(
        st.tuples(
            st.integers(-(10**9), 10**9),
            st.none() | st.floats(allow_nan=False),
            st.sampled_from(["None", "a, b", 'say "hi"', "Zoë", "x;y|z", "Total"]),
        ),
        min_size=1,
        max_size=12,
    ),
    sep=st.sampled_from(",;\t|"),
    decimal=st.sampled_from(".,"),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_what_is_written_is_read_back(read_text, rows, sep, decimal, end, encoding):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=sep, lineterminator=end)
    writer.writerow(["whole", "real", "words"])
    for whole, real, words in rows:
        writer.writerow(
            [whole, "" if real is None else f"{real:.17e}".replace(".", decimal), words]
        )
    source = read_text(text.getvalue().encode(encoding))
    assert list(zip(*table(source).values(), strict=True)) == rows


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp932", "性別 男 女"),
        ("gb18030", "性别 男 女"),
        ("cp949", "성별 남 여"),
        ("cp1251", "ответ да нет"),
        ("mac-roman", "âge décès côté"),
        ("utf-32", "sex m f"),
    ],
)
def test_the_advice_names_the_encoding(read_text, encoding, words):
    name, *cells = words.split()
    content = f"{name},x\n" + "".join(f"{cell},{at}\n" for at, cell in enumerate(cells * 20))
    try:
        advice = notes(read_text(content.encode(encoding)))
    except InputError as error:
        advice = str(error)
    assert f"--encoding {encoding} " in advice
    assert values(read_text(content.encode(encoding), encoding=encoding), name) == cells * 20
