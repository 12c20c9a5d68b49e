"""Interactions: a test for each term, simple effects, and sums of coefficients."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np

from unknot.analyses.effects.pictures import effect_charts
from unknot.analyses.effects.sentences import sentences
from unknot.analyses.effects.text import (
    combination_section,
    effect_section,
    region_section,
    sentence_section,
    test_section,
    verdict_notes,
)
from unknot.analyses.fit.function import coefficient_table
from unknot.analyses.shared.naming import Names, several
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import Analysis, callouts, columns_of, introduction, result
from unknot.contrasts.combinations import estimate_combinations
from unknot.contrasts.johnson_neyman import MOST_EFFECTS, regions
from unknot.contrasts.predictors import predictor_named
from unknot.contrasts.slopes import Question, point_label, question_about
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.inference.kinds import infer
from unknot.inference.wald import Inference
from unknot.models.model import Model, Need
from unknot.models.options import ModelOptions
from unknot.output.blocks import Blocks
from unknot.output.tables import Columns


def effects(
    data: Any,
    formula: str | None = None,
    *,
    of: str | None = None,
    by: Names = None,
    at: Mapping[str, Any] | Sequence[Any] | float | None = None,
    combination: Names = None,
    **options: Unpack[ModelOptions],
) -> Analysis:
    """What is a variable's effect, and how does it change with another?

    With `of`, its slope (or each level against the reference) is taken through every term that
    holds it, at each value of `by`. Without, there is one Type II test for each term and a
    sentence for each coefficient. Where effects are ratios, estimates are their logarithms, with
    the ratios beside them.

    Args:
        of: The variable whose effect is wanted.
        by: A moderator: each level is shown or, for a number, its mean and 1 SD each side. By
            default, the variables that interact with it.
        at: Values to show or to hold a variable at, as in BMI=25,30,35.
        combination: A sum of coefficients to estimate, as in "BMI + statinsyes:BMI".

    Example:
        >>> import unknot as uk
        >>> found = uk.effects(uk.example(), "CAL_change ~ PPD * group", of="PPD", by="group")
        >>> found.table["label"].to_list()
        ['group = control', 'group = treated']
    """
    model = obtain(data, formula, options)
    model.require("An effect", Need.ESTIMATES)
    case = Case(model)
    inference = infer(model)
    question = _question(model, of, several(by), at)
    tables: dict[str, Columns] = {}
    texts = several(combination)
    terms: Sequence[int] = () if texts else range(len(model.design.spans))
    if question:
        terms = model.design.terms_with([question.of.name])
        tables["effects"] = _effect_table(inference, question)
        if found := _region_table(infer(case.judged), question):
            tables["johnson_neyman"] = found
    if texts:
        sums = estimate_combinations(inference, texts)
        tables["combinations"] = {"name": texts, **sums, **model.family.scale.columns(sums)}
    if terms:
        tables["terms"] = _test_table(inference, terms)
    if model.has(Need.FORMULA):
        said = sentences(case.judged)
        tables["coefficients"] = {**coefficient_table(model), "sentence": said}
    findings = obstacles(case)
    facts: dict[str, Any] = {"intervals": inference.intervals, "test": inference.test_name}
    if model.spec.robust or case.overdispersed:
        facts["cautions"] = verdict_notes(case)
    if question:
        facts |= _question_facts(question)

    def blocks() -> Blocks:
        in_words = model.has(Need.FORMULA) and not (question or texts)
        return [
            introduction(model, "Effects in"),
            effect_section(model, question, tables["effects"]) if question else None,
            region_section(case, question, tables.get("johnson_neyman")) if question else None,
            combination_section(model, tables["combinations"]) if texts else None,
            test_section(model, terms, tables["terms"]) if terms else None,
            sentence_section(case, tables["coefficients"]) if in_words else None,
            callouts(findings),
        ]

    charts = partial(effect_charts, case, question)
    return result("effects", model, tables, findings, blocks, facts, charts)


def _question(model: Model, of: str | None, by: list[str], at: Any) -> Question | None:
    if of is None:
        if by or at is not None:
            raise InputError("by and at need of: name the variable whose effect is wanted.")
        return None
    if not model.has(Need.FORMULA, Need.VALUES):
        raise InputError(
            "The effect of a variable needs the rows and a formula. Pass the data, or give a sum "
            "of coefficients as combination."
        )
    pieces = [[each] if model.source.match(str(each)) else str(each).split(",") for each in by]
    by = [predictor_named(model, each, "by") for piece in pieces for each in piece]
    if not isinstance(at, Mapping | None):
        if len(by) != 1:
            raise InputError('Say which variable the values are for, as in at={"age": [50, 60]}.')
        at = {by[0]: at}
    values = {predictor_named(model, name, "at"): given for name, given in (at or {}).items()}
    return question_about(model, predictor_named(model, of, "of"), by, values)


def _question_facts(question: Question) -> dict[str, Any]:
    along = question.continuous_moderator
    return {
        "of": question.of.name,
        "by": [each.name for each in question.varied],
        "held": {each.name: each.shown(value) for each, value in question.held.items()},
        "moderator": along and along.name,
        "moderator_range": along and list(along.range),
    }


def _effect_table(inference: Inference, question: Question) -> Columns:
    cases = question.cases()
    table: dict[str, Any] = {"effect": [effect.label for effect, _ in cases]}
    for count, each in enumerate(question.varied, 1):
        table["at" if count == 1 else f"at_{count}"] = [each.shown(p[each]) for _, p in cases]
    points = question.points()
    table |= inference.contrast(np.vstack([effect.rows(points) for effect in question.effects]))
    table |= inference.model.family.scale.columns(table)
    table["label"] = [point_label(point, question.varied) or "everywhere" for _, point in cases]
    return table


def _region_table(inference: Inference, question: Question) -> Columns:
    along = question.continuous_moderator
    if not along or len(cases := question.cases(along)) > MOST_EFFECTS:
        return {}
    others = question.varied_but(along)
    found = [
        {"effect": effect.label, "label": point_label(point, others), **region._asdict()}
        for effect, point in cases
        for region in regions(inference, effect, along, point)
    ]
    return columns_of(found)


def _test_table(inference: Inference, terms: Sequence[int]) -> Columns:
    design = inference.model.design
    tests = list(map(inference.type_ii_test, terms))
    return {
        "term": [design.names[at] for at in terms],
        "df": np.array([test.df for test in tests]),
        "statistic": np.array([test.statistic for test in tests]),
        "p_value": np.array([test.p_value for test in tests]),
        "label": [design.labels[at] for at in terms],
    }
