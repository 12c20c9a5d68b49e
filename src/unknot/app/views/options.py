"""A function's keywords as controls, from the same declaration as the command's flags."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any

from htmltools import Tag, tags

from unknot.analyses.describe.choices import SUMMARIES
from unknot.analyses.shared.naming import several
from unknot.app.analysis import MODEL_KEYWORDS, offered
from unknot.app.events import on
from unknot.app.events.choosing import add_item, chosen, remove_item, set_entry, set_keyword
from unknot.app.tools import NAMING_COLUMNS, NAMING_PREDICTORS, help_of, title_of, title_of_none
from unknot.app.views.controls import checkbox, chips, field, group, picker, select
from unknot.app.workspace import Workspace
from unknot.findings.thresholds import Thresholds
from unknot.formula.syntax import Name, call
from unknot.keywords import Keyword


def own_keywords(function: str) -> list[str]:
    """Those that the model does not settle."""
    return [name for name in offered(function) if name not in MODEL_KEYWORDS]


def controls(space: Workspace, function: str, names: Iterable[str]) -> list[Tag]:
    return [control(space, function, offered(function)[name]) for name in names]


def control(space: Workspace, function: str, keyword: Keyword) -> Tag:
    name, kinds = keyword.name, keyword.kinds
    value = chosen(space.analysis, function).get(name)
    does = on(set_keyword, function, name)
    title = title_of(name, function)
    help = help_of(keyword, function)
    if bool in kinds:
        return tags.div(checkbox(title, bool(value), does), tags.small(help), class_="field")
    if Mapping in kinds:
        return group(title, _entries(space, function, name, value or {}), help=help)
    names_variable = name in NAMING_PREDICTORS | NAMING_COLUMNS
    if Iterable in kinds and (names_variable or name == "missing"):
        return group(title, _items(space, function, name, value), help=help)
    if names_variable:
        among = _among(space, function, name)
        made = picker(value or "", does, among=among, clearable=True, prompt="None")
    elif keyword.choices:
        automatic = {} if keyword.default else {"": title_of_none(name)}
        choices = automatic | {each: title_of(each) for each in keyword.choices}
        made = select(choices, value or keyword.default or "", does)
    else:
        made = _text_field(keyword, value, does)
    return field(f"{function}-{name}", title, made, help)


def _text_field(keyword: Keyword, value: Any, does: dict[str, Any]) -> Tag:
    numeric = str not in keyword.kinds
    return tags.input(
        does,
        type="number" if numeric else "text",
        step="any" if numeric else None,
        value=",".join(map(str, several(value))),
        placeholder=None if keyword.default is None else str(keyword.default),
        autocomplete="off",
    )


def _among(space: Workspace, function: str, name: str) -> Sequence[str] | None:
    if name in NAMING_PREDICTORS or (function, name) == ("effects", "by"):
        return space.draft.predictors
    if name == "offset":
        numbers = [key for key, each in space.dataset.columns.items() if each.kind == "number"]
        return [each for key in numbers for each in (str(call("log", Name(key))), key)]
    return None


def _items(space: Workspace, function: str, name: str, value: Any) -> list[Tag]:
    items = several(value)
    shown = chips((str(each), on(remove_item, function, name, each)) for each in items)
    does = on(add_item, function, name)
    if name not in NAMING_PREDICTORS | NAMING_COLUMNS:
        return [shown, adding_form(does, text_box(title_of(name)))]
    return [shown, picker("", does, among=_among(space, function, name), prompt="Add…")]


def _entries(space: Workspace, function: str, name: str, value: Mapping[str, Any]) -> list[Tag]:
    shown = chips(
        (f"{key}: {each}", on(set_entry, function, name, key, "")) for key, each in value.items()
    )
    if name == "groups":
        key = text_box("Name")
    else:
        keys = {each: each for each in _described(space, function)}
        if name == "thresholds":
            keys = {
                each.name: f"{title_of(each.name)} ({each.default})" for each in fields(Thresholds)
            }
        key = select(keys, None, {"name": "key", "aria-label": "For"})
    entry = text_box("Variables" if name == "groups" else "Value")
    if name == "summary":
        styles = {each: title_of(each) for each in SUMMARIES}
        entry = select(styles, None, {"name": "value", "aria-label": "Value"})
    return [shown, adding_form(on(set_entry, function, name), key, entry)]


def _described(space: Workspace, function: str) -> Iterable[str]:
    if function == "compare":
        drafts = (space.parsed(each.formula) for each in space.analysis.comparable)
        return [name for draft in drafts for name in draft.predictors]
    if space.analysis.call(function).formula is None:
        return space.dataset.columns
    draft = space.draft
    return [*draft.predictors, *draft.outcomes] if function == "describe" else draft.predictors


def text_box(title: str) -> Tag:
    return tags.input(
        type="text",
        name=title,
        aria_label=title,
        placeholder=title,
        required=True,
        autocomplete="off",
        size="6",
    )


def adding_form(does: dict[str, Any], *inputs: Tag) -> Tag:
    """Its event gets the value of each input, in order."""
    return tags.form(does, *inputs, tags.button("Add", type="submit"), class_="row")
