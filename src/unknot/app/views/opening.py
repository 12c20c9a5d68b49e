"""Before there are data: the welcome, and what is asked of a file that cannot be read yet."""

from functools import partial
from typing import Any

from htmltools import Tag, TagChild, tags

from unknot.app.events import choosing, files, on
from unknot.app.guard import TOO_LARGE
from unknot.app.jobs import Job
from unknot.app.views.controls import button, field, select, trouble
from unknot.app.views.options import controls
from unknot.app.workspace import Workspace
from unknot.data.opening import sheet_names

_OF_THE_FILE = ("missing", "header_row", "sep", "decimal", "dates", "encoding")


def welcome_screen(space: Workspace) -> Tag:
    waiting = "Your saved analysis is open. Now choose the data file that it was made from."
    return tags.div(
        tags.h2("Regression with correlated predictors"),
        tags.p("See which are collinear, what that costs your answer, and what to do."),
        tags.div(
            tags.p(waiting if space.model.formula else "Drop a data file here", class_="lead"),
            tags.div(
                button("Choose a file…", {"data-browse": ""}, "primary"),
                button("Try the example", on(files.open_example)),
                class_="row",
            ),
            tags.small(
                f"Excel, CSV, SPSS, Stata, SAS or Parquet, or a saved analysis. {TOO_LARGE}"
            ),
            class_="drop",
        ),
        tags.p(
            "Your data stay on this computer. The copy that Unknot works from is deleted when "
            "it stops.",
            class_="hint",
        ),
        id="welcome",
        class_="centre",
    )


def unread_screen(space: Workspace, reading: Job[Any]) -> Tag:
    name = space.state.file.name if space.state.file else ""
    if reading.state == "running":
        return tags.div(tags.p(f"Reading {name}…", class_="hint"), id="reading", class_="centre")
    return tags.div(
        tags.div(
            tags.h2(name),
            trouble(space, reading),
            sheet_field(space),
            reading_options(space),
            tags.p(another_file("" if reading.error and reading.error.question else "primary")),
            class_="card form",
        ),
        id="unread",
        class_="centre",
    )


def another_file(style: str = "") -> Tag:
    return button("Open another file…", {"data-browse": ""}, style)


def sheet_field(space: Workspace) -> TagChild:
    if (file := space.state.file) is None:
        return None
    job = space.jobs.ask("sheets", "Reading the file", partial(sheet_names, file))
    if len(names := space.jobs.shown("sheets", job) or ()) < 2:
        return None
    chosen = space.analysis.reading.get("sheet", "")
    choices = ({} if chosen else {"": "Automatic"}) | {name: name for name in names}
    return field(
        "sheet", "Sheet", select(choices, chosen, on(choosing.set_keyword, "read", "sheet"))
    )


def reading_options(space: Workspace) -> Tag:
    in_use = any(name in space.analysis.reading for name in _OF_THE_FILE)
    mark = tags.span("changed", class_="count") if in_use else None
    made = controls(space, "read", _OF_THE_FILE)
    return tags.details(tags.summary("How the file is read", mark), *made, id="reading-options")
