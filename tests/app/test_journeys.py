"""The main ways through the app, in Chromium. A console error or outside request fails any."""

import re
import subprocess
import sys

import docx
import numpy as np
import pandas as pd
import pyreadstat
import pytest
import statsmodels.formula.api as smf
from app.user import User

import unknot as uk

pytestmark = pytest.mark.xdist_group("browser")

FIGURE = re.compile(r"-?\d+\.\d+")
MARKUP = "<img src=x onerror=alert(1)>"

LOW_CONTRAST = """() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (c) => (c / 255 <= 0.04045 ? c / 255 / 12.92 : ((c / 255 + 0.055) / 1.055) ** 2.4);
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const behind = (element) => {
    if (!element) return [255, 255, 255];
    const [r, g, b, alpha = 1] = channels(getComputedStyle(element).backgroundColor);
    return behind(element.parentElement).map((c, at) => [r, g, b][at] * alpha + c * (1 - alpha));
  };
  return [...document.body.querySelectorAll("*")].filter((each) => {
    const hasText = [...each.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
    if (!hasText || !each.checkVisibility() || each.closest("[aria-disabled]")) return false;
    const ratio = light(channels(getComputedStyle(each).color)) / light(behind(each));
    return Math.max(ratio, 1 / ratio) < 4.5;
  }).map((each) => each.textContent);
}"""
AS_DRAGGED_FILE = """(text) => {
  const dragged = new DataTransfer();
  dragged.items.add(new File([text], "visits.csv"));
  return dragged;
}"""
UNNAMED = """() => [...document.querySelectorAll("#screen :is(input, select, textarea, button)")]
  .filter((each) => !each.ariaLabel && !each.labels.length)
  .filter((each) => !(each.nodeName === "BUTTON" && each.textContent))
  .map((each) => each.outerHTML)"""


@pytest.fixture
def start(serve, visit):
    return lambda *arguments: User(visit(serve(*arguments))).wait()


def assert_accessible(user):
    assert user.page.evaluate(LOW_CONTRAST) == []
    assert user.page.evaluate(UNNAMED) == []
    assert user.page.evaluate("document.documentElement.scrollWidth") == 1280
    assert user.page.evaluate("document.documentElement.scrollHeight") == 720


def test_from_the_example_to_a_comparison(start):
    user = start()
    assert_accessible(user)
    assert_accessible(user.press("Try the example"))
    user.press("Next: the model →").pick("Outcome", "CAL_change").pick("of interest", "group")
    user.tick("CAL", "PPD", "GMP")
    assert user.formula == "CAL_change ~ group + CAL + PPD + GMP"
    assert "CAL = PPD + GMP in every row." in user.text("#diagnosis")
    assert "p-values ignore the search" in user.text("#builder")
    assert user.page.locator("#check-pictures.fresh img").count() > 0
    assert_accessible(user)

    assert user.press("Drop GMP").formula == "CAL_change ~ group + CAL + PPD"
    assert not user.page.get_by_role("checkbox", name="GMP").is_checked()
    assert user.press("Undo").formula.endswith("GMP")
    user.press("Redo").press("Keep this model").press("Curves and interactions")
    user.select("Form of PPD", "Curve: spline").press("Add").press("Keep this model")
    assert user.formula == "CAL_change ~ group + CAL + ns(PPD, 3) + group:CAL"
    for tab in ("Study design", "Goal"):
        assert_accessible(user.press(tab))

    user.go("Compare").page.reload()
    assert "Two linear models of CAL_change" in user.wait().text("#compare-figures")
    assert_accessible(user)
    assert user.press("Undo").page.locator(".card").count() == 1


def test_by_keyboard_with_a_mistake_in_the_formula(start):
    user = start("example")

    def reach(name):
        target = user.page.get_by_label(name, exact=True).or_(user.button(name))
        for _ in range(40):
            if target.evaluate("each => each === document.activeElement"):
                return user.page.keyboard
            user.page.keyboard.press("Tab")
        pytest.fail(f"Tab does not reach {name}")

    reach("Model").press("Enter")
    user.wait()
    reach("Outcome Choose…").press("Enter")
    user.page.keyboard.type("cal_")
    for key in ("ArrowDown", "Enter"):
        user.page.keyboard.press(key)
    user.wait()
    reach("age").press("Space")
    user.wait().page.keyboard.press("Tab")
    user.page.keyboard.press("Space")
    assert user.wait().formula == "CAL_change ~ age + smoker"
    user.page.keyboard.press("Control+z")
    assert user.wait().formula == "CAL_change ~ age"

    user.page.get_by_label("Formula").fill("CAL_change ~")
    assert user.page.locator(".editing #diagnosis").count() == 1
    user.enter("Formula", "CAL_change ~ agee")
    assert "Did you mean 'age'?" in user.text(".formula-bar [role=alert]")
    assert user.page.locator("#check-figures.stale").count() == 1
    assert user.press("Go back to the last formula").formula == "CAL_change ~ age"
    user.enter("Formula", "log(CAL) ~ smoker * plaque")
    ticked = user.page.locator(".variables :checked").evaluate_all("a => a.map(b => b.ariaLabel)")
    assert user.page.locator(".editing").count() == 0
    assert (user.text("#outcome"), ticked) == ("log(CAL)", ["smoker", "plaque"])


def test_files_and_their_questions(start, tmp_path):
    example = uk.example().to_pandas()
    with pd.ExcelWriter(book := tmp_path / "study.xlsx") as writer:
        example.to_excel(writer, sheet_name="All", index=False)
        example.iloc[:30, :4].to_excel(writer, sheet_name="Pilot", index=False)
    user = start().upload(book).select("Sheet", "Pilot")
    assert "30 rows, 4 columns" in user.text(".heading-bar")

    coded = pd.DataFrame({"y": example["CAL"], "arm": np.arange(120) % 3})
    levels = {"arm": {0: "placebo", 1: "low", 2: "high"}}
    labelled = tmp_path / "trial.sav"
    pyreadstat.write_sav(
        coded, labelled, column_labels={"arm": "Dose"}, variable_value_labels=levels
    )
    user.upload(labelled).page.get_by_role("button", name="arm Dose").click()
    assert_accessible(user.wait().select("Reference level", "high"))
    user.go("Model").pick("Outcome", "y").pick("of interest", "dose")
    assert "placebo vs high" in user.text(".answer")

    weights = [60 + at % 17 if at % 11 else 999 for at in range(60)]
    cells = [f"0{1 + at % 9}/0{1 + at % 7}/2024,{each}" for at, each in enumerate(weights)]
    lines = [f"visit,{MARKUP},note", *(f"{each},{MARKUP}" for each in cells)]
    dropped = user.page.evaluate_handle(
        AS_DRAGGED_FILE,
        "\n".join(lines),
    )
    user.page.dispatch_event("#screen", "drop", {"dataTransfer": dropped})
    assert_accessible(user.wait())
    user.page.get_by_role("button", name="day first").click()
    user.wait().press("Treat as missing")
    assert user.text(".grid tbody tr").split("\t") == ["1", "2024-01-01", "missing", MARKUP]
    user.go("Model").pick("Outcome", "visit").tick(MARKUP)
    assert MARKUP in user.text("#check-figures")
    assert user.page.locator("img[src=x]").count() == 0


def test_what_is_taken_away_matches_the_screen(start, tmp_path):
    example = uk.example().to_pandas().rename(columns={"PPD": 'depth "mm"'})
    example.to_csv(data := tmp_path / "it's mine.csv", index=False)
    user = start(data).go("Model").pick("Outcome", "CAL_followup").pick("of interest", "group")
    user.tick("age", 'depth "mm"').press("Study design").page.get_by_text("Errors, inter").click()
    user.select("Standard errors", "HC3")
    fitted = smf.ols("CAL_followup ~ group + age + PPD", uk.example().to_pandas()).fit()
    low, high = fitted.get_robustcov_results("HC3", use_t=True).conf_int()[1]
    shown = [float(each) for each in FIGURE.findall(user.text(".answer"))[3:6]]
    assert shown == pytest.approx([fitted.params.iloc[1], low, high], rel=5e-3)
    on_screen = user.text("#check-figures")

    user.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    user.press("Copy the table").page.get_by_text("The table is copied").wait_for()
    pasted = user.page.evaluate(
        "async () => (await (await navigator.clipboard.read())[0].getType('text/html')).text()"
    )
    cells = user.page.locator("#check-figures table").first.locator("td").all_inner_texts()
    assert re.findall(r"<td[^>]*>(.*?)</td>", pasted.replace("&lt;", "<")) == cells
    with user.download("Download the table for Word").open("rb") as file:
        rows = docx.Document(file).tables[0].rows[1:]
    in_word = " ".join(cell.text for row in rows for cell in row.cells).replace("−", "-")
    assert FIGURE.findall(in_word) == FIGURE.findall(" ".join(cells))
    assert user.download("Download the picture as PDF").read_bytes().startswith(b"%PDF")

    assert_accessible(user.go("Explore").press("Effects"))
    on_screen += user.text("#effects-figures")
    assert_accessible(user.go("Export"))
    report = user.download("Web page").read_text(encoding="utf-8")
    assert "CAL_followup" in report
    assert str(tmp_path) not in report
    script = user.download("Download the Python script")
    run = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, check=True)
    assert len(figures := set(FIGURE.findall(on_screen))) > 20
    assert figures <= set(FIGURE.findall(run.stdout.decode()))

    answer = user.go("Model").text(".answer")
    (kept := tmp_path / "kept.unknot").write_bytes(user.go("Export").download("Save").read_bytes())
    assert "P001" not in kept.read_text()
    user.upload(data).upload(kept)
    assert user.text(".answer") == answer


def test_long_work_shows_progress_and_stops(start):
    user = start("example").go("Model").enter("Formula", "smoker ~ age + PPD")
    user.go("Explore").press("Stability")
    box = user.page.get_by_label("Resamples")
    box.fill("100000")
    box.press("Enter")
    user.page.locator("#progress progress").wait_for()
    assert user.page.locator("#stability-figures.stale").count() == 1
    assert "was cancelled" in user.press("Cancel").text("#stability-trouble")
    assert user.press("Undo").page.locator("#stability-figures.fresh").count() == 1
