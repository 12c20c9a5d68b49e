"""The further analyses: a list of them, the options of one, and its result."""

from itertools import groupby

from htmltools import Tag, TagChild, tags

import unknot
from unknot.app.analysis import OF_THE_DATA
from unknot.app.events import choosing, looking, modelling, on
from unknot.app.tools import TOOLS
from unknot.app.views.controls import button, checkbox, current, empty_state, pane
from unknot.app.views.options import controls, own_keywords
from unknot.app.views.results import ask, result_downloads, result_view
from unknot.app.workspace import Workspace
from unknot.keywords import summary


def explore_screen(space: Workspace) -> Tag:
    function = space.view.tool
    tool = TOOLS[function]
    question = summary(getattr(unknot, function)).partition("\n\n")[0]
    head: list[TagChild] = [tags.div(tags.h2(tool.title), tags.p(question))]
    options = None
    if function not in OF_THE_DATA and not space.draft.formula.terms:
        go = button("Build a model", on(looking.show_screen, "model"), "primary")
        body: TagChild = empty_state("This needs a model", "Choose an outcome and variables.", go)
    else:
        job = ask(space, function, space.analysis.call(function), tool.title, space.model)
        head.append(result_downloads(function, job.state == "done"))
        formula = job.value.result.facts.get("formula") if job.value and tool.proposes else None
        use = None
        if formula and formula != space.model.formula:
            use = tags.p(button("Use this model", on(modelling.use_formula, formula), "primary"))
        body = [_subject(space, function), result_view(space, function, job)]
        head.insert(1, use)
        if made := controls(space, function, own_keywords(function)):
            options = pane(
                tags.div(tags.h2("Options"), made, class_="scrolling form"),
                id=f"{function}-options",
                title="Options",
                style="side options",
            )
    return tags.div(
        _menu(function),
        pane(
            tags.div(*head, class_="heading-bar"),
            tags.div(body, id=f"{function}-result", class_="scrolling paper", tabindex="0"),
            id="results",
            title=tool.title,
        ),
        options,
        id="explore-screen",
        class_="split",
    )


def _subject(space: Workspace, function: str) -> Tag:
    if not (formula := space.model.formula):
        return tags.p("Of every column, since there is no model yet.", class_="subject")
    if function not in OF_THE_DATA:
        return tags.p(tags.code(formula), class_="subject")
    text = "Take every column, and not just those in the model"
    tick = checkbox(text, space.analysis.every_column, on(choosing.take_every_column))
    return tags.p(tick, class_="subject")


def _menu(shown: str) -> Tag:
    items: list[Tag] = []
    for title, members in groupby(TOOLS.items(), lambda item: item[1].group):
        items.append(tags.h2(title))
        items += [
            button(tool.title, on(looking.show_tool, key) | current(key == shown))
            for key, tool in members
        ]
    return tags.nav(*items, id="menu", aria_label="Analyses")
