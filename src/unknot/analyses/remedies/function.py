"""Every remedy for collinear predictors, compared on the user's own question."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any, Unpack

import numpy as np

from unknot.analyses.check.function import Goal, case_of
from unknot.analyses.remedies.candidates import Validation, alternatives
from unknot.analyses.remedies.consequences import Consequence, consequence
from unknot.analyses.remedies.recommendation import may_be_leakage, recommend, root_causes
from unknot.analyses.remedies.text import headline_estimate, remedy_blocks
from unknot.analyses.shared.forest import Series, forest
from unknot.analyses.shared.naming import Names, terms_named
from unknot.analyses.shared.obtain import obtain
from unknot.analyses.shared.results import Analysis, columns_of, result
from unknot.collinearity.identities.stored_powers import with_stored_powers
from unknot.engine.passes import small_matrices
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.collinear_sets import find_collinear_sets
from unknot.findings.ranking import Diagnosis, diagnose, obstacles
from unknot.findings.thresholds import thresholds_from
from unknot.models.equations import category_of
from unknot.models.folds import MOST_FOLDS, split
from unknot.models.model import Model, Need
from unknot.models.options import ModelOptions
from unknot.models.resampling import generator
from unknot.output.blocks import Chart
from unknot.output.tables import Columns
from unknot.remedy.overfitting import NEGLIGIBLE, calls_for_shrinkage

_FIGURES = ("estimate_before", "estimate", "std_error", "ci_low", "ci_high")
_WIDE = 120
"""The rank beyond which there are 5 folds. Tuning inside each fold costs their number squared."""
_TOO_HEAVY = 5e6
"""Rows × columns × (1 + columns / 10) at which iterative shrunk fits wait to be asked for."""


def remedies(
    data: Any,
    formula: str | None = None,
    *,
    goal: Goal = "explain",
    exposure: Names = None,
    keep: Names = None,
    baseline: str | None = None,
    thresholds: Mapping[str, float] | None = None,
    folds: int | None = None,
    seed: int = 0,
    **options: Unpack[ModelOptions],
) -> Analysis:
    """What would each remedy for collinear predictors do here, and which suits the goal?

    Compares the model as it is with keeping just one member of a collinear group, and with
    centring, combining, pruning, ridge, the lasso, principal components and partial least squares.
    All use the same rows and folds, and whatever a remedy chooses is chosen again inside each fold.
    To explain, it recommends what `check` advises. To predict, shrinkage is the default when rows
    are few for the coefficients, and otherwise the model as it is. If `check` rejects the model's
    errors, every fit has the errors that it advises.

    Args:
        goal: "explain" to interpret effects, or "predict".
        exposure: The predictors whose effects are the question. They are never dropped, and
            ridge and the lasso do not penalize them.
        keep: Other predictors that must never be dropped or penalized.
        baseline: The predictor that the outcome is a change from. It is never dropped.
        thresholds: Changes to the thresholds that find the groups, such as vif=10.
        folds: The number of folds for cross-validation, or 0 for none. By default 10, or 5 for a
            model that is wide or not linear.

    Example:
        >>> import unknot as uk
        >>> found = uk.remedies(uk.example(), "CAL_change ~ plaque + bleeding + age")
        >>> found.table["remedy"].to_list()[:3], found.facts["recommended"]
        (['as it is', 'bleeding alone', 'plaque alone'], 'as it is')
    """
    limits = thresholds_from(thresholds)
    generator(seed)  # At once, so that a mistake does not pass on data that need no folds.
    if folds and not 3 <= folds <= MOST_FOLDS:
        raise InputError(f"folds must be 0 or a whole number from 3 to 10,000, not {folds!r}.")
    model = with_stored_powers(obtain(data, formula, options))
    model.require("Trying remedies", Need.SUBMODELS)
    if goal == "predict" or folds:
        model.require("Cross-validating remedies", Need.OBSERVED)
    case = case_of(model, goal, exposure, keep, baseline, limits)
    diagnosis = diagnose(case)
    checked, causes = diagnosis.findings, root_causes(diagnosis.findings)
    case = replace(case, model=_with_advised_errors(case, diagnosis))
    corrected, model = case.model is not model, case.model
    advised = [each.recommended for each in checked if each.recommended]
    if baseline:
        case = replace(case, keep=case.keep | {*terms_named(model, baseline, "baseline", True)})
    with small_matrices(len(model.design.columns)):
        groups = find_collinear_sets(case)
        overfits = case.saturated or (goal == "predict" and calls_for_shrinkage(model, NEGLIGIBLE))
        # A formula among predictors is cured by a drop, and shrinkage would only reward a leak.
        shrink = overfits or any(not each.formula for each in groups)
        shrink &= not any(map(may_be_leakage, causes))
        validation = _validation(model, folds, seed) if groups or shrink else None
        plans = alternatives(case, groups, advised, validation, shrink)
        first, *others = (consequence(case, each) for each in plans)
    tried = [first, *(each for each in others if each.remedy.advised or each.max_vif != np.inf)]
    if goal == "predict":
        tried[1:] = sorted(tried[1:], key=lambda each: np.nan_to_num(each.cv_error, nan=np.inf))
    advice = recommend(case, checked, tried, corrected)
    names = model.design.names
    tables = {"remedies": _main_table(case, tried, advice.choice)}
    if model.design.outcome:
        tables["estimates"] = _estimate_table(model, tried)
    facts: dict[str, Any] = {
        "goal": goal,
        "groups": [[names[term] for term in group.terms] for group in groups],
        "recommended": advice.choice.remedy.name,
        "reason": advice.reason,
        "call": advice.choice.call,
        "first": advice.first.code if advice.first else None,
        "folds": validation.folds.count if validation else 0,
        "seed": seed,
    }
    found = [*causes, *obstacles(case), *(each.formula for each in groups if each.formula)]
    findings = list({each.headline: each for each in found}.values())
    shown = findings[: len(causes)], findings[len(causes) :]
    blocks = partial(remedy_blocks, case, groups, tried, advice, *shown, facts["folds"])
    charts = partial(_before_and_after, model, [advice.choice, *tried])
    return result("remedies", model, tables, findings, blocks, facts, charts)


def _with_advised_errors(case: Case, diagnosis: Diagnosis) -> Model:
    """On the same rows and terms, since nothing is dropped unasked."""
    for each in diagnosis.evidence:
        if each.refit:
            break
        robust = each.robust if each.severity != "note" else None
        if robust and (robust.n, robust.design.names) == (case.model.n, case.design.names):
            return robust
    return case.judged if case.model.has(Need.FORMULA) else case.model


def _before_and_after(model: Model, tried: list[Consequence]) -> dict[str, Chart]:
    """Beside the first remedy that changes the fit: the one recommended, if that does."""
    changes = (each.remedy for each in tried if each.estimates)
    if not (remedy := next((r for r in changes if r.kind not in ("keep", "center")), None)):
        return {}
    shrunk = {"estimate": remedy.tuned.estimates} if remedy.tuned else None
    series = [Series("as it is", model), Series(remedy.name, remedy.model or model, shrunk)]
    return forest(f"Estimates before and after one remedy: {remedy.name}", series)


def _validation(model: Model, folds: int | None, seed: int) -> Validation | None:
    if folds == 0 or not model.has(Need.OUTCOME, Need.ROWS, Need.PREDICTION):
        return None
    width = len(model.design.columns)
    work = model.n * width * (1 + width / 10) if model.estimator.iterative else 0
    count = folds or (5 if model.rank > _WIDE or model.estimator.iterative else 10)
    return Validation(split(model, count, seed), seed, bool(folds) or work <= _TOO_HEAVY)


def _main_table(case: Case, tried: list[Consequence], choice: Consequence) -> Columns:
    def record(each: Consequence) -> dict[str, Any]:
        remedy = each.remedy
        row: dict[str, Any] = {"remedy": remedy.name, "kind": remedy.kind}
        row |= {"max_vif": each.max_vif, "max_written_vif": each.max_written_vif}
        if case.design.outcome:
            shown = headline_estimate(case, each)
            if category_of(case.model):
                row["outcome"] = shown and shown.outcome
            row["coefficient"] = shown and shown.name
            row |= {key: getattr(shown, key, np.nan) for key in _FIGURES}
            row[case.model.family.measure.key] = each.explained
            row |= {"deviance": each.deviance, "aic": each.aic, "cv_error": each.cv_error}
            row["tuning_error"] = each.tuning_error
            row["moved"] = list(dict.fromkeys(estimate.name for estimate in each.moves))
        return row | {
            "dropped": [case.design.names[term] for term in remedy.dropped],
            "recommended": each is choice,
            "call": each.call,
            "note": remedy.note,
        }

    return columns_of(list(map(record, tried)))


def _estimate_table(model: Model, tried: list[Consequence]) -> Columns:
    table = {"remedy": [each.remedy.name for each in tried for _ in each.estimates]}
    outcome = ["outcome"] if category_of(model) else []
    return table | {
        key: [getattr(estimate, key) for each in tried for estimate in each.estimates]
        for key in (*outcome, "name", *_FIGURES, "moved", "label")
    }
