"""What a collinear group looks like in pairs."""

from typing import NamedTuple

import numpy as np

from unknot.findings.case import Case
from unknot.inference.distributions import Test, chi_squared_test
from unknot.models.model import Need

_MOST_PAIRS = 3


class Correlations(NamedTuple):
    closest: dict[tuple[int, int], float]
    """Of a few pairs whose members are each other's closest, the strongest first."""
    weakest: float
    """Of all pairs, unsigned."""


class AssociatedFactors(NamedTuple):
    terms: list[int]
    cramers_v: float
    test: Test | None
    """Pearson's test needs independent rows, so with clusters there is none."""


Pairwise = Correlations | AssociatedFactors


def pairwise(case: Case, terms: list[int]) -> Pairwise | None:
    """`terms` start with the most inflated."""
    model, design = case.model, case.design
    if not model.base.constant:
        return None
    if (design.df[terms] == 1).all() and design.hierarchy.lower.keys().isdisjoint(terms):
        return _correlations(case, terms)
    lead, *others = terms
    pair = [lead, max(others, key=lambda term: abs(case.attribution.closeness(lead, term)))]
    parts = [design.formula.terms[term].parts for term in pair]
    if not all(len(each) == 1 and each[0] in design.factors for each in parts):
        return None
    v = abs(case.attribution.closeness(*pair))
    test = chi_squared_test(model.n_within * v**2 * design.df[pair].min(), design.df[pair].prod())
    countable = model.spec.independent_rows and model.has(Need.OBSERVED)
    return AssociatedFactors(pair, v, test if countable else None)


def _correlations(case: Case, terms: list[int]) -> Correlations:
    columns = case.design.firsts[terms]
    upper = np.triu(case.attribution.cosines[np.ix_(columns, columns)], 1)
    weakest = np.abs(upper[np.triu_indices(len(terms), 1)]).min()
    sizes = np.abs(upper + upper.T).round(9) - np.eye(len(terms))
    nearest = sizes.argmax(axis=1).tolist()
    pairs = [(at, other) for at, other in enumerate(nearest) if at < other and nearest[other] == at]
    pairs.sort(key=lambda pair: -sizes[pair])
    closest = {(terms[one], terms[other]): upper[one, other] for one, other in pairs[:_MOST_PAIRS]}
    return Correlations(closest, weakest)
