"""Which terms, and which of their values, are behind a separation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.design.factors import Factor
from unknot.engine.triangular import squares
from unknot.errors import InputError
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Node
from unknot.models.model import Model, Need
from unknot.models.separation import Separation, find_separation
from unknot.models.submodels import submodel

_MOST_SEARCHES = 30
_MOST_REFITTED = 12


def separation_by(model: Model, terms: list[int]) -> Separation:
    """What some terms separate by themselves, with their lower-order terms."""
    design = model.design
    lower = [each for term in terms for each in design.hierarchy.lower.get(term, ())]
    columns = np.unique([*design.columns_of([*terms, *lower]), *design.centring.constant])
    return find_separation(replace(model.likelihood, columns=columns))


def responsible(model: Model, found: Separation, terms: list[int]) -> list[int]:
    """As few of some terms as separate the same rows."""
    design = model.design

    def suffice(some: list[int]) -> bool:
        return separation_by(model, some).rows == found.rows

    # By correlation with the outcome, so that the order of the formula does not matter.
    root = model.base.summary.root[1:]
    strength = (root[:, -1] @ root) ** 2 / np.maximum(squares(root.T), np.finfo(float).tiny)
    terms = sorted(terms, key=lambda term: -strength[design.spans[term]].max())
    for term in terms[:3]:
        if len(terms) == 1 or suffice([term]):
            return [term]
    sizes = (2**power for power in range(1, (len(terms) - 1).bit_length()))
    terms = next((terms[:size] for size in sizes if suffice(terms[:size])), terms)
    for term in terms[::-1][:_MOST_SEARCHES]:
        if len(terms) > 1 and suffice(rest := [other for other in terms if other != term]):
            terms = rest
    return sorted(terms)


def sufficient(model: Model, suspects: list[int]) -> list[int]:
    """By refits: one term that separates by itself, or those left when no more can go."""
    if not (1 < len(suspects) <= _MOST_REFITTED and model.has(Need.SUBMODELS)):
        return suspects

    def suffice(terms: list[int]) -> bool:
        lower = (each for term in terms for each in model.design.hierarchy.lower.get(term, ()))
        try:
            return bool(submodel(model, sorted({*terms, *lower})).separation)
        except InputError:
            return False

    if (alone := next((term for term in suspects if suffice([term])), None)) is not None:
        return [alone]
    for term in suspects[::-1]:
        if len(rest := [other for other in suspects if other != term]) > 1 and suffice(rest):
            suspects = rest
    return suspects


def separated_rows(model: Model, found: Separation, most: int) -> list[int]:
    problem = model.likelihood

    def step(batch: Batch) -> list[int]:
        return list(batch.rows[found.fits(problem.block(batch))][:most].tolist())

    return problem.rows.run(step, lambda left, right: (left + right)[:most])


@dataclass(frozen=True, eq=False)
class Pure:
    """Values of a term's parts at which the outcome is always the same."""

    outcome: int
    values: Array
    """The two ends of a number's range, or a row of level positions for each cell of factors."""
    rows: int


def pure_cells(model: Model, found: Separation, factors: Sequence[Factor]) -> list[Pure]:
    design, shape = model.design, [len(factor.levels) for factor in factors]

    def step(batch: Batch) -> Array:
        block = design.code(batch)
        codes = [factor.codes(batch, design.learnt)[block.used] for factor in factors]
        kinds = np.where(found.fits(block), block.outcome, 2)[block.used].astype(int)
        cells = np.ravel_multi_index([kinds, *codes], [3, *shape])
        return np.bincount(cells, minlength=3 * prod(shape))

    counts = model.rows.run(step).reshape(3, *shape)
    whole = (counts > 0) & (counts == counts.sum(axis=0))
    return [
        Pure(outcome, np.argwhere(whole[outcome]), int(counts[outcome][whole[outcome]].sum()))
        for outcome in (0, 1)
        if whole[outcome].any()
    ]


def pure_ranges(model: Model, found: Separation, part: Node) -> list[Pure]:
    """For a number that separates the rows by itself."""
    design = model.design

    def step(batch: Batch) -> list[Array]:
        block, values = design.code(batch), numbers(part, batch, design.learnt)
        sides = (values[found.fits(block) & block.used & (block.outcome == y)] for y in (0, 1))
        return [np.array([(v.min(initial=np.inf), v.max(initial=-np.inf), len(v)) for v in sides])]

    lows, highs, counts = np.array(model.rows.run(step)).T
    return [
        Pure(outcome, np.array([lows[outcome].min(), highs[outcome].max()]), int(rows))
        for outcome, rows in enumerate(counts.sum(axis=1))
        if rows
    ]
