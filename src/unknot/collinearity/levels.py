"""Exact dependencies that come from factors: terms that they absorb, and levels that they share."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from unknot.collinearity.grouping import connected
from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.design.factors import Factor
from unknot.engine.triangular import squares
from unknot.models.regression import Regression

_ROUNDING = 1e-10
"""As a share of a sum of squares."""


class Level(NamedTuple):
    term: int
    at: int
    """Its place in the factor. For a column of 0 and 1, it is the value."""


def factor_of(design: Design, term: int) -> Factor | None:
    """The factor whose main effect a term is."""
    first, *rest = design.formula.terms[term].parts
    return None if rest else design.factors.get(first)


def as_given(regression: Regression, columns: Array | list[int]) -> Array:
    """Columns of the summary, with what absorbed effects took from them."""
    return np.vstack([regression.root[:, columns], regression.between[:, columns]])


def holds_as_given(regression: Regression, weights: Mapping[int, float]) -> bool:
    """Whether a relation is one of the columns themselves, and not only within absorbed effects."""
    columns, sizes = list(weights), np.array([*weights.values()])
    scale = np.abs(sizes) @ regression.overall_deviations[columns]
    return bool(np.linalg.norm(regression.between[:, columns] @ sizes) <= 1e-5 * scale)


def is_binary(regression: Regression, term: int) -> bool:
    """Whether a term is one column of 0 and 1."""
    design = regression.design
    ones, column = as_given(regression, [0, design.firsts[term]]).T
    count = column @ column
    return bool(design.df[term] == 1 and abs(count - ones @ column) < _ROUNDING * count)


def indicators(regression: Regression, term: int) -> Array:
    """Summary columns for every level of a factor or a binary term, the reference included."""
    own = as_given(regression, regression.design.spans[term])
    factor = factor_of(regression.design, term)
    if factor and len(factor.levels) == own.shape[1]:
        return own
    return np.column_stack([as_given(regression, [0])[:, 0] - own.sum(axis=1), own])


def absorbed_terms(regression: Regression, terms: list[int]) -> dict[int, int]:
    """Each of some terms that is constant within the levels of another, and that factor.

    Of two factors that are one grouping, the earlier in the list absorbs the later.
    """
    design = regression.design
    factors = [term for term in terms if factor_of(design, term)]
    found: dict[int, int] = {}
    for factor in sorted(factors, key=lambda term: -design.df[term]):
        if factor in found:
            continue
        levels = indicators(regression, factor)
        levels = levels[1:] / np.sqrt(squares(levels.T))
        for term in terms:
            if term == factor or term in found or term in found.values():
                continue
            lower = design.hierarchy.lower.get(term, [])
            if factor in lower and (len(lower) < 2 or {*lower} - {factor, *found}):
                continue  # An interaction with empty cells.
            if design.df[factor] == 1 and term not in factors:
                continue  # An equation says it better.
            columns = as_given(regression, design.spans[term])[1:]
            total, between = squares(columns.T), squares(columns.T @ levels)
            if total.any() and (total - between <= _ROUNDING * total).all():
                found[term] = factor
    return found


def shared_levels(regression: Regression, terms: list[int]) -> list[list[Level]]:
    """Sets of levels, of factors or binary terms, that hold exactly the same rows."""
    design = regression.design
    terms = [
        term
        for term in terms
        if factor_of(design, term)
        or (len(design.formula.terms[term].parts) == 1 and is_binary(regression, term))
    ]
    if len(terms) < 2:
        return []
    blocks = [indicators(regression, term) for term in terms]
    levels = [Level(t, at) for t, b in zip(terms, blocks, strict=True) for at in range(b.shape[1])]
    columns = np.hstack(blocks)
    counts = squares(columns.T)
    differing = counts[:, None] + counts - 2 * columns.T @ columns
    same = np.argwhere(np.triu(differing < _ROUNDING * counts, 1)).tolist()
    sets = ([levels[at] for at in sorted(each)] for each in connected(same))
    return [each for each in sets if any(design.df[level.term] > 1 for level in each)]


def level_counts(unweighted: Regression, term: int) -> Array:
    return np.rint(squares(indicators(unweighted, term).T)).astype(int)


def relations_ended(regression: Regression, columns: Array | list[int]) -> int:
    """How many exact relations go with some columns. The fit is the same if one goes with each."""
    weights = regression.relations[columns]
    weights = weights[:, weights.any(axis=0)]
    if not weights.size:
        return 0
    weights = (
        weights * (regression.deviations[columns] + regression.noise[columns] + 1e-100)[:, None]
    )
    weights /= np.abs(weights).max(axis=0) + 1e-300
    return int(np.linalg.matrix_rank(weights, 1e-6))
