"""What a remedy does: to the VIFs, the estimates, the fit and the error in new rows."""

from dataclasses import dataclass, replace

import numpy as np

from unknot.collinearity.vif import inflation
from unknot.findings.actions import command, formula_without
from unknot.findings.case import Case
from unknot.inference.kinds import infer
from unknot.inference.statistics import fit_statistics
from unknot.models.cross_validation import error_of
from unknot.models.model import Model
from unknot.remedy.alternatives import Alternative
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

    @property
    def shift(self) -> float:
        """In the new standard errors."""
        change = abs(self.estimate - self.estimate_before)
        return change / self.std_error if change > 0 and self.std_error > 0 else 0.0


@dataclass(frozen=True, eq=False)
class Consequence:
    remedy: Alternative
    call: str
    estimates: tuple[Estimate, ...] = ()
    max_vif: float = np.nan
    max_written_vif: float = np.nan
    deviance: float = np.nan
    explained: float = np.nan
    """R², or the share of the deviance."""
    aic: float = np.nan
    cv_error: float = np.nan

    @property
    def moves(self) -> list[Estimate]:
        return sorted((each for each in self.estimates if each.moved), key=lambda e: -e.shift)


def consequence(case: Case, remedy: Alternative) -> Consequence:
    found = Consequence(remedy, _call(case.model, remedy))
    if model := remedy.model:
        if model.design.spans:
            vifs = case.inflation if model is case.model else inflation(model.geometry)
            essential, written = map(np.fmax.reduce, (vifs.essential, vifs.vif))
            found = replace(found, max_vif=essential, max_written_vif=written)
        if model.design.outcome:
            fit, estimates = fit_statistics(model), _ordinary(case, remedy, model)
            found = replace(found, estimates=estimates, deviance=fit["deviance"], aic=fit["aic"])
    elif tuned := remedy.tuned:
        columns, before = case.design.columns, case.coefficients["estimate"]
        estimates = tuple(
            Estimate(each.name, each.label, each.term, before[at], tuned.estimates[at])
            for at, each in enumerate(columns[1:], 1)
        )
        found = replace(found, estimates=estimates, deviance=tuned.deviance)
        if remedy.kind == "ridge":
            largest = np.fmax.reduce(ridge_vifs(tuned.local, tuned.settings[[tuned.at]])[:, 0])
            found = replace(found, max_written_vif=largest)
    if remedy.deviances is not None:
        found = replace(found, cv_error=error_of(case.model, remedy.deviances.sum()))
    return replace(found, explained=1 - found.deviance / case.model.null_deviance)


def _ordinary(case: Case, remedy: Alternative, model: Model) -> tuple[Estimate, ...]:
    old, design, table = case.design, model.design, infer(model).coefficients
    changes = dict(zip(design.fitted, movement([case.model, model])[1]["change"], strict=True))
    places = {term: at for at, term in enumerate(old.formula.terms)}
    found = []
    for at, column in enumerate(design.columns[1:], 1):
        term, label = places.get(design.formula.terms[column.term]), column.label
        if remedy.kind == "center":
            term = column.term
        elif term is None:
            label = " × ".join(p if p in old.labels else "score" for p in label.split(" × "))
        now, error, low, high = (
            table[key][at] for key in ("estimate", "std_error", "ci_low", "ci_high")
        )
        with np.errstate(invalid="ignore"):
            before = now - changes[at]
        notable = term in case.exposure and abs(changes[at]) > max(_CHANGE * abs(before), error)
        moved = bool(before < low or before > high or notable)
        found.append(Estimate(column.name, label, term, before, now, error, low, high, moved))
    return tuple(found)


def _call(model: Model, remedy: Alternative) -> str:
    if remedy.kind == "combine" and not remedy.model:
        return ""
    if remedy.kind not in ("keep", "alone", "drop"):
        return command(model, remedy.kind, options=remedy.options)
    formula = formula_without(model, remedy.dropped) if remedy.dropped else None
    return command(model, "fit" if model.design.outcome else "vif", formula)
