"""The kept models, side by side."""

from htmltools import HTML, Tag, TagChild, tags

from unknot.analyses.shared.naming import several
from unknot.app.analysis import Analysis, ModelChoices
from unknot.app.events import looking, modelling, on
from unknot.app.tools import title_of
from unknot.app.views.controls import button, empty_state, pane, trouble
from unknot.app.views.options import controls, own_keywords
from unknot.app.views.results import ask, result_downloads, result_view
from unknot.app.workspace import Workspace
from unknot.output.web import to_fragment
from unknot.output.words import counted, listed


def kept_screen(space: Workspace) -> Tag:
    analysis = space.analysis
    if not analysis.kept:
        go = button("Go to the model", on(looking.show_screen, "model"), "primary")
        text = "Press “Keep this model”, change the model, and keep that too. They line up here."
        return tags.div(empty_state("No model is kept yet", text, go), id="unkept", class_="centre")
    head: list[TagChild] = [tags.h2("Kept models")]
    if analysis.comparable[1:]:
        job = ask(space, "compare", analysis.comparison(), "Comparing", analysis.kept[-1])
        head.append(result_downloads("compare", job.state == "done"))
        comparison: TagChild = result_view(space, "compare", job)
    else:
        text = "Keep another model with the same outcome and design, to test one against the other."
        comparison = tags.p(text, class_="hint")
    cards = (_card(space, at, model) for at, model in enumerate(analysis.kept))
    options = controls(space, "compare", own_keywords("compare"))
    return tags.div(
        pane(
            tags.div(*head, class_="heading-bar"),
            tags.div(
                tags.div(*cards, class_="cards"), comparison, class_="scrolling paper", tabindex="0"
            ),
            id="results",
            title="Kept models",
        ),
        pane(
            tags.div(tags.h2("Options"), options, class_="scrolling form"),
            id="compare-options",
            title="Options",
            style="side options",
        ),
        id="compare-screen",
        class_="split",
    )


def _card(space: Workspace, at: int, model: ModelChoices) -> Tag:
    """Numbered as in the comparison."""
    compared = space.analysis.comparable
    title = (
        f"Model {compared.index(model) + 1}" if model in compared else "Another outcome or design"
    )
    job = ask(space, "check", Analysis(model=model).call("check"), "Checking a kept model", model)
    said: TagChild = trouble(space, job)
    if job.value:
        result = job.value.result
        rows = f"{counted(result.facts['n'], 'row')}, {counted(len(result.findings), 'finding')}."
        said = HTML(to_fragment([result.facts.get("answer"), rows]))
    options = (f"{title_of(key)}: {listed(several(v))}" for key, v in model.options.items())
    return tags.article(
        tags.h3(title),
        tags.code(model.formula),
        tags.small("; ".join(options)),
        tags.div(said),
        tags.div(
            button("Open", on(modelling.recall_model, at), label=f"Open {title}"),
            button("Remove", on(modelling.forget_model, at), label=f"Remove {title}"),
            class_="row",
        ),
        class_="card",
    )
