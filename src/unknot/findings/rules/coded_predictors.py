"""Predictors that number categories, such as race coded 1, 2, 3, and are given one slope."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from unknot.data.column_names import (
    names_calendar,
    names_categories,
    names_count,
    names_groups,
    names_measure,
)
from unknot.diagnostics import scale
from unknot.diagnostics.codes import lack_of_fit, may_be_codes
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier
from unknot.findings.forms import Form, shift_under
from unknot.findings.rewriting import rewritten
from unknot.findings.shifts import Shift
from unknot.findings.wrong_kind import WrongKind
from unknot.formula.syntax import Name, Node, call, names_in
from unknot.formula.terms import Term
from unknot.inference.kinds import infer
from unknot.models.equations import equations
from unknot.models.model import Model

_MOST_REFITS = 4
_MOST_GROUPS = 6
"""More are usually cut from a measurement, as deciles are."""
_MOST_FOR_ONE_TURN = 4
"""Over more values, a single rise and fall is a curve, and no sign of categories."""


class Coded(NamedTuple):
    term: int
    levels: tuple[str, ...]
    p_value: float
    """Of a factor against the one slope."""
    named: bool
    """Whether its name is that of categories. If not, only the data speak for them."""
    model: Model
    """With it alone as a factor."""


@dataclass(frozen=True)
class CodedPredictors(WrongKind):
    coded: list[Coded]
    shift: Shift | None
    """What factors do to the estimate of an exposure that is not among them."""


def find(case: Case, earlier: Earlier) -> list[CodedPredictors]:
    slopes = _slopes(case)
    if not (parts := may_be_codes(case.model, [*slopes])):
        return []
    each_equation = [lack_of_fit(each, parts) for each in equations(case.model)]
    screened = {part: min(each[part] for each in each_equation) for part in each_equation[0]}
    level = case.limits.alarm / max(len(screened), 1)
    suspects = [part for part in screened if names_categories(part.name)]
    suspects += sorted(
        (part for part in screened if screened[part] < level and part not in suspects),
        key=screened.__getitem__,
    )
    tests = (_coded(case, part, slopes[part], level) for part in suspects[:_MOST_REFITS])
    if not (coded := [each for each in tests if each]):
        return []
    terms = [each.term for each in coded]
    model = _as_factors(case, terms) if coded[1:] else coded[0].model
    if not model:
        return []
    shift = shift_under(case, Form("factor", model), case.exposure - {*terms})
    severity = _cost(case, coded, shift)
    variables = case.design.variables_of(terms)
    return [CodedPredictors(coded, shift, advised=model, severity=severity, variables=variables)]


def _slopes(case: Case) -> dict[Name, int]:
    """The numbers that enter as they are, and in no other form, each with its main effect."""
    design, formula = case.design, case.design.formula
    if any(term.stata for term in formula.terms):  # Respelling would recode them.
        return {}
    computed = [part for part in formula.parts if not isinstance(part, Name)]
    taken = {*names_in(*computed, *(node for pair in formula.stored for node in pair))}
    estimated = case.model.estimated
    return {
        part: at
        for at, term in enumerate(formula.terms)
        if isinstance(part := term.parts[0], Name)
        and not (term.parts[1:] or part in design.factors or part.name in taken)
        and estimated[design.firsts[at]]
    }


def _as_factors(case: Case, terms: list[int]) -> Model | None:
    written = case.design.formula.terms
    factors: dict[Node, Node] = {
        written[at].parts[0]: call("factor", written[at].parts[0]) for at in terms
    }
    changes = {
        at: Term(tuple(factors.get(part, part) for part in term.parts))
        for at, term in enumerate(written)
        if not factors.keys().isdisjoint(term.parts)
    }
    return scale.refitted(case.model, rewritten(case.design, changes))


def _coded(case: Case, part: Name, term: int, level: float) -> Coded | None:
    """A name such as `race` is enough. One such as `group` needs a slope that does not fit, and
    any other needs effects that go up and down."""
    name, named = part.name, names_categories(part.name)
    if not named and (names_count(name) or names_measure(name) or names_calendar(name)):
        return None
    if not (model := _as_factors(case, [term])):
        return None
    p_value = infer(model).test_against(case.model).p_value
    factor = model.design.factors[call("factor", part)]
    zigzags = (_zigzags(case, each, factor.node) for each in equations(model))
    are_groups = names_groups(name) and len(factor.names) <= _MOST_GROUPS
    if named or (p_value < level and (are_groups or any(zigzags))):
        return Coded(term, factor.names, p_value, named, model)
    return None


def _zigzags(case: Case, model: Model, factor: Node) -> bool:
    """Whether the significant steps from each code to the next change their direction."""
    span = model.design.spans[model.design.names.index(str(factor))]
    steps = infer(model).combination(np.diff(np.eye(len(span) + 1)[:, 1:], axis=0), span)
    signs = np.sign(steps["estimate"][steps["p_value"] < case.limits.alarm])
    return int(np.count_nonzero(np.diff(signs))) >= (1 if len(span) < _MOST_FOR_ONE_TURN else 2)


def _cost(case: Case, coded: list[Coded], shift: Shift | None) -> str:
    """The one slope means nothing, which matters where it is the question or adjusts for it.

    With no exposure it misleads only if it is significant, or if a factor fits better.
    """
    misfits = {each.term for each in coded if each.p_value < case.limits.alarm}
    if case.goal == "predict":
        return "caution" if misfits else "note"
    if misfits & case.exposure or (shift and shift.changes_conclusion):
        return "serious"
    if not case.exposure:
        p_values = (p for each in coded for p in (each.p_value, case.p_values[each.term]))
        return "caution" if any(p < case.limits.alpha for p in p_values) else "note"
    asked = any(each.term in case.exposure for each in coded)
    return "caution" if asked or (shift and shift.matters(case.limits.alpha, 0.5)) else "note"
