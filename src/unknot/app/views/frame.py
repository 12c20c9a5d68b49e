"""What is around every screen: the bar of tabs, errors, and the progress of work."""

from collections.abc import Callable
from time import monotonic

from htmltools import Tag, TagChild, TagList, tags

from unknot.app.dataset import Dataset
from unknot.app.events import looking, modelling, on
from unknot.app.faults import explained
from unknot.app.views.controls import alert, button, current, undo_button
from unknot.app.views.data import data_screen
from unknot.app.views.explore import explore_screen
from unknot.app.views.export import export_screen
from unknot.app.views.kept import kept_screen
from unknot.app.views.model import model_screen
from unknot.app.views.opening import unread_screen, welcome_screen
from unknot.app.workspace import Workspace
from unknot.errors import InputError
from unknot.output.words import counted

_SCREENS: dict[str, tuple[str, Callable[[Workspace], Tag]]] = {
    "data": ("Data", data_screen),
    "model": ("Model", model_screen),
    "explore": ("Explore", explore_screen),
    "compare": ("Compare", kept_screen),
    "export": ("Export", export_screen),
}
_PATIENCE = 0.5
"""Seconds of work before its progress is shown."""


def regions(space: Workspace, *names: str) -> dict[str, str]:
    """The HTML inside each of the elements with these ids."""
    views = {"bar": _bar, "screen": _screen, "status": _status, "spoken": _spoken}
    return {name: TagList(views[name](space)).get_html_string() for name in names}


def described(dataset: Dataset) -> list[tuple[str, str]]:
    """For the searchable list."""
    return [(name, each.label or each.kind) for name, each in dataset.columns.items()]


def _bar(space: Workspace) -> TagChild:
    file = space.state.file
    kept = len(space.analysis.kept)
    is_read = bool(space.reading and space.reading.state in ("running", "done"))

    def tab(key: str, title: str) -> Tag:
        count = tags.span(str(kept), class_="count") if kept and key == "compare" else None
        does = on(looking.show_screen, key) | current(bool(file) and key == space.view.screen)
        return button([title, count], does, enabled=bool(file) and (is_read or key == "data"))

    return [
        tags.h1(tags.img(src="static/icon.svg", alt="", width="24", height="24"), "Unknot"),
        tags.nav(*(tab(key, title) for key, (title, _) in _SCREENS.items()), aria_label="Steps"),
        tags.span(file.name if file else "", class_="file"),
        button("Undo", on(looking.undo), enabled=bool(space.past)),
        button("Redo", on(looking.redo), enabled=bool(space.future)),
    ]


def _screen(space: Workspace) -> Tag:
    try:
        return _current_screen(space)
    except Exception as error:
        return tags.div(alert(explained(error), undo_button(space)), id="fault", class_="centre")


def _current_screen(space: Workspace) -> Tag:
    if (reading := space.reading) is None:
        return welcome_screen(space)
    on_data = space.view.screen == "data"
    if reading.state != "done":
        rereading = reading.state == "running" and "data" in space.jobs.latest
        return data_screen(space) if rereading and on_data else unread_screen(space, reading)
    space.jobs.shown("data", reading)
    try:
        _ = on_data or space.draft
    except InputError as error:
        anew = button("Start a new model", on(modelling.use_formula, ""))
        problem = alert(f"The model does not suit these data. {error}", anew, undo_button(space))
        return tags.div(problem, id="unsuited", class_="centre")
    return _SCREENS[space.view.screen][1](space)


def _spoken(space: Workspace) -> TagChild:
    """For a screen reader, which would not otherwise tell that the answer has changed."""
    shown = space.jobs.latest.get("check")
    if not (shown and space.view.screen == "model" and shown.model == space.model):
        return None
    answer = shown.result.facts.get("answer", [])
    return " ".join([*answer, f"{counted(len(shown.result.findings), 'finding')}."])


def _status(space: Workspace) -> TagChild:
    shown = []
    if space.view.error:
        shown.append(alert(space.view.error, button("Close", on(looking.dismiss))))
    if slow := [job for job in space.jobs.running if monotonic() - job.started > _PATIENCE]:
        job = slow[0]
        share = f"{job.share:.2f}" if job.share and job.share < 1 else None
        title = f"{job.title}: {job.step.lower()}" if job.step and share else job.title
        bar = tags.progress(value=share, aria_label=job.title)
        stop = button("Cancel", on(looking.cancel))
        shown.append(tags.div(tags.span(title), bar, stop, id="progress"))
    return shown
