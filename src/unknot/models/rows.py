"""A model's own rows again: their values, and other fits on the same or reweighted rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from unknot.design.screening import complete
from unknot.errors import InputError
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Name, Node
from unknot.models.model import Model, fit_design
from unknot.sources.source import Batch, Source
from unknot.sources.variables import Array, Variable

WEIGHTS = "\0weights"
"""The name of a column of weights added to the data. No real column has it."""


def gather(model: Model, nodes: Sequence[Node], most: int | None = None) -> tuple[Array, Array]:
    """The numbers of the model's rows, or of an even sample, and the expressions' values there."""

    def step(batch: Batch) -> tuple[list[Array], list[Array]]:
        usable = complete(model.design.formula, batch) if model.lacking else slice(None)
        values = [numbers(node, batch, model.design.learnt)[usable] for node in nodes]
        rows = batch.rows[usable]
        return [rows], [np.reshape(values, (len(nodes), len(rows)))]

    if most is not None:  # Enough rows to leave about `most` complete ones.
        most = most * model.source.height // model.n
    rows, values = replace(model.design.rows(model.source), most=most).run(step)
    return np.concatenate(rows), np.hstack(values).T


def row_weights(model: Model) -> Array:
    """For every row of the source, its weight in the model: 0 if it is not used."""
    name = model.design.formula.weights
    rows, values = gather(model, [Name(name)] if name else [])
    weights = np.zeros(model.source.height)
    weights[rows - 1] = values[:, 0] if name else 1
    return weights


def overlaid(source: Source, columns: Mapping[str, Array]) -> Source:
    """A source with some numeric columns replaced or added."""

    def load(names: Sequence[str]) -> list[Variable]:
        return [Variable(columns[n]) if n in columns else source.variable(n) for n in names]

    added = tuple(name for name in columns if name not in source.names)
    return replace(source, names=source.names + added, load=load)


def reweighted(model: Model, weights: Array) -> Model:
    """The same design under other weights, which is how rows are left out or resampled."""
    design = replace(model.design, formula=replace(model.design.formula, weights=WEIGHTS))
    return fit_design(design, overlaid(model.source, {WEIGHTS: weights}))


def leaving_out(model: Model, rows: Sequence[int]) -> Model | None:
    """The model without some rows, given by number. None if what is left cannot be fitted."""
    weights = row_weights(model)
    weights[np.array(rows, dtype=int) - 1] = 0
    try:
        return reweighted(model, weights)
    except InputError:
        return None
