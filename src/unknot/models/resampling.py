"""Random draws for each independent unit: a row or, where the model has them, a whole cluster."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from unknot.data.source import Batch
from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.models.model import Model
from unknot.models.rows import gather, reweighted, usable

PERIOD = 1_048_573
"""Rows after which random draws repeat. A prime keeps step with no cycle."""


def generator(seed: int) -> np.random.Generator:
    if seed < 0:
        raise InputError(f"The seed must be a whole number, 0 or more, not {seed!r}.")
    return np.random.default_rng(seed)


def units(model: Model) -> Array:
    """Which entries of a table of draws, one a unit, the model's rows use."""
    if clusters := model.clusters:
        present = model.rows.run(
            lambda batch: np.unique(clusters.of(batch)[usable(model, batch)]), np.union1d
        )
        return np.isin(np.arange(len(clusters.ids)), present)
    used = np.full(min(model.source.height, PERIOD), not model.missing or model.n > PERIOD)
    if not used[0]:
        used[(gather(model, [])[0] - 1) % PERIOD] = True
    return used


def drawn(model: Model, table: Array) -> Callable[[Batch], Array]:
    """What gives each row its entry in such a table."""
    clusters = model.clusters
    return lambda batch: table[clusters.of(batch) if clusters else (batch.rows - 1) % len(table)]


def bootstrap(model: Model, random: np.random.Generator) -> Callable[[], Model]:
    """A resample is the same rows, each weighted by how often it was drawn."""
    used = units(model)
    places = np.flatnonzero(used)

    def resample() -> Model:
        chosen = places[random.integers(len(places), size=len(places))]
        repeats = drawn(model, np.bincount(chosen, minlength=len(used)))
        return replace(reweighted(model, repeats), repeats=repeats)

    return resample
