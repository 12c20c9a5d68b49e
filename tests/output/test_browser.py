"""Pages as a real browser shows them."""

import json
import os
import shutil

import pytest
from selenium import webdriver
from support import dataset

import unknot as uk

CHROMIUM, DRIVER = shutil.which("chromium"), shutil.which("chromedriver")
pytestmark = pytest.mark.skipif(
    not (CHROMIUM and DRIVER), reason="chromium and chromedriver are not both installed"
)
QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage"
)
PHONE = 390
LONG = "<script>console.error(1)</script>" + "x" * 80


@pytest.fixture(scope="module")
def phone(tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = CHROMIUM
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # It will not start as root otherwise.
    profile = f"--user-data-dir={tmp_path_factory.mktemp('profile')}"
    for flag in [*QUIET.split(), profile, *["--no-sandbox"] * is_root]:
        options.add_argument(flag)
    screen = {"width": PHONE, "height": 844, "pixelRatio": 1}
    options.add_experimental_option("mobileEmulation", {"deviceMetrics": screen})
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(DRIVER)) as browser:
        yield browser


@pytest.mark.parametrize("analysis", [uk.report, uk.check])
def test_a_page_is_whole_silent_and_fits_a_phone(analysis, phone, tmp_path):
    data = dataset("datasets", "mtcars").rename(columns={"wt": LONG, "mpg": LONG + "y"})
    page = tmp_path / "page.html"
    analysis(data, f"`{LONG}y` ~ `{LONG}` + disp + cyl + hp * factor(am)").save(page)
    phone.get(page.as_uri())

    def ask(expression):
        return phone.execute_script(f"return {expression}")

    assert phone.get_log("browser") == []
    events = [json.loads(each["message"])["message"] for each in phone.get_log("performance")]
    asked = {
        each["params"]["request"]["url"]
        for each in events
        if each["method"] == "Network.requestWillBeSent"
        and each["params"]["documentURL"] == page.as_uri()
    }
    assert {each for each in asked if not each.startswith("data:")} == {page.as_uri()}
    assert ask("document.documentElement.scrollWidth") == PHONE
    assert ask("document.scripts.length") == 0
    images = ask("[...document.images].map(each => each.naturalWidth > 0 && each.alt.length > 20)")
    assert set(images) == {True}
    if analysis is uk.report:
        linked = ask("[...document.links].map(a => document.querySelector(a.hash).textContent)")
        assert linked == ask("[...document.querySelectorAll('h2')].map(each => each.textContent)")
        assert len(linked) == 11
