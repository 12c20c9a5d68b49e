"""How soon the app answers a click, in Chromium: `python benchmarks/app.py [ROWS COLUMNS]`.

Times are taken in the page, from the click to the frame that shows the result. Each click makes
a model that has not been fitted before. The data are simulated, and are read from a CSV file.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import polars as pl
from playwright.sync_api import sync_playwright
from simulated import frame

SIZES = [
    (3_000, 20, "linear"),
    (3_000, 20, "logistic"),
    (2_000, 500, "linear"),
    (1_000_000, 50, "linear"),
]
CLICKS = 7
PARTS = {
    "tick": "#formula",
    "figures": "#check-figures.fresh",
    "consequences": ".variables:not(.recounting)",
    "pictures": "#check-pictures.fresh",
}

TIMED_CLICK = """async ([name, parts]) => {
  const formula = document.getElementById("formula");
  const before = formula.value, times = {}, start = performance.now();
  document.querySelector(`.variables [aria-label="${name}"]`).click();
  while (Object.keys(times).length < Object.keys(parts).length) {
    await new Promise(requestAnimationFrame);
    for (const [part, selector] of Object.entries(parts)) {
      if (formula.value !== before && document.querySelector(selector)) {
        times[part] ??= (performance.now() - start) / 1000;
      }
    }
  }
  return times;
}"""


@contextmanager
def serving(path):
    command = [sys.executable, "-m", "unknot", "app", "--no-browser", str(path)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def measure(page, address):
    def settle():
        page.wait_for_selector("body[data-working=false]")

    page.set_default_timeout(600_000)
    start = time.perf_counter()
    page.goto(address)
    page.wait_for_selector(".grid")
    opening = time.perf_counter() - start
    settle()
    page.get_by_role("button", name="Model", exact=True).click()
    for role, name in [("#outcome", "y"), ("#exposure", "x1")]:
        page.click(role)
        page.keyboard.type(name)
        page.keyboard.press("Enter")
        settle()
    page.get_by_role("button", name="Add all").click()
    settle()
    clicks = [page.evaluate(TIMED_CLICK, [f"x{at + 2}", PARTS]) for at in range(CLICKS)]
    medians = [statistics.median(each[part] for each in clicks) for part in PARTS]
    return [opening, *medians, max(each["figures"] for each in clicks)]


def main():
    sizes = [(*map(int, sys.argv[1:3]), "linear")] if sys.argv[1:] else SIZES
    headings = ["Data", "Rows shown", *map(str.capitalize, PARTS), "Slowest figures"]
    print(f"| {' | '.join(headings)} |\n|{' --- |' * len(headings)}")
    with sync_playwright() as driver, tempfile.TemporaryDirectory() as folder:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for rows, columns, family in sizes:
            path = Path(folder, "simulated.csv")
            pl.from_pandas(frame(rows, columns, family)).write_csv(path, float_precision=3)
            with serving(path) as address, browser.new_page() as page:
                times = " | ".join(f"{each:.2f} s" for each in measure(page, address))
            print(f"| {rows:,} × {columns}, {family} | {times} |", flush=True)


if __name__ == "__main__":
    main()
