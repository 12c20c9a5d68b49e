"""An effect that is clearly one way unadjusted and clearly the other way when adjusted."""

from dataclasses import dataclass

import numpy as np

from unknot.collinearity.grouping import connected
from unknot.data.variables import Array
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.inference.kinds import infer

_MOST_LEVELS = 12
"""Every pair of a factor's levels is compared, so that the reference level does not matter."""


@dataclass(frozen=True)
class Reversal:
    term: int
    levels: tuple[str, str] | None
    """Of a factor, the level that is compared and the one that it is compared with."""
    crude: float
    adjusted: float
    crude_p_value: float
    adjusted_p_value: float
    turned_by: tuple[int, ...]


@dataclass(frozen=True)
class SignReversal(Evidence):
    reversals: list[Reversal]
    covariates: list[int]


def find(case: Case, earlier: Earlier) -> list[SignReversal]:
    design, known = case.design, case.model.estimated
    terms = [
        term
        for term in case.crude
        if term not in design.hierarchy.related
        and known[design.spans[term]].all()
        and (design.df[term] == 1 or (case.factors_of(term) and design.df[term] < _MOST_LEVELS))
    ]
    found = [each for term in terms if (each := _reversal(case, term, len(terms)))]
    # Effects turned by the same covariate, or by each other, have one cause.
    groups = connected([each.term, *each.turned_by] for each in found)
    return [_evidence(case, [each for each in found if each.term in group]) for group in groups]


def _reversal(case: Case, term: int, tested: int) -> Reversal | None:
    model, span, crude = case.model, case.design.spans[term], case.crude[term]
    low, high = np.triu_indices(len(span) + 1, 1)
    coding = np.eye(len(span) + 1)[:, 1:]
    contrasts = coding[high] - coding[low]
    unadjusted = contrasts @ crude.coefficients["estimate"]
    adjusted = contrasts @ model.fit.estimates[span]
    if not (opposed := unadjusted * adjusted < 0).any():
        return None
    p_crude = crude.combination(contrasts)["p_value"]
    p_adjusted = infer(model).combination(contrasts, span)["p_value"]
    weaker = np.where(opposed, np.nan_to_num(np.maximum(p_crude, p_adjusted), nan=1), 1)
    at = int(weaker.argmin())
    if not weaker[at] < case.limits.alpha / tested / len(contrasts):
        return None
    factors = case.factors_of(term)
    levels = (factors[0].names[high[at]], factors[0].names[low[at]]) if factors else None
    turned_by = _turned_by(case, term, contrasts[at], np.sign(unadjusted[at]))
    return Reversal(
        term, levels, unadjusted[at], adjusted[at], p_crude[at], p_adjusted[at], turned_by
    )


def _turned_by(case: Case, term: int, contrast: Array, sign: float) -> tuple[int, ...]:
    """Crude less adjusted is the sum of each other term's effect times its slope on this one."""
    design, regression = case.design, case.model.fit
    centred = case.model.base.summary.root[1:, :-1]
    slopes = contrast @ np.linalg.pinv(centred[:, design.spans[term]]) @ centred
    pushes = sign * np.add.reduceat(slopes * regression.working.estimates, design.firsts)
    pushes[term] = -np.inf
    families = connected([at, *higher] for at, higher in design.hierarchy.higher.items())
    for family in families:  # How relatives share their push depends on the coding.
        pushes[list(family)] = pushes[list(family)].sum()
    strongest = int(pushes.argmax())
    family = next((each for each in families if strongest in each), {strongest})
    return tuple(at for at in sorted(family) if at not in design.hierarchy.lower)


def _evidence(case: Case, reversals: list[Reversal]) -> SignReversal:
    terms = [each.term for each in reversals]
    covariates = list(dict.fromkeys(at for each in reversals for at in each.turned_by))
    variables = case.design.variables_of([*terms, *covariates])
    severity = case.severity(terms, "caution")
    return SignReversal(reversals, covariates, severity=severity, variables=variables)
