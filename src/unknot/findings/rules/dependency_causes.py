"""The standard reasons for an exact dependency, and how each is told from the values."""

import re
from math import prod
from typing import NamedTuple

import numpy as np

from unknot.collinearity.compositions import is_whole
from unknot.collinearity.dependencies import Relation
from unknot.collinearity.levels import Level, factor_of, holds_as_given, is_binary, relations_ended
from unknot.data.variables import Array
from unknot.descriptives.crosstabs import count_cells
from unknot.design.factors import Factor
from unknot.findings.case import Case
from unknot.findings.rules.overlap.roles import is_fixed_effects
from unknot.models.regression import Regression

_MOST_CELLS = 4_000_000
_TIME_DUMMIES = 4
_YEAR = re.compile(r"\W?(1[5-9]|20)\d\d(\D|$)")
_AGE, _COHORT = re.compile("age", re.I), re.compile("cohort|birth|born|yob|byear", re.I)


class Repeated(NamedTuple):
    """A term that repeats the others in any data."""

    term: int
    crosses_factors: bool


class Absorbed(NamedTuple):
    by: dict[int, list[int]]
    """For each term, the factor within which it is constant, or the terms that together give it."""
    on_bar: frozenset[int] = frozenset()
    """The terms for which that takes the fixed effects after the formula's bar."""

    def has_fixed_effects(self, case: Case) -> bool:
        return bool(self.on_bar) or any(
            len(terms) > 1 or is_fixed_effects(case, terms[0]) for terms in self.by.values()
        )


class SharedLevel(NamedTuple):
    levels: list[Level]
    """The first is the one that stays."""
    rows: int


class EmptyCells(NamedTuple):
    """An interaction with an empty cell or, if it has a slope, a cell of fewer than two rows."""

    term: int
    factors: list[Factor]
    cells: Array
    has_slope: bool


class InTheData(NamedTuple):
    situation: str | None = None


Cause = Repeated | Absorbed | SharedLevel | EmptyCells | InTheData
TRAP, APC, PARTS = map(InTheData, ("dummy_variable_trap", "age_period_cohort", "compositional"))


def cause_of(case: Case, left: Regression, relations: list[Relation], terms: list[int]) -> Cause:
    """Of some connected relations, which no single factor or shared level accounts for."""
    return (
        _by_construction(case, relations)
        or _sparse_cells(case, relations[0])
        or _standard_sum(case, relations)
        or _absorbed_together(case, left, relations, terms)
        or InTheData()
    )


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


def _sparse_cells(case: Case, relation: Relation) -> EmptyCells | None:
    term = relation.terms[-1]
    factors = case.factors_of(term)
    parts = len(case.design.formula.terms[term].parts)
    own = set(relation.terms) <= {term, *case.design.hierarchy.lower.get(term, ())}
    if not (factors and parts > 1 and own) or prod(len(f.levels) for f in factors) > _MOST_CELLS:
        return None
    has_slope = len(factors) < parts
    cells = np.argwhere(count_cells(case.model, factors) < (2 if has_slope else 1))
    return EmptyCells(term, factors, cells, has_slope) if len(cells) else None


def _standard_sum(case: Case, relations: list[Relation]) -> InTheData | None:
    """The first relation decides. Any others must be its echoes in powers and interactions."""
    design, base, first = case.design, case.model.base, relations[0]
    terms = list(first.terms)
    if any(design.hierarchy.lower.keys().isdisjoint(each.terms) for each in relations[1:]):
        return None
    if not holds_as_given(base, first.weights):
        return None
    if len(terms) == 3 and _is_age_period_cohort(case, first):
        return APC
    weights = np.array([weight for at, weight in first.weights.items() if at])
    if len(terms) < 2 or (design.df[terms] > 1).any() or not np.allclose(weights, weights[0], 1e-4):
        return None
    total = -first.weights.get(0, 0) / weights[0]
    if all(is_binary(base, term) for term in terms):
        return TRAP if np.isclose(total, 1) else None
    means = base.root[0, design.firsts[terms]] / base.root[0, 0]
    return PARTS if (means > 0).all() and (is_whole(total) or len(terms) > 2) else None


def _is_age_period_cohort(case: Case, relation: Relation) -> bool:
    """Three linear trends, of which two are in calendar years or all are over factors' levels."""
    design, base = case.design, case.model.base
    slopes, years = [], 0
    for term in relation.terms:
        weights = [relation.weights.get(at, 0.0) for at in design.spans[term].tolist()]
        if factor := factor_of(design, term):
            steps = np.diff(
                np.unique(np.round(np.divide([0, *weights], max(map(abs, weights))), 6))
            )
            if len(steps) < max(len(weights), 2) or not np.allclose(steps, steps[0], 1e-3):
                return False
            years += all(map(_YEAR.match, factor.names))
        elif len(weights) == 1:
            mean = base.root[0, design.firsts[term]] / base.root[0, 0]
            sd = base.deviations[design.firsts[term]] / abs(base.root[0, 0])
            years += bool(1700 < mean < 2100 and sd < 60)
            slopes.append(abs(weights[0]))
        else:
            return False
    names = [design.labels[term] for term in relation.terms]
    named = any(map(_AGE.search, names)) and any(map(_COHORT.search, names))
    return np.allclose(slopes, slopes[:1], 1e-4) and (years == 2 or not slopes or named)


def _absorbed_together(
    case: Case, left: Regression, relations: list[Relation], terms: list[int]
) -> Absorbed | None:
    """Numbers that are a unit's effect plus a period's, as age is."""
    design, base = case.design, case.model.base
    fixed = [term for term in terms if factor_of(design, term) or is_binary(base, term)]
    rest = [term for term in terms if term not in fixed]
    by_hand = [term for term in fixed if design.df[term] == 1 < case.dummies[term]]
    on_bar = not all(holds_as_given(base, each.weights) for each in relations)
    is_large = any(is_fixed_effects(case, term) for term in fixed)
    if not (on_bar or is_large or len(by_hand) >= _TIME_DUMMIES):
        return None
    if (
        not relations_ended(left, design.columns_of(rest))
        == design.df[rest].sum()
        == len(relations)
    ):
        return None
    return Absorbed(dict.fromkeys(rest, fixed), frozenset(rest if on_bar else ()))
