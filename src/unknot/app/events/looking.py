"""Moving about the page, and back and forth in the history."""

from dataclasses import replace

from unknot.app.events import event
from unknot.app.tools import TOOLS
from unknot.app.workspace import Workspace

LIST_LENGTH = 60


@event
def show_screen(space: Workspace, screen: str) -> None:
    space.view.screen = screen
    if screen == "explore":
        show_tool(space, space.view.tool)


@event
def show_tool(space: Workspace, function: str) -> None:
    """It is noted for the script, but is no step to undo."""
    if function not in TOOLS:
        return
    space.view.screen, space.view.tool = "explore", function
    if function not in space.analysis.settings:
        exposure = space.model.question.get("exposure")
        first = {"of": exposure[0]} if function == "effects" and exposure else {}
        space.state = replace(space.state, analysis=space.analysis.with_settings(function, first))


@event
def show_tab(space: Workspace, tab: str) -> None:
    space.view.tab = tab


@event
def show_column(space: Workspace, name: str) -> None:
    space.view.column = None if space.view.column == name else name


@event
def show_rows(space: Workspace, first: int) -> None:
    space.view.first_row = max(0, first)


@event
def search(space: Workspace, place: str, text: str) -> None:
    space.view.searches[place] = text
    space.view.lengths.pop(place, None)


@event
def show_more(space: Workspace, place: str) -> None:
    space.view.lengths[place] = space.view.lengths.get(place, LIST_LENGTH) + LIST_LENGTH


@event
def show_only_model(space: Workspace, only: bool) -> None:
    space.view.only_model = only


@event
def follow(space: Workspace, coefficient: str) -> None:
    space.view.coefficient = coefficient


@event
def undo(space: Workspace) -> None:
    space.undo()
    show_screen(space, space.view.screen)


@event
def redo(space: Workspace) -> None:
    space.redo()
    show_screen(space, space.view.screen)


@event
def cancel(space: Workspace) -> None:
    space.download = None
    for job in space.jobs.running:
        job.cancel()


@event
def resume(space: Workspace) -> None:
    space.jobs.resume()


@event
def dismiss(space: Workspace) -> None:
    """Any event clears the last error."""
