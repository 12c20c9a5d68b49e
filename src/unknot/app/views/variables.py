"""The list of variables, each beside what adding or dropping it would do."""

from htmltools import Tag, TagChild, tags

from unknot.app.dataset import Column
from unknot.app.events import looking, modelling, on
from unknot.app.jobs import Job
from unknot.app.views.consequences import Consequences, ask_consequences
from unknot.app.views.controls import (
    button,
    checkbox,
    first_of,
    kind_mark,
    search_box,
    select,
    trouble,
)
from unknot.app.views.results import Shown
from unknot.app.workspace import Workspace
from unknot.output.words import exact_percent

_MODERATED = "It is in an interaction or a power, so this is its effect at one point only."


def variables_tab(space: Workspace, checking: Job[Shown] | None) -> Tag:
    draft, view = space.draft, space.view
    search = view.searches.get("variables", "")
    found = [
        each
        for each in space.dataset.columns.values()
        if each.matches(search) and (each.name in draft.predictors or not view.only_model)
    ]
    shown, more = first_of(space, "variables", found)
    job = ask_consequences(space, shown) if checking and checking.value else None
    failed = not checking or checking.error or (job and job.error)
    known = None if failed else space.jobs.shown("sensitivity", job)
    table = tags.table(
        tags.colgroup(*(tags.col(class_=each) for each in ("", "way", "plot", "effect", "vif"))),
        _head(space, known),
        tags.tbody(*(_row(space, each, known) for each in shown)),
        class_="variables" if job and job.value else "variables recounting",
    )
    caveat: TagChild = tags.p(known.caution, class_="caveat") if known else None
    if job and job.state in ("failed", "cancelled"):
        caveat = tags.div(str(job.error) if job.error else trouble(space, job), class_="caveat")
    return tags.div(
        tags.div(
            search_box(space, "variables"),
            checkbox("In the model", view.only_model, on(looking.show_only_model)),
            button("Add these" if search else "Add all", on(modelling.include_found, True)),
            button("Clear", on(modelling.include_found, False), enabled=bool(draft.predictors)),
            class_="row toolbar",
        ),
        tags.div(table, more, class_="scrolling"),
        caveat,
        id="variables-tab",
        class_="stack",
    )


def _head(space: Workspace, known: Consequences | None) -> Tag:
    """It has its two rows from the start, so that the list does not move under the pointer."""
    first, effect, vif = "Tick to add to the model", None, ""
    now: TagChild = tags.td(colspan="5")
    if known:
        first, effect, vif = "If you add or drop…", _effect_title(space, known), "Largest VIF"
        cells = known.cells(known.followed(space.view.coefficient), None)
        now = [tags.th("As it is now", scope="row", colspan="2"), cells]
    titles = tags.tr(
        tags.th(first, scope="col", colspan="2"),
        tags.th(effect, scope="col", colspan="2", class_="figure-title"),
        tags.th(vif, scope="col"),
    )
    return tags.thead(titles, tags.tr(now, class_="now"))


def _effect_title(space: Workspace, known: Consequences) -> TagChild:
    if not (followed := known.followed(space.view.coefficient)):
        return "Choose a variable of interest to follow its effect" if space.draft.outcomes else ""
    if known.curved:
        return "A curve has no single effect: see Effects, under Explore"
    name: TagChild = followed
    if known.coefficients[1:]:
        does = on(looking.follow) | {"aria-label": "Effect to follow"}
        name = select({each: each for each in known.coefficients}, followed, does)
    level = exact_percent(space.model.options.get("level", 0.95))
    what = known.scale.name if known.scale.is_ratio else "effect"
    where = ", at 0 or the reference" if known.moderated else ""
    return [
        tags.div(name),
        tags.small(f"{what} ({level} CI){where}", title=_MODERATED if where else None),
    ]


def _row(space: Workspace, column: Column, known: Consequences | None) -> Tag:
    name, draft = column.name, space.draft
    included = name in draft.predictors
    title = [kind_mark(column), tags.span(name, " ", tags.small(column.label), class_="name")]
    fixed = not included and (name in draft.outcomes or name in draft.fixed_effects)
    does = on(modelling.include, name) | {"aria-label": name, "disabled": fixed}
    role = _role(space, column)
    cells = known.cells(known.followed(space.view.coefficient), name) if known else None
    hint = f"{name}: {column.label}" if column.label else name
    if cells and not role:
        span, rest = 1, [tags.td("without" if included else "with", class_="figure way"), *cells]
    elif role:
        span, rest = 3, [tags.td(role, colspan="2", class_="role")]
    else:
        span, rest = 5, []
    first = tags.td(checkbox(title, included, does), title=hint, colspan=str(span))
    return tags.tr(first, rest, class_="included" if included else None)


def _role(space: Workspace, column: Column) -> str:
    name, draft = column.name, space.draft
    if name in space.model.question.get("exposure", ()):
        return "the variable of interest"
    if name in draft.predictors:
        return ""
    if name in draft.outcomes:
        return "the outcome"
    if name in space.design_columns or name in draft.fixed_effects:
        return "in the study design"
    if column.in_doubt:
        return "needs a look, under Data"
    return "" if name in space.dataset.usable else "an identifier, or empty"
