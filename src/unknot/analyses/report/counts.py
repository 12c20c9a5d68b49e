"""How many rows, and how many events, stand behind each line of Table 2."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.design.trials import trials_of
from unknot.formula.evaluate import is_categorical, numbers
from unknot.formula.syntax import Node, level_name
from unknot.models.cases import cases_in
from unknot.models.model import Model, Need
from unknot.models.rows import ranges, usable

_GLANCE = 64


class Counts(NamedTuple):
    """Never weighted, unless the weights count cases. Grouped trials are counted one by one."""

    n: float
    events: Sequence[float]
    """For each equation. It is empty if the outcome has no event."""


class Tallies(NamedTuple):
    total: Counts
    levels: dict[Node, dict[str, Counts]]
    """For each factor, and each number that has just two values."""


def has_events(model: Model) -> bool:
    if not (outcome := model.design.outcome):
        return False
    grouped = outcome.trials and model.family.two_valued
    return bool(outcome.factor or outcome.survival or grouped or model.n_equations > 1)


def tallies(model: Model, nodes: Sequence[Node]) -> Tallies:
    """A row whose value was imputed is in the total, and in no level."""
    design = model.design
    if not model.has(Need.VALUES, Need.OUTCOME):
        return Tallies(Counts(model.n, ()), {})
    factors = {node: design.factors[node] for node in nodes if node in design.factors}
    maybe = [node for node in nodes if node not in factors and _may_have_two_values(model, node)]
    ends = dict(zip(maybe, ranges(model, maybe).tolist(), strict=True))

    def step(batch: Batch) -> list[Array]:
        used = usable(model, batch)
        each = _by_row(model, batch)[:, used]
        seen = Batch(model.source.observed, batch.span) if model.completed else batch
        codes = [(f.codes(seen, design.learnt)[used], len(f.names)) for f in factors.values()]
        for node, (low, high) in ends.items():
            values = numbers(node, seen, design.learnt)[used]
            places = np.select([values == low, values == high, values > low], [0, 1, 2], -1)
            codes.append((places, 3))
        sums = [_sums(each, places, size) for places, size in codes]
        return [each.sum(axis=1), *sums]

    total, *sums = model.rows.run(step, lambda a, b: list(map(np.add, a, b)))
    names = {node: list(factor.names) for node, factor in factors.items()}
    names |= {node: list(map(level_name, values)) for node, values in ends.items()}
    levels = {
        node: dict(zip(own, map(_counts, table), strict=False))
        for (node, own), table in zip(names.items(), sums, strict=True)
        if node in factors or (table[1, 0] and not table[2, 0])
    }
    return Tallies(_counts(total), levels)


def _may_have_two_values(model: Model, node: Node) -> bool:
    if is_categorical(node, model.source):
        return False
    with np.errstate(all="ignore"):
        values = numbers(node, model.source.sample(_GLANCE), model.design.learnt)
    # Other values might lie in rows that are left out, so allow a few.
    return values.ndim == 1 and len(np.unique(values[np.isfinite(values)])) <= 5


def _by_row(model: Model, batch: Batch) -> Array:
    """The cases in each row, and under them the events of each equation."""
    design = model.design
    assert design.outcome
    cases = cases_in(batch, model.spec.weights if model.counted else None).astype(float)
    if not has_events(model):
        return cases[None]
    if (trials := trials_of(design.formula, batch)) is not None:
        cases = cases * trials
    values = design.outcome.values(batch, design.learnt)
    if model.n_equations == 1:
        return np.array([cases, cases * values])
    return np.array([cases, *(cases * (values == at + 1) for at in range(model.n_equations))])


def _sums(each: Array, codes: Array, size: int) -> Array:
    known = codes >= 0
    return np.array([np.bincount(codes[known], row[known], size) for row in each]).T


def _counts(sums: Array) -> Counts:
    n, *events = np.round(sums).tolist()
    return Counts(n, events)
