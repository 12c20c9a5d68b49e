"""More coefficients than the rows, or the events, can carry."""

from dataclasses import dataclass

import numpy as np

from unknot.design.outcome import OutcomeKind
from unknot.diagnostics.outcome_counts import category_counts
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence, Inconclusive, Sign
from unknot.findings.rules.overlap.roles import is_fixed_effects
from unknot.models.model import Need

_HAIR_SHORT = {"rows": 0.9, "events": 0.8}
"""Of a rule of thumb, the share from which a miss is no finding."""
_AMPLE = 10
"""Rows or events for each coefficient, below which there is no all-clear."""


@dataclass(frozen=True)
class Saturated(Evidence):
    """No more rows than coefficients."""


@dataclass(frozen=True)
class TooFewRows(Evidence):
    count: float
    unit: str
    """`rows`, `rows beyond the fixed effects`, `events`, `rows without the event`, or the rows
    of some categories."""
    coefficients: int
    """In each equation."""
    wanted: float
    """For each coefficient."""
    sparse: bool
    """Whether it is an outcome that is too rare, which biases ratios."""


def find_saturated(case: Case, earlier: Earlier) -> list[Saturated]:
    return [Saturated(severity="serious")] if case.saturated else []


def find(case: Case, earlier: Earlier) -> list[Evidence]:
    model, limits = case.model, case.limits
    # Fixed effects do bias odds ratios, and they do take part in predictions.
    spared = case.goal == "explain" and not model.family.two_valued and model.has(Need.MEAN)
    blocks = case.design.columns_of(blocks_of(case) if spared else [])
    fixed = int(model.base.working.kept[blocks].sum())
    slopes = model.base.working.rank - bool(model.base.constant) - fixed
    if case.saturated or slopes <= 0:
        return []
    count = float(model.n_within - fixed)
    unit = "rows beyond the fixed effects" if fixed or model.design.absorbed else "rows"
    wanted = limits.rows_per_coefficient
    enough = grave = _HAIR_SHORT["rows"] * wanted
    # Where no variance is to be estimated, one row may hold any number of events.
    rarest = _rarest(case) if model.family.fixed_dispersion or count / slopes >= wanted else None
    if rarest:
        count, unit = rarest
        wanted = limits.events_per_coefficient
        enough, grave = _HAIR_SHORT["events"] * wanted, _HAIR_SHORT["rows"] * wanted / 2
        if model.n_equations > 1:  # The rarest category is a strict measure for all the equations.
            enough = grave
    elif case.goal == "explain" and _is_orthogonal(case):
        return []
    if not count / slopes < enough - 1e-9:
        size = f"{count / slopes:.1f}"
        if count / slopes < (_HAIR_SHORT["events"] * wanted if rarest else _AMPLE / 2):
            return [Sign(f"few {unit}", f"{size} for each coefficient")]
        doubt = Inconclusive("the sample size", detail=f"{size} {unit} for each coefficient")
        return [doubt] if count / slopes < _AMPLE else []
    severity = "caution" if count / slopes < grave else "note"
    if severity == "note" and model.separation:  # That finding has the same remedy.
        return [Sign(f"few {unit}", f"{count / slopes:.1f} for each coefficient")]
    return [TooFewRows(count, unit, slopes, wanted, bool(rarest), severity=severity)]


def is_scarce(case: Case) -> bool:
    """Whether a joint likelihood has so little for each coefficient that its tests are too liberal.

    Single rows then move its estimates far, too.
    """
    return bool(case.model.parameters) and is_short(case)


def is_short(case: Case) -> bool:
    """Whether too few rows or events would be more than a note."""
    return any(each.severity != "note" for each in find(case, ()))


def _rarest(case: Case) -> tuple[float, str] | None:
    """What limits the coefficients. With two categories, each measure is a logistic model's."""
    model, outcome = case.model, case.design.outcome
    if outcome and outcome.categories:
        counts, names = category_counts(model), outcome.categories.names
        if outcome.kind is OutcomeKind.ORDERED:
            commonest = f"{outcome.title} other than '{names[counts.argmax()]}'"
            return float(counts.sum() - counts.max()), f"rows with {commonest}"
        return float(counts.min()), f"rows with {outcome.title} = '{names[counts.argmin()]}'"
    if np.isnan(model.events):
        return None
    if (
        model.family.two_valued
        and (others := model.base.summary.weight - model.events) < model.events
    ):
        return others, "rows without the event"
    return model.events, "events"


def blocks_of(case: Case) -> list[int]:
    """The factors of many levels that are only adjusted for."""
    terms = range(len(case.design.spans))
    return [at for at in terms if is_fixed_effects(case, at) and at not in case.exposure]


def _is_orthogonal(case: Case) -> bool:
    """Only a designed experiment is, and there no term costs another any precision."""
    vifs = case.inflation.worst[np.isfinite(case.inflation.worst)]
    return len(vifs) > 1 and np.allclose(vifs, 1)
