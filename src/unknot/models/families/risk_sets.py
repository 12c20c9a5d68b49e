"""Who is at risk at each time of an event. Only the times are sorted; the rows stay in place.

The event times are numbered from 1, through one stratum after another. 0 stands for none.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from unknot import limits
from unknot.data.source import Batch
from unknot.data.variables import Array, Labels
from unknot.design.design import Design
from unknot.engine.grouped import numbered
from unknot.engine.passes import Rows
from unknot.errors import InputError
from unknot.formula.evaluate import labels

_SAME_TIME = 1.5e-8
"""As in R, times that differ only by rounding are tied."""


@dataclass(frozen=True, eq=False)
class RiskSets:
    times: Array
    strata: Array
    """The stratum of each event time, numbered from 0."""
    counts: Array
    """How many rows have an event at each."""
    weights: Array
    """The sum of those rows' weights."""
    last: Array
    """For each row of the source, the last event time at which it is at risk."""
    before: Array | None
    """For each row, the last one before it enters, if rows have a start."""
    stratum_count: int

    @property
    def size(self) -> int:
        return len(self.times)

    @cached_property
    def ties(self) -> tuple[Array, Array]:
        """For each event, its time, and the share of its ties that Efron takes to have left."""
        time = np.repeat(np.arange(self.size), self.counts)
        earlier = np.arange(len(time)) - (np.cumsum(self.counts) - self.counts)[time]
        return time, earlier / self.counts[time]

    @cached_property
    def _runs(self) -> list[Array]:
        """The event times of the strata that have equally many, with a row for each stratum."""
        lengths = np.bincount(self.strata[1:])
        firsts = 1 + np.cumsum(lengths) - lengths
        return [firsts[lengths == each, None] + np.arange(each) for each in np.unique(lengths)]

    def accumulated(self, values: Array, backwards: bool = False) -> Array:
        """Running sums over the event times of each stratum."""
        sums, way = np.zeros_like(values), -1 if backwards else 1
        if self.strata[1] == self.strata[-1]:
            np.cumsum(values[1:][::way], axis=0, out=sums[1:][::way])
            return sums
        for run in self._runs:
            sums[run[:, ::way]] = np.cumsum(values[run[:, ::way]], axis=1)
        return sums

    def while_at_risk(self, accumulated: Array, batch: Batch) -> Array:
        """For each row, what running sums gain over the times at which it is at risk."""
        gained = accumulated[self.last[batch.positions]]
        return gained if self.before is None else gained - accumulated[self.before[batch.positions]]


def find_risk_sets(
    design: Design, rows: Rows, repeats: Callable[[Batch], Array] | None = None
) -> RiskSets:
    """A row that `repeats` is tied with its own copies, which a weight alone would not make it."""
    assert design.outcome
    assert design.outcome.survival
    survival = design.outcome.survival
    height = rows.source.height
    if height > limits.SURVIVAL_ROWS:
        raise InputError(
            f"A Cox model holds its rows' times in order, and the limit is "
            f"{limits.SURVIVAL_ROWS:,} rows; these data have {height:,}. Pass a sample."
        )

    def step(batch: Batch) -> tuple[tuple[list[Array], ...], tuple[list[Labels], ...]]:
        block = design.code(batch)
        used = slice(None) if block.used.all() else block.used
        start, stop = survival.times(batch, design.learnt)
        start, stop = None if start is None else start[used], stop[used]
        survival.check_times(start, stop, batch.rows[used])
        copies = repeats(batch)[used] if repeats else np.ones(len(stop), np.int8)
        own = batch.positions[used], (block.outcome * block.prior)[used], copies, stop
        groups = (labels(each, batch, design.learnt)[used] for each in design.formula.strata)
        starts = stop[:0] if start is None else start
        return tuple([each] for each in (*own, starts)), tuple([each] for each in groups)

    parts, groups = rows.run(step)
    positions, weights, copies, stop, start = map(np.concatenate, parts)
    is_event = weights > 0
    if not is_event.any():
        raise InputError(
            f"None of the {len(stop):,} rows used has the event ({survival.event}), so there is "
            "nothing to model. Check which value of the status is the event."
        )
    stratum = np.zeros(len(stop), np.int64)
    for each in groups:
        codes = _numbered_levels(each)
        stratum = numbered(stratum * (codes.max() + 1) + codes)[1].astype(np.int64)
    times, ranks = tied_times(np.append(stop, start))
    keys = np.tile(stratum, len(ranks) // len(stop)) * len(times) + ranks
    distinct, places = numbered(keys)
    has_event = np.bincount(places[: len(stop)][is_event], minlength=len(distinct)) > 0
    strata, at = np.divmod(np.append(0, distinct[has_event]), len(times))
    latest = np.cumsum(has_event)
    latest = np.where(strata[latest] == distinct // len(times), latest, 0)[places]
    by_row = np.zeros((len(keys) // len(stop), height), np.int32)
    by_row[:, positions] = latest.reshape(len(by_row), -1)
    own = latest[: len(stop)][is_event]
    counts = np.bincount(own, copies[is_event]).astype(np.intp)
    totals = np.bincount(own, weights[is_event])
    before = by_row[1] if len(start) else None
    return RiskSets(times[at], strata, counts, totals, by_row[0], before, int(stratum.max()) + 1)


def tied_times(values: Array) -> tuple[Array, Array]:
    """The distinct times, and each value's place among them."""
    times, places = numbered(values)
    apart = np.append(True, np.diff(times) > _SAME_TIME * np.abs(times).mean())
    return times[apart], (np.cumsum(apart) - 1)[places]


def _numbered_levels(parts: list[Labels]) -> Array:
    """One numbering for the levels of several batches, each of which may know only its own."""
    numbers: dict[str, int] = {}
    codes, levels, known = [], None, np.empty(0)
    for part in parts:
        if part.levels is not levels:
            levels = part.levels
            known = np.array([numbers.setdefault(each, len(numbers) + 1) for each in levels] + [0])
        codes.append(known[part.codes])
    return np.concatenate(codes)
