"""What a group of collinear terms costs for the user's question, which sets its severity.

For severity, a VIF is adjusted as R² is. A conclusion is lost if the group is jointly significant
but no member is, or if the exposure's interval includes both no effect and the significant estimate
that it has without the others. With no exposure, one member that loses its significance at a VIF of
100 is enough.
"""

from enum import IntEnum, auto

import numpy as np

from unknot.engine.triangular import norms
from unknot.findings.case import Case
from unknot.findings.places import column_at
from unknot.findings.rules.overlap.choices import Choice, exposure_cost
from unknot.findings.rules.overlap.groups import adjusted_vif, is_mild
from unknot.findings.rules.overlap.roles import is_fixed_effects
from unknot.inference.kinds import infer
from unknot.models.model import Need
from unknot.remedy.overfitting import calls_for_shrinkage

_SMALL = 0.1
"""Cohen's small effect: in SDs of the outcome, or as a log ratio, for one SD of a predictor."""
_HUGE, _EXTREME = 3, 10
"""Our choice: multiples of the serious VIF."""


class Cost(IntEnum):
    NONE = auto()
    POWER = auto()
    """Some is lost, but the collinearity is mild."""
    PRECISION = auto()
    CONCLUSION = auto()

    @property
    def severity(self) -> str:
        return {Cost.PRECISION: "caution", Cost.CONCLUSION: "serious"}.get(self, "note")


def cost_of(case: Case, terms: list[int]) -> Cost:
    terms = [term for term in terms if term not in case.model.base.intercept_terms] or terms
    asked = _asked(case, terms)
    if len(case.design.variables_of(terms)) == 1:  # They are one curve.
        return Cost.NONE
    if case.goal == "predict":
        overfits = calls_for_shrinkage(case.model) and not is_partly_separated(case)
        cost, affected = Cost.PRECISION if overfits else Cost.NONE, terms
    elif not case.has_estimates:  # If there is an outcome, a graver fault has left none.
        cost, affected = Cost.POWER if case.design.outcome else Cost.PRECISION, asked
    else:
        cost, affected = _to_effects(case, terms, asked)
    if not affected:
        return Cost.NONE
    vif = adjusted_vif(case, affected)
    if is_mild(case, affected) and not (cost is Cost.CONCLUSION and vif >= case.limits.vif):
        return min(cost, Cost.POWER)
    return cost if vif >= case.limits.serious_vif else min(cost, Cost.PRECISION)


def is_partly_separated(case: Case) -> bool:
    """The fit then has no finite solution, for a reason that has its own finding."""
    return case.has_estimates and bool(case.model.separation) and not case.model.converged


def _asked(case: Case, terms: list[int]) -> list[int]:
    """The members whose own effects are the question."""
    if case.exposure:
        return [term for term in terms if term in case.exposure]
    return [term for term in terms if not is_fixed_effects(case, term)] or terms


def _to_effects(case: Case, terms: list[int], asked: list[int]) -> tuple[Cost, list[int]]:
    """The cost if the VIF is large, and the terms that bear it."""
    alpha = case.limits.alpha
    imprecise = [term for term in asked if not is_precise(case, term)]
    unclear = [term for term in imprecise if case.p_values[term] >= alpha]
    if imprecise and (exposure := exposure_cost(case, terms)) and exposure.choice:
        if is_lost(exposure.choice, alpha):
            return Cost.CONCLUSION, imprecise
        return Cost.PRECISION, unclear if agrees(exposure.choice, alpha) else imprecise
    if not unclear:
        return Cost.NONE, []
    tested = asked if len(asked) > 1 and case.exposure else terms
    if not infer(case.model).quick_test(tested).p_value < alpha:
        # With no effect to share out, only an exposure's wide interval matters.
        return Cost.PRECISION if case.exposure else Cost.NONE, unclear
    return Cost.CONCLUSION if (case.p_values[tested] >= alpha).all() else Cost.PRECISION, unclear


def confirmed(case: Case, cost: Cost, terms: list[int], choices: dict[int, Choice]) -> Cost:
    """What the members that are not significant lose, beside one that is.

    If they are not significant without the others either, they lose nothing unless the VIF is huge.
    """
    alpha, asked = case.limits.alpha, _asked(case, terms)
    unclear = [term for term in asked if not case.p_values[term] < alpha]
    if case.exposure or not 0 < len(unclear) < len(asked):
        return cost
    without = _p_values_without(case, choices)
    stands = all(term in without and without[term] >= alpha for term in unclear)
    is_huge = adjusted_vif(case, unclear) >= _HUGE * case.limits.serious_vif
    if stands:
        return cost if is_huge else Cost.NONE
    lost = [term for term in unclear if term in without and without[term] < alpha]
    is_extreme = adjusted_vif(case, lost) >= _EXTREME * case.limits.serious_vif
    return Cost.CONCLUSION if cost is Cost.PRECISION and is_extreme else cost


def _p_values_without(case: Case, choices: dict[int, Choice]) -> dict[int, float]:
    """By term. With several equations it is the least, after Bonferroni."""
    found: dict[int, float] = {}
    for place, choice in choices.items():
        term = column_at(case.model, place).term
        found[term] = min(found.get(term, 1), choice.without.p_value * case.model.n_equations)
    return found


def is_precise(case: Case, term: int) -> bool:
    return all(_is_precise(each, term) for each in case.equations)


def _is_precise(case: Case, term: int) -> bool:
    """Whether the interval of the term's worst contrast is narrower than a small effect each way.

    By the model's own errors, a column of unit variance has a margin of `margin` * √(VIF / n).
    """
    model, span, table = case.model, case.design.spans[term], case.coefficients
    if not (model.has(Need.OUTCOME) and model.estimated[span].all()):
        return False
    margin = np.max(
        (table["ci_high"] - table["ci_low"])[span] / 2 / norms(model.fit.cov_factor[span])
    )
    total = model.base.deviations[-1]
    if model.family.scale.is_ratio:
        total = np.sqrt(model.fit.summary.weight)
    return bool(margin * np.sqrt(case.inflation.worst[term]) < _SMALL * total)


def is_lost(choice: Choice, alpha: float) -> bool:
    """Whether the interval holds both no effect and the clear one seen without the others."""
    now, then, _ = choice
    return then.p_value < alpha <= now.p_value and now.ci_low <= then.estimate <= now.ci_high


def agrees(choice: Choice, alpha: float) -> bool:
    """Whether the effect is significant, with the same sign, in both models."""
    now, then, _ = choice
    return max(now.p_value, then.p_value) < alpha and now.estimate * then.estimate > 0
