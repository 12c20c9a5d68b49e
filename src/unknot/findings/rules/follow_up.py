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
from unknot.findings.shifts import Shift
from unknot.formula.survival import SURV, Surv
from unknot.formula.syntax import Call, Constant, Name, names_in
from unknot.models.excerpts import MOST_ROWS, excerpt
from unknot.models.rows import gather
from unknot.models.samples import MOST_VARIABLES, numeric_among, numeric_predictors
from unknot.output.words import percent

_MOST_STATES = 7
_OFTEN = 0.1
"""A share of the rows."""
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
    entries = numeric_among(model, filter(names_entry, unused))
    names = [*entries, *covariates]
    stop, *others = gather(model, [surv.stop, *map(Name, names)], most=MOST_ROWS)[1].T
    for name, times in zip(names, others, strict=True):
        if not ((times >= 0) & (times <= stop)).all():
            continue
        if name in entries and _are_many(times, times > 0):
            yield (found := _delayed_entry(case, surv, name, float(np.mean(times > 0))))
            if found.refit:
                return
        elif name in covariates and _are_many(times, times == stop):
            refit = fit_without(case, case.design.terms_with([name]))
            share = float(np.mean(times == stop))
            yield LaterCovariate(
                str(surv.stop), share, severity="serious", variables=[name], refit=refit
            )
            return


def _delayed_entry(case: Case, surv: Surv, name: str, share: float) -> DelayedEntry | Sign:
    parts = Name(name), surv.stop, surv.status or Constant(1.0)
    outcome = Call(SURV, tuple(("", part) for part in parts))
    fit = refitted(case.model, str(replace(case.design.formula, outcome=outcome)), same_rows=False)
    form = Form("delayed entry", fit) if fit else None
    shift = shift_under(case, form, case.exposure or range(len(case.design.spans)))
    if not (form and shift and (shift.changes_conclusion or shift.matters(case.limits.alpha))):
        late = f"{name} is above 0 in {percent(share)} of the rows"
        return Sign("delayed entry", f"{late}; if so, make it the start in Surv")
    severity = "serious" if shift.changes_conclusion or shift.size >= 2 else "caution"
    return DelayedEntry(share, shift, severity=severity, variables=[name], refit=form.model)


def _are_many(times: Array, chosen: Array) -> bool:
    return bool(chosen.mean() >= _OFTEN and len(np.unique(times[chosen])) >= _FEWEST_TIMES)
