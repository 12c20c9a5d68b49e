"""The corpus is well formed, and findings are scored against it as its keys say."""

import pytest
from findings.corpus.scoring import SEVERITIES, LabelledModel, Pattern, load

from unknot.output.action import Action
from unknot.output.finding import Finding

MODEL = LabelledModel(
    "made up",
    data="",
    field="",
    formula="y ~ x + log(a) + b",
    view="",
    options={"exposure": "x"},
    expected=[Pattern(["influential_rows"], rows=[3, 4], least="caution", most="serious")],
    allowed=[Pattern(["overlap"], ["a"]), Pattern(["overdispersion"])],
    harmful=[Pattern(["coupling"]), Pattern(drops="b"), Pattern(says="no harm")],
)


def finding(code, severity="caution", variables=(), headline="", **rest):
    return Finding(code, severity, list(variables), headline, **rest)


@pytest.mark.parametrize(
    ("found", "verdict"),
    [
        (finding("influential_rows", rows=[3, 4, 9]), "useful"),
        (finding("influential_rows", rows=[3]), "noise"),
        (finding("overlap", variables=["log(a)", "b"]), "useful"),
        (finding("overlap", "serious", ["log(a)", "b"]), "noise"),
        (finding("overlap", variables=["x", "b"]), "noise"),
        (finding("assumption", evidence={"kind": "overdispersion"}), "useful"),
        (finding("assumption", evidence={"kind": "curvature"}), "noise"),
        (finding("coupling"), "harmful"),
        (finding("coupling", "note"), "note"),
        (finding("overlap", "note", headline="No harm is done."), "harmful"),
        (finding("coding", "note", recommended="y ~ log(a) + b"), "harmful"),
        (finding("coding", "note", recommended="y ~ x + b"), "note"),
        (finding("coding", "note", recommended="y ~ . - a"), "note"),
        (finding("coding", "note", action=Action("check", "df", "y ~ . - b")), "harmful"),
    ],
)
def test_verdicts(found, verdict):
    assert MODEL.verdict(found) == verdict


def test_an_understated_finding_is_a_miss_and_an_all_clear_if_nothing_else_is_raised():
    understated = finding("influential_rows", "note", rows=[3, 4])
    assert MODEL.is_misleading_all_clear([understated])
    assert MODEL.missed([understated, finding("overlap")]) == MODEL.expected
    assert not MODEL.is_misleading_all_clear([understated, finding("overlap")])
    assert not MODEL.missed([finding("influential_rows", rows=[3, 4])])


def test_patterns_name_variables_and_rows_of_their_data():
    models = load()
    assert len({model.data for model in models}) == len(models) == 120
    for model in models:
        frame = model.frame()
        for pattern in [*model.expected, *model.allowed, *model.harmful]:
            assert {*pattern.variables, pattern.drops} - {None} <= set(frame.columns)
            assert all(1 <= row <= len(frame) for row in pattern.rows)
            assert SEVERITIES.index(pattern.least) <= SEVERITIES.index(pattern.most)
