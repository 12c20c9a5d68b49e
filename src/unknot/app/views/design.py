"""How the rows were gathered, and what the model is for."""

from htmltools import Tag, tags

from unknot.app.advice import COMPARISONS, in_words
from unknot.app.analysis import QUESTION
from unknot.app.events import modelling, on
from unknot.app.events.choosing import set_keyword
from unknot.app.views.controls import chips, group, picker, select
from unknot.app.views.options import adding_form, controls, text_box
from unknot.app.workspace import Workspace
from unknot.models.options import ModelOptions

_GROUPS = {
    "Repeated measures and clusters": ("cluster",),
    "Weights and surveys": ("weights", "weight_type", "strata"),
    "Missing values": ("impute",),
    "Time series": ("time", "lags"),
}
_ELSEWHERE = ("family", "subset")


def design_tab(space: Workspace) -> Tag:
    placed = {*_ELSEWHERE, *(name for names in _GROUPS.values() for name in names)}
    rest = tuple(name for name in ModelOptions.__annotations__ if name not in placed)
    chosen = space.model.options
    sections = [_section("Rows to use", "subset" in chosen, *_subset(space))]
    for title, names in (_GROUPS | {"Errors, intervals and offset": rest}).items():
        made = controls(space, "check", names)
        in_use = any(name in chosen for name in names)
        if "cluster" in names:
            made.append(_fixed_effects(space))
            in_use = in_use or bool(space.draft.fixed_effects)
        sections.append(_section(title, in_use, *made))
    return tags.div(*sections, id="design-tab", class_="scrolling form")


def question_tab(space: Workspace) -> Tag:
    return tags.div(controls(space, "check", QUESTION), id="question-tab", class_="scrolling form")


def _section(title: str, in_use: bool, *content: Tag) -> Tag:
    mark = tags.span("in use", class_="count") if in_use else None
    return tags.details(tags.summary(title, mark), *content, open=in_use)


def _subset(space: Workspace) -> list[Tag]:
    condition = space.model.options.get("subset")
    shown = chips(
        [(in_words(condition), on(set_keyword, "check", "subset", ""))] if condition else []
    )
    names = {name: name for name in space.dataset.columns}
    form = adding_form(
        on(modelling.add_condition),
        select(names, None, {"name": "variable", "aria-label": "Variable"}),
        select(COMPARISONS, None, {"name": "is", "aria-label": "Comparison"}),
        text_box("Value"),
    )
    return [group("Only rows where", shown, form)]


def _fixed_effects(space: Workspace) -> Tag:
    names = space.draft.fixed_effects
    return group(
        "Strata" if space.draft.event else "Fixed effects",
        chips((name, on(modelling.remove_fixed_effect, name)) for name in names),
        picker("", on(modelling.add_fixed_effect), prompt="Add…"),
        help="Compares rows only within each person, site or year.",
    )
