"""A linear model of an outcome that is heaped at a floor or a ceiling.

It is a note, unless the exposure's estimate or a pattern in the residuals rests on those rows.
"""

from dataclasses import dataclass

import numpy as np

from unknot.diagnostics.outcome_shape import Shape, outcome_shape, raw_outcome
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier
from unknot.findings.forms import Form, shift_under
from unknot.findings.other_kinds import Trial, tried
from unknot.findings.rules.outcome_type import WrongOutcome
from unknot.findings.shifts import Shift, within
from unknot.findings.wrong_kind import WrongKind
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Chain, Constant, Name, call
from unknot.models.excerpts import MOST_ROWS
from unknot.models.model import Model

_HEAPED = 0.1
"""Our choice: the share of the rows at a bound from which it is worth a word."""
_SAMPLE = 200


@dataclass(frozen=True)
class Bound(WrongKind):
    shape: Shape
    first_part: Trial | None
    """The logistic model of being off the bound. `advised` is the linear model of those rows."""
    shift: Shift | None
    """Of the exposure's estimate, in those rows."""


def find(case: Case, earlier: Earlier) -> list[Bound]:
    model, outcome = case.model, case.design.outcome
    if not (model.family.normal and outcome and (raw := raw_outcome(model))) or outcome.factor:
        return []
    if any(isinstance(each, WrongOutcome) for each in earlier):
        return []
    if not (shape := _heap(model, raw)):
        return []
    off = Chain((raw, Constant(_cut(shape))), (">" if shape.kind == "floor" else "<",))
    rest = within(model, str(off)) if model.n <= 20 * MOST_ROWS else None
    rest = rest if rest and rest.n < model.n and rest.df_residual > rest.rank else None
    plain = filter(case.has_contrasts, case.exposure)
    shift = shift_under(case, Form("subset", rest) if rest else None, plain)
    first_part = tried(model, call("I", off), "logistic")
    is_far = shift and shift.matters(case.limits.alpha, 2) and _is_halved_or_doubled(shift)
    severity = "caution" if is_far and case.goal == "explain" else "note"
    return [Bound(shape, first_part, shift, advised=rest, new_distribution=True, severity=severity)]


def _is_halved_or_doubled(shift: Shift) -> bool:
    return not 0.5 < shift.after["estimate"] / shift.before["estimate"] < 2


def _cut(shape: Shape) -> float:
    """The bound or, if it has more digits than a formula holds, a round value just beyond it."""
    bound, nearest = float(shape.bound), float(shape.nearest)
    if float(f"{bound:.6g}") == bound:
        return bound
    near = bound + (nearest - bound) / 10
    rounded = (float(f"{near:.{digits}g}") for digits in range(1, 16))
    return next((each for each in rounded if abs(each - near) < abs(bound - near)), near)


def _heap(model: Model, outcome: Name) -> Shape | None:
    """A small sample spares most models a pass."""
    values = numbers(outcome, model.source.sample(_SAMPLE), {})
    counts = np.unique(values[np.isfinite(values)], return_counts=True)[1]
    if len(counts) and max(counts[0], counts[-1]) < _HEAPED / 2 * counts.sum():
        return None
    shape = outcome_shape(model)
    return shape if shape and shape.share >= _HEAPED else None
