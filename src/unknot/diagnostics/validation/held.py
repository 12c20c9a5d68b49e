"""Rows that are coded once and kept."""

from dataclasses import dataclass, replace

import numpy as np

from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import require_room
from unknot.data.variables import Array
from unknot.design.design import Design
from unknot.diagnostics.validation.outcomes import CensoredOutcomes, Outcomes
from unknot.models.families.risk_sets import find_risk_sets
from unknot.models.model import Model

_MOST_CELLS = 30_000_000
"""Of a design that is kept. A larger one is coded afresh in each pass."""


@dataclass(frozen=True, eq=False)
class Held:
    """The rows of a source that a design can code."""

    design: Design
    source: Source
    outcomes: Outcomes
    columns: Array | None
    """The working columns, unless they are too many to keep."""

    def predictor(self, estimates: Array) -> Array:
        """Without any offset."""
        if self.columns is not None:
            return self.columns @ estimates

        def step(batch: Batch) -> list[Array]:
            block = self.design.code(batch)
            return [block.times(estimates)[block.used]]

        return np.concatenate(self.design.rows(self.source).run(step))


def hold(model: Model, source: Source) -> Held:
    design = model.design
    require_room(source, 10, "Validation", "Pass a sample.")
    has_room = source.height * len(design.columns) <= _MOST_CELLS

    def step(batch: Batch) -> tuple[list[Array], ...]:
        block = design.code(batch)
        own = batch.positions, block.outcome, block.prior, block.offset + np.zeros(len(batch))
        columns = [block.full()[block.used, :-1]] if has_room else []
        return columns, *([each[block.used]] for each in own)

    columns, *parts = design.rows(source).run(step)
    positions, values, weights, offset = map(np.concatenate, parts)
    outcomes = Outcomes(model.family, values, weights, offset)
    if model.censored and values.any():
        sets = find_risk_sets(design, design.rows(source))
        before = None if sets.before is None else sets.before[positions].astype(np.intp)
        sets = replace(sets, last=sets.last[positions].astype(np.intp), before=before)
        outcomes = CensoredOutcomes(model.family, values, weights, offset, sets, not model.survey)
    kept = np.ascontiguousarray(np.vstack(columns)) if has_room else None
    return Held(design, source, outcomes, kept)
