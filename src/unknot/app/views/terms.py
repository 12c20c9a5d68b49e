"""Transforms, curves and interactions, with no syntax."""

from htmltools import Tag, tags

from unknot.app.editing import FORMS
from unknot.app.events import modelling, on
from unknot.app.views.controls import chips, first_of, group, kind_mark, search_box, select
from unknot.app.views.options import adding_form
from unknot.app.workspace import Workspace
from unknot.formula.syntax import Name
from unknot.output.words import listed

_OF_A_NUMBER = [key for key in FORMS if key not in ("ordered", "addNA")]
_OF_CATEGORIES = ["plain", "addNA"]
_OF_AN_OUTCOME = ["plain", "log", "log1p", "sqrt", "scale", "factor", "ordered"]
_FEW = 12


def terms_tab(space: Workspace) -> Tag:
    draft = space.draft
    if not draft.predictors:
        return tags.p("Put some variables in the model first.", id="terms-tab", class_="hint")
    search = space.view.searches.get("terms", "")
    single = draft.outcomes if len(draft.outcomes) == 1 and not draft.event else ()
    names = [each for each in (*single, *draft.predictors) if each in space.dataset.columns]
    found = [name for name in dict.fromkeys(names) if space.dataset.columns[name].matches(search)]
    shown, more = first_of(space, "terms", found)
    forms = group(
        "Transforms and curves",
        search_box(space, "terms") if len(names) > _FEW or search else None,
        *(_form(space, name) for name in shown),
        more,
        help="The order of categories, and their reference level, are set under Data.",
    )
    return tags.div(_interactions(space), forms, id="terms-tab", class_="scrolling form")


def _interactions(space: Workspace) -> Tag:
    draft = space.draft
    products = [term for term in draft.formula.terms if term.parts[1:]]
    shown = chips(
        (" × ".join(map(str, term.parts)), on(modelling.remove_term, term.name))
        for term in products
    )
    names = {name: name for name in draft.predictors}
    first = next(iter(space.model.question.get("exposure", draft.predictors)))
    second = next((name for name in names if name != first), first)
    form = adding_form(
        on(modelling.add_interaction),
        select(names, first, {"name": "first", "aria-label": "First variable"}),
        tags.span("×"),
        select(names, second, {"name": "second", "aria-label": "Second variable"}),
    )
    return group(
        "Interactions", shown, form, help="Lets the effect of one variable differ with another."
    )


def _form(space: Workspace, name: str) -> Tag:
    draft, column = space.draft, space.dataset.columns[name]
    is_outcome = name in draft.outcomes
    if column.kind == "categories":
        keys = ["plain"] if is_outcome else _OF_CATEGORIES
    else:
        keys = _OF_AN_OUTCOME if is_outcome else _OF_A_NUMBER
    form = draft.form_of(name)
    choices = {key: FORMS[key].title for key in (*keys, form) if key}
    if form is None:
        written = [draft.formula.outcome] if is_outcome else draft.parts_of(name)
        choices = {"": listed(written) or f"Part of a term with {Name(name)}"} | choices
    does = on(modelling.set_form, name) | {"aria-label": f"Form of {name}"}
    title = tags.span(kind_mark(column), name, tags.small(" (outcome)") if is_outcome else None)
    return tags.div(title, select(choices, form or "", does), class_="pair")
