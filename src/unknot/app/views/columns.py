"""One column in the list, and its settings."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from htmltools import Tag, TagChild, tags

from unknot.app.dataset import Column
from unknot.app.events import choosing, looking, on
from unknot.app.views.controls import (
    button,
    checkbox,
    chips,
    field,
    group,
    kind_mark,
    remark_view,
    select,
)
from unknot.app.views.options import adding_form, text_box
from unknot.app.workspace import Workspace

_MOST_LEVELS = 200
_MOST_ORDERED = 20
_TYPES = {"number": "Numbers", "category": "Categories"}


def column_row(space: Workspace, column: Column, summary: Mapping[str, Any], doubted: bool) -> Tag:
    is_open = space.view.column == column.name
    missing = f", {summary['missing']:,} missing" if summary.get("missing") else ""
    flagged = doubted or any(each.question for each in column.remarks)
    title = [
        kind_mark(column),
        tags.span(column.name, " ", tags.small(column.label), class_="name"),
        tags.span("check", class_="count warning") if flagged else None,
        tags.span("note", class_="count") if column.remarks and not flagged else None,
        tags.small(
            "unclear" if column.in_doubt else f"{summary.get('kind', '')}{missing}",
            class_="counted",
        ),
    ]
    does = on(looking.show_column, column.name) | {"aria-expanded": str(is_open).lower()}
    return tags.li(button(title, does), _settings(space, column) if is_open else None)


def _settings(space: Workspace, column: Column) -> Tag:
    name, reading = column.name, space.analysis.reading
    entry = partial(on, choosing.set_entry, "read")
    chosen = reading.get("types", {}).get(name, "")
    found = "As in the file" if chosen else f"As in the file: {column.kind}"
    kind = select({"": found} | _TYPES, chosen, on(choosing.set_type, name))
    label = tags.input(entry("variable_labels", name), type="text", value=column.label)
    codes = reading.get("missing_in", {}).get(name, [])
    shown = chips(
        (str(code), entry("missing_in", name, [each for each in codes if each != code]))
        for code in codes
    )
    return tags.div(
        [remark_view(each) for each in column.remarks],
        field("column-type", "Type", kind),
        field("column-label", "Label", label),
        _levels(space, column),
        group(
            "Codes for missing", shown, adding_form(on(choosing.add_code, name), text_box("Code"))
        ),
        class_="settings",
    )


def _levels(space: Workspace, column: Column) -> TagChild:
    name, levels = column.name, list(column.levels)
    if not 1 < len(levels) <= _MOST_LEVELS:
        return None
    ordered = name in space.analysis.reading.get("order", {})
    tick = None
    if 2 < len(levels) <= _MOST_ORDERED or ordered:
        tick = checkbox("Put the levels in order", ordered, on(choosing.set_order, name, levels))
    if not ordered:
        does = on(choosing.set_entry, "read", "references", name)
        reference = select(dict(zip(levels, levels, strict=True)), levels[0], does)
        help = "The other levels are compared with it."
        return [tick, field("column-reference", "Reference level", reference, help)]

    def item(at: int, level: str) -> Tag:
        swapped = [*levels[: at - 1], level, levels[at - 1], *levels[at + 1 :]]
        does = on(choosing.set_order, name, swapped)
        return tags.li(level, button("↑", does, enabled=at > 0, label=f"Move {level} up"))

    items = tags.ol(*(item(at, level) for at, level in enumerate(levels)), class_="order")
    return [tick, group("Levels, lowest first", items)]
