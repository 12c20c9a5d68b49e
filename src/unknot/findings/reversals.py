"""Effects that point one way unadjusted and the other way when adjusted, and what turns them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from unknot.collinearity.grouping import connected
from unknot.data.variables import Array
from unknot.findings.case import Case
from unknot.findings.places import places_of
from unknot.findings.shifts import MOST_LEVELS, contrasts_of
from unknot.inference.kinds import infer
from unknot.inference.wald import Estimates
from unknot.models.model import Model, Need
from unknot.models.submodels import restricted

SWING = 0.2
"""With many rows, the sign of a negligible effect is significant either way."""
_ONE_STEP = 0.75
"""Our choice: the least share of a swing that one step from the full fit is taken to show."""
_MOST_DUMMIES = 3
"""Our choice: a larger factor that is not the exposure is there only to be adjusted for."""


@dataclass(frozen=True)
class Reversal:
    term: int
    label: str
    crude: float
    adjusted: float
    crude_p_value: float
    adjusted_p_value: float
    turned_by: tuple[int, ...]
    """The covariate that makes the largest part of the change."""
    mostly_due_to: tuple[int, ...]
    """The fewest covariates that make over half of it."""
    without: float | None
    """The estimate without the terms that turn it, if it is then significant the crude way.

    It is looked for in the exposure, and in any term whose tests stand after Bonferroni, unless
    the refit is slow and would be neither shown nor of any consequence.
    """


def effects_asked(case: Case) -> list[int]:
    """The main effects that are the question. Nobody interprets a control or a fixed effect."""
    design = case.design
    return [
        term
        for term in case.crude
        if (term in case.exposure if case.exposure else case.dummies[term] <= _MOST_DUMMIES)
        and term not in design.hierarchy.lower
        and case.model.estimated[design.spans[term]].all()
    ]


def why_no_sign(case: Case, term: int) -> str:
    """Empty if the term has contrasts whose signs can be compared."""
    design, lower = case.design, case.design.hierarchy.lower
    is_curved = any(
        len(design.formula.terms[at].parts) == len({*lower[at]} - {*lower}) == 1
        for at in design.hierarchy.higher.get(term, ())
    )
    own = design.term_variables[term]
    twins = (at for at, names in enumerate(design.term_variables) if names == own and at != term)
    is_curved |= len(own) == 1 and any(not case.factors_of(at) for at in twins)
    several = design.df[term] > 1 and not case.factors_of(term)
    if several and (reason := case.model.why_not(Need.FORMULA)):
        return f"as {reason}"
    if is_curved or several:
        return "as a curve has no one sign"
    return "" if contrasts_of(case, term) else f"as only {MOST_LEVELS} levels are compared"


def reversals_among(case: Case, terms: Iterable[int], least_swing: float = 0) -> list[Reversal]:
    """None is refitted whose swing, judged by one step, falls well short of `least_swing`."""
    asked = effects_asked(case)
    signed = [term for term in terms if term in asked and not why_no_sign(case, term)]
    found = (
        _reversal(each, term, len(asked), least_swing) for term in signed for each in case.equations
    )
    return list(filter(None, found))


def looks_reversed(case: Case, term: int) -> bool:
    """Whether a reader of the table would see a change of sign, though it makes no finding."""
    if term not in case.crude:
        return False
    places = places_of(case.model, case.design.spans[term])
    crude, adjusted = case.crude[term].coefficients, case.all_coefficients
    opposite = crude["estimate"] * adjusted["estimate"][places] < 0
    significant = np.fmin(crude["p_value"], adjusted["p_value"][places]) < case.limits.alpha
    return bool((opposite & (significant | (term in case.exposure))).any())


def is_material(case: Case, reversal: Reversal) -> bool:
    """Whether a significant sign hangs on one covariate, which moves the effect of one SD far."""
    if reversal.without is None:
        return False
    return _swing(case, reversal.term, reversal.without - reversal.adjusted) >= SWING


def _swing(case: Case, term: int, change: float) -> float:
    model = case.model
    total = model.n if model.family.normal else model.base.summary.weight
    deviation = model.base.deviations[case.design.spans[term]].max() / total**0.5
    unit = model.dispersion**0.5 if model.family.normal else 1
    return float(abs(change) * deviation / unit)


def _reversal(case: Case, term: int, tested: int, least_swing: float) -> Reversal | None:
    """Both estimates must be significant, unless the term is the one effect in question.

    Then it is enough that one is, and that each interval rules out the other estimate.
    """
    span, contrasts = case.design.spans[term], contrasts_of(case, term)
    weights = np.array([each.weights for each in contrasts])
    crude = case.crude[term].combination(weights)
    least = case.limits.alpha / len(contrasts) / case.model.n_equations
    is_focus = _is_focus(case, term)
    directions = np.where(is_focus | (crude["p_value"] < least), np.sign(crude["estimate"]), 0)
    if not (model := _opposed(case, term, directions[:, None] * weights, ())):
        return None
    adjusted = infer(model).combination(weights, span)
    p_values = np.nan_to_num([crude["p_value"], adjusted["p_value"]], nan=1)
    weaker, stronger = p_values.max(axis=0), p_values.min(axis=0)
    differ = _rules_out(crude, adjusted) & _rules_out(adjusted, crude)
    clear = (weaker < least) | (is_focus & (stronger < least) & differ)
    clear &= directions * adjusted["estimate"] < 0
    if not clear.any():
        return None
    at = int(np.where(clear, weaker, np.inf).argmin())
    causes = main_causes(model, term, weights[at], directions[at])
    turned_by = causes[0]
    sure = weaker[at] < least / (1 if term in case.exposure else tested)
    if (
        least_swing
        and (near := _one_step(case, _columns_without(case, term, turned_by))) is not None
    ):
        change = weights[at] @ near[span] - adjusted["estimate"][at]
        sure &= _swing(case, term, change) >= _ONE_STEP * least_swing
    without = None
    if sure and (back := _opposed(case, term, -directions[at] * weights[[at]], turned_by)):
        again = infer(back).combination(weights[[at]], span)
        if again["p_value"][0] < case.limits.alpha and again["estimate"][0] * directions[at] > 0:
            without = float(again["estimate"][0])
    return Reversal(
        term,
        contrasts[at].label,
        crude["estimate"][at],
        adjusted["estimate"][at],
        crude["p_value"][at],
        adjusted["p_value"][at],
        turned_by,
        tuple(each for cause in causes for each in cause),
        without,
    )


def _rules_out(one: Estimates, other: Estimates) -> Array:
    return (other["estimate"] < one["ci_low"]) | (other["estimate"] > one["ci_high"])


def _is_focus(case: Case, term: int) -> bool:
    """An exposure, or a predictor whose only covariate is a set of strata."""
    others = [at for at in range(len(case.design.spans)) if at != term]
    return term in case.exposure or (len(others) == 1 and bool(case.dummies[others[0]] > 1))


def _opposed(case: Case, term: int, contrasts: Array, others: tuple[int, ...]) -> Model | None:
    """The model without the term's interactions and some others, if a contrast is then negative."""
    columns = _columns_without(case, term, others)
    estimates = _one_step(case, columns)
    opposed = estimates is None or (contrasts @ estimates[case.design.spans[term]] < 0).any()
    return restricted(case.model, columns) if opposed else None


def _columns_without(case: Case, term: int, others: tuple[int, ...]) -> Array:
    gone = case.design.hierarchy.with_higher([term, *others])
    return case.design.columns_of(at for at in gone if at != term)


def _one_step(case: Case, columns: Array) -> Array | None:
    """Roughly the estimates without some columns, with no refit. It needs full rank."""
    fit = case.model.fit
    if not len(columns):
        return fit.estimates
    if fit.working.rank < len(case.design.fitted):
        return None
    return case.design.centring.to_model(fit.working.without(columns).estimates)


def main_causes(model: Model, term: int, contrast: Array, sign: float) -> list[tuple[int, ...]]:
    """The covariates that make over half of the change, the largest first (Gelbach's method).

    Crude less adjusted is the sum of each other term's effect times its slope on this one. How
    powers and interactions share their part depends on the coding, so they count as one.
    """
    design = model.design
    centred = model.base.summary.root[1:, :-1]
    slopes = contrast @ np.linalg.pinv(centred[:, design.spans[term]]) @ centred
    parts = sign * np.add.reduceat(slopes * model.fit.working.estimates, design.firsts)
    own = design.hierarchy.with_higher([term])
    higher = design.hierarchy.higher
    families = connected({at, *higher[at]} - {*own} for at in higher if at != term)
    singles = [{at} for at in sorted({*range(len(parts))}.difference(own, *families))]
    groups = sorted(map(sorted, filter(None, families + singles)), key=lambda at: -parts[at].sum())
    totals = np.cumsum([parts[each].sum() for each in groups])
    enough = int(np.argmax(totals > totals[-1] / 2)) + 1
    return [
        tuple(at for at in group if at not in design.hierarchy.lower) or (group[0],)
        for group in groups[:enough]
    ]
