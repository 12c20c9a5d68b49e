"""The model on the left, and its diagnosis on the right."""

from htmltools import Tag, TagChild, tags

from unknot.app.analysis import is_survival, offered
from unknot.app.dataset import Column
from unknot.app.events import looking, modelling, on
from unknot.app.jobs import Job
from unknot.app.tools import title_of
from unknot.app.views.controls import (
    alert,
    button,
    current,
    empty_state,
    field,
    pane,
    picker,
    select,
)
from unknot.app.views.design import design_tab, question_tab
from unknot.app.views.results import Shown, ask, result_downloads, result_view
from unknot.app.views.terms import terms_tab
from unknot.app.views.variables import variables_tab
from unknot.app.workspace import Workspace
from unknot.formula.syntax import Name, names_in, unquoted
from unknot.models.families.cox import COX
from unknot.output.words import listed

_MOST_LEVELS = 200
_TABS = {
    "variables": "Variables",
    "terms": "Curves and interactions",
    "design": "Study design",
    "question": "Goal",
}


def model_screen(space: Workspace) -> Tag:
    prompt = _prompt(space)
    job = None
    if not prompt:
        job = ask(space, "check", space.analysis.call("check"), "Checking the model", space.model)
    tab = space.view.tab
    tabs = (
        button(title, on(looking.show_tab, key) | current(key == tab))
        for key, title in _TABS.items()
    )
    others = {"terms": terms_tab, "design": design_tab, "question": question_tab}
    content = others[tab](space) if tab in others else variables_tab(space, job)
    refused = space.view.refused_formula is not None
    return tags.div(
        pane(
            _roles(space, job),
            tags.nav(*tabs, class_="tabs", aria_label="Parts of the model"),
            content,
            id="builder",
            title="The model",
            style="side",
        ),
        pane(
            _formula_bar(space, job),
            tags.div(
                prompt or result_view(space, "check", None if refused else job),
                result_downloads("check", True) if job and job.value and not refused else None,
                id="diagnosis",
                class_="scrolling paper",
                tabindex="0",
            ),
            id="results",
            title="Diagnosis",
        ),
        id="model-screen",
        class_="split",
    )


def _is_timed(space: Workspace) -> bool:
    return bool(space.draft.event) or is_survival(space.model.options.get("family"))


def _prompt(space: Workspace) -> Tag | None:
    """What has yet to be chosen before there is anything to diagnose."""
    draft = space.draft
    if _is_timed(space) and not draft.event and draft.response == draft.formula.outcome:
        return empty_state(
            "Choose the time and the event",
            "The time is how long each person was followed. The event is the column that says "
            "whether their follow-up ended in it.",
        )
    if (column := _event_categories(space)) and not (draft.event_level or column.coded):
        return empty_state(
            f"Which value of {column.name} is the event?",
            "Choose it under “When it is”. Rows with any other value are censored.",
        )
    if draft.formula.terms:
        return None
    if draft.outcomes:
        return empty_state(
            "Now choose the variable of interest",
            "It is the treatment or exposure whose effect you want to know. Then tick the "
            "variables to adjust for. If no one variable matters most, just tick them all.",
        )
    return empty_state(
        "Start with the outcome",
        "It is what you want to explain or predict. The answer appears here, and follows every "
        "change that you make.",
    )


def _roles(space: Workspace, job: Job[Shown] | None) -> Tag:
    draft, timed = space.draft, _is_timed(space)
    response = unquoted(draft.response) if draft.response else ""
    outcome = picker(response, on(modelling.set_outcome), clearable=True)
    interest = listed(space.model.question.get("exposure", ()))
    exposure = picker(interest, on(modelling.set_exposure), clearable=True)
    return tags.div(
        field("outcome", "Time" if timed else "Outcome", outcome),
        _event(space) if timed else None,
        field("exposure", "Variable of interest", exposure),
        field("family", "Kind of model", _family(space, job)),
        class_="roles",
    )


def _event(space: Workspace) -> Tag:
    event, level = space.draft.event, space.draft.event_level
    if not (column := _event_categories(space)):
        chosen = unquoted(event) if event else ""
        return field("event", "Event", picker(chosen, on(modelling.set_event)))
    levels = {"": "Automatic" if column.coded else "Choose…"} | {
        each: each for each in column.levels[:_MOST_LEVELS]
    }
    which = select(levels, level or "", on(modelling.set_event, column.name))
    return tags.div(
        field("event", "Event", picker(column.name, on(modelling.set_event))),
        field("event-level", "When it is", which),
        class_="halves",
    )


def _event_categories(space: Workspace) -> Column | None:
    """The column of categories that marks the event, if one does."""
    event = space.draft.event
    if not (event and (isinstance(event, Name) or space.draft.event_level)):
        return None
    column = space.dataset.columns[names_in(event)[0]]
    return column if column.levels else None


def _family(space: Workspace, job: Job[Shown] | None) -> Tag:
    chosen = space.model.options.get("family", COX.name if space.draft.event else "")
    shown = space.jobs.shown("check", job) if job and not (chosen or job.error) else None
    proposed = None
    if shown and shown.result.model.design.formula.outcome == space.draft.formula.outcome:
        proposed = None if "family" in shown.model.options else shown.result.facts["family"]
    choices = {"": f"{title_of(proposed)} (proposed)" if proposed else "Automatic"}
    choices |= {each: title_of(each) for each in offered("check")["family"].choices}
    return select(choices, chosen, on(modelling.set_family))


def _formula_bar(space: Workspace, job: Job[Shown] | None) -> TagChild:
    refused = space.view.refused_formula
    box = tags.textarea(
        space.model.formula if refused is None else refused.text,
        on(modelling.type_formula),
        id="formula",
        rows="1",
        spellcheck="false",
        placeholder="It is written for you as you choose, and you can edit it",
        aria_invalid=None if refused is None else "true",
    )
    kept = space.model in space.analysis.kept
    can_keep = bool(job and not job.error and space.draft.outcomes) and not kept and not refused
    keep = button(
        "Kept ✓" if kept else "Keep this model", on(modelling.keep_model), enabled=can_keep
    )
    problem = None
    if refused is not None:
        problem = alert(
            refused.reason, button("Go back to the last formula", on(modelling.restore_formula))
        )
    return tags.div(
        tags.div(tags.label("Formula", for_="formula"), box, keep, class_="row"),
        problem,
        class_="formula-bar",
    )
