"""A sample of the residuals beside the model's own columns, for what no sum of powers shows."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array, Variable
from unknot.diagnostics.missed_curve import curve_in
from unknot.diagnostics.specification import MOST_SQUARES, before_absorbing, with_columns
from unknot.inference.distributions import f_tail
from unknot.models.model import Model
from unknot.models.residuals import residuals

_SAMPLE = 4_000
_NEAREST, _FEWEST = 0.15, 8
"""The share and the number of rows whose spread stands for that at a value."""


class Bend(NamedTuple):
    """A linear spline in one term, fitted to the residuals."""

    term: int
    distinct: int
    knots: Array
    share: float
    p_value: float


class _Sample(NamedTuple):
    rows: Array
    residuals: Array
    columns: dict[int, Array]
    """By term, for the main effects of one column."""


def _sample(model: Model) -> _Sample:
    design = model.design
    terms = [at for at, term in enumerate(design.formula.terms) if len(term.parts) == 1]
    terms = [at for at in terms if design.df[at] == 1][:MOST_SQUARES]

    def step(batch: Batch) -> list[Array]:
        found = residuals(model, batch)
        values = before_absorbing(model, batch, found)[0].some(design.firsts[terms])
        return [np.column_stack([batch.rows, found.pearson, values])[found.block.used]]

    def gathered() -> _Sample:
        some = replace(model.rows, most=_SAMPLE * model.source.height // model.n)
        rows, errors, *columns = np.vstack(some.run(step)).T
        return _Sample(rows, errors, dict(zip(terms, columns, strict=True)))

    return model.remember("residual sample", gathered)


def bends(model: Model, terms: list[int]) -> list[Bend]:
    """Of some terms, the strongest first. They show a step or a plateau, as no square does."""

    def fitted() -> list[Bend]:
        _, errors, columns = _sample(model)
        curves = ((at, curve_in(errors, columns[at])) for at in terms if at in columns)
        found = [
            Bend(at, len(np.unique(columns[at])), each.knots, each.share, each.p_value)
            for at, each in curves
            if each
        ]
        return sorted(found, key=lambda each: each.p_value)

    return model.remember(("bends", *terms), fitted)


def with_bend(model: Model, bend: Bend) -> Model:
    """The fit with that spline, whose further terms come last."""
    column = model.design.firsts[[bend.term]]

    def beyond(knot: float, batch: Batch) -> Variable:
        return Variable(
            np.maximum(model.design.unabsorbed.code(batch).some(column)[:, 0] - knot, 0)
        )

    made = {f"\0knot{at}": partial(beyond, knot) for at, knot in enumerate(bend.knots[1:-1])}
    return with_columns(model, model.design.formula.variables, made)


def variance_near(model: Model, rows: list[int], rest: Model, level: float) -> float:
    """How many times the average the variance is, among other rows that are like some in a term.

    `rest` leaves those rows out. It is 1 unless the variance is greater there beyond chance.
    """
    whole, (_, errors, columns) = _sample(model), _sample(rest)
    chosen, squared = np.isin(whole.rows, rows), errors**2
    count = max(int(_NEAREST * len(errors)), _FEWEST)
    if not chosen.any() or len(errors) < count + _FEWEST:
        return 1
    ratio = 1.0
    for term, values in columns.items():
        distance = np.abs(values - np.median(whole.columns[term][chosen]))
        near = distance <= np.sort(distance)[count - 1]
        if (far := np.count_nonzero(~near)) >= _FEWEST and squared[~near].any():
            times = squared[near].mean() / squared[~near].mean()
            if f_tail(times, near.sum(), far) * len(columns) < level:
                typical = np.median(squared[near]) / (np.median(squared) or np.inf)
                ratio = max(ratio, min(squared[near].mean() / squared.mean(), typical))
    return ratio
