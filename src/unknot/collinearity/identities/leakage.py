"""A predictor that is the outcome on another scale, or cut into bands."""

from dataclasses import replace
from math import lgamma, log
from typing import NamedTuple

import numpy as np

from unknot.collinearity.levels import factor_of
from unknot.collinearity.numeric_terms import numeric_terms
from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.formula.evaluate import labels, numbers
from unknot.formula.syntax import Node
from unknot.models.model import Model
from unknot.models.rows import picked, rows_for, usable

_LEAST_R2 = 0.05
_MOST_TRIED = 10
_LEAST_EVIDENCE = log(1e18)
"""Against chance. In a few dozen rows, a large real effect can part two groups with no gap."""
_WIDEST_GAP = 5
"""In local spacings of the outcome. A cut leaves no gap between bands, but a large effect does."""


class Leak(NamedTuple):
    term: int
    kind: str
    """`bands`, `log` (of the outcome) or `exp`."""


def leaks(model: Model) -> list[Leak]:
    """Only the terms most correlated with the outcome are tried, first on a sample."""
    design, base = model.design, model.base
    assert design.outcome
    with np.errstate(all="ignore"):
        r2 = (
            base.root[1:, -1] @ base.root[1:, :-1] / base.deviations[:-1] / base.deviations[-1]
        ) ** 2
    r2 = np.add.reduceat(np.nan_to_num(r2), design.firsts)
    tried = [at for at in np.argsort(-r2)[:_MOST_TRIED].tolist() if r2[at] > _LEAST_R2]
    parts = {at: factor.node for at in tried if (factor := factor_of(design, at))}
    parts |= numeric_terms(model, tried)
    if not parts:
        return []
    outcome, *columns = _sample(model, [design.outcome.node, *parts.values()])
    if len(outcome) < 20:
        return []
    found = []
    for (term, part), values in zip(parts.items(), columns, strict=True):
        ordered = part not in design.factors
        if ordered and (_is_log(values, outcome) or _is_log(outcome, values)):
            found.append(Leak(term, "log" if _is_log(values, outcome) else "exp"))
        elif _is_banded(outcome, values, ordered) and _bands_hold(model, design.outcome.node, part):
            found.append(Leak(term, "bands"))
    return found


def _sample(model: Model, nodes: list[Node]) -> Array:
    design = model.design

    def step(batch: Batch) -> list[Array]:
        columns = [
            design.factors[node].codes(batch, design.learnt)
            if node in design.factors
            else numbers(node, batch, design.learnt)
            for node in nodes
        ]
        return [np.array(columns)[:, picked(model, batch)]]

    most = 600 * model.source.height // model.n
    return np.hstack(replace(rows_for(model, nodes), most=most).run(step))


def _is_log(logs: Array, values: Array) -> bool:
    """Over a narrow range any straight line is a logarithm, so it must fit far better than one."""
    if values.min() <= 0 or not np.ptp(logs) or len(np.unique(values)) < 10:
        return False
    straight, curved = (1 - np.corrcoef(logs, each)[0, 1] ** 2 for each in (values, np.log(values)))
    return bool(curved < min(1e-5, straight / 1000))


def _is_banded(outcome: Array, values: Array, ordered: bool) -> bool:
    """Whether each value has a range of the outcome to itself, beyond chance and with no gaps."""
    levels, codes = np.unique(values, return_inverse=True)
    if not 1 < len(levels) <= len(values) / 5:
        return False
    distinct, band = np.unique(np.column_stack([outcome, codes]), axis=0).T
    cuts, gaps = np.flatnonzero(np.diff(band)), np.diff(distinct)
    if len(cuts) != len(levels) - 1 or not gaps.all():
        return False
    if ordered and len({*np.sign(np.diff(band)[cuts])}) > 1:
        return False
    if abs(np.corrcoef(outcome.argsort().argsort(), np.arange(len(outcome)))[0, 1]) > 0.9:
        return False  # In a series that only grows, every period is a band.
    # A repeated outcome may be one cluster's, and so is no further evidence unless it is a score.
    counts = np.bincount(codes if np.median(gaps) == 1 else band.astype(int))
    arrangements = lgamma(counts.sum() + 1) - sum(lgamma(count + 1) for count in counts)
    nearby = (np.delete(gaps, at)[max(at - 5, 0) : at + 5] for at in cuts)
    if arrangements - lgamma(len(levels) + 1) < _LEAST_EVIDENCE or len(gaps) < 2:
        return False
    return bool(np.median(gaps[cuts] / [each.mean() for each in nearby]) <= _WIDEST_GAP)


def _bands_hold(model: Model, outcome: Node, part: Node) -> bool:
    """In every row."""
    learnt = model.design.learnt

    def step(batch: Batch) -> dict[str, Array]:
        used = usable(model, batch)
        coded, values = labels(part, batch, learnt)[used], numbers(outcome, batch, learnt)[used]
        ends = np.full((2, len(coded.levels)), np.inf)
        np.minimum.at(ends[0], coded.codes, values)
        np.minimum.at(ends[1], coded.codes, -values)
        return dict(zip(coded.levels, ends.T, strict=True))

    def merge(left: dict[str, Array], right: dict[str, Array]) -> dict[str, Array]:
        return left | {key: np.minimum(ends, left.get(key, ends)) for key, ends in right.items()}

    found = rows_for(model, [outcome, part]).run(step, merge).values()
    low, high = np.array(sorted((low, -high) for low, high in found if low < np.inf)).T
    return bool((low[1:] > high[:-1]).all())
