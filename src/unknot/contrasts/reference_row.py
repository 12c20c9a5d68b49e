"""The row against which hazards are given, since a Cox model estimates only their ratios.

As in R's predict.coxph, a number is at its mean unless it is coded 0 and 1. Unlike there, a product
or a power is that of those values, and not at a mean of its own.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Node
from unknot.models.model import Model


@dataclass(frozen=True, eq=False)
class ReferenceRow:
    """Each factor is at its reference level, but a stratum is that of the row compared."""

    design: Design
    values: Mapping[Node, Array]
    """Of each number, or of each column of a basis such as `ns`."""

    @cached_property
    def _columns(self) -> Array:
        """The model's own columns there, in whichever stratum a column is for."""
        strata = self.design.formula.strata
        return np.array(
            [
                prod(self.values[node][at or 0] ** power for (node, at), power in column.powers)
                if all(not level or factor.node in strata for factor, level in column.cell)
                else 0.0
                for column in self.design.columns
            ],
            dtype=float,
        )

    def working(self, batch: Batch) -> Array:
        """Its working columns, for each row of a batch."""
        design = self.design
        strata = [each for node, each in design.factors.items() if node in design.formula.strata]
        codes = {factor: factor.codes(batch, design.learnt) for factor in strata}
        rows = np.tile(self._columns, (len(batch) if strata else 1, 1))
        for at, column in enumerate(design.columns):
            for factor, level in column.cell:
                if factor in codes:
                    rows[:, at] *= codes[factor] == level
        return design.centring.to_working_weights(rows)


def reference_row(model: Model) -> ReferenceRow | None:
    """None for a model whose predictions are not relative."""
    if not model.censored:
        return None
    return model.remember("reference row", lambda: ReferenceRow(model.design, _values(model)))


def _values(model: Model) -> dict[Node, Array]:
    if model.completed:
        copies = list(map(_values, model.completed))
        return {node: np.mean([each[node] for each in copies], axis=0) for node in copies[0]}
    design = model.design
    nodes = dict.fromkeys(base.node for column in design.columns for base, _ in column.powers)

    def step(batch: Batch) -> tuple[float, dict[Node, Array], dict[Node, int]]:
        block = design.code(batch)
        weights = block.prior[block.used]
        values = {node: numbers(node, batch, design.learnt)[block.used] for node in nodes}
        sums = {node: np.atleast_1d(weights @ each) for node, each in values.items()}
        not_binary = {node: np.sum((each != 0) & (each != 1)) for node, each in values.items()}
        return weights.sum(), sums, not_binary

    weight, sums, not_binary = model.rows.run(step)
    return {node: sums[node] / weight if not_binary[node] else np.zeros(1) for node in nodes}
