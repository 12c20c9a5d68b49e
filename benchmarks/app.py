"""The app in Chromium, from a click to what it shows: `python benchmarks/app.py [ROWS...]`.

Each click adds a variable that has not been tried, so no result is remembered. Times are taken in
the page, to the frame after it changes. The data are simulated, and come from a CSV file.
"""

import os
import shutil
import subprocess
import sys
import time
from statistics import median

from playwright.sync_api import sync_playwright
from simulated import frame
from timing import command, compile_package, print_header, print_row, saved

TARGET = 0.3
CLICKS = 5
STUDIES = [
    (3_000, 20, 15, "linear"),
    (3_000, 20, 15, "logistic"),
    (2_000, 500, 15, "linear"),
    (2_000, 500, 495, "linear"),
    (1_000_000, 50, 45, "linear"),
    (1_000_000, 50, 45, "logistic"),
]
"""Rows, predictors in the file, those in the model before the clicks, and the family."""

CLICK = """async (box) => {
  const figures = () => document.querySelector("#check-figures.fresh")?.textContent;
  const before = figures(), start = performance.now(), seconds = [];
  box.click();
  for (const shown of [
    () => figures() && figures() !== before,
    () => document.querySelector("table.variables:not(.recounting)"),
    () => document.body.dataset.working === "false",
  ]) {
    do await new Promise(requestAnimationFrame); while (!shown());
    seconds.push((performance.now() - start) / 1000);
  }
  return seconds;
}"""


def settle(page):
    page.wait_for_selector("body[data-working=false]")


def use(page, address, in_model):
    """The seconds that the file takes to open, and those of each click."""
    start = time.perf_counter()
    page.goto(address)
    settle(page)
    opening = time.perf_counter() - start
    page.get_by_role("navigation", name="Steps").get_by_text("Model").click()
    page.get_by_label("Formula").fill("y ~ " + " + ".join(f"x{at + 1}" for at in range(in_model)))
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Variable of interest").click()
    page.keyboard.type("x1\n")
    settle(page)
    clicks = []
    for name in (f"x{in_model + 1 + at}" for at in range(CLICKS)):
        box = page.get_by_role("checkbox", name=name, exact=True)
        if not box.count():  # A long list shows only its top.
            page.get_by_role("searchbox").fill(name)
            settle(page)
        clicks.append(box.evaluate(CLICK, timeout=0))
    return opening, clicks


def measure(browser, rows, columns, in_model, family):
    started = command("app", saved(frame(rows, columns, family), 4), "--no-browser")
    server = subprocess.Popen(started.words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.set_default_timeout(600_000)
    try:
        opening, clicks = use(page, server.stdout.readline().decode().strip(), in_model)
    finally:
        page.close()
        server.terminate()
    usage = os.wait4(server.pid, 0)[2]
    figures, consequences, everything = zip(*clicks, strict=True)
    seconds = opening, median(figures), max(figures), median(consequences), median(everything)
    title = f"{rows:,} × {columns}, {family}, {in_model + CLICKS} in the model"
    print_row(
        title, *(f"{each:.2f} s" for each in seconds), f"{usage.ru_utime + usage.ru_stime:.0f} s"
    )


def main():
    compile_package()
    wanted = [int(each) for each in sys.argv[1:]]
    print(f"Medians of {CLICKS} clicks. The target for figures at 3,000 × 20 is {TARGET} s.\n")
    print_header(
        "Data", "Opening", "Figures", "Slowest", "Consequences", "Pictures too", "Server CPU"
    )
    with sync_playwright() as driver:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        for study in STUDIES:
            if study[0] in wanted or not wanted:
                measure(browser, *study)


if __name__ == "__main__":
    main()
