"""Which terms, and which of their values, are behind a separation."""

from dataclasses import dataclass, replace

import numpy as np

from unknot.engine.triangular import squares
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Node
from unknot.models.model import Model
from unknot.models.separation import Separation, find_separation
from unknot.sources.source import Batch
from unknot.sources.variables import Array

_MOST_SEARCHES = 30


def responsible(model: Model, found: Separation, terms: list[int]) -> list[int]:
    """As few of some terms as separate the same rows."""
    design = model.design

    def suffice(some: list[int]) -> bool:
        lower = [each for term in some for each in design.hierarchy.lower.get(term, ())]
        columns = np.unique([*design.columns_of([*some, *lower]), *design.centring.constant])
        return find_separation(replace(model.problem, columns=columns)).rows == found.rows

    # By correlation with the outcome, so that the order of the formula does not matter.
    root = model.base.summary.root[1:]
    strength = (root[:, -1] @ root) ** 2 / np.maximum(squares(root.T), np.finfo(float).tiny)
    terms = sorted(terms, key=lambda term: -strength[design.spans[term]].max())
    for term in terms[:3]:
        if len(terms) == 1 or suffice([term]):
            return [term]
    for term in terms[::-1][:_MOST_SEARCHES]:
        if len(terms) > 1 and suffice(rest := [other for other in terms if other != term]):
            terms = rest
    return sorted(terms)


def separated_rows(model: Model, found: Separation) -> Array:
    problem = model.problem
    return np.concatenate(problem.rows.run(lambda b: [b.rows[found.fits(problem.block(b))]]))


@dataclass(frozen=True, eq=False)
class Pure:
    """Values of a term's parts at which the outcome is always the same."""

    outcome: float
    values: Array
    """A row for each combination, with a factor's level given by its position."""
    rows: int


def pure_values(model: Model, found: Separation, parts: tuple[Node, ...]) -> list[Pure]:
    design = model.design

    def step(batch: Batch) -> list[Array]:
        block = design.code(batch)
        keys = [
            design.factors[part].codes(batch, design.learnt)
            if part in design.factors
            else numbers(part, batch, design.learnt)
            for part in parts
        ]
        return [np.column_stack([found.fits(block), block.outcome, *keys])[block.used]]

    table = np.vstack(design.rows(model.source).run(step))
    values, places, sizes = np.unique(table[:, 2:], axis=0, return_inverse=True, return_counts=True)
    pure = []
    for outcome in np.unique(table[table[:, 0] == 1, 1]):
        fitted = (table[:, 0] == 1) & (table[:, 1] == outcome)
        if (whole := np.bincount(places.ravel(), fitted) == sizes).any():
            pure.append(Pure(outcome, values[whole], int(sizes[whole].sum())))
    return pure
