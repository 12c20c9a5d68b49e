"""The small parts that every screen is made of."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from htmltools import Tag, TagChild, tags

from unknot.app.dataset import Column, Remark
from unknot.app.events import choosing, looking, on
from unknot.app.jobs import Job
from unknot.app.workspace import Workspace

T = TypeVar("T")
Attributes = Mapping[str, Any]

KIND_MARKS = {"number": "123", "categories": "abc", "date": "date", "unreadable": "?"}


def button(
    text: TagChild,
    does: Attributes,
    style: str = "",
    *,
    enabled: bool = True,
    label: str | None = None,
) -> Tag:
    """One that is not enabled can still hold the focus, as Undo must after its last step."""
    state = {"aria-disabled": None if enabled else "true", "aria-label": label}
    return tags.button(text, {**does, **state}, type="button", class_=style or None)


def current(is_current: bool) -> dict[str, Any]:
    return {"aria-current": "true" if is_current else None}


def picker(
    text: str,
    does: Attributes,
    *,
    among: Sequence[str] | None = None,
    clearable: bool = False,
    prompt: str = "Choose…",
) -> Tag:
    """A button that opens the searchable list: of all the columns, unless `among` is given."""
    return tags.button(
        tags.span(text or prompt),
        dict(does),
        type="button",
        class_="picker" if text else "picker empty",
        aria_haspopup="dialog",
        data_pick="",
        data_among=None if among is None else json.dumps(list(among)),
        data_none="None" if clearable and text else None,
    )


def select(choices: Mapping[str, str], value: Any, does: Attributes) -> Tag:
    options = (tags.option(text, value=key, selected=key == value) for key, text in choices.items())
    return tags.select(*options, dict(does))


def checkbox(text: TagChild, checked: bool, does: Attributes) -> Tag:
    return tags.label(tags.input(dict(does), type="checkbox", checked=checked), text, class_="tick")


def field(key: str, title: str, control: Tag, help: str = "") -> Tag:
    """A control under its label. A button's name is the label and then its own text."""
    control.attrs["id"] = key
    if control.name == "button":
        control.attrs["aria-labelledby"] = f"{key}-label {key}"
    if help:
        control.attrs["aria-describedby"] = f"{key}-help"
    return tags.div(
        tags.label(title, for_=key, id=f"{key}-label"),
        control,
        tags.small(help, id=f"{key}-help") if help else None,
        class_="field",
    )


def group(title: str, *controls: TagChild, help: str = "") -> Tag:
    return tags.fieldset(
        tags.legend(title), *controls, tags.small(help) if help else None, class_="field"
    )


def chips(items: Iterable[tuple[str, Attributes]]) -> Tag:
    """Each with the event that removes it."""
    shown = (tags.li(text, button("×", does, label=f"Remove {text}")) for text, does in items)
    return tags.ul(*shown, class_="chips")


def kind_mark(column: Column) -> Tag:
    mark = KIND_MARKS[column.kind]
    return tags.span(mark, class_=f"mark {column.kind}-mark", title=column.kind, aria_hidden="true")


def search_box(space: Workspace, place: str) -> Tag:
    title = f"Search {place}"
    return tags.input(
        on(looking.search, place),
        id=f"search-{place}",
        type="search",
        value=space.view.searches.get(place, ""),
        placeholder=title,
        aria_label=title,
        autocomplete="off",
    )


def first_of(space: Workspace, place: str, items: Sequence[T]) -> tuple[Sequence[T], Tag | None]:
    """The start of a list, and what goes below it. A long list would slow every click."""
    length = space.view.lengths.get(place, looking.LIST_LENGTH)
    if not items:
        return items, tags.p("Nothing matches.", class_="hint")
    more = button(f"Show more ({len(items) - length:,} left)", on(looking.show_more, place))
    return items[:length], tags.p(more, class_="hint") if len(items) > length else None


def alert(text: object, *remedies: TagChild) -> Tag:
    buttons = tags.div(*remedies, class_="row") if any(remedies) else None
    return tags.div(tags.p(str(text)), buttons, class_="alert", role="alert")


def undo_button(space: Workspace) -> Tag | None:
    return button("Undo the last change", on(looking.undo)) if space.past else None


def remark_view(remark: Remark) -> Tag:
    if not (question := remark.question):
        return tags.p(remark.text, class_="remark")
    answers = (button(each.label, on(choosing.answer, each.options)) for each in question.answers)
    return tags.div(
        tags.p(tags.strong(question.text)),
        tags.p(remark.text),
        tags.div(*answers, class_="row"),
        class_="notice",
        role="group",
        aria_label=question.text,
    )


def trouble(space: Workspace, job: Job[Any] | None, *, undoable: bool = True) -> Tag | None:
    """Why a job has no result, if it has ended without one."""
    if job and job.state == "cancelled":
        again = button("Run it again", on(looking.resume))
        return tags.div(tags.p(f"{job.title} was cancelled."), again, class_="notice")
    if job and job.error and job.error.question:
        return tags.div(remark_view(Remark.of(job.error)), undo_button(space))
    if not (job and job.error):
        return None
    return (
        alert(job.error, undo_button(space))
        if undoable
        else tags.p(str(job.error), class_="notice", role="alert")
    )


def fresh(is_fresh: bool, *content: TagChild, id: str) -> Tag:
    """What is out of date is dimmed, and can be neither clicked nor read out."""
    return tags.div(*content, id=id, class_="fresh" if is_fresh else "stale", inert=not is_fresh)


def empty_state(title: str, text: str, *actions: TagChild) -> Tag:
    return tags.div(tags.h2(title), tags.p(text), *actions, class_="empty-state")


def pane(*content: TagChild, id: str, title: str, style: str = "") -> Tag:
    classes = f"pane {style}".strip()
    return tags.div(*content, id=id, class_=classes, role="region", aria_label=title, tabindex="-1")
