"""A missed interaction, which a search finds and so is only a hypothesis."""

from dataclasses import replace

import numpy as np

from unknot.collinearity.levels import is_binary
from unknot.diagnostics.deletion import extremes
from unknot.diagnostics.interactions import Pair, interaction_tests
from unknot.diagnostics.score_tests import unexplained
from unknot.diagnostics.specification import (
    specification_tests,
    with_square,
)
from unknot.findings import pairs
from unknot.findings.case import Case
from unknot.findings.forms import (
    Form,
    with_interaction,
)
from unknot.findings.rules import too_few_rows
from unknot.findings.rules.assumption import weak_patterns
from unknot.findings.rules.assumption.patterns import (
    CLEARLY,
    MOST_REFITS,
    Curvature,
    Interaction,
    explained_by,
    least_share,
    most_influential,
    with_robust_errors,
    without,
)
from unknot.findings.shifts import touches_exposure
from unknot.inference.kinds import infer
from unknot.models.model import Model, Need

_MODIFICATION = 0.25
"""Of what the exposure explains, the share that an interaction must add. In two equal groups, one
effect is then three times the other. Half as much will do, where it is beyond doubt."""
_NEAR_COPIES = 0.95
_AS_MUCH = 0.75
_GROSS = 3


def find_interaction(case: Case, curve: Curvature | None) -> Interaction | None:
    """Of the exposure with a covariate, or of a factor with a term that seems to be curved.

    Any other must be gross.
    """
    if too_few_rows.is_short(case):
        return None
    tried = pairs.in_question(case)
    if curve:
        tried += _other_than(tried, pairs.with_factors(case, curve.term))
    others = _other_than(tried, pairs.remaining(case, curve.term if curve else None))
    if found := _among(case, tried, CLEARLY * least_share(case), case.limits.alarm):
        return found
    least = _GROSS * least_share(case)
    # The product of correlated amounts bends as a square does.
    if curve and curve.term is not None:
        least = max(least, 2 * max(curve.share, curve.form.share if curve.form else 0))
    found = _among(case, others, least, case.limits.alarm**2)
    return found if found and _outlasts_a_few_rows(case, found.pair, least / 2) else None


def _outlasts_a_few_rows(case: Case, pair: Pair, least: float) -> bool:
    model = case.model.unpenalized or case.model
    rest = without(model, most_influential(model)) or model
    return any(each.gain >= least * unexplained(rest) for each in interaction_tests(rest, [pair]))


def _other_than(tried: list[Pair], more: list[Pair]) -> list[Pair]:
    return [pair for pair in more if not {pair, pair[::-1]} & {*tried}]


def _among(case: Case, tried: list[Pair], share: float, level: float) -> Interaction | None:
    """A large one has that partial R²."""
    # The product of near copies is a square, and no interaction.
    tried = [pair for pair in tried if abs(case.attribution.closeness(*pair)) < _NEAR_COPIES]
    if not tried:
        return None
    model, level = case.model, level / len(tried)
    tests = [each for each in weak_patterns.products(case, tried) if each[2] < level]
    tests.sort(key=lambda each: each[0][0] not in case.exposure)
    for pair, gain, p_value in tests[:MOST_REFITS]:
        exposed, is_sure = pair[0] in case.exposure, p_value < level**2
        large = gain >= share * unexplained(model)
        least = _MODIFICATION / (2 if is_sure else 1)
        modifies = exposed and gain >= least * explained_by(model, pair[0])
        if not ((large or modifies) and (form := with_interaction(case, pair))):
            continue
        # Robust errors are not misled by a few rows or by unequal variance.
        added = [added_term(case, form.model)]
        p_value = infer(form.model).test(added).p_value
        if not p_value < level or _is_a_curve(case, pair, form) or _rests_on_a_row(case, pair):
            continue
        if infer(with_robust_errors(form.model)).test(added).p_value < case.limits.alpha:
            costly = large and p_value < level / 10 and touches_exposure(case, [*pair])
            costly |= exposed and is_sure and case.p_values[pair[0]] >= case.limits.alpha
            return Interaction(
                pair,
                form.share,
                p_value=p_value,
                form=form,
                severity="caution" if costly else "note",
                variables=case.design.variables_of(pair),
            )
    return None


def beside_curve(case: Case, found: Interaction, term: int, curve: Form) -> Interaction | None:
    """What is left of it in the model that a curve calls for."""
    curved = replace(case, model=curve.model)
    if not (both := with_interaction(curved, found.pair)):
        return found
    p_value = infer(both.model).test_against(curve.model).p_value
    if not p_value < case.limits.alpha:
        return None
    is_large = both.share >= min(found.share, CLEARLY * least_share(case))
    return replace(
        found,
        share=both.share,
        p_value=p_value,
        form=both._replace(share=np.nan),
        curved=term,
        severity=found.severity if is_large else "note",
    )


def _rests_on_a_row(case: Case, pair: Pair) -> bool:
    model = case.model.unpenalized or case.model
    if not model.has(Need.LEVERAGE):
        return False
    kept = extremes(model)
    rest = without(model, [int(kept.rows[kept.cooks_distance.argmax()])])
    tests = interaction_tests(rest, [pair]) if rest else ()
    return any(each.p_value >= case.limits.alarm for each in tests)


def _is_a_curve(case: Case, pair: Pair, form: Form) -> bool:
    """Whether the square of one of two terms explains most of their product, and displaces it."""
    measured = specification_tests(case.model.unpenalized or case.model)
    own = [at for at, term in enumerate(measured.terms) if term in pair]
    rivals = (measured.terms[at] for at in own if measured.curvature[at] >= _AS_MUCH * form.share)
    both = (infer(with_square(form.model, term)) for term in rivals)
    added = [added_term(case, form.model)]
    level = case.limits.alarm**2 if are_amounts(case, pair) else case.limits.alpha
    return any(not each.test(added).p_value < level for each in both)


def are_amounts(case: Case, pair: Pair) -> bool:
    return not any(case.dummies[at] or is_binary(case.model.base, at) for at in pair)


def added_term(case: Case, larger: Model) -> int:
    """The term that the model lacks."""
    known = {frozenset(term.parts) for term in case.design.formula.terms}
    return [frozenset(term.parts) in known for term in larger.design.formula.terms].index(False)
