"""Harrell's concordance, as R's survival::concordance gives it for a Cox model.

Of the pairs in one stratum where a row has its event while the other is still at risk, it is the
share in which that row has the higher risk. Equal risks count a half.
"""

from typing import NamedTuple

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.diagnostics.extensions import inference_on_sums
from unknot.diagnostics.proportional_hazards import partial_likelihood
from unknot.engine.block import DesignBlock
from unknot.models.families.risk_sets import RiskSets
from unknot.models.model import Model

_SAME_RISK = 1e-13
"""Against the largest linear predictor, a difference that is only rounding."""


class _Exits(NamedTuple):
    """Each row leaves the risk sets once. A late entry is an exit then, of a negative weight."""

    positions: Array
    keys: Array
    """In the order of time, with the events before those who are still at risk at their time."""
    risks: Array
    weights: Array
    events: Array
    """The weight again, but 0 where there is no event."""


def concordance(model: Model) -> float:
    return _share_agreeing(_exits_of(model))


def concordance_in(sets: RiskSets, risks: Array, weights: Array, events: Array) -> float:
    """Of all the rows of some risk sets."""
    return _share_agreeing(_exits(sets, np.arange(len(risks)), risks, weights, events))


def _share_agreeing(exits: _Exits) -> float:
    """NaN if no pair can be compared."""
    keys = exits.keys // 2  # An event shares its key with the exits just before it.
    agreeing, compared = ordered_pairs(keys, exits.risks, exits.weights)
    return float(exits.events @ agreeing / (exits.events @ compared or np.nan))


def concordance_with_error(model: Model) -> tuple[float, float]:
    """By the infinitesimal jackknife, over rows or else the model's clusters or design."""
    exits = _exits_of(model)
    as_event = exits.events * ordered_pairs(exits.keys, exits.risks, exits.weights)
    at_risk = exits.weights * ordered_pairs(
        exits.keys.max() - exits.keys, -exits.risks, exits.events
    )
    if not (total := as_event[1].sum()):
        return np.nan, np.nan
    estimate = as_event[0].sum() / total
    agreeing, compared = as_event + at_risk
    changes = (agreeing - estimate * compared) / total
    changes = np.bincount(exits.positions, changes, model.source.height)
    error = np.sqrt(np.sum(changes**2))
    if model.spec.independent_rows or not error:
        return float(estimate), float(error)

    def scores(batch: Batch) -> tuple[DesignBlock, Array]:
        block = model.design.code(batch)
        return block, (changes[batch.positions] / (error * block.prior))[:, None]

    ratio = inference_on_sums(model, np.zeros(1), scores).std_errors(np.eye(1))[0]
    return float(estimate), float(error * ratio)


def _exits_of(model: Model) -> _Exits:
    likelihood = partial_likelihood(model)
    sets = likelihood.risk_sets

    def step(batch: Batch) -> tuple[list[Array], ...]:
        block = likelihood.design.code(batch)
        risks = block.times(likelihood.estimates) + block.offset
        own = batch.positions, risks, block.prior, block.outcome
        return tuple([each[block.used & (sets.last[batch.positions] > 0)]] for each in own)

    return _exits(sets, *map(np.concatenate, likelihood.rows.run(step)))


def _exits(sets: RiskSets, positions: Array, risks: Array, weights: Array, events: Array) -> _Exits:
    last = sets.last[positions]
    exits = _Exits(positions, 2 * last - (events > 0), risks, weights, weights * events)
    entry = np.searchsorted(sets.strata[1:], sets.strata)[last]  # Before its stratum's first time.
    if sets.before is not None:
        entry = np.maximum(entry, sets.before[positions])
    late = entry > 0
    entries = positions[late], 2 * entry[late], risks[late], -weights[late], 0 * weights[late]
    return _Exits(*map(np.append, exits, entries))


def ordered_pairs(keys: Array, risks: Array, weights: Array) -> Array:
    """For each, the weight of those with a higher key and a lower risk, and then of any risk."""
    order = np.argsort(risks)
    is_new = np.diff(risks[order], prepend=-np.inf) > _SAME_RISK * np.abs(risks).max()
    tied: Array | float = 0.0
    if not is_new.all():
        ranks = np.cumsum(is_new)
        cells = ranks * (int(keys.max()) + 1) + keys[order]
        within = np.argsort(cells)
        order = order[within]
        passed = np.cumsum(weights[order])
        tied = passed[_run_ends(ranks)] - passed[_run_ends(cells[within])]
    lower = np.empty(len(keys))
    lower[order] = _higher_before(keys[order], weights[order]) + tied / 2
    by_key = np.bincount(keys, weights)
    return np.array([lower, (np.cumsum(by_key[::-1])[::-1] - by_key)[keys]])


def _run_ends(values: Array) -> Array:
    """For each of some values, the last place of its run of equal ones."""
    ends = np.append(np.flatnonzero(values[1:] != values[:-1]), len(values) - 1)
    return np.repeat(ends, np.diff(ends, prepend=-1))


def _higher_before(keys: Array, weights: Array) -> Array:
    """For each place, the weight of the earlier ones that have a higher key.

    A pair is counted at the highest bit in which its keys differ. Splitting on each bit in turn
    keeps keys that agree so far together and in order, so that each bit takes one running sum.
    That sum also holds the earlier runs of keys, whose weight depends on the key alone.
    """
    bits, size = int(keys.max()).bit_length(), len(keys)
    surplus = _in_earlier_runs(np.bincount(keys, weights, 1 << bits))[keys]
    keys, places = keys.astype(np.int32), np.arange(size, dtype=np.int32)
    sums, passed, counting = np.zeros(size), np.zeros(size + 1), np.arange(size)
    for bit in reversed(range(bits)):
        is_high = (keys & (1 << bit)) > 0
        (low,), (high,) = (~is_high).nonzero(), is_high.nonzero()
        order = np.concatenate([low, high])
        keys, places = keys.take(order), places.take(order)
        weights, sums = weights.take(order), sums.take(order)
        weights[len(low) :].cumsum(out=passed[1 : len(high) + 1])
        sums[: len(low)] += passed.take(low - counting[: len(low)])
    found = np.empty(size)
    found[places] = sums
    return found - surplus


def _in_earlier_runs(by_key: Array) -> Array:
    """For each key, over the bits where it is low, the weight that is high in earlier runs.

    Splitting leaves the runs in the order of their bits read backwards.
    """
    bits = len(by_key).bit_length() - 1
    totals, earlier = by_key.reshape([2] * bits).T.ravel(), []
    for _ in range(bits):
        low, high = totals.reshape(2, -1)
        earlier.append(high.cumsum() - high)
        totals = low + high
    sums = np.zeros(1)
    for each in reversed(earlier):
        sums = np.concatenate([sums + each, sums])
    return sums.reshape([2] * bits).T.ravel()
