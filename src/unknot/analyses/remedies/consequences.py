"""What a remedy does: to the VIFs, the estimates, the fit and the error in new rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from unknot.analyses.shared.by_column import in_equation
from unknot.analyses.shared.changes import beyond_margin, compared_measures
from unknot.findings.actions import action, formula_without
from unknot.findings.case import Case
from unknot.findings.rules.overlap.roles import is_fixed_effects
from unknot.inference.kinds import infer
from unknot.models.equations import category_of, equations
from unknot.models.folds import error_of
from unknot.models.model import Model
from unknot.models.submodels import refit
from unknot.models.theta import with_theta_held
from unknot.output.action import Action
from unknot.remedy.alternatives import Alternative
from unknot.remedy.combining import short_label
from unknot.remedy.shrinkage.ridge import ridge_vifs
from unknot.selection.estimate_changes import movement

_CHANGE = 0.1
"""The epidemiologist's rule of thumb for a change in the exposure's estimate."""


@dataclass(frozen=True)
class Estimate:
    name: str
    label: str
    term: int | None
    """In the first model, if it is there."""
    estimate_before: float
    """NaN if the first model has no estimate that means the same."""
    estimate: float
    std_error: float = np.nan
    ci_low: float = np.nan
    ci_high: float = np.nan
    moved: bool = False
    outcome: str | None = None
    """The category that it is about, in a model with several equations."""

    @property
    def shift(self) -> float:
        """In the new standard errors."""
        change = abs(self.estimate - self.estimate_before)
        return change / self.std_error if change > 0 and self.std_error > 0 else 0.0


@dataclass(frozen=True, eq=False)
class Consequence:
    remedy: Alternative
    action: Action | None
    estimates: tuple[Estimate, ...] = ()
    max_vif: float = np.nan
    max_written_vif: float = np.nan
    deviance: float = np.nan
    explained: float = np.nan
    """R², or the share of the deviance."""
    aic: float = np.nan
    cv_error: float = np.nan
    tuning_error: float = np.nan
    """A shrunk fit's cross-validated error at the setting chosen, as its own function gives it."""
    case: Case | None = None
    """The same question, asked of the remedy's model."""

    @property
    def call(self) -> str:
        return str(self.action or "")

    @property
    def moves(self) -> list[Estimate]:
        return sorted((each for each in self.estimates if each.moved), key=lambda e: -e.shift)


def consequence(case: Case, remedy: Alternative) -> Consequence:
    found = Consequence(remedy, _action(case.model, remedy))
    if model := remedy.model:
        after = case if model is case.model else Case(model, limits=case.limits)
        found = replace(found, case=after)
        if model.design.spans:
            found = replace(found, max_vif=np.fmax.reduce(after.inflation.essential))
            found = replace(found, max_written_vif=np.fmax.reduce(after.inflation.vif))
        if model.design.outcome:
            found = replace(found, estimates=tuple(_estimates(case, after, remedy)))
            deviance = _deviance(case.model, model)
            found = replace(found, deviance=deviance, aic=compared_measures(model)["aic"])
    elif tuned := remedy.tuned:
        columns, before = case.design.columns, case.coefficients["estimate"]
        estimates = tuple(
            Estimate(each.name, each.label, each.term, before[at], tuned.estimates[at])
            for at, each in enumerate(columns[1:], 1)
        )
        found = replace(found, estimates=estimates, deviance=tuned.deviance)
        if tuned.curve:
            error = case.model.family.measure.error(tuned.curve.errors[tuned.at])
            found = replace(found, tuning_error=float(error))
        if remedy.kind == "ridge":
            largest = np.fmax.reduce(ridge_vifs(tuned.local, tuned.settings[[tuned.at]])[:, 0])
            found = replace(found, max_written_vif=largest)
    if remedy.deviances is not None:
        found = replace(found, cv_error=error_of(case.model, remedy.deviances.sum()))
    return replace(found, explained=1 - found.deviance / case.model.null_deviance)


def _deviance(first: Model, model: Model) -> float:
    """Under the first model's theta, if it has one. A worse fit's own would hide what it lost."""
    if model.family.theta == first.family.theta:
        return model.deviance
    return refit(with_theta_held(first), model.design.formula).deviance


def _estimates(before: Case, after: Case, remedy: Alternative) -> Iterator[Estimate]:
    models = before.model, after.model, after.judged
    for each in zip(*map(equations, models), strict=True):
        yield from _in_equation(before, remedy, *each)


def _in_equation(
    before: Case, remedy: Alternative, first: Model, model: Model, as_judged: Model
) -> Iterator[Estimate]:
    design = model.design
    own, judged = infer(model).coefficients, infer(as_judged).coefficients
    changes = np.full(len(design.columns), np.nan)
    changes[design.reported] = movement([first, model])[1]["change"]
    with np.errstate(invalid="ignore"):
        old = own["estimate"] - changes
    moved = beyond_margin(changes, judged)
    notable = np.abs(changes) > np.fmax(_CHANGE * np.abs(old), judged["std_error"])
    places = {term: at for at, term in enumerate(before.design.formula.terms)}
    for at, column in enumerate(design.columns[1:], 1):
        centred = remedy.kind == "center"
        term = column.term if centred else places.get(design.formula.terms[column.term])
        is_read = term is None or not is_fixed_effects(before, term)
        label = short_label(column.label, remedy.score) if remedy.score else column.label
        yield Estimate(
            column.name,
            in_equation(model, label),
            term,
            old[at],
            **{key: own[key][at] for key in ("estimate", "std_error", "ci_low", "ci_high")},
            moved=bool((moved[at] and is_read) or (term in before.exposure and notable[at])),
            outcome=category_of(model),
        )


def _action(model: Model, remedy: Alternative) -> Action | None:
    if remedy.kind in ("keep", "alone", "drop", "rewrite"):
        formula = formula_without(model, remedy.dropped) if remedy.dropped else remedy.formula
        return action(model, "fit" if model.design.outcome else "vif", formula)
    refused = not remedy.model and (remedy.kind == "combine" or model.spec.firth)
    return None if refused else action(model, remedy.kind, options=remedy.options)
