"""Codes for missing, impossible zeros and signs, and mistyped levels, in the model's rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from unknot.data.column_names import names_age
from unknot.data.source import Batch, Source
from unknot.data.variables import Array, Labels, Variable
from unknot.descriptives.spellings import has_alike
from unknot.descriptives.summaries import VariableSummary, summarise_variables
from unknot.descriptives.suspect_values import (
    CODE,
    NEGATIVE,
    OLDEST,
    TOO_OLD,
    UNITS,
    ZERO,
    Recurring,
    faults,
    recurring_codes,
)
from unknot.design.outcome import OutcomeKind
from unknot.errors import InputError
from unknot.findings.case import Case
from unknot.findings.evidence import (
    Earlier,
    Evidence,
    Inconclusive,
    NotChecked,
    Remark,
)
from unknot.findings.rules.rival_causes import are_ordinary
from unknot.findings.shifts import Shift, or_missing, shifts, touches_exposure, within
from unknot.formula.condition import holds, read_condition
from unknot.formula.evaluate import is_categorical
from unknot.formula.syntax import Constant, Name, Node, names_in
from unknot.models.model import Model, Need
from unknot.models.rows import eligible_rows, reweighted, rows_for, usable

_SAMPLE = 2_000
_MOST_LISTED = 1000
_FEW = 0.025
_HANDFUL = 5
_WIDER = 1.15
"""How many times a sample's SD that of all the rows must be, to suggest values that it missed."""


class Fault(NamedTuple):
    variable: str
    values: list[str]
    reason: str
    others: tuple[float, float] | None
    """The range of a number's other values."""
    condition: str
    """Holds in the rows without them."""
    n: int = 0


@dataclass(frozen=True)
class SuspectValues(Evidence):
    faults: list[Fault]
    count: int
    """Of the rows that have any."""
    moved: list[Shift]
    condition: str
    selects: bool
    """Whether the condition drops rows for an outcome that may be correct."""


def find(case: Case, earlier: Earlier) -> list[SuspectValues | Remark]:
    model = case.model
    if not model.has(Need.FORMULA):
        return [NotChecked("suspect values", f"as {model.why_not(Need.FORMULA)}")]
    names = _screened(model, _candidates(model))
    summaries = summarise_variables(model.source.observed, names)[0].values() if names else ()
    codes = recurring_codes(summaries)
    found = [fault for each in summaries for fault in _faults_in(model, each, codes)]
    if not found:
        return []
    counts, count, rows = _where(model, found)
    if not (found := [each._replace(n=n) for each, n in zip(found, counts, strict=True) if n]):
        return []
    outcome = names_in(*filter(None, [model.design.formula.outcome]))
    first, *others = found
    is_judged = case.has_estimates and model.has(Need.LEVERAGE)
    is_lone = count == 1 and not others and first.reason == CODE and first.variable in outcome
    if is_lone and is_judged and are_ordinary(case, model, rows):  # The other rows predict it.
        return [Inconclusive(detail=f"{first.values[0]} in {first.variable}")]
    condition = " & ".join(each.condition for each in found)
    again = within(model, condition) if model.completed else None
    moved = _moved(case.as_judged(), condition, again)
    asked = [each for each in moved if touches_exposure(case, [each.contrast.term])]
    has_code = any(each.reason == CODE for each in found)
    severity = "serious" if has_code and asked else "caution"
    if not (asked or has_code):  # They may be right, and they change no estimate that matters.
        named = {each.variable for each in found}
        aside = not touches_exposure(case, case.design.terms_with(named))
        severity = "note" if aside or count < max(_FEW * model.n, _HANDFUL) else severity
    selects = any(each.variable in outcome and each.reason == ZERO for each in found)
    selects &= not has_code
    return [
        SuspectValues(
            found,
            count,
            moved,
            condition,
            selects,
            severity=severity,
            variables=list(dict.fromkeys(each.variable for each in found)),
            rows=rows,
            refit=None if severity == "note" or selects else again or within(model, condition),
            outlying=selects and severity != "note" and count == len(rows),
        )
    ]


def _candidates(model: Model) -> list[str]:
    """A number that is used only as a category does no harm, whatever its codes."""
    formula, source = model.design.formula, model.source
    outcome = model.design.outcome
    own = [] if formula.outcome is None else [formula.outcome]
    if outcome and outcome.survival:  # A status has been checked, and many rows may start at 0.
        own = [outcome.survival.parts.stop]
    nodes = [*formula.parts, *formula.offsets, *own]
    amounts = set(names_in(*(each for each in nodes if not is_categorical(each, source))))
    if outcome and outcome.kind is OutcomeKind.ORDERED:  # A code would rank as an extreme.
        amounts.update(names_in(*own))
    return [
        name
        for name in names_in(*nodes)
        if name in amounts or isinstance(source.variable(name).values, Labels)
    ]


def _screened(model: Model, names: list[str]) -> list[str]:
    """Those that a sample gives reason to count in full. All levels are known already."""
    source = model.source.observed
    if source.height <= _SAMPLE:
        return names
    batch = source.sample(_SAMPLE)
    coded = {name: source.variable(name).values for name in names}
    numeric = [name for name, values in coded.items() if not isinstance(values, Labels)]

    def load(wanted: Sequence[str]) -> list[Variable]:
        return [replace(batch.source.variable(name), values=batch[name]) for name in wanted]

    summaries = summarise_variables(Source(tuple(numeric), len(batch), load), numeric)[0]
    known = _deviations(model)
    wanted = {
        name
        for name, values in coded.items()
        if isinstance(values, Labels) and has_alike(values.levels)
    }
    recurring = recurring_codes(summaries.values())
    for name, each in summaries.items():
        wider = known.get(name, 0) > _WIDER * each.figures.get("sd", np.inf)
        if wider or any(faults(each, recurring)) or names_age(name):
            wanted.add(name)
    return [name for name in names if name in wanted]


def _deviations(model: Model) -> dict[str, float]:
    """The SDs that the summary holds: of the variables that are columns as they are."""
    design, base = model.design, model.base
    nodes: list[tuple[Node | None, int]] = [
        (term.parts[0], first)
        for term, first in zip(design.formula.terms, design.firsts, strict=True)
        if len(term.parts) == 1
    ]
    deviations = base.deviations / base.summary.weight**0.5
    nodes.append((design.formula.outcome, -1))
    return {node.name: deviations[at] for node, at in nodes if isinstance(node, Name)}


def _faults_in(model: Model, summary: VariableSummary, codes: Recurring) -> list[Fault]:
    marked = [*faults(summary, codes)]
    sound = ~np.any([which for which, _ in marked], axis=0)
    found = [_fault(summary, which, reason, sound) for which, reason in marked]
    if summary.n == model.source.height:
        return found
    return [each._replace(condition=or_missing(each.variable, each.condition)) for each in found]


def _fault(summary: VariableSummary, which: Array, reason: str, sound: Array) -> Fault:
    name = Name(summary.name)
    values = [summary.spelt(at) for at in np.flatnonzero(which).tolist()]
    if summary.labels:
        condition = " & ".join(f"{name} != {Constant(each)}" for each in values)
        return Fault(summary.name, values, reason, None, condition)
    rest = summary.values[sound]
    condition = " & ".join(f"{name} != {each}" for each in values)
    if reason == NEGATIVE:
        condition = f"{name} >= 0"
    elif reason == TOO_OLD:
        condition = f"{name} <= {OLDEST}"
    elif reason == UNITS:
        are_higher = summary.values[which][0] > rest[-1]
        condition = f"{name} < {values[0]}" if are_higher else f"{name} > {values[-1]}"
        values = [f"{values[0]} to {values[-1]}"]
    return Fault(summary.name, values, reason, (float(rest[0]), float(rest[-1])), condition)


def _where(model: Model, found: list[Fault]) -> tuple[list[int], int, list[int]]:
    """How many of the model's rows have each fault, how many have any, and the first of those."""
    conditions = [read_condition(each.condition, model.source) for each in found]
    rows_of = eligible_rows if model.completed else usable

    def step(batch: Batch) -> tuple[Array, int, list[int]]:
        marks = np.array([~holds(each, batch) for each in conditions]) & rows_of(model, batch)
        rows = batch.rows[marks.any(axis=0)]
        return marks.sum(axis=1), len(rows), rows[:_MOST_LISTED].tolist()

    observed = replace(rows_for(model, conditions), source=model.source.observed)
    counts, count, rows = observed.run(step)
    return counts.tolist(), count, list(dict.fromkeys(rows[:_MOST_LISTED]))


def _moved(case: Case, condition: str, pooled: Model | None) -> list[Shift]:
    if not case.has_estimates or case.saturated:
        return []
    rest = _only_where(case.model, condition) if not case.model.completed else pooled
    if pooled and case.model.family is not pooled.family:  # It is judged with its dispersion.
        rest = replace(case, model=pooled).judged
    if not rest or len(rest.design.columns) != len(case.design.columns):
        return []
    alpha = case.limits.alpha
    return [each for each in shifts(case, rest) if each.matters(alpha) or each.is_widened]


def _only_where(model: Model, condition: str) -> Model | None:
    kept = read_condition(condition, model.source)
    try:
        return reweighted(model, lambda batch: holds(kept, batch))
    except InputError:
        return None
