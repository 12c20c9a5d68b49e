"""Which remedy to use. The goal decides, and no figure can decide what a variable's role is."""

from typing import NamedTuple

import numpy as np

from unknot.analyses.remedies.consequences import Consequence
from unknot.findings.case import Case
from unknot.findings.collinear_sets import CollinearSet
from unknot.findings.wording.overlap_advice import price
from unknot.output.words import apart, effects, number, rows_listed

_CLEAR = 2
"""Standard errors of the paired difference by which a remedy must predict better. One would not
do, since the best of a dozen is picked."""
_WORTHWHILE = 0.02
"""Our choice: the share of the error that a remedy must save, to be worth a less plain model."""


class Recommendation(NamedTuple):
    choice: Consequence
    reason: str
    suggests_centring: bool = False


def recommend(case: Case, groups: list[CollinearSet], tried: list[Consequence]) -> Recommendation:
    choice, reason, suggests_centring = _by_goal(case, groups, tried)
    formulas = [group.formula for group in groups if group.formula]
    if rows := sorted({row for each in formulas for row in each.rows}):
        these = rows_listed(rows)
        reason = f"First check {these}, where a formula among the predictors fails. {reason}"
    if choice is tried[0] and case.model.separation and not case.saturated:
        reason = f"First deal with the separation, which is not an overlap. {reason}"
    return Recommendation(choice, reason, suggests_centring)


def _by_goal(case: Case, groups: list[CollinearSet], tried: list[Consequence]) -> Recommendation:
    first = tried[0]
    if not (groups or case.saturated):
        reason = "No predictors are tangled, so there is nothing to remedy."
        if centring := len(tried) > 1 and first.max_written_vif >= case.limits.vif:
            reason += " Centring lowers the VIFs that powers and products make, and changes no fit."
        return Recommendation(first, reason, centring)
    if case.goal == "predict" and any(np.isfinite(each.cv_error) for each in tried):
        return _to_predict(case, tried)
    if case.saturated:
        return Recommendation(
            first,
            "There are too few rows to tell these effects apart, and no remedy makes up for that. "
            "Choose fewer terms from what you know of the subject, or set the goal to predict.",
        )
    asked = sorted(case.exposure) or list(range(len(case.design.spans)))
    if np.isinf(case.inflation.essential[asked]).any():
        return _for_dependency(case, tried)
    if case.goal == "predict" or not case.design.outcome:
        return Recommendation(
            first,
            "With no cross-validated error, nothing shows that a remedy would help. Overlap widens "
            "intervals, and does no harm to predictions while new data keep the same pattern. If "
            "you need fewer predictors, use the pruned set.",
        )
    if case.exposure:
        return Recommendation(first, _about_exposure(case, groups, tried))
    return Recommendation(
        first,
        "The data cannot say which to keep. Overlap widens intervals but biases nothing, whereas "
        "dropping a confounder biases the rest, however little the fit changes. Report each group "
        "jointly. If its members measure one thing, keep the one that suits your question, or "
        "combine them. Name an exposure for advice on that effect.",
    )


def _to_predict(case: Case, tried: list[Consequence]) -> Recommendation:
    first = tried[0]
    protected = case.exposure | case.keep
    allowed = [
        each
        for each in (tried[1:] if case.saturated else tried)
        if np.isfinite(each.cv_error) and protected.isdisjoint(each.remedy.dropped)
    ]
    best = min(allowed, key=lambda each: float(f"{each.cv_error:.9g}"), default=first)
    pattern = "That holds while new data keep the same pattern of correlation."
    if best is not first and (case.saturated or np.isnan(first.cv_error)):
        reason = f"It has the least cross-validated error, {number(best.cv_error, 4)}, and the "
        lacks = "too few rows for a sound fit" if case.saturated else "no finite fit in some folds"
        return Recommendation(best, f"{reason}full model has {lacks}.")
    if clear := [each for each in allowed if _clearly_better(each, first)]:
        best = min(clear, key=lambda each: each.cv_error)
        least, now = apart([best.cv_error, first.cv_error], 4)
        return Recommendation(
            best,
            f"Its cross-validated error is {least}, against {now} as it is, and the gain is steady "
            f"across the folds. {pattern} Do not read its coefficients as effects.",
        )
    rival = "No remedy tried here" if any(each.remedy.note for each in tried) else "No remedy"
    if protected:
        rival += " that keeps what you asked for"
    said = f"{rival} predicts clearly better"
    if best is not first:
        least, now = apart([best.cv_error, first.cv_error], 4)
        said += (
            f": the least error is {least} ({best.remedy.name}) against "
            f"{now}, a gain too small or unsteady to rely on"
        )
    return Recommendation(first, f"{said}. Overlap does no harm to predictions. {pattern}")


def _clearly_better(one: Consequence, first: Consequence) -> bool:
    assert one.remedy.deviances is not None
    assert first.remedy.deviances is not None
    gains = first.remedy.deviances - one.remedy.deviances
    if len(gains) < 3:  # Two clusters cannot show that a gain is steady.
        return False
    error = gains.std(ddof=1) / np.sqrt(len(gains))
    return bool(gains.mean() > _CLEAR * error and one.cv_error < (1 - _WORTHWHILE) * first.cv_error)


def _for_dependency(case: Case, tried: list[Consequence]) -> Recommendation:
    cured = [
        (each.remedy.model.rank, each)
        for each in tried
        if each.remedy.model and each.remedy.kind in ("alone", "drop") and each.max_vif < np.inf
    ]
    if not cured:
        return Recommendation(
            tried[0],
            "The terms that you protect depend on each other exactly, so they have no separate "
            "effects. Report them jointly, or let one of them go.",
        )
    rank, best = min(cured, key=lambda pair: (-pair[0], float(f"{pair[1].max_vif:.9g}")))
    same = "The fit is the same, and of such choices this one leaves the least overlap."
    why = same if rank == case.model.rank else "This choice keeps the most of the model."
    return Recommendation(
        best,
        f"An exact dependency leaves some effects with no estimate, so something has to go. {why} "
        "What the other effects mean depends on which goes, so take another if it suits your "
        "question better.",
    )


def _about_exposure(case: Case, groups: list[CollinearSet], tried: list[Consequence]) -> str:
    involved = [term for group in groups for term in group.terms if term in case.exposure]
    terms = involved or sorted(case.exposure)
    vif = np.fmax.reduce(case.inflation.worst[terms])
    name = case.names(dict.fromkeys(terms))
    if not involved:
        return (
            f"The overlap leaves {name} alone (VIF {number(vif)}). Only the separate effects "
            "within a group are blurred, and a drop could let confounding back in."
        )
    reduced = next((each for each in tried if each.remedy.lead in involved), None)
    if reduced is None:
        return (
            f"All that overlaps {name} is protected, or is there to adjust for. The VIF reaches "
            f"{number(vif)}, and the intervals allow for that."
        )
    lead = reduced.remedy.lead
    now, then = (
        [each for each in fit.estimates if each.term == lead] for fit in (tried[0], reduced)
    )
    cost = moved = ""
    if lead is not None and case.has_estimates and case.has_contrasts(lead):
        ratios = np.divide([each.width for each in now], [each.width for each in then])
        cost = price(case, lead, ratios.max())
    if lead is not None and then and case.is_slope(lead) and np.isfinite(then[0].estimate_before):
        pair = case.effect([then[0].estimate_before, then[0].estimate])
        moved = ", and goes from {} to {}".format(*effects(pair))
    return (
        f"If {case.names(reduced.remedy.dropped, 'or')} is a confounder, it must stay{cost}. Only "
        f"if the group measures one thing, use '{reduced.remedy.name}'. The effect then includes "
        f"the share of what is dropped{moved}. The data cannot say which is so."
    )
