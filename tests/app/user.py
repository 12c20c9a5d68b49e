"""What a person does in the page, by the names that they see."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class User:
    page: Any

    def wait(self):
        self.page.wait_for_selector("body[data-working=false]", timeout=120_000)
        return self

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True).first

    def press(self, name):
        self.button(name).click()
        return self.wait()

    def go(self, screen):
        self.page.get_by_role("navigation", name="Steps").get_by_text(screen).click()
        return self.wait()

    def pick(self, label, name):
        self.page.get_by_role("button", name=label).first.click()
        self.page.keyboard.type(name)
        self.page.keyboard.press("Enter")
        return self.wait()

    def select(self, label, choice):
        self.page.get_by_label(label, exact=True).select_option(label=choice)
        return self.wait()

    def tick(self, *names):
        for name in names:
            self.page.get_by_role("checkbox", name=name, exact=True).click()
        return self.wait()

    def enter(self, label, text):
        box = self.page.get_by_label(label, exact=True)
        box.fill(text)
        box.press("Enter")
        return self.wait()

    def upload(self, path):
        self.page.set_input_files("#upload", path)
        return self.wait()

    def download(self, name):
        with self.page.expect_download(timeout=120_000) as started:
            self.button(name).click()
        self.wait()
        return Path(started.value.path())

    @property
    def formula(self):
        return self.page.get_by_label("Formula").input_value()

    def text(self, selector):
        return self.page.locator(selector).first.inner_text()
