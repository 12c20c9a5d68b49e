"""The rows at the foot of a journal's table of models."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unknot.analyses.compare.styles import Style
from unknot.analyses.compare.text import against_aic
from unknot.analyses.shared.labels import Labelling
from unknot.analyses.shared.outcome import counts_events
from unknot.findings.case import Case
from unknot.formula.syntax import unquoted
from unknot.inference.description import unit_count
from unknot.inference.statistics import fit_measures
from unknot.models.model import Model
from unknot.models.nesting import same_strata, stratified_by
from unknot.output.cells import Figures, starred
from unknot.output.words import fixed, p_value, share
from unknot.selection.nesting import Change

Summary = tuple[str, list[Figures | None]]
"""A label, and a cell for each model."""


def adjustments(models: Sequence[Model], named: Labelling) -> list[Summary]:
    """Which models have each set of fixed effects, or of strata."""
    held = [_adjustments(model, named) for model in models]
    labels = dict.fromkeys(label for each in held for label in each)
    return [(label, [Figures("Yes" if label in own else "No") for own in held]) for label in labels]


def _adjustments(model: Model, named: Labelling) -> list[str]:
    effects = (
        " × ".join(named.expression(unquoted(node), node) for node in term.parts)
        for term in model.design.formula.absorbed
    )
    strata = (named.expression(unquoted(node), node) for node in stratified_by(model))
    return [*(f"{e} fixed effects" for e in effects), *(f"Stratified by {s}" for s in strata)]


def summaries(cases: Sequence[Case], changes: Sequence[Change], style: Style) -> list[Summary]:
    """Those that the style asks for and some model has."""
    models = [case.model for case in cases]
    closest = min(cases, key=lambda case: case.model.deviance)
    has_likelihood = not against_aic(closest) and all(same_strata(models[0], m) for m in models)
    found = [
        _counts(model) | _fit(model, style, has_likelihood) | _change(step, style)
        for model, step in zip(models, changes, strict=True)
    ]
    is_f = any(np.isfinite(step.test.df_residual) for step in changes)
    return [
        (label.format(test="F" if is_f else "χ²"), [each.get(key) for each in found])
        for key, label in style.summaries.items()
        if any(key in each for each in found)
    ]


def _counts(model: Model) -> dict[str, Figures]:
    counts: dict[str, float] = {"n": model.n}
    outcome = model.design.outcome
    if outcome and outcome.trials:
        if model.family.two_valued and not model.design.formula.weights:
            counts |= {"trials": model.totals.weight, "events": model.events}
    elif counts_events(model) and (model.censored or (outcome and outcome.factor)):
        counts["events"] = model.events
    cells = {key: Figures(fixed(count, 0)) for key, count in counts.items()}
    if model.clusters and model.spec.cluster:
        ways = model.clusters.ways or (model.clusters,)
        sizes = (f"{unit_count(replace(model, clusters=way)):,}" for way in ways)
        cells["clusters"] = Figures("; ".join(sizes))
    return cells


def _fit(model: Model, style: Style, has_likelihood: bool) -> dict[str, Figures]:
    measures = fit_measures(model)
    if model.family.normal:
        keys = [key for key in ("r2", "adj_r2", "within_r2") if key in measures]
        return {key: style.fraction(share(measures[key], 3)) for key in keys}
    others = ["aic", "log_likelihood"] if has_likelihood else []
    return {key: Figures(fixed(measures[key], 1)) for key in others}


def _change(step: Change, style: Style) -> dict[str, Figures]:
    statistic, df, df_residual, p = step.test
    if np.isnan(p):
        return {}
    degrees = f"{df:,}, {df_residual:.0f}" if np.isfinite(df_residual) else f"{df:,}"
    cells = {
        "statistic": starred(fixed(statistic), p, style.stars),
        "df": Figures(degrees),
        "p_value": Figures(p_value(p)),
    }
    if np.isfinite(step.r2):
        cells["r2_change"] = style.fraction(share(step.r2, 3))
    return cells
