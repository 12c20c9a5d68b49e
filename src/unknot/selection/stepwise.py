"""Stepwise search: one whole term at a time, never leaving a term without its lower relatives."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from unknot.data.variables import Array
from unknot.errors import InputError
from unknot.inference.distributions import Test, drop_test
from unknot.models.model import Model
from unknot.models.resampling import bootstrap
from unknot.models.subsets.scoring import scorer
from unknot.models.subsets.trials import Terms, Trial, toggled

_TIE = 1e-7
"""Criteria this close are equal, so that the order of the terms decides and rounding does not."""


@dataclass(frozen=True)
class Plan:
    direction: str
    start: str
    criterion: str
    enter: float
    remove: float
    keep: Terms = ()


class Step(NamedTuple):
    term: int | None
    """The one that came or went. The first step is the start, and has none."""
    terms: Terms
    trial: Trial


def search(model: Model, plan: Plan) -> list[Step]:
    """It never returns to a model, so it ends even where p-values would go round in a circle."""
    score, lower = scorer(model), model.design.hierarchy.lower
    forced = {at for term in plan.keep for at in (term, *lower.get(term, ()))}
    terms = tuple(range(len(model.design.spans)) if plan.start == "full" else sorted(forced))
    steps, seen, moved = [], set(), None
    while True:
        seen.add(frozenset(terms))
        moves = _moves(model, plan.direction, terms, forced)
        current, trials = score(terms, moves)
        steps.append(Step(moved, terms, current))
        options = dict(zip(moves, trials, strict=True))
        # A move that wins on a bound is fitted, and must then win again.
        while (moved := _choose(model, plan, steps[-1], options)) is not None:
            if options[moved].exact:
                break
            options[moved] = score(toggled(terms, moved), [])[0]
        if moved is None or frozenset(terms := toggled(terms, moved)) in seen:
            return steps


def frequencies(
    model: Model, plan: Plan, random: np.random.Generator, rounds: Iterable[int]
) -> list[Terms]:
    """The terms chosen in each bootstrap resample that can be fitted."""
    resample, chosen = bootstrap(model, random), []
    for _ in rounds:
        try:
            # Its weights count repeated rows, so it stands for as many rows as the data have.
            again = replace(resample(), n=model.n)
            if not np.isnan(again.deviance):
                chosen.append(search(again, plan)[-1].terms)
        except InputError:  # Such as a resample with no event in it.
            continue
    return chosen


def criteria(model: Model, trials: Iterable[Trial], criterion: str) -> Array:
    """AIC or BIC, less a constant that all subsets share."""
    deviances, ranks, _ = np.array(list(trials), float).T
    if not model.generalized:
        deviances = model.n * np.log(np.maximum(deviances, model.rounding))
    return deviances + ranks * (np.log(model.n) if criterion == "bic" else 2)


def step_test(model: Model, one: Trial, other: Trial) -> Test:
    """F with the larger model's error, or the likelihood ratio."""
    smaller, larger = (one, other) if one.rank < other.rank else (other, one)
    gain, df = max(smaller.deviance - larger.deviance, 0), larger.rank - smaller.rank
    if model.fits_perfectly(smaller.deviance):
        return Test(np.nan, df, np.nan, np.nan)
    if model.generalized:
        return drop_test(gain, df, 1, np.inf)
    spare = model.n - larger.rank
    return drop_test(gain, df, max(larger.deviance, model.rounding) / spare, spare)


def _moves(model: Model, direction: str, terms: Terms, forced: set[int]) -> list[int]:
    """In the order in which R breaks ties: those that can leave, then those that can enter."""
    hierarchy, inside = model.design.hierarchy, set(terms)
    leaving = [
        at for at in terms if at not in forced and inside.isdisjoint(hierarchy.higher.get(at, ()))
    ]
    entering = [
        at
        for at in range(len(model.design.spans))
        if at not in inside and inside.issuperset(hierarchy.lower.get(at, ()))
    ]
    return leaving * (direction != "forward") + entering * (direction != "backward")


def _choose(model: Model, plan: Plan, step: Step, options: dict[int, Trial]) -> int | None:
    inside, current = set(step.terms), step.trial
    options = {
        term: trial
        for term, trial in options.items()
        if trial.rank < model.n and math.isfinite(trial.deviance)
    }
    idle = [term for term, trial in options.items() if trial.rank == current.rank]
    as_good = current.deviance * (1 + _TIE) + model.rounding
    for term in reversed(idle):  # As in R, the last term that only repeats others leaves first.
        if term in inside and options[term].deviance <= as_good:
            return term
    options = {term: trial for term, trial in options.items() if trial.rank != current.rank}
    values = criteria(model, [current, *options.values()], plan.criterion)
    if plan.criterion != "p":
        return [None, *options][int(np.argmax(values <= values.min() + _TIE))]
    # With many rows several p-values are exactly zero, and AIC then tells them apart. A term that
    # a perfect fit can do without has no test, and is the first to go.
    tested = [
        (np.nan_to_num(step_test(model, current, trial).p_value, nan=1), value, term)
        for (term, trial), value in zip(options.items(), values[1:], strict=True)
    ]
    if leaving := [each for each in tested if each[2] in inside and each[0] > plan.remove]:
        return max(leaving)[2]
    entering = [each for each in tested if each[2] not in inside and each[0] < plan.enter]
    return min(entering)[2] if entering else None
