"""Predictors that do not vary in the rows used."""

from dataclasses import dataclass

from unknot.engine.triangular import norms
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence

_FEW_ROWS = 300
"""By the rule of three, a category of 1% may well be absent from so many."""


@dataclass(frozen=True)
class Constant(Evidence):
    values: dict[int, float | str]
    """For each term, its one number or level."""


def find(case: Case, earlier: Earlier) -> list[Constant]:
    if not (terms := constant_terms(case)):
        return []
    values = {term: _value(case, term) for term in terms}
    categories = all(isinstance(each, str) or round(each, 9) in (0, 1) for each in values.values())
    severity = "note" if categories and case.model.n <= _FEW_ROWS else "caution"
    if case.exposure.intersection(terms):
        severity = "serious"
    return [Constant(values, severity=severity, variables=case.design.variables_of(terms))]


def flat_terms(case: Case) -> tuple[set[int], set[int]]:
    """The terms that never vary, and those that vary only between the levels that are absorbed."""
    regression, spans = case.model.base, case.design.spans
    if not len(regression.repeated) or case.model.n < 2:
        return set(), set()
    flat = set(regression.repeated[regression.flat].tolist())
    terms = {term for term, span in enumerate(spans) if flat.issuperset(span)}
    between = norms(regression.between.T) > 1e-9 * norms(regression.root.T)
    absorbed = {term for term in terms if between[spans[term]].any()}
    return terms - absorbed, absorbed


def constant_terms(case: Case) -> list[int]:
    """Terms that never vary, short of those that owe it to a lower-order relative."""
    design, (terms, _) = case.design, flat_terms(case)
    return sorted(
        term
        for term in terms
        if len(design.formula.terms[term].parts) == 1
        and terms.isdisjoint(design.hierarchy.lower.get(term, ()))
    )


def _value(case: Case, term: int) -> float | str:
    first, root = case.design.firsts[term], case.model.base.root
    for factor, level in case.design.columns[first].cell:
        return factor.names[level]
    return float(root[0, first] / root[0, 0])
