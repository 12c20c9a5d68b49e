"""Changes to the model. Every control writes the formula, which is all that is kept of it."""

from dataclasses import replace
from typing import Any

from unknot.app.advice import advised, own_settings
from unknot.app.analysis import is_survival
from unknot.app.editing import Draft
from unknot.app.events import event
from unknot.app.events.looking import show_tool
from unknot.app.workspace import Refusal, Workspace
from unknot.errors import InputError
from unknot.formula.syntax import Chain, Constant, Name, Node, names_in
from unknot.output.action import Action


def _write(space: Workspace, draft: Draft, **given: Any) -> None:
    space.choose_model(replace(space.model.with_keywords(given), formula=draft.text))


@event
def type_formula(space: Workspace, text: str) -> None:
    try:
        space.choose_model(replace(space.model, formula=text.strip()))
    except InputError as error:
        space.view.refused_formula = Refusal(text, str(error))


@event
def restore_formula(space: Workspace) -> None:
    space.view.refused_formula = None


@event
def use_formula(space: Workspace, text: str) -> None:
    space.choose_model(replace(space.model, formula=text))
    space.view.screen = "model"


@event
def set_outcome(space: Workspace, name: str) -> None:
    """A time to event stays one. Any other outcome gets its kind of model proposed afresh."""
    draft = space.draft
    status = names_in(draft.event) if draft.event else ()
    if name and status and name not in status:
        _write(space, draft.with_outcome(name, draft.event))
    else:
        chosen = space.model.options.get("family")
        family = chosen if is_survival(chosen) else None
        _write(space, draft.with_outcome(name), family=family, baseline=None)


@event
def set_event(space: Workspace, name: str, level: str | None = None) -> None:
    """A column of categories needs the level that is the event, too."""
    if space.draft.response is None:
        raise InputError("Choose the time first.")
    status: Node = Name(name)
    if level:
        status = Chain((status, Constant(level)), ("==",))
    _write(space, space.draft.with_event(status))


@event
def set_family(space: Workspace, family: str) -> None:
    draft = space.draft
    if draft.event and draft.response and not is_survival(family):
        draft = draft.with_outcome(names_in(draft.response)[0])
    _write(space, draft, family=family)


@event
def set_exposure(space: Workspace, name: str) -> None:
    if name in space.draft.outcomes:
        raise InputError(f"{name} is the outcome. Choose another variable.")
    names = [name] if name else []
    _write(space, space.draft.adding(names), exposure=names)


@event
def include(space: Workspace, name: str, included: bool) -> None:
    draft = space.draft
    _write(space, draft.adding([name]) if included else draft.without([name]))


@event
def include_found(space: Workspace, included: bool) -> None:
    """All that the search finds. The variable of interest stays, and identifiers stay out."""
    dataset, draft = space.dataset, space.draft
    search = space.view.searches.get("variables", "")
    spared = {
        *space.design_columns,
        *draft.fixed_effects,
        *space.model.question.get("exposure", ()),
    }
    found = [n for n, each in dataset.columns.items() if each.matches(search) and n not in spared]
    usable = [name for name in found if name in dataset.usable]
    _write(space, draft.adding(usable) if included else draft.without(found))


@event
def set_form(space: Workspace, name: str, form: str) -> None:
    if form:
        _write(space, space.draft.with_form(name, form))


@event
def add_interaction(space: Workspace, *names: str) -> None:
    if len(distinct := list(dict.fromkeys(filter(None, names)))) < 2:
        raise InputError("An interaction needs two different variables.")
    _write(space, space.draft.crossing(distinct))


@event
def remove_term(space: Workspace, name: str) -> None:
    _write(space, space.draft.without_term(name))


@event
def add_fixed_effect(space: Workspace, name: str) -> None:
    _write(space, space.draft.with_fixed_effect(name))


@event
def remove_fixed_effect(space: Workspace, name: str) -> None:
    _write(space, space.draft.without_fixed_effect(name))


@event
def add_condition(space: Workspace, name: str, comparison: str, text: str) -> None:
    """Rows must meet it as well as any earlier condition."""
    column = space.dataset.columns[name]
    try:
        value: Node = Constant(float(text) if column.kind == "number" else text.strip())
    except ValueError:
        raise InputError(f"{name} holds numbers, so compare it with a number.") from None
    condition = str(Chain((Name(name), value), (comparison,)))
    if earlier := space.model.options.get("subset"):
        condition = f"({earlier}) & {condition}"
    space.choose_model(space.model.with_keywords({"subset": condition}))


@event
def take_step(space: Workspace, step: dict[str, Any], opens: bool) -> None:
    action = Action(step["analysis"], "", step["formula"], step["options"])
    model = advised(space.model, action)
    if model.formula != space.model.formula:  # Advice may be spelt "a + b - b".
        model = replace(model, formula=space.parsed(model.formula).text)
    analysis = space.analysis_of(model)
    if opens and (settings := own_settings(action)):
        analysis = analysis.with_settings(action.analysis, settings)
    space.choose(analysis)
    if opens:
        show_tool(space, action.analysis)
    else:
        space.view.screen = "model"


@event
def keep_model(space: Workspace) -> None:
    if space.model not in (kept := space.analysis.kept):
        space.choose(replace(space.analysis, kept=(*kept, space.model)))


@event
def forget_model(space: Workspace, at: int) -> None:
    kept = space.analysis.kept
    space.choose(replace(space.analysis, kept=kept[:at] + kept[at + 1 :]))


@event
def recall_model(space: Workspace, at: int) -> None:
    space.choose_model(space.analysis.kept[at])
    space.view.screen = "model"
