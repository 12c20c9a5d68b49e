"""A result in the page: the usual HTML, with buttons for its steps, tables and pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from htmltools import HTML, Tag, TagChild, TagList, tags

from unknot.app.advice import step_label
from unknot.app.analysis import AnalysisCall, ModelChoices
from unknot.app.events import files, modelling, on
from unknot.app.exports import DRAWING
from unknot.app.jobs import Job
from unknot.app.views.controls import button, fresh, trouble
from unknot.app.workspace import Workspace
from unknot.output.action import Action
from unknot.output.blocks import Blocks, Callout, Chart, Command, Heading, Section
from unknot.output.data import to_builtins
from unknot.output.images import embedded
from unknot.output.result import Result
from unknot.output.tables import Table
from unknot.output.web import to_fragment
from unknot.progress import progress, stop_if_cancelled

_PICTURES_AFTER = 0.3
"""Seconds. Drawing cannot be interrupted, so it waits to see if another click is coming."""
_PIXELS_AN_INCH = 100


@dataclass(eq=False)
class Shown:
    """A result as HTML. Its buttons find it again by its place in the page."""

    place: str
    model: ModelChoices
    result: Any
    tables: list[Table] = field(default_factory=list)
    html: HTML = field(init=False)

    def __post_init__(self) -> None:
        self.html = HTML(TagList(*self._walk(self.result.blocks())).get_html_string())

    def _walk(self, blocks: Blocks, level: int = 2) -> Iterator[TagChild]:
        for block in blocks:
            match block:
                case Section(_, title, inner):
                    yield HTML(to_fragment([Heading(title, level)])) if title else None
                    yield from self._walk(inner, 3 if title else level)
                case list() | tuple() if block and block == self.result.facts.get("answer"):
                    yield tags.div(HTML(to_fragment(block)), class_="answer")
                case list() | tuple():
                    yield from self._walk(block, level)
                case Callout(severity, headline, body):
                    head = HTML(to_fragment([Callout(severity, headline, [])]))
                    yield tags.div(head, *self._walk(body), class_=f"finding {severity}")
                case Action():
                    yield self._step(block)
                case Command(text):
                    found = (each.action for each in self.result.findings if each.command == text)
                    yield self._step(action) if (action := next(found, None)) else None
                case Table():
                    yield self._table(block)
                case Chart():
                    pass  # Pictures follow, once they are drawn.
                case _:
                    yield HTML(to_fragment([block]))

    def _step(self, action: Action) -> Tag:
        source = self.result.model.source
        label, opens = step_label(self.model, action, source)
        step = {"analysis": action.analysis, "formula": action.formula, "options": action.options}
        does = on(modelling.take_step, to_builtins(step), opens)
        return tags.p(button(label, does, "step"), title=None if opens else action.formula)

    def _table(self, table: Table) -> Tag:
        save = partial(on, files.save_table, self.place, len(self.tables))
        self.tables.append(table)
        tools = _tools(
            button("Copy", {"data-copy": ""}, label="Copy the table"),
            button("Word", save("docx"), label="Download the table for Word"),
            button("Excel", save("xlsx"), label="Download the table for Excel"),
        )
        return tags.div(HTML(to_fragment([table])), tools, class_="exhibit")


def ask(
    space: Workspace, place: str, call: AnalysisCall, title: str, model: ModelChoices
) -> Job[Shown]:
    source = space.dataset.source
    return space.jobs.ask(repr(call), title, lambda: Shown(place, model, call.run(source)))


def result_view(space: Workspace, place: str, job: Job[Shown] | None) -> list[TagChild]:
    """With no job, whatever was last shown here is out of date."""
    shown = space.jobs.shown(place, job)
    done = bool(job and job.state == "done")
    if shown is None:
        if job and job.state == "running":
            return [tags.p(f"{job.title}…", class_="hint")]
        return [trouble(space, job, undoable=place == "check")]
    drawing = None
    if done:
        draw = partial(_pictures, place, shown.result)
        drawing = space.jobs.ask(shown, "Drawing pictures", draw, _PICTURES_AFTER)
    pictures = space.jobs.shown(f"{place} pictures", drawing)
    drawn = bool(drawing and drawing.state == "done")
    return [
        tags.div(trouble(space, job), id=f"{place}-trouble", class_="trouble"),
        fresh(done, tags.div(shown.html, class_="unknot"), id=f"{place}-figures"),
        fresh(drawn, pictures, id=f"{place}-pictures"),
        trouble(space, drawing),
    ]


def result_downloads(place: str, enabled: bool) -> Tag:
    formats = {"docx": "Word", "html": "Web page", "xlsx": "Excel"}
    buttons = (
        button(text, on(files.save_result, place, ending), enabled=enabled)
        for ending, text in formats.items()
    )
    return tags.div(tags.span("Download"), *buttons, class_="tools", role="group")


def _pictures(place: str, result: Result) -> HTML:
    charts = progress(result.charts().items(), "")
    figures = TagList(*(_figure(place, name, chart) for name, chart in charts))
    return HTML(figures.get_html_string())


def _figure(place: str, name: str, chart: Chart) -> Tag:
    with DRAWING:
        stop_if_cancelled()
        image = embedded(chart)
    width, height = (str(round(each * _PIXELS_AN_INCH)) for each in (image.width, image.height))
    saves: Sequence[Tag] = [
        button(
            ending.upper(),
            on(files.save_picture, place, name, ending),
            label=f"Download the picture as {ending.upper()}",
        )
        for ending in ("png", "svg", "pdf")
    ]
    return tags.figure(
        tags.figcaption(chart.title),
        tags.img(src=image.address, alt=chart.description, width=width, height=height),
        _tools(*saves),
        class_="exhibit",
    )


def _tools(*buttons: Tag) -> Tag:
    return tags.div(*buttons, class_="tools")
