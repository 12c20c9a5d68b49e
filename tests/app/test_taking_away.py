"""The script and the saved analysis give back exactly what was chosen, whatever the names hold."""

import ast
import io
import json
import sys
from contextlib import suppress
from functools import reduce
from operator import getitem
from types import SimpleNamespace

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import unknot as uk
from unknot.app import saved
from unknot.app.analysis import Analysis, ModelChoices
from unknot.app.exports import table_file
from unknot.app.script import script
from unknot.data.names import quoted
from unknot.examples import PERIODONTAL
from unknot.output.tables import Table

ODD = 'a"); print(\'ran\') # """ \\ {x} é'
FIRST = ModelChoices("CAL_change ~ group + CAL", {"exposure": ["group"]}, {"errors": "HC3"})
ANALYSIS = Analysis(
    {"references": {"group": "treated"}, "missing_in": {"age": ["45"]}},
    ModelChoices("CAL_change ~ group + CAL + PPD + age", FIRST.question, FIRST.options),
    (FIRST, ModelChoices("CAL_change ~ group", options=FIRST.options)),
    {"vif": {}, "effects": {"of": "CAL"}},
)
TEXT = st.text(st.characters(exclude_categories=()), min_size=1)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TEXT, inner, max_size=2),
    max_leaves=4,
)


def printed(text):
    results = []
    exec(compile(text.encode(), "analysis.py", "exec"), {"print": results.append})
    return results


@pytest.mark.parametrize("name", [None, PERIODONTAL.name])
def test_the_script_gives_the_results_of_the_app(name, monkeypatch):
    monkeypatch.chdir(PERIODONTAL.parent)
    data = uk.read(PERIODONTAL, **ANALYSIS.reading)
    expected = [call.run(data).to_dict()["tables"] for call in ANALYSIS.calls()]
    assert [each.to_dict()["tables"] for each in printed(script(ANALYSIS, name))] == expected
    assert expected[0]["coefficients"][1]["name"] == "groupcontrol"


def test_the_script_runs_on_names_that_look_like_code(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"y": [1, 3, 2, 6, 5, 7], ODD: ["b", "b", "b", ODD, ODD, ODD]})
    frame.to_csv(name := "it's #1.csv", index=False)
    model = ModelChoices(f"y ~ {quoted(ODD)}", {"exposure": [ODD]})
    (result,) = printed(script(Analysis({"references": {ODD: "b"}}, model), name))
    assert result.tables["coefficients"]["estimate"].to_list() == pytest.approx([2, 4])


@given(TEXT)
@example(ODD)
@example("\n\r\0\u2028\u202e\ud800\\")
def test_any_text_stays_text(text):
    reading = {"missing_in": {text: [text]}}
    limits = {"thresholds": {text: float("inf")}}
    analysis = Analysis(reading, ModelChoices(text, {"exposure": [text], **limits}))
    written = script(analysis, text)
    calls = [node for node in ast.walk(ast.parse(written)) if isinstance(node, ast.Call)]
    assert sorted(ast.unparse(each.func) for each in calls) == [
        "float",
        "print",
        "uk.check",
        "uk.read",
    ]
    assert written.replace("\n", "").isprintable()
    echo = SimpleNamespace(read=lambda *a, **k: (a, k), check=lambda *a, **k: (a, k))
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "unknot", echo)
        assert printed(written) == [((((text,), reading), text), analysis.model.question)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_saved_analysis_comes_back(tmp_path, encoding):
    (path := tmp_path / "a.unknot").write_text(saved.dumps(ANALYSIS, "é.csv"), encoding)
    assert saved.load(path) == ANALYSIS


@given(TEXT)
def test_any_name_survives_saving(text):
    analysis = Analysis(
        {"variable_labels": {text: text}}, ModelChoices("y ~ x", {"exposure": [text]})
    )
    assert saved.loads(saved.dumps(analysis, text).encode()) == analysis


def test_a_single_table_is_the_only_sheet_of_its_workbook():
    book = table_file(Table({"term": ["age"], "vif": [1.5]}), "xlsx")
    assert pd.ExcelFile(io.BytesIO(book)).sheet_names == ["Table 1"]


def altered(*path, to):
    whole = json.loads(saved.dumps(ANALYSIS, None))
    reduce(getitem, path[:-1], whole)[path[-1]] = to
    return json.dumps(whole)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not an analysis"),
        (b"\xff\x00\x81", "not an analysis"),
        (saved.dumps(ANALYSIS, None)[:-20], "cut short"),
        ("[" * 100_000, "not an analysis"),
        ("1" * 100_000, "not an analysis"),
        (" " * (saved.MOST_BYTES + 1), "5 MB"),
        (altered("kind", to="vif"), "not an analysis"),
        (altered("version", to=2), "newer"),
        (altered("reading", "path", to="private.csv"), "'path'"),
        (altered("settings", "read", to={}), "'read'"),
        (altered("settings", "__getattr__", to={}), "'__getattr__'"),
        (altered("settings", "validate", to={"new_data": "a.csv"}), "'new_data'"),
        (altered("model", "options", "level", to="high"), "level"),
        (altered("model", "question", "exposure", to="group"), "exposure"),
        (altered("model", "formula", to="y ~ ("), "cannot be opened"),
        (altered("kept", to=[{}]), "no formula"),
        (altered("kept", to=[{"formula": "y ~ x"}] * 1_001), "1,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_gets_its_cause(text, cause):
    with pytest.raises(uk.InputError, match=cause):
        saved.loads(text)


@pytest.mark.parametrize(
    "path",
    [
        ("version",),
        ("reading", "missing_in"),
        ("kept",),
        ("kept", 0),
        ("kept", 0, "formula"),
        ("model", "question", "exposure"),
        ("model", "options"),
        ("settings", "effects"),
    ],
    ids=str,
)
@given(value=JSON)
def test_whatever_is_accepted_can_be_used(path, value):
    with suppress(uk.InputError):
        analysis = saved.loads(altered(*path, to=value))
        assert saved.loads(saved.dumps(analysis, None)) == analysis
        assert ast.parse(script(analysis, None)).body
