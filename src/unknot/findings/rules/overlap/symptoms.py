"""What a collinear group looks like in pairs."""

from typing import NamedTuple

import numpy as np

from unknot.findings.case import Case
from unknot.inference.distributions import Test, chi_squared_test
from unknot.models.model import Need


class Correlations(NamedTuple):
    """Over the pairs of a group of numbers. They are unsigned, unless there is only one."""

    weakest: float
    strongest: float


class AssociatedFactors(NamedTuple):
    terms: list[int]
    cramers_v: float
    test: Test | None
    """Pearson's test needs independent rows, so with clusters there is none."""


Pattern = Correlations | AssociatedFactors


def pattern(case: Case, terms: list[int]) -> Pattern | None:
    """`terms` start with the most inflated."""
    model, design = case.model, case.design
    if not model.base.constant:
        return None
    if (design.df[terms] == 1).all() and design.hierarchy.lower.keys().isdisjoint(terms):
        columns = design.firsts[terms]
        pairs = case.attribution.cosines[np.ix_(columns, columns)][np.triu_indices(len(terms), 1)]
        pairs = np.abs(pairs) if len(pairs) > 1 else pairs
        return Correlations(pairs.min(), pairs.max())
    lead, *others = terms
    pair = [lead, max(others, key=lambda term: abs(case.attribution.closeness(lead, term)))]
    parts = [design.formula.terms[term].parts for term in pair]
    if not all(len(each) == 1 and each[0] in design.factors for each in parts):
        return None
    v = abs(case.attribution.closeness(*pair))
    test = chi_squared_test(model.n_within * v**2 * design.df[pair].min(), design.df[pair].prod())
    countable = model.spec.independent_rows and model.has(Need.OBSERVED)
    return AssociatedFactors(pair, v, test if countable else None)
