"""More coefficients than the rows, or the events, can carry."""

from dataclasses import dataclass

import numpy as np

from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.findings.rules.overlap.roles import is_fixed_effects

_HAIR_SHORT = {"rows": 0.9, "events": 0.8}
"""Of a rule of thumb, the share from which a miss is no finding."""


@dataclass(frozen=True)
class Saturated(Evidence):
    """No more rows than coefficients."""


@dataclass(frozen=True)
class TooFewRows(Evidence):
    count: float
    unit: str
    """`rows`, `rows beyond the fixed effects`, `events` or `rows without the event`."""
    coefficients: int
    wanted: float
    """For each coefficient."""


def find_saturated(case: Case, earlier: Earlier) -> list[Saturated]:
    return [Saturated(severity="serious")] if case.saturated else []


def find(case: Case, earlier: Earlier) -> list[TooFewRows]:
    model, limits = case.model, case.limits
    # Fixed effects do bias odds ratios, and they do take part in predictions.
    spared = case.goal == "explain" and not model.family.two_valued
    blocks = case.design.columns_of(blocks_of(case) if spared else [])
    fixed = int(model.estimated[blocks].sum())
    slopes = model.base.working.rank - bool(model.base.constant) - fixed
    if case.saturated or slopes <= 0:
        return []
    count = float(model.n_within - fixed)
    unit = "rows beyond the fixed effects" if fixed or model.design.absorbed else "rows"
    wanted = limits.rows_per_coefficient
    enough = grave = _HAIR_SHORT["rows"] * wanted
    # Where no variance is to be estimated, one row may hold any number of events.
    if not np.isnan(model.events) and (model.family.fixed_dispersion or count / slopes >= wanted):
        count, unit = model.events, "events"
        wanted = limits.events_per_coefficient
        if model.family.two_valued and (others := model.base.summary.weight - count) < count:
            count, unit = others, "rows without the event"
        enough, grave = _HAIR_SHORT["events"] * wanted, _HAIR_SHORT["rows"] * wanted / 2
    elif case.goal == "explain" and _is_orthogonal(case):
        return []
    if not count / slopes < enough - 1e-9:
        return []
    severity = "caution" if count / slopes < grave else "note"
    return [TooFewRows(count, unit, slopes, wanted, severity=severity)]


def blocks_of(case: Case) -> list[int]:
    """The factors of many levels that are only adjusted for."""
    terms = range(len(case.design.spans))
    return [at for at in terms if is_fixed_effects(case, at) and at not in case.exposure]


def _is_orthogonal(case: Case) -> bool:
    """Only a designed experiment is, and there no term costs another any precision."""
    vifs = case.inflation.worst[np.isfinite(case.inflation.worst)]
    return len(vifs) > 1 and np.allclose(vifs, 1)
