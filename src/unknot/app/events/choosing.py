"""Setting keywords: those of the model, of `read`, or of a further analysis."""

from dataclasses import replace
from typing import Any

from unknot.analyses.shared.naming import several
from unknot.app.analysis import Analysis, Keywords, offered, updated
from unknot.app.events import event
from unknot.app.tools import TOOLS, title_of
from unknot.app.workspace import Workspace
from unknot.errors import Answer, InputError
from unknot.keywords import Keyword


def chosen(analysis: Analysis, function: str) -> Keywords:
    """The keywords of `check` are the model's own."""
    if function == "check":
        return {**analysis.model.question, **analysis.model.options}
    return analysis.reading if function == "read" else analysis.settings.get(function, {})


@event
def set_keyword(space: Workspace, function: str, name: str, value: Any) -> None:
    if function not in (*TOOLS, "check", "read", "compare") or name not in offered(function):
        raise InputError("There is no such choice.")
    analysis = space.analysis
    given = {name: _typed(offered(function)[name], value)}
    if function == "check":
        analysis = replace(analysis, model=analysis.model.with_keywords(given))
    elif function != "read":
        analysis = analysis.with_settings(function, given)
    elif name == "sheet":  # Another sheet has other columns.
        analysis = Analysis(updated({}, given))
    else:
        analysis = replace(analysis, reading=updated(analysis.reading, given))
    space.choose(analysis)


@event
def add_item(space: Workspace, function: str, name: str, item: str) -> None:
    items = several(chosen(space.analysis, function).get(name))
    if item and item not in items:
        set_keyword(space, function, name, [*items, item])


@event
def remove_item(space: Workspace, function: str, name: str, item: str) -> None:
    items = several(chosen(space.analysis, function).get(name))
    set_keyword(space, function, name, [each for each in items if each != item])


@event
def set_entry(space: Workspace, function: str, name: str, key: str, value: Any) -> None:
    """One key of a mapping. An empty value takes it away."""
    entries = chosen(space.analysis, function).get(name, {})
    set_keyword(space, function, name, updated(entries, {key: value}))


@event
def take_every_column(space: Workspace, every: bool) -> None:
    space.choose(replace(space.analysis, every_column=every))


@event
def answer(space: Workspace, options: dict[str, Any]) -> None:
    """To a question on how to read the file."""
    analysis = Analysis() if "sheet" in options else space.analysis
    reading = Answer("", options).applied(analysis.reading)
    taken = {key: value for key, value in reading.items() if key in offered("read")}
    space.choose(replace(analysis, reading=taken))


@event
def add_code(space: Workspace, column: str, code: str) -> None:
    answer(space, {"missing_in": {column: [code.strip()]}})


@event
def set_order(space: Workspace, column: str, levels: list[str], ordered: bool = True) -> None:
    """An order settles the reference level too."""
    reading = space.analysis.reading
    references = updated(reading.get("references", {}), {column: None})
    order = updated(reading.get("order", {}), {column: levels if ordered else None})
    changed = updated(reading, {"references": references, "order": order})
    space.choose(replace(space.analysis, reading=changed))


@event
def set_type(space: Workspace, column: str, kind: str) -> None:
    """Choices about its levels go, since it may no longer have them."""
    reading = space.analysis.reading
    given = {"types": kind, "references": None, "order": None}
    changed = {key: updated(reading.get(key, {}), {column: each}) for key, each in given.items()}
    space.choose(replace(space.analysis, reading=updated(reading, changed)))


def _typed(keyword: Keyword, value: Any) -> Any:
    """A field's text as the keyword takes it. The default is no choice at all."""
    if value and isinstance(value, str) and str not in keyword.kinds:
        value = _number(keyword, value)
    return None if value == keyword.default else value


def _number(keyword: Keyword, text: str) -> float:
    kind = float if float in keyword.kinds else int
    try:
        return kind(text)
    except ValueError:
        wanted = "a number" if kind is float else "a whole number"
        raise InputError(f"{title_of(keyword.name)} must be {wanted}, not {text}.") from None
