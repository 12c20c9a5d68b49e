"""Summaries between a table's groups of rows. The data are simulated."""

import numpy as np
import openpyxl
import pytest
from data.typed_values import codes, table, values

import unknot as uk

HEADER = ["site", "patient", "x", "y"]


def groups(sizes=(12, 9, 15, 11), seed=12):
    rng, rows = np.random.default_rng(seed), []
    for site, size in zip("ABCDEFGH", sizes, strict=False):
        start = sum(map(len, rows)) + 1
        rows.append(
            [
                [site, start + at, round(rng.normal(50, 9), 1), round(rng.normal(0, 3), 2)]
                for at in range(size)
            ]
        )
    return rows


def summary(rows, labels, statistic=np.sum):
    return [*labels, *(round(float(statistic([row[at] for row in rows])), 2) for at in (2, 3))]


def text(rows, header=HEADER):
    return "".join(",".join(map(str, row)) + "\n" for row in [header, *rows])


def columns(rows):
    return dict(zip(HEADER, map(list, zip(*rows, strict=True)), strict=True))


def flat(rows):
    return [row for group in rows for row in group]


LAYOUTS = {
    "total": lambda rows: [*rows, summary(rows, ["Total", ""])],
    "under the ids": lambda rows: [*rows, summary(rows, [rows[0][0], "Subtotal"])],
    "as Excel writes": lambda rows: [*rows, summary(rows, [f"{rows[0][0]} Total", ""])],
    "phrase": lambda rows: [*rows, summary(rows, [f"Total for site {rows[0][0]}:", len(rows)])],
    "mean": lambda rows: [*rows, summary(rows, ["MEAN", ""], np.mean)],
    "median": lambda rows: [*rows, summary(rows, ["Median", ""], np.median)],
    "several": lambda rows: [
        *rows,
        summary(rows, ["n", ""], len),
        summary(rows, ["Mean", ""], np.mean),
        summary(rows, ["SD", ""], np.std),
    ],
    "empty row after": lambda rows: [*rows, summary(rows, ["Total", ""]), [""] * 4],
    "first": lambda rows: [summary(rows, ["Total", ""]), *rows],
    "no label": lambda rows: [*rows, summary(rows, ["", ""])],
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_summaries_of_groups_are_set_aside(read_text, layout):
    source = read_text(text(flat(map(layout, groups()))))
    assert table(source) == columns(flat(groups()))
    assert "subtotals" in codes(source)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_groups_may_span_the_chunks_of_a_streamed_file(write, streaming, layout):
    streaming(chunk=150)
    source = uk.read(write(text(flat(map(layout, groups())))))
    assert table(source) == columns(flat(groups()))


def test_totals_of_totals_a_lone_row_and_a_footnote(read_text):
    parts, rows = groups((8, 1, 7, 6)), []
    for region in (parts[:2], parts[2:]):
        rows += flat([*each, summary(each, [each[0][0], "Subtotal"])] for each in region)
        rows.append(summary(flat(region), ["Region total", ""]))
    rows += [summary(flat(parts), ["Grand Total", ""]), ["* checked", "", "", ""]]
    assert table(read_text(text(rows))) == columns(flat(parts))


def test_decimal_commas_and_a_total_that_is_out_of_date(read_text):
    rows = flat(map(LAYOUTS["total"], groups()))
    rows[12][2:] = [580.5, 1.25]
    source = read_text(text(rows).replace(",", ";").replace(".", ","))
    assert table(source) == columns(flat(groups()))


def test_in_a_workbook_and_a_folder(tmp_path, write):
    rows, book = flat(map(LAYOUTS["total"], groups())), openpyxl.Workbook()
    for row in [HEADER, *rows]:
        book.active.append(row)
    book.save(tmp_path / "d.xlsx")
    assert table(uk.read(tmp_path / "d.xlsx")) == columns(flat(groups()))
    write(text(rows[:23]), "a.csv")
    write(text(rows[23:]), "b.csv")
    assert table(uk.read(tmp_path / "*.csv")) == columns(flat(groups()))


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "levels", [["Total", "Partial"], ["Total", "Subtotal", "None"], ["Poor", "Average", "Good"]]
)
def test_a_level_with_such_a_name_stays(read_text, levels, seed):
    rng = np.random.default_rng(seed)
    rows = [[rng.choice(levels), *rng.integers(0, [2, 2, 5]), 2024] for _ in range(60)]
    source = read_text(text(rows, ["kind", "a", "b", "c", "year"]))
    assert values(source, "kind") == [row[0] for row in rows]
    assert source.notes == ()


def test_a_level_called_total_at_the_end_of_each_group_stays(read_text):
    rows = flat([*each[:-1], ["Total", *each[-1][1:]]] for each in groups())
    assert table(read_text(text(rows))) == columns(rows)


def test_a_patient_named_max_stays_among_totals(read_text):
    parts = groups()
    parts[1][4][0] = "Max"
    assert table(read_text(text(flat(map(LAYOUTS["total"], parts))))) == columns(flat(parts))


def test_totals_that_do_not_add_up_stop_the_reading(read_text):
    rows = flat([*each, ["Total", "", 431.5, 77.25]] for each in groups())
    with pytest.raises(uk.InputError, match=r"Line 14 \('Total, 431.5, 77.25'\) may be a summary"):
        read_text(text(rows))


def test_each_file_of_a_folder_may_end_in_its_own_total(write, tmp_path):
    for rows in groups():
        lines = [[row[0], row[2]] for row in LAYOUTS["as Excel writes"](rows)]
        write(text(lines, ["site", "x"]), f"{rows[0][0]}.csv")
    assert values(uk.read(tmp_path), "x") == columns(flat(groups()))["x"]
