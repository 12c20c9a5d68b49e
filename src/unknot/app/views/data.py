"""The data as they were read: the columns on the left, and the rows and doubts on the right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from htmltools import Tag, TagChild, tags

import unknot
from unknot.app.dataset import Column, Dataset
from unknot.app.events import choosing, looking, on
from unknot.app.views.columns import column_row
from unknot.app.views.controls import (
    button,
    first_of,
    fresh,
    pane,
    remark_view,
    search_box,
    trouble,
)
from unknot.app.views.opening import another_file, reading_options, sheet_field
from unknot.app.workspace import Workspace
from unknot.descriptives.suspect_values import CODE, NEGATIVE, ZERO
from unknot.output.data import records
from unknot.output.words import counted, listed, visible

_PAGE = 50
_MOST_COLUMNS = 30
_MOST_DOUBTS = 100
_MOST_CODES = 20


@dataclass(frozen=True)
class Overview:
    variables: Mapping[str, Mapping[str, Any]]
    suspects: Sequence[Mapping[str, Any]]


def data_screen(space: Workspace) -> Tag:
    """While the file is read again, the columns stay, so that the keyboard keeps its place."""
    dataset: Dataset = space.jobs.latest["data"]
    is_read = bool(space.reading and space.reading.value)
    job = None
    if is_read:
        job = space.jobs.ask("overview", "Looking over the values", partial(_overview, dataset))
    overview = space.jobs.shown("overview", job) or Overview({}, ())
    looked = bool(job and job.value)
    search = space.view.searches.get("columns", "")
    found = [each for each in dataset.columns.values() if each.matches(search)]
    shown, more = first_of(space, "columns", found)
    doubted = {each["variable"] for each in overview.suspects}
    rows = (
        column_row(space, each, overview.variables.get(each.name, {}), each.name in doubted)
        for each in shown
    )
    size = f"{counted(dataset.source.height, 'row')}, {counted(len(dataset.columns), 'column')}"
    return tags.div(
        pane(
            tags.div(
                tags.div(sheet_field(space)),
                reading_options(space),
                tags.h2("Columns"),
                tags.small(
                    "Choose one to change its type, label, reference level or missing codes."
                ),
                search_box(space, "columns"),
                tags.ul(*rows, class_="columns" if looked else "columns recounting"),
                more,
                class_="scrolling form",
            ),
            id="columns",
            title="Columns",
            style="side narrow",
        ),
        pane(
            tags.div(
                tags.div(tags.h2(dataset.source.path), tags.p(size)),
                another_file(),
                button("Next: the model →", on(looking.show_screen, "model"), "primary"),
                class_="heading-bar",
            ),
            tags.div(trouble(space, job)),
            fresh(is_read, _doubts(dataset, overview, looked), id="doubts"),
            fresh(is_read, _rows(space, dataset, found), id="rows"),
            id="results",
            title="Rows",
        ),
        id="data-screen",
        class_="split",
    )


def _overview(dataset: Dataset) -> Overview:
    tables = unknot.describe(dataset.source).tables.columns
    variables = {row["variable"]: row for row in records(tables["variables"])}
    return Overview(variables, records(tables.get("suspects", {})))


def _doubts(dataset: Dataset, overview: Overview, looked: bool) -> TagChild:
    """Questions come first. A column's other remarks are with its settings."""
    own = (remark for each in dataset.columns.values() for remark in each.remarks)
    remarks = list(dict.fromkeys([*(each for each in own if each.question), *dataset.remarks]))
    if not (count := len(remarks) + len(overview.suspects)):
        return None
    suspects = tags.ul(*map(_suspect, overview.suspects[:_MOST_DOUBTS]), class_="suspects")
    second_look = tags.div(tags.h3("Worth a second look"), suspects, class_="notice")
    return tags.details(
        tags.summary(f"{counted(count, 'thing')} to check"),
        [remark_view(each) for each in remarks[:_MOST_DOUBTS]],
        fresh(looked, second_look if overview.suspects else None, id="suspects"),
        open=True,
    )


def _suspect(found: Mapping[str, Any]) -> Tag:
    name, values = found["variable"], found["values"]
    blank = None
    if found["reason"] in (CODE, ZERO, NEGATIVE) and len(values) <= _MOST_CODES:
        blank = button("Treat as missing", on(choosing.answer, {"missing_in": {name: values}}))
    first = f", from row {found['rows'][0]:,}" if found["rows"] else ""
    text = (
        f": {listed(values, most=4)} ({found['reason']}), in {counted(found['n'], 'row')}{first}."
    )
    return tags.li(tags.span(tags.strong(name), text), blank)


def _rows(space: Workspace, dataset: Dataset, found: Sequence[Column]) -> list[Tag]:
    height = dataset.viewable.height
    first = min(space.view.first_row, (height - 1) // _PAGE * _PAGE)
    rows = range(first, min(first + _PAGE, height))
    columns = found[:_MOST_COLUMNS]
    said = f"Rows {rows.start + 1:,} to {rows.stop:,} of {dataset.source.height:,}."
    if len(columns) < len(found):
        said += f" The first {len(columns)} columns are shown; search to see others."
    return [
        tags.div(_grid(dataset, columns, rows), class_="scrolling grid", tabindex="0"),
        tags.div(
            tags.span(said),
            button("← Previous", on(looking.show_rows, first - _PAGE), enabled=first > 0),
            button("Next →", on(looking.show_rows, rows.stop), enabled=rows.stop < height),
            class_="pager",
        ),
    ]


def _grid(dataset: Dataset, columns: Sequence[Column], rows: range) -> Tag:
    def cell(column: Column, text: str | None) -> Tag:
        if text is None:
            return tags.td("missing", class_=f"{column.kind} gap")
        return tags.td(visible(text[:200]), class_=column.kind)

    cells = [[cell(each, text) for text in dataset.cells(each.name, rows)] for each in columns]
    head = (tags.th(each.name, scope="col", class_=each.kind) for each in columns)
    body = (
        tags.tr(tags.th(f"{row + 1:,}", scope="row"), *(column[at] for column in cells))
        for at, row in enumerate(rows)
    )
    return tags.table(tags.thead(tags.tr(tags.th("Row", scope="col"), *head)), tags.tbody(*body))
