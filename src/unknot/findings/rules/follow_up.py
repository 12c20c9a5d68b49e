"""What other columns suggest about a Cox model's follow-up."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from unknot.data.column_names import names_entry
from unknot.data.variables import Array, Labels
from unknot.diagnostics.scale import refitted
from unknot.findings.actions import fit_without
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence, Sign
from unknot.findings.forms import Form, shift_under
from unknot.findings.shifts import Shift, within
from unknot.formula.survival import SURV, Surv
from unknot.formula.syntax import Call, Chain, Constant, Name, bare, names_in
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


def find(case: Case, earlier: Earlier) -> list[Evidence]:
    outcome = case.design.outcome
    if not (outcome and outcome.survival):
        return []
    surv = outcome.survival.parts
    return [*_competing_events(case, surv), *([] if surv.start else _other_times(case, surv))]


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


def _delayed_entry(case: Case, surv: Surv, name: str, share: float) -> DelayedEntry | Sign:
    model, parts = case.model, (Name(name), surv.stop, surv.status or Constant(1.0))
    text = str(replace(case.design.formula, outcome=Call(SURV, tuple(("", e) for e in parts))))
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
