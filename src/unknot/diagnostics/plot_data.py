"""What pictures need of the rows: some variables' values, and added-variable residuals."""

from collections.abc import Sequence

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.triangular import squares
from unknot.formula.evaluate import numbers
from unknot.formula.functions import BASES, FACTORS, subject
from unknot.formula.syntax import Call, Node
from unknot.models.model import Model
from unknot.models.residuals import residuals
from unknot.models.rows import picked, rows_for


def variable_in(part: Node) -> Node:
    """The x of `poly(x, 2)` or of a spline, and any other part as it is."""
    return subject(part) if isinstance(part, Call) and part.function in BASES else part


def unarranged(node: Node) -> Node:
    """Without calls such as `factor` that only arrange its levels."""
    while isinstance(node, Call) and node.function in FACTORS - {"addNA", "collapse"}:
        node = subject(node)
    return node


def values_of(model: Model, nodes: Sequence[Node], most: int | None = None) -> Array:
    """A row for each node, over the model's rows or an even sample. A level is its position."""
    design = model.design
    factors = dict(design.factors)
    if design.outcome and design.outcome.factor:
        factors[design.outcome.node] = design.outcome.factor

    def step(batch: Batch) -> list[Array]:
        values = [
            factors[node].codes(batch, design.learnt)
            if node in factors
            else numbers(node, batch, design.learnt)
            for node in nodes
        ]
        return [np.array(values, float)[:, picked(model, batch, most / model.n if most else 1)]]

    return np.hstack(rows_for(model, nodes).run(step))


def added_variables(model: Model, columns: Array) -> tuple[Array, Array]:
    """For each column, what the others leave of it and of the outcome, under the fit's weights.

    With V the inverse cross-products, the first is X V[j] / V[j, j], so no refit is needed.
    """
    regression = model.fit
    own = regression.cov_factor[columns]
    weights = own @ regression.working.cov_factor.T / squares(own)[:, None]

    def step(batch: Batch) -> list[Array]:
        found = residuals(model, batch)
        left = [found.block.times(each) * np.sqrt(found.weights) for each in weights]
        return [np.array([found.pearson, *left])[:, found.block.used]]

    found = np.hstack(model.rows.run(step))
    return found[1:], found[0] + regression.estimates[columns, None] * found[1:]
