"""Exact relations among the columns, each traced to its cause."""

from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np

from unknot.collinearity.dependencies import Relation
from unknot.collinearity.grouping import connected
from unknot.data.variables import Array
from unknot.descriptives.crosstabs import count_cells
from unknot.design.factors import Factor
from unknot.findings.case import Case
from unknot.findings.evidence import Earlier, Evidence
from unknot.findings.rules.constant import constant_terms

_MOST_CELLS = 4_000_000


class Repeated(NamedTuple):
    """A term that repeats the others in any data."""

    term: int
    crosses_factors: bool


class Nested(NamedTuple):
    terms: list[int]
    """The coarser first."""
    coarse: Factor
    fine: Factor


class SparseCells(NamedTuple):
    """An interaction with an empty cell or, if it has a slope, a cell of fewer than two rows."""

    term: int
    factors: list[Factor]
    cells: Array
    has_slope: bool


class InTheData(NamedTuple):
    spare: list[int]
    """Terms whose removal would end it. It is empty if they are protected."""


@dataclass(frozen=True)
class Dependency(Evidence):
    relations: list[Relation]
    cause: Repeated | Nested | SparseCells | InTheData


def find(case: Case, earlier: Earlier) -> list[Dependency]:
    if not case.relations:
        return []
    with_higher = case.design.hierarchy.with_higher
    constants = set(with_higher(constant_terms(case)))
    relations = [each for each in case.relations if constants.isdisjoint(each.terms)]
    # The same cause shows again in each interaction of its members.
    groups = connected(with_higher(each.terms) for each in relations)
    return [
        _evidence(case, [each for each in relations if each.terms[0] in group]) for group in groups
    ]


def _evidence(case: Case, relations: list[Relation]) -> Dependency:
    terms = sorted({term for each in relations for term in each.terms})
    cause = (
        _by_construction(case, relations)
        or _nested(case, terms)
        or _sparse_cells(case, relations[0])
        or InTheData(_spare(case, relations))
    )
    severity = "caution" if case.severity(terms, "serious") == "note" else "serious"
    variables = case.design.variables_of(terms)
    return Dependency(relations, cause, severity=severity, variables=variables, explains=variables)


def _spare(case: Case, relations: list[Relation]) -> list[int]:
    hierarchy, df = case.design.hierarchy, case.design.df
    spare: list[int] = []
    for each in relations:
        if set(each.terms).isdisjoint(hierarchy.with_higher(spare)):
            if not (choices := case.droppable(each.terms)):
                return []
            # Of a factor and a column that it determines, the column is the one to spare.
            spare.append(min(choices, key=lambda term: (term in hierarchy.higher, df[term], -term)))
    return spare


def _by_construction(case: Case, relations: list[Relation]) -> Repeated | None:
    """A relation that would hold in any data, as for R's a:b without a and b."""
    for relation in relations:
        columns = {at: case.design.columns[at] for at in relation.weights}
        factors = list({factor for column in columns.values() for factor, _ in column.cell})
        shape = [len(factor.levels) for factor in factors]
        if prod(shape) > _MOST_CELLS:
            continue
        sums = {column.powers: np.zeros(shape) for column in columns.values()}
        for at, column in columns.items():
            cell = tuple(dict(column.cell).get(factor, slice(None)) for factor in factors)
            sums[column.powers][cell] += relation.weights[at]
        scale = max(map(abs, relation.weights.values()))
        if all(np.abs(total).max() < 1e-6 * scale for total in sums.values()):
            return Repeated(relation.terms[-1], len(case.factors_of(relation.terms[-1])) > 1)
    return None


def _nested(case: Case, terms: list[int]) -> Nested | None:
    mains = [term for term in terms if term not in case.design.hierarchy.lower]
    pair = [factor for term in mains for factor in case.factors_of(term)]
    simple = all(len(case.design.formula.terms[term].parts) == 1 for term in mains)
    if not (simple and len(mains) == len(pair) == 2):
        return None
    if len(pair[0].levels) >= len(pair[1].levels):
        mains, pair = mains[::-1], pair[::-1]
    coarse, fine = pair
    if len(coarse.levels) * len(fine.levels) > _MOST_CELLS:
        return None
    if (np.count_nonzero(count_cells(case.model, [fine, coarse]), axis=1) > 1).any():
        return None
    return Nested(mains, coarse, fine)


def _sparse_cells(case: Case, relation: Relation) -> SparseCells | None:
    term = relation.terms[-1]
    factors = case.factors_of(term)
    parts = len(case.design.formula.terms[term].parts)
    own = set(relation.terms) <= {term, *case.design.hierarchy.lower.get(term, ())}
    if not (factors and parts > 1 and own) or prod(len(f.levels) for f in factors) > _MOST_CELLS:
        return None
    has_slope = len(factors) < parts
    cells = np.argwhere(count_cells(case.model, factors) < (2 if has_slope else 1))
    return SparseCells(term, factors, cells, has_slope) if len(cells) else None
