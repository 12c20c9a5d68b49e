"""The app's events and views with no browser. Jobs end when it is told to wait for them."""

from html.parser import HTMLParser
from json import loads
from queue import SimpleQueue

from unknot.app.events import dispatch
from unknot.app.jobs import Jobs
from unknot.app.views.frame import regions
from unknot.app.workspace import State, Workspace
from unknot.audience import without_code


class Headless:
    def __init__(self, file):
        self.ended = SimpleQueue()
        self.space = Workspace(Jobs(self.ended.put), State(file))
        self.settle()

    def do(self, *event):
        dispatch(self.space, *event)
        return self.settle()

    def draw(self):
        with without_code():
            self.page = Page("".join(regions(self.space, "screen", "status").values()))
        return self

    def settle(self):
        """All but pictures, which are slow."""
        while self.draw().cancel_pictures().space.jobs.running:
            self.ended.get(timeout=120)()
        return self

    def cancel_pictures(self):
        for job in self.space.jobs.running:
            if job.title == "Drawing pictures":
                job.cancel()
        return self

    def press(self, name):
        return self.do(*self.page.buttons[name])


class Page(HTMLParser):
    """Its text, the event of each button by its text, and the buttons that are advice."""

    def __init__(self, html):
        super().__init__()
        self.html = html
        self.texts = []
        self.buttons = {}
        self.steps = []
        self._button = None
        self.feed(html)
        self.text = " ".join(self.texts)

    def handle_starttag(self, tag, attrs):
        if tag == "button":
            self._button = dict(attrs)

    def handle_data(self, data):
        if text := data.strip():
            self.texts.append(text)
            if self._button and "data-do" in self._button:
                self.buttons.setdefault(text, loads(self._button["data-do"]))
                if self._button.get("class") == "step":
                    self.steps.append(text)
            self._button = None
