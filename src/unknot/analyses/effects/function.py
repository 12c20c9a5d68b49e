"""Interactions: a test for each term, simple effects, and sums of coefficients."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np

from unknot.analyses.effects.pictures import effect_charts
from unknot.analyses.effects.sentences import sentences
from unknot.analyses.effects.text import (
    effect_blocks,
    effect_facts,
    effect_tables,
    estimates_drawn,
)
from unknot.analyses.fit.function import coefficient_table
from unknot.analyses.shared.naming import Names, several
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import Analysis, callouts, introduction, result
from unknot.contrasts.combinations import combine
from unknot.contrasts.predictors import predictor_named, terms_holding
from unknot.contrasts.slopes import Question, pose
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.inference.kinds import infer
from unknot.models.model import Model, Need
from unknot.models.spec import ModelOptions
from unknot.output.blocks import Block, Chart, Heading, Text, head, pick, pointer
from unknot.output.old_table import OldTable
from unknot.output.tables import Columns
from unknot.output.words import listed

_MOST_SENTENCES = 30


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
    sentence for each coefficient. Logistic and Poisson effects are log ratios, with the ratios
    beside them.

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
    if not model.borrowed:
        model.require("An effect", Need.OUTCOME)
    level = model.spec.level
    question = _question(model, of, several(by), at)
    tables = effect_tables(model, question, level) if question else {}
    if texts := several(combination):
        tables["combinations"] = {"name": texts, **combine(model, texts, level)}
    if question:
        tables["terms"] = _terms(model, terms_holding(model.design, question.of.name))
    elif not texts:
        tables["terms"] = _terms(model, range(len(model.design.spans)))
    if not model.origin:
        tables["coefficients"] = _coefficients(model, level)
    findings = obstacles(Case(model))
    facts = {"level": level} | (effect_facts(question) if question else {})

    def blocks() -> list[Block]:
        said = introduction(model, "Effects in")
        if question:
            said += effect_blocks(model, question, tables, level)
        if texts:
            drawn = estimates_drawn(model, tables["combinations"], ["name"], level)
            said += [Heading("Sums of coefficients, each tested against 0"), drawn]
        if "terms" in tables:
            said += _term_blocks(model, tables["terms"])
        if not (question or texts or model.origin):
            said += _sentence_blocks(tables["coefficients"])
        return said + callouts(findings)

    def charts() -> dict[str, Chart]:
        return effect_charts(model, question, level)

    return result("effects", model, tables, findings, blocks, facts, charts)


def _question(model: Model, of: str | None, by: list[str], at: Any) -> Question | None:
    if of is None:
        if by or at is not None:
            raise InputError("by and at need of: name the variable whose effect is wanted.")
        return None
    if model.origin or not model.source.has_rows:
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
    return pose(model, predictor_named(model, of, "of"), by, values)


def _terms(model: Model, terms: Sequence[int]) -> Columns:
    design, tests = model.design, list(map(infer(model).type_ii_test, terms))
    return {
        "term": [design.formula.terms[at].name for at in terms],
        "df": np.array([test.df for test in tests]),
        "statistic": np.array([test.statistic for test in tests]),
        "p_value": np.array([test.p_value for test in tests]),
        "label": [design.labels[at] for at in terms],
    }


def _coefficients(model: Model, level: float) -> Columns:
    inferred = infer(model).coefficients
    return coefficient_table(model, inferred) | {"sentence": sentences(model, inferred, level)}


def _term_blocks(model: Model, table: Columns) -> list[Block]:
    design, higher = model.design, model.design.containing
    kind = "Wald χ²" if model.borrowed else "likelihood ratio χ²" if model.generalized else "F"
    shown = [at for at, term in enumerate(design.formula.terms) if term.name in table["term"]]
    notes = []
    if any(higher[at] for at in shown):
        notes.append(
            "Each term is tested without the interactions that contain it. A large p for an "
            "interaction does not show that there is none."
        )
    beside = [at for at in shown if set(design.hierarchy.higher.get(at, ())) - set(higher[at])]
    if beside and not model.borrowed:
        notes.append(
            f"The test of {listed(design.labels[at] for at in beside)} keeps the higher powers in, "
            "as car::Anova does, so it depends on where zero is."
        )
    if not table["df"].all():
        notes.append("A term with 0 df adds nothing to the others, and has no test.")
    return [
        Heading("One test for each term (Type II)"),
        OldTable(pick(table, ["label", "df", "statistic", "p_value"]), {"statistic": kind}),
        *(Text(each, quiet=True) for each in notes),
    ]


def _sentence_blocks(table: Columns) -> list[Block]:
    count = len(table["sentence"])
    shown = head(pick(table, ["label", "sentence"]), _MOST_SENTENCES)
    blocks: list[Block] = [
        Heading("Each coefficient, with the other predictors held fixed", part="sentences"),
        OldTable(shown, {"sentence": ""}, {"sentence": "text"}),
    ]
    if count > _MOST_SENTENCES:
        blocks.append(pointer(f"The table 'coefficients' has all {count:,}."))
    return blocks
