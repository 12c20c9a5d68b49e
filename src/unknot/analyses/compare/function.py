"""Several models of one outcome side by side, on the same rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, Unpack

import numpy as np

from unknot.analyses.compare.journal import journal_table
from unknot.analyses.compare.styles import STYLES, StyleName
from unknot.analyses.compare.text import comparison_blocks
from unknot.analyses.fit.function import coefficient_table
from unknot.analyses.shared.cautions import cautions
from unknot.analyses.shared.coefficient_rows import column_label
from unknot.analyses.shared.forest import Series, forest
from unknot.analyses.shared.labels import labelling
from unknot.analyses.shared.naming import several
from unknot.analyses.shared.obtain import given_model, source_and_spec
from unknot.analyses.shared.results import Analysis, columns_of, notes_of, result
from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.ranking import obstacles
from unknot.formula.update import read_after
from unknot.imputation.completion import imputed
from unknot.inference.statistics import fit_statistics
from unknot.models.building import fit_formula, with_estimated_dispersion
from unknot.models.folds import cv_error, split
from unknot.models.model import Model, Need
from unknot.models.nesting import same_strata
from unknot.models.options import ModelOptions
from unknot.models.submodels import on_rows_of
from unknot.models.weights import weighed
from unknot.output.blocks import Blocks, Chart
from unknot.output.finding import Finding
from unknot.output.tables import Columns
from unknot.output.words import listed
from unknot.progress import progress
from unknot.selection.estimate_changes import movement
from unknot.selection.nesting import Change, change, name_of_test


def compare(
    data: Any,
    formulas: str | Sequence[str] | None = None,
    *,
    folds: int = 10,
    seed: int = 0,
    style: StyleName | None = None,
    labels: Mapping[str, str] | None = None,
    per: Mapping[str, float] | None = None,
    **options: Unpack[ModelOptions],
) -> Analysis:
    """Which of several models fits and predicts best, and how do the estimates move between them?

    All are fitted to the rows that every one of them can use. Each is tested against the one
    before it, where one is a special case of the other, by the kind of test that its errors call
    for. A formula such as ". ~ . - age" changes the model before it. Cox models with different
    strata have their estimates shown together, but their likelihoods are not compared.

    Args:
        folds: The number of folds for cross-validation, which keep clusters whole. 0 for none.
        style: Show the models in one table for a journal: medical (effect, interval and p), apa
            (B, SE and beta) or economics (each estimate over its standard error).
        labels: What that table calls a variable, in place of its name or the file's label.
            With no style, the style is medical.
        per: The unit that a variable's effect is given per in that table, such as 10 for age.

    Example:
        >>> import unknot as uk
        >>> found = uk.compare(uk.example(), ["CAL_change ~ PPD", ". ~ . + group"])
        >>> found.table["relation"].to_list()
        [None, 'larger']
    """
    separate = _fit_each(data, formulas, options)
    models = [_on_shared_rows(model, separate) for model in separate]
    _check_one_scale(models)
    designs = [model.design for model in models]
    variables = list(dict.fromkeys(name for each in designs for name in each.formula.variables))
    named = labelling(models[-1].source, variables, labels, per, designs)
    style = style or ("medical" if labels or per else None)
    cases = list(map(Case, models))
    coefficients = _coefficient_table(cases)
    changes = [Change(), *(change(*pair) for pair in pairwise(models))]
    judged = [Change(), *map(_judged, cases, cases[1:], changes[1:])]
    predicts = all(model.has(Need.ROWS, Need.PREDICTION) for model in models)
    comparable = all(same_strata(models[0], model) for model in models)
    largest = max(models, key=lambda model: model.rank)
    parts = split(largest, folds, seed) if folds and predicts and comparable else None
    errors = [np.nan] * len(models)
    if parts:
        errors = [cv_error(each, parts) for each in progress(models, "Cross-validation")]
    table = {**_model_table(cases, errors, changes), "n_alone": [each.n for each in separate]}
    if any(case.overdispersed for case in cases):
        table["judged_statistic"] = [each.test.statistic for each in judged]
        table["judged_p_value"] = [each.test.p_value for each in judged]
    tables = {"models": table, "coefficients": coefficients}
    facts = {
        "formulas": table["formula"],
        "folds": parts.count if parts else 0,
        "seed": seed,
        "nested_test": name_of_test(models[0]),
        "notes": list(dict.fromkeys(note for model in models for note in notes_of(model))),
    }
    if style:
        facts |= {"style": style, "per": dict(named.per)}
    if models[0].spec.robust:
        facts["cautions"] = cautions(*models)
    findings = _obstacles(cases)

    def blocks() -> Blocks:
        journal = journal_table(cases, judged, STYLES[style], named) if style else None
        return comparison_blocks(cases, judged, tables, facts, findings, journal)

    def charts() -> dict[str, Chart]:
        series = [Series(f"model {at}", model) for at, model in enumerate(models, 1)]
        shown = {
            column.label: column_label(design, column, replace(named, per={}))
            for design in designs
            for column in design.columns[1:]
        }
        return forest("Estimates in each model", series, labels=shown if style else None)

    return result("compare", models[-1], tables, findings, blocks, facts, charts)


def _fit_each(data: Any, formulas: Any, options: ModelOptions) -> list[Model]:
    """Each model on all the rows that it can use."""
    if first := given_model(data, None, options):
        first.require("A comparison", Need.OUTCOME, Need.FORMULA)
    texts = several(formulas)
    if not all(isinstance(text, str) for text in texts):
        raise InputError(
            'Give the data, or one fitted model, and then formulas as text: ["y ~ a", "y ~ a + b"].'
        )
    if not (first or texts):
        raise InputError('Give the data and then the formulas, such as "y ~ a" and "y ~ a + b".')
    source, spec = source_and_spec(data, options, first)
    written = [first.design.formula] if first else []
    for text in texts:
        before = written[-1] if written else None
        formula = read_after(before, text, source, spec.formula)
        if formula.outcome is None:
            raise InputError(f'A comparison needs formulas with an outcome, and "{text}" has none.')
        if before and formula.outcome != before.outcome:
            raise InputError(
                f"Models of {before.outcome} and of {formula.outcome} cannot be compared: their "
                "fits and likelihoods are on different scales. Give every formula the same outcome."
            )
        written.append(formula)
    spec, source = weighed(spec, written[0], source)
    source = imputed(spec, written, source)  # Once, under a model that holds them all.
    kept = [first] if first and first.source is source else []
    return kept + [fit_formula(spec, formula, source) for formula in written[len(kept) :]]


def _on_shared_rows(model: Model, models: list[Model]) -> Model:
    formula = on_rows_of(model.design.formula, *models)
    if {*formula.requires} == {*model.design.formula.requires}:
        return model
    return fit_formula(model.spec, formula, model.source)


def _check_one_scale(models: list[Model]) -> None:
    """An offset turns a model of risks into one of rates."""
    if len(scales := {f"{model.family.scale.name}s" for model in models}) > 1:
        raise InputError(
            f"These models give {listed(sorted(scales))}, which cannot be compared. Give every "
            "formula an offset, or none."
        )


def _judged(before: Case, after: Case, own: Change) -> Change:
    """The change that words may rest on. As in any test, the larger model sets the dispersion."""
    if not any(case.overdispersed and case.model is own.larger for case in (before, after)):
        return own
    return change(*(with_estimated_dispersion(case.model) for case in (before, after)))


def _model_table(cases: list[Case], errors: list[float], changes: list[Change]) -> Columns:
    within = {"within_r2": np.nan} if any(case.design.absorbed for case in cases) else {}
    records = [
        {
            "model": at + 1,
            "formula": case.design.formula.text,
            "df": case.model.rank,
            **within | fit_statistics(case.model),
            "max_vif": np.fmax.reduce(_vifs(case)[1], initial=np.nan),
            "cv_error": errors[at],
            "relation": step.relation,
            "r2_change": step.r2,
            "df_change": step.test.df or None,
            "statistic": step.test.statistic,
            "p_value": step.test.p_value,
            "lr_statistic": step.likelihood_ratio.statistic,
            "lr_p_value": step.likelihood_ratio.p_value,
        }
        for at, (case, step) in enumerate(zip(cases, changes, strict=True))
    ]
    return columns_of(records)


def _vifs(case: Case) -> list[Array]:
    """Before and after centring, for each coefficient: those of its term."""
    terms = [case.design.columns[at].term for at in case.design.reported] * case.model.n_equations
    if not case.design.spans:
        return [np.full(len(terms), np.nan)] * 2
    found = case.inflation.vif, case.inflation.essential
    return [np.append(each, np.nan)[terms] for each in found]  # The intercept's term is -1.


def _coefficient_table(cases: list[Case]) -> Columns:
    moved = movement([case.model for case in cases])
    parts = []
    for at, case in enumerate(cases):
        table = dict(coefficient_table(case.model))
        vifs = dict(zip(("vif", "essential_vif"), _vifs(case), strict=True))
        parts.append({"model": [at + 1] * len(table["name"])} | table | vifs | moved[at])
    return {key: [value for part in parts for value in part[key]] for key in parts[0]}


def _obstacles(cases: list[Case]) -> list[Finding]:
    """Each once, with the models that have it."""
    found: dict[str, tuple[Finding, list[int]]] = {}
    for number, case in enumerate(cases, 1):
        for finding in obstacles(case):
            found.setdefault(finding.headline, (finding, []))[1].append(number)
    return [
        replace(each, headline=f"Model{'s' if where[1:] else ''} {listed(where)}: {each.headline}")
        for each, where in found.values()
    ]
