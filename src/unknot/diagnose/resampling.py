"""Refits on resampled rows, and on predictors with a little noise added."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from unknot.diagnose.inflation import inflation
from unknot.diagnose.samples import numeric_predictors
from unknot.errors import InputError
from unknot.formula.syntax import Name, names_in
from unknot.models.inference import trusted
from unknot.models.model import Model, fit_design
from unknot.models.rows import gather, overlaid, reweighted, row_weights
from unknot.sources.variables import Array


@dataclass(frozen=True, eq=False)
class Draws:
    """One row a refit, NaN where it gave no finite estimate."""

    estimates: Array
    log_vifs: Array


def collect(model: Model, refit: Callable[[], Model], rounds: Iterable[int]) -> Draws:
    def draws() -> Iterator[tuple[Array, Array]]:
        for _ in rounds:
            try:
                again = refit()
            except InputError:  # Such as a resample with no event in it.
                yield (
                    np.full(len(model.design.columns), np.nan),
                    np.full(len(model.design.df), np.nan),
                )
                continue
            estimates = np.where(trusted(again), again.fit.estimates, np.nan)
            vifs = inflation(again.geometry).essential
            yield estimates, np.log(np.where(np.isfinite(vifs), vifs, np.nan))

    return Draws(*map(np.array, zip(*draws(), strict=True)))


def bootstrap(model: Model, random: np.random.Generator) -> Callable[[], Model]:
    """A resample is the same rows, each weighted by how often it was drawn."""
    weights = row_weights(model)
    used = np.flatnonzero(weights)

    def refit() -> Model:
        counts = np.bincount(used[random.integers(model.n, size=model.n)], minlength=len(weights))
        return reweighted(model, weights * counts)

    return refit


def measurements(model: Model) -> dict[str, Array]:
    """The predictors that noise can be added to: numbers that are not codes or indicators."""
    design = model.design
    fixed = names_in(*design.factors, *([design.outcome.node] if design.outcome else []))
    names = [name for name in numeric_predictors(model) if name not in fixed]
    values = gather(model, list(map(Name, names)))[1].T
    return {
        name: each for name, each in zip(names, values, strict=True) if len(np.unique(each)) > 2
    }


def jitter(model: Model, noise: float, random: np.random.Generator) -> Callable[[], Model]:
    values, used = measurements(model), np.flatnonzero(row_weights(model))

    def refit() -> Model:
        columns = {name: np.full(model.source.height, np.nan) for name in values}
        for name, each in values.items():
            moved = each + random.normal(0, noise * each.std(), model.n)
            # A positive variable stays positive, so that its logarithm stays defined.
            columns[name][used] = np.abs(moved) if each.min() >= 0 else moved
        return fit_design(model.design, overlaid(model.source, columns))

    return refit


def vif_interval(vifs: Array, log_draws: Array, level: float) -> tuple[Array, Array]:
    """The bootstrap's spread of log VIF, about an estimate with the bootstrap's bias taken off.

    A sample VIF is always above 1, so its plain percentiles could never hold a true VIF of 1.
    """
    low, high = np.nanquantile(log_draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
    mean = np.nanmean(log_draws, axis=0)
    centre, reach = np.maximum(2 * np.log(vifs) - mean, 0), np.maximum(high - mean, mean - low)
    return np.exp(np.maximum(centre - reach, 0)), np.exp(np.maximum(centre + reach, np.log(vifs)))
