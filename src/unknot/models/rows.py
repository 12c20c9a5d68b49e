"""A model's own rows again: their values, and other fits on the same or reweighted rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from unknot.data.source import Batch, Source
from unknot.data.streaming.streams import overlaid
from unknot.data.variables import Array, Variable
from unknot.design.design import Design
from unknot.design.screening import complete
from unknot.engine.passes import Rows
from unknot.errors import InputError
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Name, Node, names_in
from unknot.models.fitting import refit_design
from unknot.models.model import Model

WEIGHTS = "\0weights"
"""The name of a column of weights added to the data. No real column has it."""

_MOST_CELLS = 5_000_000


def usable(model: Model, batch: Batch) -> Array:
    """Which rows of a batch are the model's."""
    return complete(model.design.formula, batch) if model.missing else np.ones(len(batch), bool)


def eligible_rows(model: Model, batch: Batch) -> Array:
    """The rows that would be the model's if no predictor were missing."""
    return complete(replace(model.design.formula, terms=()), batch)


def picked(model: Model, batch: Batch, share: float = 1) -> Array | slice:
    """An index to the `usable` rows, or to a fair share of them. If it can, it spares a copy."""
    if share < 1:
        return usable(model, batch) & batch.scattered(share)
    return usable(model, batch) if model.missing else slice(None)


def rows_for(model: Model, nodes: Sequence[Node]) -> Rows:
    """Where to run a pass that evaluates some expressions in the `usable` rows."""
    rows = model.rows if model.missing else replace(model.rows, names=())
    return rows.also(names_in(*nodes))


def gather(
    model: Model, nodes: Sequence[Node], share: float = 1, most: int | None = None
) -> tuple[Array, Array]:
    """The numbers of the model's rows, and the expressions' values there.

    A `share` of the rows is a fair sample. About `most` of them is quicker, but may not be fair.
    """

    def step(batch: Batch) -> tuple[list[Array], list[Array]]:
        used = picked(model, batch, share)
        values = [numbers(node, batch, model.design.learnt)[used] for node in nodes]
        rows = batch.rows[used]
        return [rows], [np.reshape(values, (len(nodes), len(rows)))]

    if most is not None:
        most = most * model.source.height // model.n
    rows, values = replace(rows_for(model, nodes), most=most).run(step)
    return np.concatenate(rows), np.hstack(values).T


def values_at(model: Model, nodes: Sequence[Node], rows: Sequence[int]) -> Array:
    """The expressions' values in some rows, which are given by number and in order."""

    def step(batch: Batch) -> list[list[float]]:
        chosen = map(batch.row, np.flatnonzero(np.isin(batch.rows, rows)).tolist())
        return [[numbers(node, row, model.design.learnt)[0] for node in nodes] for row in chosen]

    return np.array(replace(model.rows, names=names_in(*nodes)).run(step))


def ranges(model: Model, nodes: Sequence[Node]) -> Array:
    """For each expression, its least and greatest value in the model's rows."""

    def step(batch: Batch) -> Array:
        used = picked(model, batch)
        columns = (numbers(node, batch, model.design.learnt)[used] for node in nodes)
        return np.array([(v.min(initial=np.inf), -v.max(initial=-np.inf)) for v in columns])

    if not nodes:
        return np.empty((0, 2))
    return rows_for(model, nodes).run(step, lambda left, right: np.minimum(left, right)) * [1, -1]


def weighted_by(model: Model, times: Callable[[Batch], Array | int]) -> tuple[Design, Source]:
    """The design with each weight multiplied, and 0 where the model has no row, and its source."""
    formula = model.design.formula

    def weights(batch: Batch) -> Variable:
        given = numbers(Name(formula.weights), batch, {}) if formula.weights else 1.0
        return Variable(np.where(usable(model, batch), given, 0) * times(batch))

    needs = rows_for(model, [*map(Name, filter(None, [formula.weights, *formula.auxiliary]))]).names
    design = replace(model.design, formula=replace(formula, weights=WEIGHTS))
    return design, overlaid(model.source, needs, {WEIGHTS: weights})


def reweighted(model: Model, times: Callable[[Batch], Array]) -> Model:
    """The same design under other weights, which is how rows are left out or resampled."""
    return refit_design(model, *weighted_by(model, times))


def leaving_out(model: Model, rows: Sequence[int]) -> Model | None:
    """The model without some rows, given by number. None if what is left cannot be fitted."""
    try:
        return reweighted(model, lambda batch: ~np.isin(batch.rows, rows))
    except InputError:
        return None


def can_gather(model: Model) -> bool:
    """Whether the whole design is small enough to be held at once."""
    return model.n * len(model.design.columns) <= _MOST_CELLS
