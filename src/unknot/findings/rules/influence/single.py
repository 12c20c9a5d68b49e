"""A single row that moves an estimate or lies far from the fit, but not both."""

from math import isclose

import numpy as np

from unknot.data.variables import Array
from unknot.diagnostics.deletion import extremes
from unknot.diagnostics.odd_values import odd_values
from unknot.diagnostics.pulls import largest_dfbetas
from unknot.findings.case import Case
from unknot.findings.evidence import (
    NO_CLAIM,
    Evidence,
    Sign,
)
from unknot.findings.rules.influence.evidence import (
    GROSS,
    InfluentialRows,
    doubt_about,
    is_asked,
    leverage_of,
)
from unknot.findings.rules.influence.excuses import unless_misspecified
from unknot.findings.shifts import Shift, shifts, touches_exposure, watched
from unknot.inference.distributions import two_sided
from unknot.models.model import Model, Need
from unknot.models.residuals import LEVERAGE_ONE
from unknot.models.rows import leaving_out
from unknot.output.words import effects, number, p_is

_WORTH_A_REFIT = 0.5
"""Standard errors, in one step."""
_NEGLIGIBLE = 0.2
_CHANGE = 0.15
"""A share of an estimate."""
_ENDS_ALL_CLEAR = 0.75
_HIGH_LEVERAGE = 0.25
_P_CHANGE = 3
_NO_EFFECT = 0.3
"""A p-value."""
_GAP = 1.4
"""Our choice: how many times the next a studentized residual must be, besides being significant."""


def single_row_signs(case: Case) -> list[Evidence]:
    """The row that moves an estimate most, and the one that lies furthest out."""
    moving = _influence(case)
    if any(isinstance(each, InfluentialRows) for each in moving):
        return moving
    told = {row for each in moving for row in each.rows}
    return [*moving, *(each for each in _outlier(case) if told.isdisjoint(each.rows))]


def _influence(case: Case) -> list[Evidence]:
    """A row that moves any estimate ends the all-clear. For an effect of interest it is a sign."""
    found: list[Evidence] = []
    for row in _suspects(case):
        if not (rest := leaving_out(case.model, [row])):
            continue
        if not rest.converged:
            return [_sign(row, "without it, an estimate is infinite")]
        for each in sorted(shifts(case, rest), key=lambda one: not _loses_significance(case, one)):
            is_shown = is_asked(case, each.contrast.term) and each.contrast.weights.sum()
            if is_shown and _is_decisive(case, each):
                return [_decisive(case, row, rest, each)]
            if is_shown and _is_notable(case, each):
                return [_sign(row, _in_words(case, each))]
            if _move(each) >= _ENDS_ALL_CLEAR:
                moves = f"it moves {each.contrast.label} by {number(_move(each), 2)} SE"
                found = [doubt_about([row], moves), *found]
            if is_shown and _loses_significance(case, each):
                found = [*found, NO_CLAIM]
    if not case.model.has(Need.LEVERAGE):
        return found
    kept = extremes(case.model)
    if (cooks := kept.cooks_distance).max() >= 1:
        return [_sign(int(kept.rows[cooks.argmax()]), f"Cook's distance {number(cooks.max(), 2)}")]
    if (remote := kept.leverage * kept.remote).max() >= 2 * _HIGH_LEVERAGE:
        row = int(kept.rows[remote.argmax()])
        if remote.max() >= LEVERAGE_ONE:
            why = "a coefficient rests on it alone, as for a level with one row"
            return [doubt_about([row], why) if case.exposure else _sign(row, why)]
        return found or [doubt_about([row], f"leverage {number(remote.max(), 2)}")]
    return found


def _sign(row: int, seen: str) -> Sign:
    return Sign(f"the influence of row {row:,}", seen, rows=[row])


def _decisive(case: Case, row: int, rest: Model, shift: Shift) -> InfluentialRows:
    terms = [shift.contrast.term]
    return InfluentialRows(
        effect="move",
        terms=terms,
        leverage=leverage_of(case, [row]),
        moved=[shift],
        odd=odd_values(rest, [row]),
        severity="caution" if case.exposure and shift.is_lost(case.limits.alpha) else "note",
        variables=case.design.variables_of(terms),
        rows=[row],
    )


def _outlier(case: Case) -> list[Evidence]:
    model = case.model
    if not (model.family.normal and model.has(Need.LEVERAGE)):
        return []
    if model.fits_perfectly() or model.df_residual < 2:
        return []
    kept = extremes(model)
    *_, second, first = np.argsort(np.abs(kept.studentized))
    without = kept.without(np.array([first]), kept.whitened[:, :0]).errors
    is_rare = two_sided(without[first], model.df_residual - 1) * model.n < case.limits.alpha
    if not is_rare or abs(without[first]) < _GAP * abs(without[second]):
        return []
    row = int(kept.rows[first])
    if abs(without[first]) >= GROSS and (found := _gross(case, row, without[[first]])):
        return [found]
    size = f"studentized residual {number(without[first], 2)}"
    return [Sign(f"an outlier in row {row:,}", size, rows=[row])]


def _gross(case: Case, row: int, errors: Array) -> InfluentialRows | None:
    """Worth checking whatever it moves, unless a long tail or a missed curve explains it."""
    if not (rest := leaving_out(case.model, [row])):
        return None
    asked = [each for each in shifts(case, rest) if touches_exposure(case, [each.contrast.term])]
    if not asked:
        return None
    moved = [each for each in asked if _is_moved(case, each)][:1]
    names = case.design.variables_of(each.contrast.term for each in moved)
    if case.exposure and not moved:  # Its estimate is shown all the same.
        moved = asked[:1]
    found = InfluentialRows(
        effect="outlier",
        terms=[each.contrast.term for each in moved],
        leverage=leverage_of(case, [row]),
        moved=moved,
        errors=errors,
        odd=odd_values(rest, [row]),
        severity="note",
        variables=names or [case.outcome],
        rows=[row],
    )
    return found if unless_misspecified(case, found, rest) is found else None


def _is_moved(case: Case, shift: Shift) -> bool:
    before, after = (each["p_value"] < case.limits.alpha for each in (shift.before, shift.after))
    return shift.size >= _WORTH_A_REFIT or bool(case.exposure and before != after)


def _in_words(case: Case, shift: Shift) -> str:
    fits = shift.before, shift.after
    before, after = effects([case.effect(each["estimate"]) for each in fits])
    old_p, new_p = (p_is(each["p_value"]) for each in fits)
    return (
        f"without it, the {case.effect_name} for {shift.contrast.label} is {after}, {new_p}, "
        f"against {before}, {old_p}"
    )


def _suspects(case: Case) -> list[int]:
    if not case.model.has(Need.LEVERAGE):
        first = case.equations[0]
        pulls = largest_dfbetas(first.model, watched(first)[1], 1)
        return [row for row, size in pulls.items() if size >= _WORTH_A_REFIT]
    kept = extremes(case.model)
    pulls = np.sqrt(kept.cooks_distance * case.model.rank)
    remote = kept.leverage * kept.remote
    measures = (pulls, _WORTH_A_REFIT), (remote, _HIGH_LEVERAGE)
    places = [int(each.argmax()) for each, bar in measures if each.max() >= bar]
    return [*{int(kept.rows[at]): None for at in places if not _is_inert(case, at)}]


def _is_inert(case: Case, at: int) -> bool:
    """In least squares, a formula shows that a row, as of a rare level, moves nothing in view."""
    model, kept = case.model, extremes(case.model)
    if model.estimator.iterative or model.spec.robust or model.source.row_numbers is not None:
        return False
    deleted = kept.without(np.array([at]), kept.loadings(watched(case)[1]))
    keeps_errors = np.allclose(deleted.std_errors, model.dispersion**0.5, rtol=0.01, atol=0)
    return keeps_errors and deleted.shift < _NEGLIGIBLE


def _move(shift: Shift) -> float:
    """In the smaller of the two standard errors."""
    return shift.size / min(shift.widening, 1)


def _is_decisive(case: Case, shift: Shift) -> bool:
    if case.exposure and shift.size >= 1 and shift.is_lost(case.limits.alpha):
        return True
    is_plain = case.goal == "explain" and not case.model.survey
    return is_plain and shift.changes_conclusion and _move(shift) >= 1


def _is_notable(case: Case, shift: Shift) -> bool:
    """An exposure's significance may be lost by a hair. Among many effects, some one's would be."""
    by_far = shift.after["p_value"] >= _P_CHANGE * shift.before["p_value"]
    if _loses_significance(case, shift) and (by_far or case.exposure):
        return True
    is_changed = not isclose(shift.before["estimate"], shift.after["estimate"], rel_tol=_CHANGE)
    is_clear = min(shift.before["p_value"], shift.after["p_value"]) < case.limits.alpha
    is_null = min(shift.before["p_value"], shift.after["p_value"]) > _NO_EFFECT
    least = (
        _WORTH_A_REFIT if case.exposure and not is_null else _ENDS_ALL_CLEAR if is_clear else np.inf
    )
    if is_changed and _move(shift) >= least:
        return True
    return _move(shift) >= 1 and shift.matters(case.limits.alpha, 0)


def _loses_significance(case: Case, shift: Shift) -> bool:
    return shift.before["p_value"] < case.limits.alpha <= shift.after["p_value"]
