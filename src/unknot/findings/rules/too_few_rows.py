"""More coefficients than the rows, or the events, can carry."""

from dataclasses import dataclass

import numpy as np

from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence

_WELL_SHORT = 0.9
"""Of the rule of thumb for rows, or of half that for events: below it is a caution."""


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
    slopes = model.base.working.rank - bool(model.base.constant)
    if case.saturated or not slopes:
        return []
    count, unit = (
        float(model.n_within),
        "rows beyond the fixed effects" if model.design.absorbed else "rows",
    )
    wanted = limits.rows_per_coefficient
    well_short = _WELL_SHORT
    # Where no variance is to be estimated, one row may hold any number of events.
    if not np.isnan(model.events) and (model.family.fixed_dispersion or count / slopes >= wanted):
        count, unit = model.events, "events"
        wanted = limits.events_per_coefficient
        if model.family.two_valued and (others := model.base.summary.weight - count) < count:
            count, unit = others, "rows without the event"
        well_short /= 2
    elif case.goal == "explain" and _is_orthogonal(case):
        return []
    if not count / slopes < wanted - 1e-9:
        return []
    severity = "caution" if count / slopes < well_short * wanted else "note"
    return [TooFewRows(count, unit, slopes, wanted, severity=severity)]


def _is_orthogonal(case: Case) -> bool:
    """Only a designed experiment is, and there no term costs another any precision."""
    vifs = case.inflation.worst[np.isfinite(case.inflation.worst)]
    return len(vifs) > 1 and np.allclose(vifs, 1)
