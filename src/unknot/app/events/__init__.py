"""What each control does to the workspace. Only a function marked `event` can be asked for."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

from unknot.app.faults import explained
from unknot.app.workspace import Workspace
from unknot.audience import without_code

Handler = Callable[..., None]
H = TypeVar("H", bound=Handler)

_HANDLERS: dict[str, Handler] = {}


def event(handler: H) -> H:
    _HANDLERS[handler.__name__] = handler
    return handler


def on(handler: Handler, *arguments: Any) -> dict[str, Any]:
    """The attribute that binds an element to an event. A field adds its value to the arguments."""
    return {"data-do": json.dumps([handler.__name__, *arguments])}


def dispatch(space: Workspace, name: str, *arguments: Any) -> None:
    with handling(space):
        _HANDLERS[name](space, *arguments)


@contextmanager
def handling(space: Workspace) -> Iterator[None]:
    """What goes wrong within becomes the page's error, in place of the last one."""
    space.view.error = None
    try:
        with without_code():
            yield
    except Exception as error:
        space.view.error = str(explained(error))
