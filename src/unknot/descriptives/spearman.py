"""Spearman's correlation, which is Pearson's on ranks."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from unknot.data.formats.frames import from_array
from unknot.data.streaming.streams import from_sample, room
from unknot.data.variables import Array
from unknot.descriptives.association import Associations, associations
from unknot.design.design import learn_design
from unknot.engine.passes import thread_count
from unknot.formula.syntax import Name
from unknot.formula.terms import Formula, Term
from unknot.models.fitting import fit_design
from unknot.models.model import Model, Need
from unknot.models.rows import gather
from unknot.models.spec import Spec
from unknot.models.weights import population_weights


def spearman(model: Model, found: Associations) -> tuple[Array, list[str]]:
    """The matrix on the model's rows, under its given weights, with a note if it is of a sample."""
    matrix = np.full(found.value.shape, np.nan)
    numeric = np.flatnonzero(~found.categorical)
    has_ranks = model.has(Need.VALUES, Need.OBSERVED) and not model.design.absorbed
    if len(numeric) < 2 or not has_ranks:
        return matrix, []
    nodes = [found.nodes[at] for at in numeric]
    share = room(model.source, len(nodes))
    weights = model.design.formula.weights
    rows, values = gather(model, [*nodes, *([Name(weights)] if weights else [])], share)
    with ThreadPoolExecutor(thread_count()) as pool:
        cases = values[:, -1] if population_weights(model.spec, model.source) else None
        list(pool.map(partial(_rank, cases), values.T[: len(nodes)]))
    source = from_array(values)
    terms = tuple(Term((Name(name),)) for name in source.names[: len(nodes)])
    formula = Formula(None, terms, weights=source.names[-1] if weights else None)
    ranks = fit_design(Spec(), learn_design(formula, source), source)
    matrix[np.ix_(numeric, numeric)] = associations(ranks).value
    used = model.n - model.copies
    note = f"Spearman's correlations {from_sample(len(rows), used)}"
    return matrix, [note] if len(rows) < used else []


def _rank(cases: Array | None, values: Array) -> None:
    """In place, among the cases that the rows stand for. Ties share the mean of their ranks."""
    order = np.argsort(values)
    ordered = values[order]
    edges = np.flatnonzero(np.concatenate([[True], ordered[1:] != ordered[:-1], [True]]))
    below = edges if cases is None else np.append(0, np.cumsum(cases[order] / cases.mean()))[edges]
    values[order] = np.repeat((below[:-1] + below[1:] + 1) / 2, np.diff(edges))
