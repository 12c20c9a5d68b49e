"""Controls write formulas that the parser reads back as what was asked for."""

import random

import pytest

import unknot as uk
from unknot.app.editing import FORMS, Draft
from unknot.data.opening import open_source
from unknot.formula.syntax import Name

ODD = ["IL-6", "a `b`", "x + y", "<i>", "log(x)"]


@pytest.fixture(scope="module")
def source():
    data = uk.example()
    numbers = ["age", "plaque", "PPD", "CAL", "bleeding"]
    return open_source(data.with_columns(**{n: data[c] for n, c in zip(ODD, numbers, strict=True)}))


@pytest.mark.parametrize(
    ("before", "change", "after"),
    [
        ("", lambda d: d.with_outcome("CAL"), "CAL ~ 1"),
        ("", lambda d: d.adding(["age", "IL-6"]), "~ age + `IL-6`"),
        ("CAL ~ age * PPD", lambda d: d.with_outcome("PPD"), "PPD ~ age"),
        ("CAL ~ age * PPD", lambda d: d.adding(["GMP", "CAL"]), "CAL ~ age + PPD + GMP + age:PPD"),
        ("CAL ~ log(age) * PPD", lambda d: d.without(["age"]), "CAL ~ PPD"),
        ("CAL ~ age + I(age^2)", lambda d: d.with_form("age", "spline"), "CAL ~ ns(age, 3)"),
        ("CAL ~ age:PPD", lambda d: d.with_form("age", "log"), "CAL ~ log(age):PPD"),
        ("CAL ~ age", lambda d: d.with_form("CAL", "log"), "log(CAL) ~ age"),
        (
            "CAL ~ log(age)",
            lambda d: d.crossing(["age", "group"]),
            "CAL ~ log(age) + group + log(age):group",
        ),
        (
            "CAL ~ age * PPD * GMP",
            lambda d: d.without_term("age:PPD"),
            "CAL ~ age + PPD + GMP + age:GMP + PPD:GMP",
        ),
        ("CAL ~ age + group", lambda d: d.with_fixed_effect("group"), "CAL ~ age | group"),
        ("CAL ~ age | `IL-6`", lambda d: d.without_fixed_effect("IL-6"), "CAL ~ age"),
        (
            "CAL ~ age + smoker",
            lambda d: d.with_outcome("CAL", Name("smoker")),
            "Surv(CAL, smoker) ~ age",
        ),
        (
            "Surv(CAL, smoker) ~ age + group",
            lambda d: d.with_fixed_effect("group"),
            "Surv(CAL, smoker) ~ age + strata(group)",
        ),
        (
            "CAL ~ 0 + age + offset(PPD)",
            lambda d: d.adding(["GMP"]),
            "CAL ~ age + GMP + offset(PPD) - 1",
        ),
    ],
)
def test_a_change_leaves_the_rest_alone(source, before, change, after):
    assert change(Draft.of(before, source)).text == after


@pytest.mark.parametrize("terms", ["group#smoker", "i.group##c.age", "c.age##c.age + group#c.PPD"])
def test_statas_coding_survives_a_change(source, terms):
    written = Draft.of(f"CAL ~ {terms}", source).adding(["GMP"]).text
    fits = (uk.fit(source, each).table for each in (written, f"CAL ~ {terms} + GMP"))
    ours, typed = (dict(each.select("name", "estimate").rows()) for each in fits)
    assert ours == pytest.approx(typed)


def test_any_changes_are_read_back(source):
    chance, names = random.Random(0), ["age", "PPD", *ODD]
    draft = Draft.of("CAL_change ~ 1", source)
    for _ in range(200):
        name, other = chance.sample(names, 2)
        form = chance.choice(list(FORMS))
        changed = chance.choice(
            [
                draft.without([name]),
                draft.crossing([name, other]),
                draft.adding([name]).with_form(name, form),
            ]
        )
        draft = Draft.of(changed.text, source)
        assert {frozenset(term.parts) for term in draft.formula.terms} == {
            frozenset(term.parts) for term in changed.formula.terms
        }
        assert all(draft.form_of(each) for each in draft.predictors)
