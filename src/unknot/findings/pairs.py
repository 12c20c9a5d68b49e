"""The pairs of terms whose interaction a model lacks, and which of them are worth a test."""

from collections.abc import Collection, Iterable

import numpy as np

from unknot.data.column_names import names_block
from unknot.diagnostics.interactions import Pair
from unknot.findings.case import Case
from unknot.findings.evidence import NotChecked
from unknot.findings.shifts import MOST_LEVELS
from unknot.models.model import Need

_MOST_PRODUCTS = 200
_FEW_TERMS, _SEVERAL_TERMS = 4, 6


def in_question(case: Case) -> list[Pair]:
    """Those of the exposure or, with none, those of the factors among a few main effects.

    The first of a pair is the term whose effect may depend on the second.
    """
    pairs = _affordable(case, _lacking(case, _asked(case), _main_effects(case)))
    if case.exposure:
        return pairs
    return [(one, other) if case.dummies[other] else (other, one) for one, other in pairs]


def _asked(case: Case) -> Collection[int]:
    mains = _main_effects(case)
    return case.exposure or [at for at in mains if len(mains) <= _FEW_TERMS and case.dummies[at]]


def with_factors(case: Case, term: int | None) -> list[Pair]:
    """Of a term or, for None, of any."""
    mains = _main_effects(case)
    factors = [at for at in mains if case.dummies[at]]
    return _affordable(case, _lacking(case, mains if term is None else [term], factors))


def remaining(case: Case, curved: int | None) -> list[Pair]:
    """All others among a few main effects or, among more, those of a term that seems curved."""
    mains = _main_effects(case)
    terms = mains if len(mains) <= _SEVERAL_TERMS else [] if curved is None else [curved]
    return _affordable(case, _lacking(case, terms, mains))


def untested(case: Case) -> list[NotChecked]:
    mains, tested = _main_effects(case), in_question(case)
    if not case.exposure:
        lacking = (each for term in mains for each in _lacking(case, [term], mains))
        has_some = tested or any(len(each) > 1 for each in case.design.term_variables)
        subject = "other interactions" if has_some else "interactions"
        is_left = any(not {pair, pair[::-1]} & {*tested} for pair in lacking)
        return [NotChecked(subject, "as no exposure is named")] if is_left else []
    if len(_lacking(case, case.exposure, mains)) == len(tested):
        return []
    reason = case.model.why_not(Need.FORMULA) or "they would need too many coefficients"
    return [NotChecked("some interactions of the exposure", f"as {reason}")]


def _main_effects(case: Case) -> list[int]:
    terms, powers = case.design.formula.terms, case.design.hierarchy.lower
    mains = (at for at, term in enumerate(terms) if len(term.parts) == 1 and at not in powers)
    # An interaction with blocks is a design's error term, and no effect to report.
    return [at for at in mains if not any(map(names_block, case.design.term_variables[at]))]


def _lacking(case: Case, terms: Iterable[int], others: list[int]) -> list[Pair]:
    """Those of main effects whose variables are not together in any term."""
    variables = [set(each) for each in case.design.term_variables]
    joint = [each for each in variables if len(each) > 1]
    chosen = sorted({*terms} & {*_main_effects(case)})
    return [
        (one, other)
        for one in chosen
        for other in others
        if not (other in chosen and other <= one)
        and variables[one].isdisjoint(variables[other])
        and not any(each & variables[one] and each & variables[other] for each in joint)
    ]


def _affordable(case: Case, pairs: list[Pair]) -> list[Pair]:
    df = case.design.df
    pairs = [pair for pair in pairs if df[[*pair]].max() < MOST_LEVELS]
    widths = np.cumsum([df[one] * df[other] for one, other in pairs])
    most = _MOST_PRODUCTS if case.model.has(Need.FORMULA) else 0
    return pairs[: np.searchsorted(widths, most, "right")]
