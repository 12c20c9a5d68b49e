"""Interactions: a test for each term, simple effects, and sums of coefficients."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from unknot.analyses.effects.pictures import effect_charts
from unknot.analyses.effects.readable import Readable
from unknot.analyses.effects.sentences import sentences
from unknot.analyses.effects.tables import (
    combination_table,
    effect_table,
    joint_table,
    region_table,
    test_table,
)
from unknot.analyses.effects.text import (
    combination_section,
    effect_section,
    joint_section,
    region_section,
    sentence_section,
    test_section,
    verdict_notes,
)
from unknot.analyses.fit.function import coefficient_table
from unknot.analyses.shared.labels import labelling, unit_of
from unknot.analyses.shared.naming import Names, several
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import Analysis, callouts, introduction, result
from unknot.contrasts.predictors import predictor_named
from unknot.contrasts.slopes import Question, question_about
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.inference.kinds import infer
from unknot.models.model import Model, Need
from unknot.models.options import ModelOptions
from unknot.output.blocks import Blocks, Chart
from unknot.output.tables import Columns


def effects(
    data: Any,
    formula: str | None = None,
    *,
    of: str | None = None,
    by: Names = None,
    at: Mapping[str, Any] | Sequence[Any] | float | None = None,
    between: Sequence[float] | str | None = None,
    combination: Names = None,
    labels: Mapping[str, str] | None = None,
    per: Mapping[str, float] | None = None,
    **options: Unpack[ModelOptions],
) -> Analysis:
    """What is a variable's effect, and how does it change with another?

    With `of`, its slope (or each level against the reference) is taken through every term that
    holds it, at each value of `by`. Without, there is one Type II test for each term and a
    sentence for each coefficient. Where effects are ratios, estimates are their logarithms, with
    the ratios beside them. With unordered categories, each has its own effects, and the tests are
    of all of them together.

    `of` also gives adjusted means and, unless the model is linear, average differences and ratios
    on the outcome's own scale: the variable is set in every row, and the predictions are averaged.
    A curve gets a contrast between two of its values.

    Args:
        of: The variable whose effect is wanted.
        by: A moderator: each level is shown or, for a number, its mean and 1 SD each side. By
            default, the variables that interact with it.
        at: Values to show or to hold a variable at, as in BMI=25,30,35.
        between: Two values of a number to compare, the reference first, as in 25,30. By default,
            a curve's quartiles.
        combination: A sum of coefficients to estimate, as in "BMI + statinsyes:BMI".
        labels: What the effect's tables and pictures call a variable, as in age="Age, years".
        per: The unit that a number's effect is given per, such as 10 for age.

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
    question = _question(model, of, several(by), at, labels, per)
    compared = _between(question, between)
    readable = question and Readable(case, question, compared, bool(by) or at is not None)
    tables: dict[str, Columns] = {}
    texts = several(combination)
    terms: Sequence[int] = () if texts else range(len(model.design.spans))
    if question:
        terms = model.design.terms_with([question.of.name])
        tables["effects"] = effect_table(model, question)
        if not model.has(Need.ONE_EQUATION):
            tables["joint"] = joint_table(model, question)
        if found := region_table(case.judged, question):
            tables["johnson_neyman"] = found
    if texts:
        tables["combinations"] = combination_table(model, texts)
    if terms:
        tables["terms"] = test_table(model, terms, question.grid.labels if question else {})
    if model.has(Need.FORMULA):
        said = sentences(case.judged)
        tables["coefficients"] = {**coefficient_table(model), "sentence": said}
    if readable:
        tables |= readable.tables
    findings = obstacles(case)
    facts: dict[str, Any] = {"intervals": inference.intervals, "test": inference.test_name}
    if model.spec.robust or case.overdispersed:
        facts["cautions"] = verdict_notes(case)
    if question:
        facts |= _question_facts(question)
    if readable and readable.sentence:
        facts["sentence"] = readable.sentence

    def blocks() -> Blocks:
        in_words = model.has(Need.FORMULA) and not (question or texts)
        return [
            introduction(model, "Effects in"),
            readable.contrast_section() if readable else None,
            effect_section(model, question, tables["effects"]) if question else None,
            joint_section(model, question, tables.get("joint")) if question else None,
            region_section(case, question, tables.get("johnson_neyman")) if question else None,
            readable.average_sections() if readable else None,
            combination_section(model, tables["combinations"]) if texts else None,
            test_section(model, terms, tables["terms"]) if terms else None,
            sentence_section(case, tables["coefficients"]) if in_words else None,
            callouts(findings),
        ]

    def charts() -> dict[str, Chart]:
        return effect_charts(case, question) | (readable.charts() if readable else {})

    return result("effects", model, tables, findings, blocks, facts, charts)


def _question(
    model: Model,
    of: str | None,
    by: list[str],
    at: Any,
    labels: Mapping[str, str] | None,
    per: Mapping[str, float] | None,
) -> Question | None:
    if of is None:
        if by or at is not None:
            raise InputError("by and at need of: name the variable whose effect is wanted.")
        if labels or per:
            raise InputError("labels and per need of: name the variable whose effect is wanted.")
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
    name = predictor_named(model, of, "of")
    if labels is not None:
        variables = model.design.formula.variables
        labels = labelling(model.source, variables, labels, designs=[model.design]).labels
    units = {predictor_named(model, k, "per"): unit_of(k, unit) for k, unit in (per or {}).items()}
    question = question_about(model, name, by, values, labels, units.get(name, 1))
    if name in units and question.of.levels:
        raise InputError(f"{name} is categorical, so it has no slope to give per a unit.")
    return question


def _between(question: Question | None, given: Any) -> tuple[float, ...]:
    if given is None:
        return ()
    if question is None:
        raise InputError("between needs of: name the variable whose values are to be compared.")
    of = question.of
    if of.levels:
        raise InputError(f"{of.title} is categorical, so choose its levels with at, not between.")
    if len(values := of.read(given, "between")) < 2:
        example = ",".join(map(of.label, of.usual_pair))
        raise InputError(f"between needs two different values of {of.title}, as in {example}.")
    return values


def _question_facts(question: Question) -> dict[str, Any]:
    along = question.continuous_moderator
    return {
        "of": question.of.name,
        "by": [each.name for each in question.varied],
        "held": {each.name: each.shown(value) for each, value in question.held.items()},
        "moderator": along and along.name,
        "moderator_range": along and list(along.range),
    }
