"""Patterns in the residuals that a test shows, but that fall short of a finding."""

from collections.abc import Iterator, Sequence

from unknot.diagnostics.interactions import Pair, interaction_tests
from unknot.diagnostics.specification import specification_tests, square_p_value
from unknot.findings import pairs
from unknot.findings.case import Case
from unknot.findings.evidence import Evidence, NotChecked, Sign
from unknot.inference.kinds import infer
from unknot.models.families.family import Check
from unknot.output.words import listed, number, p_is

_SKEWED = 1
_MOST_REFITS = 2
_UNSURE = NotChecked("", "")


def products(case: Case, tried: list[Pair]) -> list[tuple[Pair, float, float]]:
    model = case.model.unpenalized or case.model
    return model.remember(("products", *tried), lambda: [*interaction_tests(model, tried)])


def signs(case: Case, found: Sequence[Evidence]) -> Iterator[NotChecked]:
    """What is significant at `alpha` loses the all-clear. At `alarm` it is named.

    The tests assume the model's own variance. Under other errors, only a few refitted squares are
    named.
    """
    model, limits = case.model, case.limits
    measured = specification_tests(model.unpenalized or model)
    told = {name for each in found for name in each.variables}
    alarm = limits.alarm if infer(model).uses_deviance else 0

    def is_news(terms: list[int]) -> bool:
        return not told >= {*case.design.variables_of(terms)}

    curved = []
    for p_value, term in sorted(zip(measured.p_values, measured.terms, strict=True), key=_first):
        tests = 1 if term in case.exposure else len(measured.terms)
        if p_value * tests < limits.alpha:
            yield _UNSURE
        if p_value * tests < limits.alarm and term is not None and is_news([term]):
            curved.append((term, limits.alarm / tests))
    if not alarm:
        curved = [(at, bar) for at, bar in curved[:_MOST_REFITS] if square_p_value(model, at) < bar]
    if curved:
        yield Sign(f"a curve in {listed((case.design.labels[at] for at, _ in curved), most=4)}", "")
    tried = pairs.with_exposure(case)
    for pair, _, p_value in products(case, tried)[:1] if tried else ():
        if p_value * len(tried) < alarm and is_news([*pair]):
            yield Sign(f"an interaction of {case.names(pair)}", p_is(p_value))
        elif p_value * len(tried) < limits.alpha:
            yield _UNSURE
    if found:  # A wrong mean also shows in the spread and shape of the residuals.
        return
    if model.checks(Check.EQUAL_VARIANCE) and not model.spec.robust:
        if measured.variance_p_value < alarm:
            yield Sign("unequal variance", "")
        elif measured.variance_p_value < limits.alpha:
            yield _UNSURE
    if model.family.normal and abs(measured.skewness) >= max(_SKEWED, 3 * (6 / model.n) ** 0.5):
        yield Sign("skewed residuals", f"skewness {number(measured.skewness, 2)}")


def _first(pair: tuple[float, object]) -> float:
    return pair[0]
