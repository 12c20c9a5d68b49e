"""The effect of one variable, through every term that holds it, at chosen values of others."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

import numpy as np

from unknot.contrasts.predictors import Predictor, ReferenceGrid, is_linear_in, stratifies
from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.models.model import Model
from unknot.output.words import plain

_MOST_EFFECTS = 2_000
_MOST_SHOWN_UNASKED = 60

Point = Mapping[Predictor, float]


@dataclass(frozen=True, eq=False)
class Effect:
    """A slope, or the difference between two levels."""

    grid: ReferenceGrid
    of: Predictor
    linear: bool
    pair: tuple[float, float] | None = None
    unit: float = 1
    """What a slope is given per."""

    @property
    def label(self) -> str:
        if self.pair is None:
            return self.of.title if self.unit == 1 else f"{self.of.title}, per {plain(self.unit)}"
        return f"{self.of.title}: {self.of.label(self.pair[1])} vs {self.of.label(self.pair[0])}"

    def rows(self, points: Sequence[Point]) -> Array:
        """Its weights on the working coefficients, at each point."""
        settings = {each.name: np.array([point[each] for point in points]) for each in points[0]}

        def at(values: Array | float) -> Array:
            return self.grid.rows(settings | {self.of.name: np.full(len(points), values)})

        if self.pair:
            return at(self.pair[1]) - at(self.pair[0])
        low, high = self.of.defaults[0], self.of.defaults[-1]
        width = high - low or 1.0
        if self.linear:
            return self.unit * (at(low + width) - at(low)) / width
        return self.unit * _derivative(at, settings[self.of.name], width)

    def rows_along(self, moderator: Predictor, point: Point, values: Iterable[float]) -> Array:
        return self.rows([{**point, moderator: value} for value in values])


def _derivative(at: Callable[[Array], Array], here: Array, width: float) -> Array:
    """Central differences at ever smaller steps, extrapolated. NaN at a jump, where none agree.

    Truncation spoils the first and rounding the last, so each column takes the estimate that agrees
    best with the one before.
    """
    middle = at(here)
    least = np.full(middle.shape, np.inf)
    best = before = coarse = np.full(middle.shape, np.nan)
    for step in width / 4.0 ** np.arange(2, 14):
        fine = (at(here + step) - at(here - step)) / ((here + step) - (here - step))[:, None]
        estimate = fine + (fine - coarse) / 15
        change = np.abs(estimate - before) + 1e-16 * np.abs(fine) * width / step
        best = np.where(change < least, estimate, best)
        least = np.fmin(change, least)
        before, coarse = estimate, fine
    rise = np.fmax(np.abs(at(here + width) - middle), np.abs(at(here - width) - middle))
    return np.where(least <= 1e-5 * (np.abs(best) + rise / width), best, np.nan)


@dataclass(frozen=True, eq=False)
class Question:
    effects: list[Effect]
    varied: Mapping[Predictor, tuple[float, ...]]
    held: Point
    moderators: list[str]
    """The variables that the effect depends on in this model, itself included if it is curved."""

    @property
    def of(self) -> Predictor:
        return self.effects[0].of

    @property
    def grid(self) -> ReferenceGrid:
        return self.effects[0].grid

    @property
    def continuous_moderator(self) -> Predictor | None:
        """The one that gets Johnson-Neyman regions."""
        moderators = (each for each in self.varied if each.name in self.moderators)
        return next((each for each in moderators if each.continuous), None)

    @property
    def curved(self) -> bool:
        """Whether it is a number whose effect is no straight line."""
        return self.of.continuous and self.of.name in self.moderators

    @property
    def compared(self) -> list[float]:
        """The levels or values in its contrasts, the reference first."""
        return list(dict.fromkeys(at for effect in self.effects for at in effect.pair or ()))

    def without_own_values(self) -> "Question":
        """With no value of the variable itself to take a slope at."""
        varied = {each: values for each, values in self.varied.items() if each is not self.of}
        held = {each: value for each, value in self.held.items() if each is not self.of}
        return replace(self, varied=varied, held=held)

    def between(self, values: Sequence[float]) -> "Question":
        """In place of a number's slope, some of its values against the first."""
        first, *others = values
        effects = [replace(self.effects[0], pair=(first, other)) for other in others]
        return replace(self.without_own_values(), effects=effects)

    def varied_but(self, but: Predictor | None) -> list[Predictor]:
        return [each for each in self.varied if each is not but]

    def points(self, but: Predictor | None = None) -> list[Point]:
        """Every combination of the varied values, with the first variable changing fastest."""
        varied = self.varied_but(but)[::-1]
        settings = product(*(self.varied[each] for each in varied))
        return [{**self.held, **dict(zip(varied, values, strict=True))} for values in settings]

    def cases(self, but: Predictor | None = None) -> list[tuple[Effect, Point]]:
        return list(product(self.effects, self.points(but)))


def point_label(point: Point, predictors: Iterable[Predictor]) -> str:
    return ", ".join(f"{each.title} = {each.label(point[each])}" for each in predictors)


def question_about(
    model: Model,
    name: str,
    by: Sequence[str],
    at: Mapping[str, Any],
    labels: Mapping[str, str] | None = None,
    unit: float = 1,
) -> Question:
    """With no `by`, the effect is shown across its moderators, as far as a table can hold them."""
    design = model.design
    grid = ReferenceGrid.of(model, labels)
    terms = design.terms_with([name])
    known = {
        each: grid.predictor(each)
        for each in dict.fromkeys([name, *by, *at, *design.variables_of(terms)])
    }
    values = {
        each: known[each].read(at[each]) if each in at else known[each].defaults for each in known
    }
    of = known[name]
    if of.levels and stratifies(design, of):
        raise InputError(
            f"Each stratum of {of.title} has a baseline hazard of its own, so no ratio compares "
            "them. Give it as by, or take it out of strata()."
        )
    linear = is_linear_in(design, name, terms)
    pairs = _pairs(of, values[name], by) if of.levels else [None]
    effects = [Effect(grid, of, linear, pair, unit) for pair in pairs]
    moderators = [each for each in design.variables_of(terms) if each != name]
    if not (of.levels or linear):
        moderators.append(name)
    settable = [each for each in at if each != name or not of.levels]
    varied = list(dict.fromkeys([*by, *(each for each in settable if len(values[each]) > 1)]))

    def count(names: Sequence[str]) -> int:
        return len(effects) * prod(len(values[each]) for each in names)

    for each in () if by else moderators:
        unset = each not in at and len(varied) < 3
        if unset and (not varied or count([*varied, each]) <= _MOST_SHOWN_UNASKED):
            varied.append(each)
    if count(varied) > _MOST_EFFECTS:
        raise InputError(
            f"That asks for {count(varied):,} effects, and the limit is {_MOST_EFFECTS:,}. "
            "Choose fewer values with at."
        )
    held = {
        known[each]: values[each][0] if each in at else known[each].typical
        for each in (*moderators, *settable)
        if each not in varied
    }
    return Question(effects, {known[each]: values[each] for each in varied}, held, moderators)


def _pairs(of: Predictor, levels: Sequence[float], by: Sequence[str]) -> list[tuple[float, float]]:
    if of.name in by:
        raise InputError(f"{of.title} is categorical, so it cannot be both of and by.")
    if len(of.levels) < 2:
        raise InputError(f"{of.title} has one level in the rows used, so it has no effect to show.")
    first, *others = levels
    return [(first, other) for other in others or of.levels if other != first]
