"""How a categorical or censored outcome falls: in all, by a term's levels, and along a number."""

from collections.abc import Sequence
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np

from unknot.collinearity.levels import is_binary
from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.formula.evaluate import numbers
from unknot.formula.syntax import Node
from unknot.models.model import Model

_MOST_CELLS = 100_000


class Crosstab(NamedTuple):
    counts: Array
    """A row for each level, and a column for each category, or for censoring and the event."""
    levels: list[str]
    """Each as a condition, such as "sex is 'F'"."""


def _outcomes(model: Model) -> int:
    outcome = model.design.outcome
    return len(outcome.categories.levels) if outcome and outcome.categories else 2


def _observed(model: Model) -> Model:
    return model.completed[0] if model.completed else model


def category_counts(model: Model) -> Array:
    """Rows, or the cases that they count. Other weights do not make a category any better known."""
    return model.remember("category counts", lambda: _counts(_observed(model), [], None)[0])


def crosstabs(model: Model, terms: list[int]) -> dict[int, Crosstab]:
    """Of those terms that are factors, or one column of 0 and 1."""
    design, found = model.design, {}
    for term in terms:
        parts = design.formula.terms[term].parts
        if all(part in design.factors for part in parts):
            factors = [design.factors[part] for part in parts]
            if prod(len(each.levels) for each in factors) * _outcomes(model) > _MOST_CELLS:
                continue
            names = ([f"{each.title} is '{name}'" for name in each.names] for each in factors)
            levels = [" and ".join(cell) for cell in product(*names)]
            found[term] = Crosstab(_counts(model, parts, None), levels)
        elif len(parts) == 1 and is_binary(model.base, term):
            levels = [f"{design.labels[term]} is {value}" for value in (0, 1)]
            found[term] = Crosstab(_counts(model, [], parts[0]), levels)
    return found


def _counts(model: Model, factors: Sequence[Node], binary: Node | None) -> Array:
    design = model.design
    sizes = [len(design.factors[each].levels) for each in factors]
    shape = [*([2] if binary else sizes), _outcomes(model)]

    def step(batch: Batch) -> Array:
        block = design.code(batch)
        codes = [design.factors[each].codes(batch, design.learnt) for each in factors]
        codes += [numbers(binary, batch, design.learnt).round()] if binary else []
        used = [each[block.used].astype(np.intp) for each in (*codes, block.outcome)]
        cases = block.prior[block.used] if model.counted else None
        return np.bincount(np.ravel_multi_index(used, shape), cases, prod(shape))

    return model.rows.run(step).astype(int).reshape(-1, shape[-1])


def ranges_by_category(model: Model, part: Node) -> Array:
    """A number's least and greatest value, with a row for each category."""
    design = model.design

    def step(batch: Batch) -> Array:
        block = design.code(batch)
        values = numbers(part, batch, design.learnt)[block.used]
        ends = np.full((_outcomes(model), 2), np.inf)
        np.minimum.at(ends, block.outcome[block.used].astype(np.intp), np.outer(values, [1, -1]))
        return ends

    return model.rows.run(step, lambda left, right: np.minimum(left, right)) * [1, -1]
