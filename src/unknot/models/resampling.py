"""Random draws for each independent unit: a row or, where the model has them, a whole cluster."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.engine.grouped import GroupSums
from unknot.errors import InputError
from unknot.models.clusters import Clusters
from unknot.models.model import Model
from unknot.models.rows import reweighted, usable

PERIOD = 1_048_573
"""Rows after which random draws repeat. A prime keeps step with no cycle."""


def generator(seed: int) -> np.random.Generator:
    if seed < 0:
        raise InputError(f"The seed must be a whole number, 0 or more, not {seed!r}.")
    return np.random.default_rng(seed)


def in_time_order(model: Model) -> bool:
    """Whether the units are times, of which folds and resamples take blocks."""
    return model.periods is not None and not (model.clusters or model.survey)


def grouping(model: Model) -> Clusters | None:
    """The units, unless they are the rows."""
    return model.periods if in_time_order(model) else model.clusters


def block_length(model: Model) -> int:
    """The times in a resampled block: twice the cube root of their number."""
    count = int(units(model).sum())
    return max(min(round(2 * count ** (1 / 3)), count // 2), 1)


def units(model: Model) -> Array:
    """Which entries of a table of draws, one a unit, the model's rows use."""
    if clusters := grouping(model):
        if not model.missing:
            return np.ones(len(clusters.ids), bool)

        def count(batch: Batch) -> GroupSums:
            rows = usable(model, batch)[:, None].astype(float)
            return GroupSums(len(clusters.ids), clusters.of(batch), rows)

        return model.rows.run(count).total[:, 0] > 0
    used = np.full(min(model.source.height, PERIOD), not model.missing or model.n > PERIOD)
    if not used[0]:
        taken = model.rows.run(lambda batch: [batch.positions[usable(model, batch)]])
        used[np.concatenate(taken) % PERIOD] = True
    return used


def strata_of(model: Model, size: int) -> Array:
    """The stratum of each entry of such a table. Rows that share an entry have the first one's."""
    survey, strata = model.survey, np.zeros(size, np.intp)
    if not (survey and survey.strata):
        return strata
    if model.clusters:
        return survey.cluster_strata

    def step(batch: Batch) -> list[tuple[Array, Array]]:
        first = batch.positions < size
        return [(batch.positions[first], survey.stratum_of(batch)[first])]

    for places, found in model.rows.run(step):
        strata[places] = found
    return strata


def drawn(model: Model, table: Array) -> Callable[[Batch], Array]:
    """What gives each row its entry in such a table."""
    clusters = grouping(model)
    return lambda batch: table[clusters.of(batch) if clusters else batch.positions % len(table)]


def bootstrap(model: Model, random: np.random.Generator) -> Callable[[], Model]:
    draw = draws(model, random)
    return lambda: resampled(model, draw())


def draws(model: Model, random: np.random.Generator) -> Callable[[], Array]:
    """What gives a table of how often each unit is in the next resample."""
    used = units(model)
    if in_time_order(model):
        return _in_blocks(used, block_length(model), random)
    return _within_strata(model, used, random) if model.survey else _simple(used, random)


def resampled(model: Model, table: Array) -> Model:
    """A resample is the same rows, each weighted by how often it was drawn."""
    repeats = drawn(model, table)
    return reweighted(replace(model, repeats=repeats), repeats)


def _simple(used: Array, random: np.random.Generator) -> Callable[[], Array]:
    places = np.flatnonzero(used)
    count = len(places)
    return lambda: np.bincount(places[random.integers(count, size=count)], minlength=len(used))


def _in_blocks(used: Array, length: int, random: np.random.Generator) -> Callable[[], Array]:
    """The circular block bootstrap: runs of times that start anywhere, and wrap at the end."""
    places = np.flatnonzero(used)
    count = len(places)

    def draw() -> Array:
        runs = random.integers(count, size=(-(-count // length), 1)) + np.arange(length)
        return np.bincount(places[runs.ravel()[:count] % count], minlength=len(used))

    return draw


def _within_strata(model: Model, used: Array, random: np.random.Generator) -> Callable[[], Array]:
    """Rao and Wu's: n - 1 of a stratum's n units, used or not, each counted n/(n - 1) times."""
    assert model.survey
    strata = strata_of(model, len(used))
    places = np.flatnonzero(used)[np.argsort(strata[used], kind="stable")]
    counts = np.bincount(strata[used], minlength=len(model.survey.sizes))
    is_whole = model.clusters or model.source.height <= PERIOD
    sizes = np.maximum(model.survey.sizes if is_whole else counts, 1)
    draws = np.maximum(sizes - 1, 1)
    each = np.repeat(np.arange(len(sizes)), draws)
    firsts = (np.cumsum(counts) - counts)[each]

    def draw() -> Array:
        ranks = random.integers(sizes[each])
        chosen = places[(firsts + ranks)[ranks < counts[each]]]
        return np.bincount(chosen, minlength=len(used)) * (sizes / draws)[strata]

    return draw
