"""Patterns in the residuals that a test shows, but that fall short of a finding."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from unknot.diagnostics.interactions import Pair, interaction_tests
from unknot.diagnostics.specification import specification_tests, square_p_value
from unknot.findings import pairs
from unknot.findings.case import Case
from unknot.findings.evidence import (
    NO_CLAIM,
    Evidence,
    Inconclusive,
    Remark,
    Sign,
)
from unknot.findings.forms import columns_asked, on_log_scale
from unknot.findings.places import places_of
from unknot.findings.rules.assumption.curvature import bends_in
from unknot.findings.rules.assumption.distribution import SKEWED, exposure_spread
from unknot.findings.rules.assumption.patterns import Interaction
from unknot.inference.kinds import infer
from unknot.models.families.family import Check
from unknot.models.model import Model
from unknot.output.words import factor, listed, number, p_is, percent

_SKEWED = 1
_MOST_REFITS = 2


def products(case: Case, tried: list[Pair]) -> list[tuple[Pair, float, float]]:
    model = case.model.unpenalized or case.model
    return model.remember(("products", *tried), lambda: [*interaction_tests(model, tried)])


def signs(case: Case, found: Sequence[Evidence]) -> Iterator[Remark]:
    """What is significant at `alpha` loses the all-clear, and is named.

    The tests assume the model's own variance. Under other errors, only a few refitted squares are
    named.
    """
    model, limits = case.model, case.limits
    measured = specification_tests(model.unpenalized or model)
    told = {name for each in found for name in each.variables}
    bent = {name for e in found if not isinstance(e, Interaction) for name in e.variables}
    level = limits.alpha if infer(model).uses_deviance else 0

    def is_news(terms: list[int]) -> bool:
        return not told >= {*case.design.variables_of(terms)}

    places = places_of(model, columns_asked(case, case.exposure))
    errors = case.all_coefficients["std_error"][places, None]
    moving = np.sum(np.abs(measured.moves[places]) >= errors, axis=0)
    curved: list[tuple[int, float]] = []
    for at in np.argsort(measured.p_values, kind="stable"):
        p_value, term = measured.p_values[at], measured.terms[at]
        tests = 1 if term in case.exposure or moving[at] else len(measured.terms)
        if p_value * tests < limits.alpha:
            yield NO_CLAIM
            if term is None and not (found or curved):
                yield Inconclusive(detail=f"the link test has {p_is(p_value)}")
            if term is not None and not bent.issuperset(case.design.term_variables[term]):
                curved.append((term, limits.alpha / tests))
    if not level:
        curved = [(at, bar) for at, bar in curved[:_MOST_REFITS] if square_p_value(model, at) < bar]
    if level and not (curved or found):
        yield from _other_curves(case)
    if curved:
        names = listed((case.design.labels[at] for at, _ in curved), most=4)
        share = measured.curvature[measured.terms.index(curved[0][0])]
        is_large = share >= limits.curvature and model.family.normal and not (found or curved[1:])
        yield Sign(f"a curve in {names}", f"partial R² {percent(share)}" if is_large else "")
    tried = pairs.in_question(case)
    for pair, _, p_value in products(case, tried)[:1] if tried else ():
        if p_value * len(tried) < level and is_news([*pair]):
            named = case.design.variables_of(pair)
            yield Sign(f"an interaction of {case.names(pair)}", p_is(p_value), variables=named)
        elif p_value * len(tried) < limits.alpha:
            yield NO_CLAIM
    # A wrong mean also shows in the spread and shape of the residuals, unless it is slight.
    if any(each.severity != "note" for each in found):
        return
    is_told = not all(each.variables for each in found)
    if model.checks(Check.EQUAL_VARIANCE) and not (model.spec.robust or is_told):
        if measured.variance_p_value < level:
            yield Sign("unequal variance", p_is(measured.variance_p_value))
        elif (p_value := exposure_spread(case, model)) < level:
            yield Sign(
                f"unequal variance across {case.names(sorted(case.exposure))}", p_is(p_value)
            )
        elif measured.variance_p_value < limits.alpha:
            yield NO_CLAIM
        elif measured.variance_ratio >= limits.variance_ratio and measured.variance_p_value < 0.2:
            seen = f"{factor(measured.variance_ratio**0.5)} the spread at high fitted values"
            yield Inconclusive("unequal variance", f"{seen}, {p_is(measured.variance_p_value)}")
    if model.family.normal and abs(measured.skewness) >= max(_SKEWED, 3 * (6 / model.n) ** 0.5):
        logged = on_log_scale(case) if measured.skewness >= SKEWED and not found else None
        hint = f"; log({case.outcome}) fits better" if logged and logged.logs_outcome else ""
        yield Sign("skewed residuals", f"skewness {number(measured.skewness, 2)}{hint}")


def signs_beyond(case: Case, found: Sequence[Evidence], rest: Model | None) -> list[Remark]:
    """Where some rows have a finding, only the signs that the `rest` of the rows show too."""
    every = list(signs(case, found))
    if rest is None:
        return every
    if not (seen := [each for each in every if isinstance(each, Sign)]):
        return []
    left = {each.subject for each in signs(replace(case, model=rest), found)}
    return [each for each in seen if each.subject in left]


def _other_curves(case: Case) -> Iterator[Sign]:
    """Those that no square follows, such as a wave or a step."""
    if bent := [case.design.labels[each.term] for each in bends_in(case.model, case.limits.alpha)]:
        yield Sign(f"a curve in {listed(bent, most=4)}", "not quadratic")
