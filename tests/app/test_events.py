"""What the controls do and the screens say, with no browser."""

import re
from threading import Event

import numpy as np
import polars as pl
import pytest
from app.headless import Headless

import unknot as uk
from unknot.app import saved
from unknot.app.analysis import Analysis, AnalysisCall, ModelChoices, offered
from unknot.app.events import dispatch
from unknot.app.tools import TOOLS
from unknot.examples import PERIODONTAL
from unknot.progress import stop_if_cancelled

CODE = re.compile(r"(?<![\w-])--[a-z]|Python|\buk\.|unknot [a-z]|\bshell\b|fault of its own")


def modelled(formula, file=PERIODONTAL):
    return Headless(file).do("show_screen", "model").do("type_formula", formula)


def written(folder, **columns):
    pl.DataFrame(columns).write_csv(path := folder / "simulated.csv")
    return path


def test_every_analysis_is_shown_with_no_word_of_code():
    app = modelled("CAL_followup ~ group * age + CAL + PPD")
    for function in ("validate", "stability"):
        app.do("set_keyword", function, "resamples", "20")
    for name in ("CAL", "PPD"):
        app.do("add_item", "combine", "variables", name)
    for function in TOOLS:
        app.do("show_tool", function)
        assert f'id="{function}-figures" class="fresh"' in app.page.html, app.page.text
        assert not CODE.search(app.page.text), function
        assert not [name for name in offered(function) if "_" in name and name in app.page.text]


def test_a_name_that_needs_backticks_gets_no_word_of_a_shell(tmp_path):
    app = modelled("y ~ IL-6", written(tmp_path, **{"y": [1, 2, 4], "IL-6": [3, 1, 2]}))
    assert "`IL-6`" in app.page.text
    assert not CODE.search(app.page.text)


def test_advice_that_changes_an_option_keeps_the_question_and_can_be_undone(tmp_path):
    random = np.random.default_rng(0)
    x, z = random.normal(size=(2, 300))
    counts = random.poisson(np.exp(1 + x / 2) * random.gamma(0.7, size=300))
    app = modelled("y ~ x + z", written(tmp_path, y=counts, x=x, z=z))
    before = app.do("set_exposure", "x").do("set_family", "poisson").space.model
    app.press("Use the negative binomial model")
    assert app.space.model == ModelChoices(
        "y ~ x + z", {"exposure": ["x"]}, {"family": "negative_binomial"}
    )
    assert app.do("undo").space.model == before
    assert app.do("redo").space.model.options == {"family": "negative_binomial"}


def test_each_consequence_is_what_the_click_then_gives():
    app = modelled("CAL_followup ~ PPD + log(age) + smoker").do("set_exposure", "PPD")
    start = app.space.state
    promised = app.space.jobs.latest["sensitivity"].rows
    for name in ("age", "smoker", "CAL", "group"):
        app.do("include", name, name not in app.space.draft.predictors)
        table = uk.fit(uk.example(), app.space.model.formula).table
        estimate = table.filter(pl.col("name") == "PPD")["estimate"].item()
        assert promised["PPD", name]["effect"] == pytest.approx(estimate)
        assert app.do("undo").space.state == start


def test_no_consequence_is_promised_where_a_click_would_drop_more():
    app = modelled("CAL_followup ~ PPD + sqrt(age) + log(age)").do("set_exposure", "PPD")
    assert ("PPD", "age") not in app.space.jobs.latest["sensitivity"].rows


def test_a_variable_that_leaves_takes_the_choices_about_it():
    app = modelled("CAL_change ~ group + age + PPD").do("set_exposure", "group")
    app.do("add_item", "check", "keep", "age").do("show_tool", "effects")
    assert app.space.analysis.settings["effects"] == {"of": "group"}
    analysis = app.do("include", "group", False).space.analysis
    assert (analysis.model.question, analysis.settings["effects"]) == ({"keep": ["age"]}, {})


def test_conditions_pick_rows():
    app = modelled("CAL_change ~ PPD").do("add_condition", "age", ">=", "50")
    app.do("add_condition", "smoker", "==", "no")
    wanted = uk.example().filter(pl.col("age") >= 50, pl.col("smoker") == "no").height
    assert app.space.jobs.latest["check"].result.facts["n"] == wanted


def test_a_condition_takes_a_date(tmp_path, random):
    y, x = random.normal(size=(2, 30))
    seen = [f"2024-03-{day:02}" for day in range(1, 31)]
    app = modelled("y ~ x", written(tmp_path, y=y, x=x, seen=seen))
    app.do("add_condition", "seen", ">=", "2024-03-11")
    assert app.space.jobs.latest["check"].result.facts["n"] == 20


@pytest.mark.parametrize("times", ["PPD, age", "age - PPD"])
def test_another_event_leaves_the_times_as_they_were(times):
    app = modelled(f'Surv({times}, smoker == "yes") ~ CAL').do("set_event", "smoker", "no")
    assert app.space.model.formula == f'Surv({times}, smoker == "no") ~ CAL'


def test_a_family_that_does_not_suit_a_typed_time_is_shown_so_that_it_can_be_changed():
    app = modelled("CAL ~ age").do("set_family", "gamma")
    app.do("type_formula", 'Surv(CAL, smoker == "yes") ~ age')
    assert '<option value="gamma" selected' in app.page.html


def test_a_time_waits_for_its_event():
    app = modelled("CAL ~ age").do("set_family", "cox")
    assert "Choose the time and the event" in app.page.text
    assert "Which value of smoker is the event?" in app.do("set_event", "smoker").page.text
    app.do("set_event", "smoker", "yes")
    assert app.space.jobs.latest["check"].result.facts["family"] == "cox"
    app.do("set_event", "smoker", "no").do("set_outcome", "PPD")
    assert app.space.model.formula == 'Surv(PPD, smoker == "no") ~ age'
    assert app.do("set_family", "").space.model == ModelChoices("PPD ~ age")


def test_only_models_of_one_outcome_and_design_are_tested_against_each_other():
    app = modelled("CAL ~ age").do("keep_model")
    for formula in ("PPD ~ age", "CAL ~ age + group"):
        app.do("type_formula", formula).do("keep_model")
    app.do("show_screen", "compare")
    compared = app.space.jobs.latest["compare"].result.facts["formulas"]
    assert compared == ["CAL ~ age", "CAL ~ age + group"]
    assert "Another outcome or design" in app.page.text


def test_whatever_the_controls_choose_can_be_saved():
    app = modelled("CAL_change ~ group + age").do("set_exposure", "group")
    for event in [
        ("set_entry", "read", "references", "group", "treated"),
        ("set_order", "smoker", ["yes", "no"]),
        ("add_code", "age", "39"),
        ("add_item", "read", "missing", "-99"),
        ("add_item", "check", "cluster", "plaque"),
        ("set_keyword", "check", "level", "0.9"),
        ("set_entry", "check", "thresholds", "vif", "10"),
        ("set_entry", "effects", "at", "age", "40,60"),
        ("set_entry", "compare", "per", "age", "10"),
        ("set_keyword", "residuals", "without", "6,16"),
        ("take_every_column", True),
        ("keep_model",),
    ]:
        before = app.space.state
        assert app.do(*event).space.state != before, app.space.view.error
    analysis = app.space.analysis
    assert saved.loads(saved.dumps(analysis, None)) == analysis


def test_the_page_cannot_name_a_file(tmp_path):
    other = str(written(tmp_path, age=[50]))
    app = modelled("CAL ~ age")
    assert app.do("set_keyword", "fit", "new_data", other).space.view.error
    assert Analysis(settings={"fit": {"new_data": other}}).call("fit").keywords == {}


def test_long_work_leaves_the_old_result_dimmed_and_can_be_cancelled(monkeypatch):
    app, started, stopped = modelled("CAL ~ age"), Event(), Event()

    def endless(call, data):
        started.set()
        try:
            while not stopped.wait(0.01):
                stop_if_cancelled()
        finally:
            stopped.set()

    monkeypatch.setattr(AnalysisCall, "run", endless)
    dispatch(app.space, "include", "PPD", True)
    assert 'id="check-figures" class="stale" inert' in app.draw().page.html
    assert started.wait(60)
    app.do("cancel")
    assert stopped.wait(60)
    assert 'id="check-figures" class="stale" inert' in app.page.html
    monkeypatch.undo()
    assert 'id="check-figures" class="fresh"' in app.press("Run it again").page.html


def test_a_wide_file_lists_a_few_columns_and_finds_the_rest(tmp_path):
    values = np.random.default_rng(0).normal(size=(500, 30)).round(2)
    app = modelled("x0 ~ x1", written(tmp_path, **{f"x{at}": v for at, v in enumerate(values)}))
    assert "x499" not in app.page.texts
    assert "Show more (440 left)" in app.page.buttons
    assert "x499" in app.do("search", "variables", "X49").page.texts
    assert len(app.press("Add these").space.draft.predictors) == 1 + 11
