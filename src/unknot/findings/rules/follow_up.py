"""What other columns suggest about a Cox model's follow-up."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from unknot.data.column_names import names_entry, names_no_event
from unknot.data.variables import Array, Labels
from unknot.design.survival import Survival
from unknot.diagnostics.censoring import follow_up_in
from unknot.diagnostics.scale import refitted
from unknot.findings.actions import fit_without
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence, Sign
from unknot.findings.forms import Form, shift_under
from unknot.findings.rules.immortal_time import ImmortalTime
from unknot.findings.shifts import Shift, within
from unknot.formula.survival import SURV, Surv
from unknot.formula.syntax import Call, Chain, Constant, Name, Node, bare, names_in
from unknot.models.excerpts import MOST_ROWS, excerpt
from unknot.models.rows import gather
from unknot.models.samples import MOST_VARIABLES, numeric_among, numeric_predictors
from unknot.output.words import percent

_MOST_STATES = 7
_OFTEN, _NEARLY_ALL = 0.1, 0.97
"""Shares of the rows."""
_FEWEST_TIMES = 5


@dataclass(frozen=True)
class LaterCovariate(Evidence):
    """A time that runs alongside the follow-up, as that to progression does."""

    time: str
    share: float
    """Of the rows in which the two are equal."""


@dataclass(frozen=True)
class DelayedEntry(Evidence):
    """A time of entry that the outcome lacks, and that changes an estimate."""

    share: float
    """Of the rows that enter late."""
    shift: Shift


@dataclass(frozen=True)
class GrowingCovariate(Evidence):
    """No row that leaves early, censored or not, has a high value."""

    time: str
    until: float
    above: float
    early: int
    share: float
    """Of the other rows, those with a high value."""


@dataclass(frozen=True)
class ReversedStatus(Evidence):
    """The status is named for the absence of the event."""

    event: str
    shift: Shift | None


def find(case: Case, earlier: Earlier) -> list[Evidence]:
    outcome = case.design.outcome
    if not (outcome and outcome.survival):
        return []
    surv = outcome.survival.parts
    if reversed_ := _reversed_status(case, surv):
        return [reversed_]
    found = [] if surv.start else [*_other_times(case, surv)]
    is_told = found or any(isinstance(each, ImmortalTime) for each in earlier)
    if not (surv.start or is_told or case.model.clusters):
        found += islice(_growing(case, outcome.survival), 1)
    return [*_competing_events(case, surv), *found]


def _reversed_status(case: Case, surv: Surv) -> ReversedStatus | None:
    status, stop = surv.status, surv.stop
    if not (isinstance(status, Name) and isinstance(stop, Name) and names_no_event(status.name)):
        return None
    if not (found := follow_up_in(case.model, stop.name, status.name)) or found.event == status:
        return None
    if not (fit := refitted(case.model, _with_outcome(case, surv.start, stop, found.event))):
        return None
    asked = case.exposure or range(len(case.design.spans))
    return ReversedStatus(
        str(found.event),
        shift_under(case, Form("status", fit), asked),
        severity="serious",
        variables=[status.name],
        refit=fit,
        correction=f"with {found.event} as the event",
    )


def _with_outcome(case: Case, *parts: Node | None) -> str:
    outcome = Call(SURV, tuple(("", each) for each in parts if each))
    return str(replace(case.design.formula, outcome=outcome))


def _competing_events(case: Case, surv: Surv) -> Iterator[Sign]:
    if not surv.status or len(names := names_in(surv.status)) != 1:
        return
    if isinstance(status := bare(surv.status), Chain) and status.operators != ("==",):
        return  # Several values are the event, and may be all that are.
    values = excerpt(case.model, names).whole[names[0]]
    count = len(np.unique(values.codes if isinstance(values, Labels) else values))
    if 2 < count <= _MOST_STATES:
        seen = f"{names[0]} has {count} values; if others are events, hazards are cause-specific"
        yield Sign("competing risks", seen)


def _other_times(case: Case, surv: Surv) -> Iterator[Evidence]:
    """A covariate that ends with the follow-up, or an entry time that the outcome lacks."""
    model, used = case.model, case.design.formula.variables
    covariates = numeric_predictors(model)[:MOST_VARIABLES]
    unused = (name for name in model.source.names if name not in used)
    # On the scale of age, the age at entry is often put in as a covariate.
    own_scale = (name for name in covariates if _is_on_scale(name, str(surv.stop)))
    entries = numeric_among(model, filter(names_entry, [*unused, *own_scale]))
    names = [*dict.fromkeys([*covariates, *entries])]
    stop, *others = gather(model, [surv.stop, *map(Name, names)], most=MOST_ROWS)[1].T
    for name, times in zip(names, others, strict=True):
        earlier = (times >= 0) & (times <= stop)
        if name in covariates and earlier.all() and _are_many(times, times == stop):
            yield LaterCovariate(
                time=str(surv.stop),
                share=float(np.mean(times == stop)),
                severity="serious",
                variables=[name],
                refit=fit_without(case, case.design.terms_with([name])),
            )
            return
        known = np.isfinite(times)
        is_entry = name in entries and known.mean() > 0.5 and earlier[known].mean() >= _NEARLY_ALL
        if is_entry and _are_many(times, times > 0):
            yield _delayed_entry(case, surv, name, float(np.mean(times > 0)))
            return


def _growing(case: Case, survival: Survival) -> Iterator[GrowingCovariate]:
    """A baseline value may bring early events or early censoring, but will hardly prevent both."""
    rows = excerpt(case.model, [*case.design.formula.variables]).whole
    stop = survival.times(rows, case.design.learnt)[1]
    events = survival.events(rows, case.design.learnt)
    for name in numeric_predictors(case.model)[:MOST_VARIABLES]:
        known = np.isfinite((values := np.asarray(rows[name], float)) + events)
        values, times, censored = values[known], stop[known], events[known] == 0
        if not len(values) or values.min() not in (0, 1):
            continue
        for above in np.unique(np.quantile(values, [0.25, 0.5, 0.75], method="lower")).tolist():
            if not (high := values > above).any():
                continue
            early = times < (first := float(times[high].min()))
            fewest = min(np.sum(early & censored), np.sum(early & ~censored))
            if (1 - high.mean()) ** fewest < case.limits.alarm / 10:
                time = str(survival.parts.stop)
                figures = time, first, above, int(early.sum()), float(high[~early].mean())
                yield GrowingCovariate(*figures, severity="caution", variables=[name])


def _delayed_entry(case: Case, surv: Surv, name: str, share: float) -> DelayedEntry | Sign:
    model = case.model
    text = _with_outcome(case, Name(name), surv.stop, surv.status or Constant(1.0))
    if not (fit := refitted(model, text)):  # Some rows are never at risk.
        at_risk = within(model, f"{Name(name)} < {surv.stop}")
        fit = refitted(at_risk, text) if at_risk else None
    asked = case.exposure or range(len(case.design.spans))
    shift = shift_under(case, Form("delayed entry", fit) if fit else None, asked)
    if not (shift and (shift.changes_conclusion or shift.matters(case.limits.alpha))):
        late = f"{name} is above 0 in {percent(share)} of the rows"
        return Sign("delayed entry", f"{late}; if so, make it the start in Surv")
    severity = "serious" if shift.changes_conclusion or shift.size >= 2 else "caution"
    return DelayedEntry(
        share,
        shift,
        severity=severity,
        variables=[name],
        refit=fit,
        correction="with delayed entry",
    )


def _is_on_scale(name: str, time: str) -> bool:
    """As `age_at_entry` is on that of `age`."""
    return name.lower() == "entry" or (len(time) > 2 and name.lower().startswith(time.lower()))


def _are_many(times: Array, chosen: Array) -> bool:
    return bool(chosen.mean() >= _OFTEN and len(np.unique(times[chosen])) >= _FEWEST_TIMES)
