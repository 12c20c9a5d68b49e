"""The Shiny app: it hands each event to the workspace, and sends the page what has changed."""

import asyncio
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from shiny import App, Inputs, Outputs, Session, reactive, ui
from starlette.requests import Request
from starlette.responses import Response

from unknot import output
from unknot.app.dataset import Dataset
from unknot.app.events import dispatch, handling
from unknot.app.events.files import open_upload
from unknot.app.guard import UPLOAD_LIMIT
from unknot.app.jobs import Jobs
from unknot.app.uploads import received
from unknot.app.views.frame import described, regions
from unknot.app.workspace import State, Workspace
from unknot.audience import without_code

_ASSETS = {
    "/static": Path(__file__).with_name("static"),
    "/blocks.css": Path(output.__file__).with_name("blocks.css"),
}
_SWITCH_INTERVAL = 1e-4
_TICK = 0.25
"""Seconds between looks at the progress of work."""


def create(opened: Path | None, uploads: Path) -> App:
    # While a picture is drawn, a fit would wait this long for Python's lock after each array step.
    sys.setswitchinterval(_SWITCH_INTERVAL)
    hub = _Hub(opened)

    def server(input: Inputs, output: Outputs, session: Session) -> None:
        tab = _Tab(session)
        session.on_ended(lambda: hub.leave(tab))

        @reactive.effect
        @reactive.event(input.event)
        async def _() -> None:
            await hub.handle(tab, *json.loads(input.event()))

        @reactive.effect
        @reactive.event(input.upload)
        async def _() -> None:
            await tab.send("uploaded", {})
            await hub.receive(input.upload()[0], uploads)

    document = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    filled = document.format(limit=UPLOAD_LIMIT, upload=ui.input_file("upload", "Opening the file"))
    app = App(ui.page_html(filled), server, static_assets=_ASSETS)
    app.on_shutdown(hub.stop)
    return app


@dataclass(eq=False)
class _Tab:
    """One browser tab, and what it has been sent."""

    session: Session
    regions: dict[str, str] = field(default_factory=dict)
    dataset: Dataset | None = None
    handled: int = 0
    """How many of its events."""

    async def send(self, kind: str, message: dict[str, Any]) -> None:
        await self.session.send_custom_message(kind, message)

    async def show(self, drawn: dict[str, str], dataset: Dataset | None) -> None:
        if dataset and dataset is not self.dataset:
            await self.send("columns", {"columns": described(dataset)})
        changed = {key: html for key, html in drawn.items() if self.regions.get(key) != html}
        self.regions, self.dataset = drawn, dataset
        if changed:
            await self.send("regions", changed)

    async def hand_over(self, name: str, content: bytes) -> None:
        def respond(request: Request) -> Response:
            return Response(content, media_type="application/octet-stream")

        address = self.session.dynamic_route("download", respond)
        await self.send("download", {"address": address, "name": name})


class _Hub:
    """One workspace, shown in every tab. All but `_hand_back` runs on the event loop."""

    def __init__(self, opened: Path | None) -> None:
        self._space = Workspace(Jobs(self._hand_back), State(opened))
        self._tabs: list[_Tab] = []
        """The one that was last used comes last."""
        self._drawn: State | None = None
        self._changed = asyncio.Event()
        self._drawing = asyncio.Lock()
        self._watcher: asyncio.Task[None] | None = None

    async def handle(self, tab: _Tab, name: str, *arguments: Any) -> None:
        self.leave(tab)
        self._tabs.append(tab)
        tab.handled += 1
        self._watcher = self._watcher or asyncio.create_task(self._watch())
        if name != "connect":
            dispatch(self._space, name, *arguments)
        await self._draw()

    async def receive(self, upload: Any, uploads: Path) -> None:
        with handling(self._space):
            open_upload(self._space, received(upload, uploads))
        await self._draw()

    def leave(self, tab: _Tab) -> None:
        self._tabs = [each for each in self._tabs if each is not tab]

    def stop(self) -> None:
        self._space.jobs.clear()

    def _hand_back(self, end: Callable[[], None]) -> None:
        def take_up() -> None:
            end()
            self._changed.set()

        assert self._watcher
        self._watcher.get_loop().call_soon_threadsafe(take_up)

    async def _watch(self) -> None:
        while True:
            try:
                await asyncio.wait_for(self._changed.wait(), _TICK)
            except TimeoutError:
                for tab in self._tabs:
                    await tab.show(tab.regions | regions(self._space, "status"), tab.dataset)
            else:
                self._changed.clear()
                await self._draw()

    async def _draw(self) -> None:
        async with self._drawing:
            space = self._space
            await self._deliver()
            with without_code():
                drawn = regions(space, "bar", "screen", "status", "spoken")
            dataset = space.reading.value if space.reading else None
            space.jobs.tidy(outdated=space.state != self._drawn)
            self._drawn = space.state
            working = bool(space.jobs.running) or self._changed.is_set()
            for tab in self._tabs:
                await tab.show(drawn, dataset)
                await tab.send("drawn", {"handled": tab.handled, "working": working})

    async def _deliver(self) -> None:
        space = self._space
        if not (download := space.download):
            return
        job = space.jobs.ask(download, f"Preparing {download.name}", download.make)
        if job.state != "running":
            space.download = None
        if job.error:
            space.view.error = str(job.error)
        elif job.value is not None and self._tabs:
            await self._tabs[-1].hand_over(download.name, job.value)
