"""On real models, every suggested command runs, and a new formula ends what it was given for."""

import pytest
from findings.corpus.scoring import load

import unknot as uk

ENDED_BY_A_NEW_FORMULA = ("dependency", "broken_identity", "coupling", "constant")
TOO_SLOW = ("ames",)
MARKS = {"wagepan": pytest.mark.xfail(reason="the new formula leaves a dependency")}
MODELS = [
    pytest.param(model, id=model.name, marks=MARKS.get(model.name, ()))
    for model in load()
    if model.name not in TOO_SLOW
]


@pytest.mark.parametrize("model", MODELS)
def test_commands_do_what_they_say(model):
    names = {"uk": uk, "df": model.frame()}
    findings = [each for each in model.check().findings if each.action]
    results = {each: eval(each, names) for each in {finding.command for finding in findings}}
    for finding in findings:
        if finding.code in ENDED_BY_A_NEW_FORMULA and finding.action.analysis == "check":
            left = [
                each.headline
                for each in results[finding.command].findings
                if each.code == finding.code and set(each.variables) <= set(finding.variables)
            ]
            assert not left
