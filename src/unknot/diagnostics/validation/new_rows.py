"""Rows with their outcomes that a model was not fitted to."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from unknot.data.source import Batch
from unknot.design.trials import check_counts
from unknot.diagnostics.validation.held import Held, hold
from unknot.errors import InputError
from unknot.models.model import Model
from unknot.models.new_rows import open_new_rows


def hold_new_rows(model: Model, data: Any) -> Held:
    """They need no clusters or strata of a survey, but a weighted model needs their weights."""
    formula = replace(model.design.formula, auxiliary=(), requires=(), weights=model.spec.weights)
    design = replace(model.design, formula=formula)
    own = replace(model, base=replace(model.base, design=design))
    held = hold(own, open_new_rows(own, data, formula.variables))
    _check_outcomes(model, held)
    return held


def left_out(held: Held) -> Counter[str]:
    """How many rows lack each variable."""
    design = held.design
    return design.rows(held.source).run(lambda batch: design.missing(batch, design.code(batch)))


def _check_outcomes(model: Model, held: Held) -> None:
    outcome, values = held.design.outcome, held.outcomes.values
    assert outcome
    if len(values) < 2:
        raise InputError(
            f"Of the {held.source.height:,} new rows, {len(values)} can be used. Each needs the "
            "outcome and every predictor, with no level that the model has not seen."
        )
    wrong = np.zeros(len(values), bool)
    if outcome.survival or outcome.factor:
        wrong = (values != 0) & (values != 1)
    elif model.family.support:
        wrong = model.family.support.excludes(values, held.design.weighted)
    if wrong.any():
        raise InputError(
            f"In {wrong.sum():,} of the new rows, {outcome.node} has a value that this "
            f"{model.family.title} model cannot have. Code it as in the rows that were fitted."
        )
    if trials := outcome.trials:

        def check(batch: Batch) -> int:
            check_counts(trials, batch, held.design.code(batch).used)
            return 0

        held.design.rows(held.source).run(check)
    if outcome.survival and not values.any():
        raise InputError("None of the new rows that can be used has the event.")
    if np.ptp(values) == 0 and not outcome.survival:
        raise InputError(
            f"{outcome.node} has the same value in all the new rows that can be used, so they "
            "cannot show how well the model tells outcomes apart."
        )
