"""A next step as text, and a finding's advice with and without one."""

import shlex
from dataclasses import replace

from unknot.output.action import Action, DataFile
from unknot.output.finding import Finding

OPTIONS = {"keep": ["a", "b"], "exposure": ["a"], "firth": True, "goal": None, "thresholds": {}}


def test_as_a_python_call():
    action = Action("check", "df", "y ~ a + b", OPTIONS)
    assert str(action) == 'uk.check(df, "y ~ a + b", keep=["a", "b"], exposure="a", firth=True)'
    assert str(Action("vif", "model")) == "uk.vif(model)"


def test_an_infinite_threshold_is_written_as_python_reads_it():
    action = Action("check", "df", options={"thresholds": {"vif": float("inf")}})
    assert str(action) == 'uk.check(df, thresholds={"vif": float("inf")})'


def test_as_a_shell_command():
    action = Action("check", DataFile("my data.csv", ["--missing", "-99"]), "y ~ a", OPTIONS)
    expected = (
        "unknot check 'my data.csv' 'y ~ a' --missing -99 --keep a --keep b --exposure a --firth"
    )
    assert shlex.split(str(action)) == shlex.split(expected)


def test_words_that_lead_to_an_action_go_with_it():
    action = Action("vif", "model")
    found = Finding("coding", "note", [], "High.", [], "Centre it.", action, lead_in="To see:")
    assert found.advice == "Centre it. To see:\nuk.vif(model)"
    assert replace(found, lead_in="").advice == "Centre it:\nuk.vif(model)"
    without = replace(found, action=None).to_dict()
    assert (without["advice"], without["command"]) == ("Centre it.", "")
